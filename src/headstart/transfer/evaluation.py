"""How well models transfer between datasets, and how well a measure foretells it (KBG, section 6)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from headstart.knowledge.sources import Source
from headstart.transfer.measures import Measure, measured
from headstart.transfer.relevance import relative_scores

EPSILONS = np.linspace(0, 0.05, 51)
TAU = 0.98


@dataclass(frozen=True)
class Verdict:
    """How a measure does for one dataset, with that dataset's family left out of the sources.

    Attributes:
        rls: The Relevance Linearity Score.
        rank_correlation: Spearman's, between similarity and transferability. Unlike RLS, it has a sign.
        retrieved: The score here of the best model of the `nearest` dataset, relative to the best here.
    """

    dataset: str
    rls: float
    rank_correlation: float
    nearest: str
    retrieved: float


def transferred(source: Source, target: Source, tau: float = TAU) -> tuple[np.ndarray, np.ndarray]:
    """M on the source and on the target, of the models that both have and that reach `tau` on the source."""
    there, here = source.common(target)
    before, after = relative_scores(source)[there], relative_scores(target)[here]
    return before[before >= tau], after[before >= tau]


def epsilon_delta(
    source: Source, target: Source, tau: float = TAU, epsilons: np.ndarray = EPSILONS
) -> np.ndarray:
    """Delta for each epsilon: the share of those models that lose at most that (equation 4), or NaN."""
    before, after = transferred(source, target, tau)
    if not len(before):
        return np.full(len(epsilons), np.nan)
    return np.searchsorted(np.sort(before - after), epsilons + 1e-12, side="right") / len(before)


def transferability(
    source: Source, target: Source, tau: float = TAU, epsilons: np.ndarray = EPSILONS
) -> float:
    """The mean height of the epsilon-Delta curve (equation 5)."""
    return float(epsilon_delta(source, target, tau, epsilons).mean())


def rls(similarities: np.ndarray, transferabilities: np.ndarray) -> float:
    """R^2 of the straight line through them, as in the paper's plots. Its printed formula is not an R^2."""
    return _correlation(similarities, transferabilities) ** 2


def score_measure(
    measure: Measure,
    sources: Iterable[Source],
    *,
    tau: float = TAU,
    epsilons: np.ndarray = EPSILONS,
    by_family: bool = True,
) -> list[Verdict]:
    """A verdict for each dataset that shares models with at least three others.

    Without `by_family`, only the dataset itself is left out, as in the paper.
    """
    from scipy import stats

    everything, verdicts = list(sources), []
    for target in everything:
        related = (
            [s for s in everything if s.dataset.family == target.dataset.family] if by_family else [target]
        )
        others: Sequence[Source] = [source for source in everything if source not in related]
        truth = np.array([transferability(other, target, tau, epsilons) for other in others])
        if (known := np.isfinite(truth)).sum() >= 3:
            values, truth = measured(measure, target, others)[known], truth[known]
            nearest = others[int(np.flatnonzero(known)[values.argmax()])]
            before, after = transferred(nearest, target, tau)
            ranks = _correlation(stats.rankdata(values), stats.rankdata(truth))
            names = target.dataset.name, nearest.dataset.name
            verdicts.append(
                Verdict(names[0], rls(values, truth), ranks, names[1], float(after[before.argmax()]))
            )
    return verdicts


def _correlation(x: np.ndarray, y: np.ndarray) -> float:
    return float(np.corrcoef(x, y)[0, 1]) if np.ptp(x) and np.ptp(y) else 0.0
