"""How far the score on the nodes that are predicted may lie from the score on the test nodes."""

import numpy as np

from headstart.graphs import traits
from headstart.graphs.examples import Examples
from headstart.graphs.matching import Difference, Shift, Trait
from headstart.graphs.split import Split
from headstart.supervised.parts import Part
from headstart.supervised.scoring import Tested

_CONFIDENCE_LEVELS = 5
# A test node may stand for this many times its share of the targets. Beyond that they have no counterpart.
_STRETCH = 3
_MIXING_STEPS = 30


def widened_interval(
    split: Split, examples: Examples, tested: Tested, predictions: np.ndarray
) -> tuple[tuple[float, float], float]:
    """The interval for the targets, and the share of them that no test node resembles.

    That of the test nodes is stretched to hold the score under two weightings of them: to the targets'
    traits and the model's confidence in them, and to the shares of the classes among them. Targets that no
    test node resembles count as anything from chance upwards.
    """
    test, shift, metric = split.parts == Part.TEST, split.shift, tested.metric
    interval = tested.interval(split.blocks[test])
    if shift is None:
        return interval, 0.0
    have = shift.seen_from(split.graph, split.parts == Part.TRAIN, test)
    unmatched = _unmatched(have, shift)
    if split.test_supplied:  # The user asked for the score on these very nodes.
        return interval, unmatched

    of_targets = predictions[examples.readout(shift.targets)]
    confidence = of_targets.max(axis=1)
    cuts = np.quantile(confidence, np.linspace(0, 1, _CONFIDENCE_LEVELS + 1)[1:-1])
    have = np.column_stack([have, np.searchsorted(cuts, tested.predictions.max(axis=1))])
    want = np.column_stack([shift.wanted, np.searchsorted(cuts, confidence)])
    weightings = traits.rake(have, want, len(have), 2 * _STRETCH), _to_class_shares(tested, of_targets, shift)
    moves = [0.0, *(metric.sign * (tested.weighted_score(weights) - tested.score) for weights in weightings)]
    low, high = sorted(metric.sign * end for end in interval)
    low -= max(-min(moves), unmatched * (low - metric.sign * tested.by_chance()))
    # More edges mostly help.
    gain = unmatched * (2 if Difference.DENSER in shift.differences else 0.5)
    high += max(*moves, 0 if metric.best is None else gain * (metric.sign * metric.best - high))
    low, high = sorted(metric.bounded(metric.sign * end) for end in (low, high))
    return (low, high), unmatched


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
    """(m,) weights that give the test nodes the shares of strata which explain the targets' predictions.

    These are found by expectation maximisation on the confusion matrix. Where predictions say little, the
    shares stay near where they begin. Classes cluster, so far from the labels that is nearer to equal shares.
    """
    target, count = tested.target, len(tested.labels)
    decided = map(target.decide, (tested.predictions, of_targets))
    true, called, of_unlabelled = np.split(
        target.strata(np.concatenate([tested.labels, *decided])), [count, 2 * count]
    )
    classes = max(called.max(), of_unlabelled.max()) + 1
    _, class_of, sizes = np.unique(true, return_inverse=True, return_counts=True)
    confusion = np.full((len(sizes), classes), 0.5 / classes)
    np.add.at(confusion, (class_of, called), 1)
    confusion /= confusion.sum(axis=1, keepdims=True)
    predicted = np.bincount(of_unlabelled, minlength=classes) / len(of_targets)
    shares = np.sqrt(sizes) if Difference.FURTHER in shift.differences else sizes.astype(float)
    for _ in range(_MIXING_STEPS):
        shares = shares * (confusion @ (predicted / (shares @ confusion)))
    return (shares / sizes)[class_of]
