"""The knowledge graph as its users see it: to question, fill, take away and prune."""

from __future__ import annotations  # So that `inspect.signature` needs no lazy import.

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from headstart.api import recommendation
from headstart.api.catalogue import BUILT_IN, DEFAULT_SPACE, Subject, subject
from headstart.api.forgetting import forget
from headstart.api.importing import Change, add_batch, one_result, read_batch
from headstart.api.retrieval import design_of
from headstart.errors import InputError, warn
from headstart.knowledge import namesakes
from headstart.knowledge.address import Address
from headstart.knowledge.domains import plain
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.profiles_table import with_profiles
from headstart.knowledge.records import Config, Dataset, key
from headstart.knowledge.sources import HISTORY, Source
from headstart.options import ImportOptions, document
from headstart.papers.nats.reading import holds_images
from headstart.runs.earlier import check_replaceable
from headstart.runs.folder import ESCAPED
from headstart.tables.names import counted, listed
from headstart.transfer.evaluation import TAU, Verdict, score_measure
from headstart.transfer.measures import Measure, measured, unmeasured
from headstart.transfer.relevance import Neighbour, nearest, shared_choices, shared_performance

if TYPE_CHECKING:
    import pandas as pd

_FORMATS = {".parquet": "parquet", ".ttl": "rdf", "": "neo4j"}


@dataclass(frozen=True)
class Scored:
    """A config with its validation score under `metric`, or with its similarity to another."""

    config: Config
    description: str
    metric: str
    value: float


class KnowledgeGraph:
    """Facts of the form (dataset, config, performance): the shipped packs, and the user's own results.

    Args:
        store: A SQLite file, created at the first write, a `postgresql://` URL, or "none" for the packs
            alone. By default it is in `HEADSTART_HOME`, or else in the platform's data folder.
    """

    def __init__(self, store: str | os.PathLike[str] | None = None) -> None:
        self._knowledge = Knowledge(store)

    @property
    def address(self) -> Address | None:
        """Where the store is, if there is one. Its text never has the password."""
        return self._knowledge.address

    def datasets(self) -> list[Dataset]:
        """The packs' datasets, then the user's."""
        return self._knowledge.datasets()

    def own_datasets(self) -> list[Dataset]:
        """The user's datasets."""
        return self._knowledge.own_datasets()

    def spaces(self) -> list[str]:
        """The names of the packs' spaces, then of the user's."""
        return self._knowledge.spaces()

    def latest(self) -> int:
        """A mark of the store as it is now, for a later fit's `as_of`."""
        return self._knowledge.latest()

    def similar_datasets(
        self,
        dataset: Any,
        *,
        space: str | None = None,
        measure: str | Measure | None = None,
        top: int = 10,
        exclude: str | Iterable[str] = (),
        description: str = "",
        **reading: Any,
    ) -> list[Neighbour]:
        """The datasets with results in `space` that are most like this one, the most similar first.

        Args:
            dataset: The name of a known dataset, a profile, or data as `profile` takes it, with its options.
            space: By default the first that has the named dataset, or the one that suits the data.
            measure: ranks, kbg, l1, l2, pagerank, kendall, overlap, description, or a function.
        """
        _check_top(top)
        # A folder is often called as its dataset is, and then stands for it only if it holds images.
        if isinstance(dataset, str) and not (os.path.isfile(dataset) or holds_images(dataset)):  # noqa: PTH113
            known, (target, *_) = self._locate(dataset, space)
            target = replace(
                target, dataset=replace(target.dataset, description=description or target.dataset.description)
            )
            known, left_out = (
                known.of_task(target.dataset.attributes.get("task")),
                self._knowledge.families(exclude),
            )
            others = known.sources.where(
                lambda s: s.dataset != target.dataset and s.dataset.family not in left_out
            )
        else:
            profile, space, task = recommendation.profile_and_space(dataset, space, reading)
            known, target = (
                subject(self._knowledge, space, exclude).of_task(task),
                unmeasured(profile, description),
            )
            others = known.sources
        alike = measured(known.measure(measure), target, others.items) if others else np.empty(0)
        return [Neighbour.from_source(*pair) for pair in nearest(others, alike)[:top]]

    def best_models(self, dataset: str, *, space: str | None = None, top: int = 10) -> list[Scored]:
        """The `top` configs on a known dataset by validation score, for each of its metrics."""
        _check_top(top)
        known, sources = self._locate(dataset, space)
        return [
            _scored(known, source.rows[position], source.metric, source.scores[position])
            for source in sources
            for position in np.argsort(-source.gains, kind="stable")[:top]
        ]

    def similar_models(
        self, config: Config, *, space: str, by: Literal["design", "performance"] = "design", top: int = 10
    ) -> list[Scored]:
        """Known configs like this one: by W, the share of choices in common, or by scores across datasets."""
        _check_top(top)
        known, config = (
            subject(self._knowledge, space).of_task(None),
            {name: plain(value) for name, value in config.items()},
        )
        name = key(config := BUILT_IN[space].canonical(config) if space in BUILT_IN else config)
        row = known.sources.keys.index(name) if name in known.sources.keys else None
        if by == "design":
            alike = shared_choices(config, known.sources.configs())
        elif by != "performance":
            raise InputError(f"Models are compared by design or by performance, and not by {by!r}.")
        elif row is None:
            raise InputError(f"This config has no result in {space}, so it can be compared by design only.")
        else:
            alike = shared_performance(known.sources, row)
        order = [other for other in np.argsort(-alike, kind="stable")[: top + 1] if other != row]
        return [
            _scored(known, other, "similarity", alike[other])
            for other in order[:top]
            if np.isfinite(alike[other])
        ]

    def score_measure(
        self,
        measure: str | Measure,
        *,
        space: str = "gnn",
        tau: float = TAU,
        scores: Literal["validation", "test"] = "validation",
    ) -> list[Verdict]:
        """How well a similarity measure foretells transfer, for each dataset with its family left out."""
        known = subject(self._knowledge, space, scores=scores).of_task(None)
        return score_measure(known.measure(measure), known.sources, tau=tau)

    def query(
        self,
        cypher: str,
        parameters: Mapping[str, Any] | None = None,
        *,
        limit: int = 10_000,
        time: float = 30,
    ) -> pd.DataFrame:
        """The answer to a Cypher query that only reads. It warns if there are more than `limit` rows."""
        import pandas as pd

        from headstart.knowledge.cypher import query

        answer = query(self._knowledge, cypher, parameters, limit, time)
        if answer.truncated:
            warn(f"These are the first {limit:,} rows. Raise limit for more.")
        return pd.DataFrame(answer.rows, columns=answer.columns)

    def schema(self) -> pd.DataFrame:
        """Each kind of entity and relation that `query` knows, with its count and its properties."""
        import pandas as pd

        from headstart.knowledge.cypher import schema

        answer = schema(self._knowledge)
        return pd.DataFrame(answer.rows, columns=answer.columns)

    def import_results(self, source: Any, *, dry_run: bool = False, **options: Any) -> Change:
        """Add results to the store, all or none. Those that it has are not added again.

        Args:
            source: A table, as a file or a data frame; an Optuna storage, its URL, or a study; a file that
                `export` wrote; or the folder of NATS-Bench. The last two take no options.
            {options}
        """
        asked = vars(ImportOptions(**options))
        profiles = asked.pop("profiles")
        batch = read_batch(source, self._knowledge, **asked)
        batch = batch if profiles is None else with_profiles(batch, profiles, asked["dataset"])
        return add_batch(self._knowledge, batch, dry_run)

    document(import_results, ImportOptions)

    def add_result(
        self, *, space: str, dataset: str, config: Config, metric: str, direction: str, score: float
    ) -> Change:
        """Add one validation score that was measured elsewhere."""
        return add_batch(
            self._knowledge,
            one_result(self._knowledge, space, dataset, config, metric, direction, score),
            dry_run=False,
        )

    def export(
        self, out: str | os.PathLike[str], *, format: str | None = None, space: str | Sequence[str] = ()
    ) -> dict[str, int]:
        """Write the knowledge, or that of some spaces, and count what was written.

        Args:
            format: parquet, of the user's own results, for `import_results`; rdf, as Turtle; or neo4j,
                a folder of bulk CSV. By default it follows `out`: .parquet, .ttl, or no suffix.
        """
        from headstart.knowledge import exchange, graph_files, schema

        path = Path(out)
        spaces = [space] if isinstance(space, str) else list(space)
        format = _export_format(path, format)
        if unknown := set(spaces) - set(self.spaces()):
            raise InputError(
                f"--space={min(unknown)} is not known. Choose one of {listed(self.spaces(), 30)}."
            )
        if format == "parquet":
            check_replaceable(path, exchange.is_export, "an earlier export as Parquet")
            return {"results": exchange.write_export(self._knowledge, path, spaces)}
        if format == "rdf":
            check_replaceable(path, graph_files.is_turtle, "an earlier export as RDF")
            return dict(graph_files.write_turtle(schema.view(self._knowledge, spaces), path))
        counts, changed = graph_files.write_neo4j(schema.view(self._knowledge, spaces), path)
        if changed:
            warn(ESCAPED.format(remedy="the other formats have them"))
        return dict(counts)

    def explore(self, out: str | os.PathLike[str], *, space: str | Sequence[str] = ()) -> dict[str, int]:
        """Write the knowledge as an interactive page, and count the datasets of each space on it."""
        from headstart.api.atlas import write_atlas

        return write_atlas(self._knowledge, Path(out), [space] if isinstance(space, str) else space)

    def forget(
        self,
        dataset: str | None = None,
        *,
        run: str | os.PathLike[str] | None = None,
        space: str | None = None,
        all: bool = False,
        dry_run: bool = False,
    ) -> Change:
        """Delete the user's results that meet all the given conditions.

        Args:
            dataset: A name, which stands for every version of its dataset. If different datasets share it,
                it is refused, and the error lists a name for each, such as `sales@1a2b3c`.
            run: A run's id or its folder.
            all: Forget all the datasets that share the name.
        """
        return forget(self._knowledge, dataset, run, space, every_namesake=all, dry_run=dry_run)

    def _locate(self, name: str, space: str | None) -> tuple[Subject, list[Source]]:
        """A space in which a dataset of this name has results, and those, the user's own first."""
        wanted = name.strip().casefold()
        own = {known.fingerprint: known for known in namesakes.named(self.own_datasets(), name)}

        def named(source: Source) -> bool:
            aliases = source.dataset.attributes.get("aliases", ())
            spellings = source.dataset.name, *(aliases if len(aliases) == 1 else ())
            return source.dataset.fingerprint in own or wanted in map(str.casefold, spellings)

        # A dataset of the user's own goes before a shipped namesake.
        every = self._knowledge.own_spaces() if own else [DEFAULT_SPACE, *self.spaces()]
        if own or any(wanted in known.names for known in self.datasets()):
            for each in [space] if space else dict.fromkeys(every):
                try:
                    known = subject(self._knowledge, each)
                except InputError:
                    if space:
                        raise
                    continue
                found = sorted(known.sources.where(named), key=lambda s: (s.origin != HISTORY, -len(s.rows)))
                if found and (space or not own or found[0].origin == HISTORY):
                    _warn_if_shared(name, found)
                    return known, found
        where = f" in {space}" if space else ""
        known_names = counted(len({known.name for known in self.datasets()}), "name")
        raise InputError(
            f"No file, and no dataset with results{where}, is called {name!r}. datasets() has {known_names}."
        )


def _warn_if_shared(name: str, sources: Sequence[Source]) -> None:
    names = {source.dataset.family: source.dataset.name for source in sources if source.origin == HISTORY}
    if len(names) > 1:
        choices = listed(sorted(names.values()))
        warn(f"Different datasets are called {name!r}. To mean one, name it: {choices}.")


def _export_format(path: Path, given: str | None) -> str:
    suffix = path.suffix.casefold()
    chosen = given.casefold() if given else _FORMATS.get(suffix)
    if chosen is None or chosen not in _FORMATS.values():
        raise InputError(
            "Name a .parquet file, a .ttl file or a folder, or pass --format=parquet, rdf or neo4j."
        )
    if suffix and _FORMATS.get(suffix, chosen) != chosen:
        raise InputError(
            f"{path} is named as {_FORMATS[suffix]}, and --format is {chosen}. Change one of them."
        )
    return chosen


def _scored(known: Subject, row: int, metric: str, value: float) -> Scored:
    config = known.sources.config(row)
    return Scored(config, design_of(known.space, config, {}).description, metric, float(value))


def _check_top(top: int) -> None:
    if top < 1:
        raise InputError(f"top is {top}, and must be at least 1.")
