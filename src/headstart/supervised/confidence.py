"""The last correction of a classifier's scale, so that its mean confidence is its accuracy.

The stack's own scale is too bold, since its members were chosen on the examples that it was fitted to.
"""

from dataclasses import replace

import numpy as np

from headstart.supervised.ensemble import Candidate, Ensemble
from headstart.supervised.pooling import Calibration
from headstart.supervised.task import Task

# The scale is usually wrong by less than this share, so a noisy measurement is believed only in part.
_USUAL_ERROR, _MOST_CHANGE = 0.2, 0.3
# A model of fewer labels, as in a fold, may be this much less overconfident.
_BIAS_OF_FOLDS = 0.015
_MOST_EXAMPLES = 10_000


def corrected_calibration(task: Task, scored: Ensemble, closed_form: Candidate) -> Calibration:
    """For a model whose score is final, so that the test examples may be used.

    They measure the gap between confidence and accuracy, but they are few, and may happen to be easy. A
    second measurement allows for that by the model in closed form, which predicts every label out of fold.
    """
    problem, target, calibration = task.problem, task.problem.target, scored.calibration
    if (labels := task.all_labels) is None or task.wary or not target.has_confidence:
        return calibration
    if not target.is_known(labels[task.test.rows]).any():
        return calibration
    stacked, reference = scored.predictions(target), closed_form.model.predictions.copy()
    stacked[problem.validation.rows] = scored.validation
    everyone = np.random.default_rng(0).permutation(np.flatnonzero(target.is_known(labels)))
    held_out = everyone[np.isin(everyone, [*problem.validation.rows, *task.test.rows])][:_MOST_EXAMPLES]

    def excess(predictions: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return predictions[rows].max(axis=1) - (predictions[rows].argmax(axis=1) == labels[rows])

    terms = excess(stacked, held_out) - excess(reference, held_out), excess(reference, everyone)
    tested = excess(stacked, held_out[np.isin(held_out, task.test.rows)])
    gaps = sum(each.mean() for each in terms), tested.mean()
    precisions = 1 / (sum(map(_variance_of_mean, terms)) + _BIAS_OF_FOLDS**2), 1 / _variance_of_mean(tested)
    gap, variance = np.average(gaps, weights=precisions), 1 / sum(precisions)
    scores = target.unlink(stacked[held_out])
    timid, bold = (target.link(factor * scores).max(axis=1).mean() for factor in (0.9, 1.1))
    slope = (bold - timid) / 0.2
    change = -gap * slope / (slope**2 + variance / _USUAL_ERROR**2)
    return replace(calibration, scale=calibration.scale * float(1 + change.clip(-_MOST_CHANGE, _MOST_CHANGE)))


def _variance_of_mean(values: np.ndarray) -> float:
    """A few equal values are no proof that all are equal."""
    return float(values.var() + 1 / len(values)) / len(values)
