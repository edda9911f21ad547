"""The job: run a portfolio on a sample, rank it without labels, and assign every row to the best."""

import math
import shlex
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from headstart.clustering import checks, portfolio_order, traits
from headstart.clustering.assignment import NOISE, Assignment
from headstart.clustering.columns import EncodedTable
from headstart.clustering.dataset import SAMPLE, check_rows, dataset_of, sample_rows
from headstart.clustering.evidence import gather
from headstart.clustering.map import Map
from headstart.clustering.model import Model
from headstart.clustering.options import Options
from headstart.clustering.portfolio_run import CandidatePartition, Sample, candidates_of
from headstart.clustering.profile import STATISTICS
from headstart.clustering.ranker import Ranker, distinct_best
from headstart.clustering.space import METHODS, ClusterSpace, Method
from headstart.errors import InputError, spelt
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.records import Dataset, Result, Status, key
from headstart.report.summaries import (
    Cluster,
    ClusterSummary,
    KnowledgeUsed,
    MethodSummary,
    Structure,
    TableSummary,
    Trait,
)
from headstart.search.jobs import Job, Outcome
from headstart.search.memory import Memory
from headstart.transfer.relevance import compared

_RUNNERS_UP = 3
_PORTFOLIO_SHARE = 0.6
_DESCRIBED_CELLS = 2_000_000
_UNSTABLE_BELOW = 0.6
_SPACE = ClusterSpace()
_RUNNER = "headstart.clustering.portfolio_run:PortfolioRunner"


@dataclass(frozen=True, eq=False)
class Clustering:
    """`labels` has each row's cluster under each of the model's assignments."""

    dataset: Dataset
    model: Model
    labels: Sequence[np.ndarray]
    summary: ClusterSummary
    map: Map


def cluster(
    name: str,
    reading: EncodedTable,
    options: Options,
    knowledge: Knowledge,
    started: float,
    announce: Callable[[str, bool], None],
) -> Clustering:
    """Only the assignment grows with the number of rows, and linearly."""
    cells, features = reading.cells, reading.plan.features
    rows = sample_rows(cells, SAMPLE, options.seed)
    check_rows(name, len(rows))
    sample = Sample(features, cells[rows], options.counts, reading.plan.kept)
    dataset, memory = dataset_of(options.name or name, reading, sample.cells), Memory(knowledge)
    sources = memory.recall(
        lambda known: known.sources(_SPACE, dataset.profile), (options.time or math.inf) / 10
    )
    deadline = started + (options.time or math.inf)

    run_by = time.time() + _PORTFOLIO_SHARE * (deadline - time.time())
    candidates = _run_portfolio(name, sample, portfolio_order.portfolio(sources), options, run_by, announce)
    announce("ranking the candidates", False)
    evidence = gather(sample, candidates, dataset.profile)
    allowed = np.array([options.allows(candidate.count) for candidate in candidates])
    places = distinct_best(Ranker.shipped().merits(evidence), evidence.agreement, allowed, 1 + _RUNNERS_UP)
    announce("assigning the rows", False)
    assignments, labels = _assign([candidates[place] for place in places], sample, cells, deadline)

    announce("checking the clusters", False)
    winner, rng = candidates[places[0]], np.random.default_rng(options.seed)
    stability = checks.stability(sample, winner, rng) if time.time() < deadline else None
    structure = checks.structure(sample, winner, rng)
    # Every cluster has rows in the sample, however small it is.
    described = np.union1d(sample_rows(cells, max(_DESCRIBED_CELLS // len(features), SAMPLE), 0), rows)
    view = features, cells[described], labels[0][described]
    memory.record(dataset, [result := _result(dataset, winner, options)], deadline - time.time())
    chosen, *runners_up = map(
        _method,
        assignments,
        labels,
        evidence.agreement[places[0], places[: len(labels)]].tolist(),
        strict=True,
    )
    warnings = (
        *reading.warnings,
        *_doubts(structure, stability, traits.deciding_column(*view)),
        *memory.warnings,
    )
    summary = ClusterSummary(
        dataset=_table_summary(dataset, reading, sample),
        winner=chosen,
        clusters=_clusters(assignments[0], labels[0], stability, traits.traits(*view)),
        stability=stability.overall if stability else None,
        structure=structure,
        runners_up=runners_up,
        candidates=len(candidates),
        methods=len({Method.from_config(candidate.config) for candidate in candidates}),
        knowledge=KnowledgeUsed(
            packs={pack.name: pack.version for pack in knowledge.packs},
            run=result.run,
            similar=compared(sources, STATISTICS),
        ),
        warnings=list(map(spelt, warnings)),
        seconds=time.time() - started,
    )
    plane = Map.from_sample(sample, winner, [found[rows] for found in labels])
    return Clustering(dataset, Model(reading.plan, assignments), labels, summary, plane)


def _assign(
    best: Sequence[CandidatePartition], sample: Sample, cells: np.ndarray, deadline: float
) -> tuple[list[Assignment], list[np.ndarray]]:
    """Each partition's rule and every row's cluster. A large table may leave no time for runners-up."""
    assignments, labels = list[Assignment](), list[np.ndarray]()
    for candidate in best:
        if not labels or len(cells) <= 10 * SAMPLE or time.time() < deadline:
            assignment = Assignment.from_partition(candidate, sample)
            assignment, found = assignment.by_size(assignment.labels(cells))
            assignments.append(assignment)
            labels.append(found)
    return assignments, labels


def _table_summary(dataset: Dataset, reading: EncodedTable, sample: Sample) -> TableSummary:
    names = [feature.name for feature in reading.plan.features]
    muted = dict.fromkeys(compress(names, sample.unrelated), "unrelated to the other columns")
    return TableSummary(
        name=dataset.name,
        rows=len(reading.cells),
        sampled=len(sample.cells),
        columns=[name for name in names if name not in muted],
        left_out=reading.left_out | muted,
        id=reading.plan.id,
        notes=[],
        profile=dict(dataset.profile),
    )


def _clusters(
    assignment: Assignment,
    labels: np.ndarray,
    stability: checks.Stability | None,
    found: Sequence[list[Trait]],
) -> list[Cluster]:
    clusters = []
    for number, size in enumerate(np.bincount(labels[labels != NOISE]).tolist()):
        own = float(stability.clusters[assignment.numbers == number][0]) if stability else None
        clusters.append(Cluster(number, size, own, found[number]))
    return clusters


def _run_portfolio(
    name: str,
    sample: Sample,
    methods: Sequence[Method],
    options: Options,
    deadline: float,
    announce: Callable[[str, bool], None],
) -> list[CandidatePartition]:
    """The methods in turn until the deadline, but no fewer than it takes to find an allowed partition."""
    distinct = len(np.unique(sample.geometry("standard").points, axis=0))
    if distinct < (least := options.k[0] if options.k else 2):
        raise InputError(
            f"{name} has {distinct} different rows, too few for {least} clusters. Check its columns and --k."
        )
    candidates, waiting, retried = list[CandidatePartition](), deque(enumerate(methods)), set()
    with options.placement.executor(_RUNNER, sample, default=0) as executor:
        running = 0
        while running or waiting:
            answered = any(options.allows(candidate.count) for candidate in candidates)
            if answered and time.time() > deadline:
                break
            while waiting and executor.idle:
                ticket, method = waiting.popleft()
                announce(f"{method.algorithm} on {method.scaling} columns", False)
                limit = deadline if answered else math.inf
                executor.submit(
                    ticket, Job(config=method._asdict(), settings={}, seed=options.seed, deadline=limit)
                )
                running += 1
            ticket, news = executor.wait()
            if isinstance(news, Outcome):
                running -= 1
                candidates += candidates_of(methods[ticket], news)
                if news.lost and ticket not in retried:
                    retried.add(ticket)
                    waiting.appendleft((ticket, methods[ticket]))
                elif news.status is Status.FAILED:
                    raise InputError(f"{methods[ticket].algorithm} failed in a worker: {news.error}.")
    if not any(options.allows(candidate.count) for candidate in candidates):
        raise InputError(f"No method parted {name} into {least} clusters. Ask for fewer with --k.")
    # The evidence is gathered here, on each scaling that was tried.
    for method in methods[: len(methods) - len(waiting)]:
        sample.geometry(method.scaling)
    return sorted(candidates, key=lambda candidate: METHODS.index(Method.from_config(candidate.config)))


def _method(assignment: Assignment, labels: np.ndarray, agreement: float) -> MethodSummary:
    count = int(labels.max()) + 1
    # A mixture may end with fewer components than it began with.
    config = {**assignment.config, "k": count} if "k" in assignment.config else assignment.config
    noise = int(np.count_nonzero(labels == NOISE))
    return MethodSummary(_SPACE.describe(config), dict(assignment.config), count, noise, agreement)


def _doubts(structure: Structure, stability: checks.Stability | None, deciding: str | None) -> Iterator[str]:
    if not structure.clear:
        yield (
            f"There is no clear cluster structure: {structure.crossing:.1%} of the rows' nearest neighbours "
            f"lie in another cluster, against {structure.reference:.1%} when a single cloud is cut up. "
            "Read the clusters as segments of a continuum."
        )
    if stability and stability.overall < _UNSTABLE_BELOW:
        yield "The clusters change much when a fifth of the rows are left out. Compare the runners-up."
    if deciding:
        remedy = f"To look past it, pass --ignore={shlex.quote(deciding)}."
        yield f"Column {deciding!r} alone tells the clusters apart. {remedy}"


def _result(dataset: Dataset, winner: CandidatePartition, options: Options) -> Result:
    """The choice is recorded with no score, because none was measured."""
    return Result(
        dataset=dataset.fingerprint,
        space=_SPACE.name,
        space_version=_SPACE.version,
        config=winner.config,
        metric="adjusted-rand",
        cost=winner.cost,
        seed=options.seed,
        run=f"{dataset.fingerprint}/{options.seed}/{key(winner.config)}",
        number=1,
    )
