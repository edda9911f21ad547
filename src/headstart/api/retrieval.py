"""Designs of any space, ranked from what is known, with the evidence for each. No model is trained."""

from dataclasses import dataclass, replace

import numpy as np

from headstart.api.catalogue import Subject
from headstart.errors import InputError, warn
from headstart.knowledge.records import Config, key
from headstart.knowledge.sources import Sources
from headstart.knowledge.space import Space
from headstart.report.summaries import DesignSummary
from headstart.supervised.designs import Design
from headstart.supervised.family import ModelSpace
from headstart.tables.names import listed
from headstart.transfer.measures import Measure, measured, unmeasured
from headstart.transfer.pooled import Pooled
from headstart.transfer.relevance import Neighbour, nearest, rank
from headstart.transfer.strategy import Proposal

# With more results a surrogate takes seconds to fit, and each dataset's best config is a fair answer.
_MOST_POOLED = 50_000


@dataclass(frozen=True)
class Evidence:
    """A design's validation score on a known dataset, and its rank among the configs measured there."""

    source: Neighbour
    score: float
    rank: int


@dataclass(frozen=True)
class Recommended:
    """`relevance` is the design's score relative to the best, averaged over datasets by similarity."""

    design: DesignSummary
    relevance: float
    evidence: tuple[Evidence, ...]


@dataclass(frozen=True)
class Recommendation:
    """Designs, best first, with the nearest dataset's settings. `known_as` is a pack's name for the graph."""

    designs: tuple[Recommended, ...]
    similar: tuple[Neighbour, ...]
    known_as: str | None = None


@dataclass(frozen=True, kw_only=True)
class Retrieval:
    """The steps of the KBG paper's appendix A.9. See `recommend`."""

    measure: str | Measure | None = None
    delta: float | None = None
    tau: float | None = None
    sources: int | None = None
    description: str | None = None

    def __post_init__(self) -> None:
        if self.sources is not None and self.sources < 1:
            raise InputError(f"--sources is {self.sources}, and must be at least 1.")

    def similar(self, subject: Subject) -> tuple[Sources, np.ndarray]:
        """The sources that count, and their similarities. With nothing to compare by, all count alike."""
        sources, target = subject.sources, unmeasured(subject.sources.profile, self.description or "")
        if sources.profile and not sources.profile.keys() & {*subject.statistics, *subject.focused}:
            known = listed(subject.statistics) or "no profiles"
            warn(f"All datasets count alike: this profile shares nothing with theirs ({known}).")
        alike = measured(subject.measure(self.measure), target, sources.items)
        kept = np.argsort(-alike, kind="stable")[: self.sources]
        kept.sort()
        if self.delta is not None:
            kept = kept.compress(alike.take(kept) >= self.delta)
        if not len(kept):
            raise InputError(
                f"No dataset is as similar as --delta={self.delta:g}. The best is {alike.max():.3f}."
            )
        return replace(sources, items=tuple(sources.items[position] for position in kept)), alike[kept]


def retrieve(subject: Subject, retrieval: Retrieval, strategy: str | None, top: int) -> Recommendation:
    """The strategy kbg ranks by relevance. pooled gives designs that complement each other."""
    if strategy not in (None, "kbg", "pooled"):
        raise InputError(f"--strategy={strategy} is not known to recommend. Choose one of kbg, pooled.")
    if strategy == "kbg":
        retrieval = replace(retrieval, measure=retrieval.measure or "kbg")
    sources, alike = retrieval.similar(subject)
    if strategy is None and retrieval.measure is None and _lacks_overlap(sources):
        strategy = "pooled"
    ranking, similar = rank(sources, alike), nearest(sources, alike)
    rows = _opening(subject, sources, top) if strategy == "pooled" else ranking.order[:top].tolist()
    if retrieval.tau is not None and not (rows := [r for r in rows if ranking.relevance[r] >= retrieval.tau]):
        best = ranking.relevance[ranking.order[0]]
        raise InputError(f"No design is as relevant as --tau={retrieval.tau:g}. The best is {best:.4f}.")
    evidence: dict[int, list[Evidence]] = {row: [] for row in rows}
    for source, similarity in similar:
        for position in np.flatnonzero(np.isin(source.rows, rows)):
            place = 1 + int(np.count_nonzero(source.gains > source.gains[position]))
            fact = Evidence(Neighbour.from_source(source, similarity), float(source.scores[position]), place)
            evidence[source.rows[position]].append(fact)
    settings = similar[0][0].settings
    designs = (
        Recommended(
            design_of(subject.space, sources.config(row), settings),
            float(ranking.relevance[row]),
            tuple(facts),
        )
        for row, facts in evidence.items()
    )
    return Recommendation(tuple(designs), tuple(Neighbour.from_source(*pair) for pair in similar))


def _lacks_overlap(sources: Sources) -> bool:
    """Whether most configs were measured once, as under a sampler, so that only a surrogate can pool them."""
    counts = np.bincount(np.concatenate([source.rows for source in sources]))
    return len(sources) > 1 and int(counts.sum()) < min(1.5 * int(np.count_nonzero(counts)), _MOST_POOLED)


def design_of(space: Space, config: Config, settings: Config) -> DesignSummary:
    if isinstance(space, ModelSpace):
        return Design(space, config, settings).summary()
    training = Space("").describe(settings) or None
    description = space.describe(config)
    return DesignSummary(
        description=description, training=training, space=space.name, config=config, settings=settings
    )


def _opening(subject: Subject, sources: Sources, top: int) -> list[int]:
    """The rows of the portfolio that the pooled strategy would open with, of those that have evidence."""
    known = {sources.keys[row]: int(row) for source in sources for row in source.rows}
    strategy, rng, rows = Pooled(subject.focused), np.random.default_rng(0), list[int]()
    proposals: list[Proposal] = []
    while len(rows) < top and (proposal := strategy.propose(subject.space, sources, [], proposals, rng)):
        proposals.append(proposal)
        rows += [known[name]] if (name := key(proposal.config)) in known else []
    return rows
