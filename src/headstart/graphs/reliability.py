"""How far the score on the nodes that are predicted may lie from the score on the test nodes."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from headstart.graphs import traits
from headstart.graphs.graph import Part
from headstart.graphs.matching import Difference, Shift, Trait
from headstart.graphs.split import Split
from headstart.supervised.metrics import Metric

_SHUFFLES = 20
_MOST_RESAMPLED = 20_000
_CONFIDENCE_LEVELS = 5
# A test node may stand for this many times its share of the targets. Beyond that they have no counterpart.
_STRETCH = 3
_MIXING_STEPS = 30


@dataclass(frozen=True, eq=False)
class Tested:
    """A model's (m, k) probabilities for the test nodes, with their labels."""

    metric: Metric
    labels: np.ndarray
    probabilities: np.ndarray
    threshold: float | None

    @property
    def score(self) -> float:
        return self.metric.score(self.labels, self.probabilities, self.threshold)

    def interval(self, blocks: np.ndarray | None = None) -> tuple[float, float]:
        """Wider if nodes of one block, of which `blocks` has each test node's, are wrong together."""
        return self.metric.interval(
            self.score, self.labels, 1 if blocks is None else self._design_effect(blocks)
        )

    def by_chance(self) -> float:
        """The mean score of these predictions, were they dealt to the nodes at random."""
        rng = np.random.default_rng(0)
        rows = rng.permutation(len(self.labels))[:_MOST_RESAMPLED]
        shuffled = (rng.permutation(self.labels[rows]) for _ in range(_SHUFFLES))
        scores = [self.metric.score(labels, self.probabilities[rows], self.threshold) for labels in shuffled]
        return float(np.mean(np.nan_to_num(scores)))

    def weighted_score(self, weights: np.ndarray) -> float:
        """By systematic resampling, so that it serves every metric."""
        marks = (np.arange(_MOST_RESAMPLED) + 0.5) / _MOST_RESAMPLED
        rows = np.searchsorted(np.cumsum(weights) / weights.sum(), marks)
        score = self.metric.score(self.labels[rows], self.probabilities[rows], self.threshold)
        return self.score if np.isnan(score) else score

    def _design_effect(self, blocks: np.ndarray) -> float:
        """How many times the variance of the accuracy exceeds that of independent nodes (Kish 1965).

        Few blocks give a rough estimate, so it is raised as Student's t exceeds the normal quantile.
        """
        right = self.labels == self.metric.decide(self.probabilities, self.threshold)
        _, block_of, sizes = np.unique(blocks, return_inverse=True, return_counts=True)
        if len(sizes) == len(blocks):
            return 1.0
        if len(sizes) == 1 or not right.var():  # Nothing tells how alike a block's nodes are.
            return len(blocks) / len(sizes)
        sums = np.bincount(block_of, right - right.mean())
        effect = sums @ sums / (len(right) * right.var()) * len(sizes) / (len(sizes) - 1)
        roughness = (special.stdtrit(len(sizes) - 1, 0.975) / special.ndtri(0.975)) ** 2
        return float(np.clip(effect * roughness, 1, len(blocks)))


@dataclass(frozen=True)
class Reliability:
    """The interval for the targets, and the share of them that no test node resembles."""

    interval: tuple[float, float]
    unmatched: float = 0.0


def reliability(tested: Tested, split: Split, probabilities: np.ndarray) -> Reliability:
    """The test nodes' interval, widened by what still sets the targets apart. `probabilities` is (n, k).

    It is stretched to hold the score under two weightings of the test nodes: to the targets' traits and
    the model's confidence in them, and to the shares of the classes among them. Targets that no test node
    resembles count as anything from chance upwards.
    """
    test = split.parts == Part.TEST
    low, high = tested.interval(split.blocks[test])
    shift = split.shift
    if shift is None:
        return Reliability((low, high))
    have = shift.seen_from(split.graph, split.parts == Part.TRAIN, test)
    unmatched = _unmatched(have, shift)
    if split.test_supplied:  # The user asked for the score on these very nodes.
        return Reliability((low, high), unmatched)

    of_targets = probabilities[shift.targets]
    confidence = of_targets.max(axis=1)
    cuts = np.quantile(confidence, np.linspace(0, 1, _CONFIDENCE_LEVELS + 1)[1:-1])
    have = np.column_stack([have, np.searchsorted(cuts, tested.probabilities.max(axis=1))])
    want = np.column_stack([shift.wanted, np.searchsorted(cuts, confidence)])
    weightings = traits.rake(have, want, len(have), 2 * _STRETCH), _to_class_shares(tested, of_targets, shift)
    moves = [0.0, *(tested.weighted_score(weights) - tested.score for weights in weightings)]
    low -= max(-min(moves), unmatched * (low - tested.by_chance()))
    # More edges mostly help.
    gain = unmatched * (2 if Difference.DENSER in shift.differences else 0.5)
    high += max(*moves, gain * (1 - high))
    return Reliability((max(low, 0.0), min(high, 1.0)), unmatched)


def _unmatched(have: np.ndarray, shift: Shift) -> float:
    """The largest share of the targets that lies beyond the test nodes at either end of any trait."""
    excess = [0.0]
    for trait in Trait:
        tested, wanted = (traits.level_counts(each[:, trait]) / len(each) for each in (have, shift.wanted))
        difference = wanted - _STRETCH * tested
        excess.append(np.cumsum(difference[::-1]).max())
        if trait >= Trait.DEGREE:  # It does no harm to be nearer to labels than the test nodes.
            excess.append(np.cumsum(difference).max())
    return float(max(excess))


def _to_class_shares(tested: Tested, of_targets: np.ndarray, shift: Shift) -> np.ndarray:
    """(m,) weights that give the test nodes the class shares which explain the targets' predictions.

    These are found by expectation maximisation on the confusion matrix. Where predictions say little, the
    shares stay near where they begin. Classes cluster, so far from the labels that is nearer to equal shares.
    """
    metric = tested.metric
    classes = tested.probabilities.shape[1]
    _, class_of, sizes = np.unique(tested.labels, return_inverse=True, return_counts=True)
    confusion = np.full((len(sizes), classes), 0.5 / classes)
    np.add.at(confusion, (class_of, metric.decide(tested.probabilities, tested.threshold)), 1)
    confusion /= confusion.sum(axis=1, keepdims=True)
    predicted = np.bincount(metric.decide(of_targets, tested.threshold), minlength=classes) / len(of_targets)
    shares = np.sqrt(sizes) if Difference.FURTHER in shift.differences else sizes.astype(float)
    for _ in range(_MIXING_STEPS):
        shares = shares * (confusion @ (predicted / (shares @ confusion)))
    return (shares / sizes)[class_of]
