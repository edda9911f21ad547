"""Every space by name: the tasks' own, and those of the user's results."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from headstart.clustering.space import ClusterSpace
from headstart.errors import InputError
from headstart.graphs.catalogue import CATALOGUE, GNN
from headstart.graphs.profile import KBG_STATISTICS
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.inference import ENOUGH_CONFIGS, infer_space
from headstart.knowledge.records import Profile
from headstart.knowledge.sources import Sources
from headstart.knowledge.space import Space
from headstart.papers.dataset2graph.space import GridSpace
from headstart.papers.nats import space as images
from headstart.tables.names import listed
from headstart.transfer.measures import DEFAULT, Measure, measures
from headstart.transfer.similarity import statistics_of

DEFAULT_SPACE = GNN.name
GRAPH_SPACES = {space.name: space for space in CATALOGUE.spaces}
TABLE_SPACES = {space.name: space for space in (ClusterSpace(), GridSpace())}
IMAGE_SPACE = images.NatsSpace()
BUILT_IN: dict[str, Space] = {**GRAPH_SPACES, **TABLE_SPACES, IMAGE_SPACE.name: IMAGE_SPACE}


@dataclass(frozen=True)
class Subject:
    """A space with what is known of it. Datasets are compared by `statistics`, or by the `focused` ones."""

    space: Space
    sources: Sources
    statistics: tuple[str, ...]
    focused: tuple[str, ...]

    def measure(self, measure: str | Measure | None) -> Measure:
        choices = measures(self.statistics, self.focused)
        if callable(measure):
            return measure
        if (measure or DEFAULT).casefold() not in choices:
            raise InputError(f"--measure={measure} is not known. Choose one of {', '.join(choices)}.")
        return choices[(measure or DEFAULT).casefold()]

    @property
    def tasks(self) -> list[str]:
        """Those that its datasets are known to have, the commonest first."""
        counts = Counter(source.dataset.attributes.get("task") for source in self.sources)
        return [task for task, _ in counts.most_common() if task]

    def of_task(self, task: str | None) -> Subject:
        """With the sources of one task alone; by default of the commonest."""
        task = task or next(iter(self.tasks), "")
        if not (sources := self.sources.of_task(task)):
            raise InputError(
                f"The space {self.space.name} has no results for {task}. Choose another --space."
            )
        return replace(self, sources=sources)

    def for_profile(self, profile: Profile) -> Subject:
        return replace(self, sources=replace(self.sources, profile=profile))


def subject(
    knowledge: Knowledge,
    name: str,
    exclude: str | Iterable[str] = (),
    scores: Literal["validation", "test"] = "validation",
) -> Subject:
    """Refuses a space of which nothing is known."""
    space = BUILT_IN.get(name) or Space(name)
    if not (sources := knowledge.sources(space, {}, exclude=exclude, scores=scores)):
        if exclude and knowledge.sources(space, {}, scores=scores):
            raise InputError(f"--exclude leaves no dataset with results in {name}. Exclude fewer.")
        if space is IMAGE_SPACE:
            raise InputError(images.HOW_TO_IMPORT)
        if name in knowledge.spaces():
            raise InputError(f"The space {name} has no complete result with a {scores} score.")
        raise InputError(f"--space={name} is not known. Choose one of {listed(knowledge.spaces(), 30)}.")
    if name in GRAPH_SPACES:
        return Subject(space, sources, KBG_STATISTICS, CATALOGUE.statistics)
    if name in TABLE_SPACES:
        from headstart.clustering.profile import STATISTICS

        return Subject(space, sources, tuple(STATISTICS), tuple(STATISTICS))
    statistics = images.STATISTICS if space is IMAGE_SPACE else statistics_of(sources)
    space = BUILT_IN.get(name) or infer_space(name, sources.configs(ENOUGH_CONFIGS))
    return Subject(space, sources, statistics, statistics)
