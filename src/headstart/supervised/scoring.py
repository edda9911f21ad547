"""The final score. This is the only place where a test label meets a prediction."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from headstart.report.summaries import Baseline, TestScore
from headstart.supervised.ensemble import Candidate
from headstart.supervised.metrics import Metric
from headstart.supervised.problem import Problem
from headstart.supervised.target import Known, Target
from headstart.tables.names import counted, score_text

_SHUFFLES = 20
_MOST_RESAMPLED = 20_000


@dataclass(frozen=True, eq=False)
class Tested:
    """A model's predictions for the test examples, with their labels and its tuned target."""

    metric: Metric
    target: Target
    labels: np.ndarray
    predictions: np.ndarray

    @property
    def score(self) -> float:
        return self.metric.score(self.target, self.labels, self.predictions)

    def interval(self, blocks: np.ndarray) -> tuple[float, float]:
        """Wider if examples of one block, of which `blocks` has each one's, are wrong together."""
        return self.metric.interval(self.target, self.labels, self.predictions, self._design_effect(blocks))

    def by_chance(self) -> float:
        """The mean score of these predictions, were they dealt to the examples at random."""
        rng = np.random.default_rng(0)
        rows = rng.permutation(len(self.labels))[:_MOST_RESAMPLED]
        count = np.clip(_SHUFFLES * _MOST_RESAMPLED // self.labels[rows].size, 1, _SHUFFLES)
        shuffled = (rng.permutation(self.labels[rows]) for _ in range(count))
        scores = [self.metric.score(self.target, labels, self.predictions[rows]) for labels in shuffled]
        return float(np.mean(np.nan_to_num(scores)))

    def weighted_score(self, weights: np.ndarray) -> float:
        """By systematic resampling, so that it serves every metric."""
        count = max(_MOST_RESAMPLED // self.labels[0].size, min(len(self.labels), _MOST_RESAMPLED))
        marks = (np.arange(count) + 0.5) / count
        rows = np.searchsorted(np.cumsum(weights) / weights.sum(), marks)
        score = self.metric.score(self.target, self.labels[rows], self.predictions[rows])
        return self.score if np.isnan(score) else score

    def _design_effect(self, blocks: np.ndarray) -> float:
        """How many times the variance of the mean error exceeds that of independent examples (Kish 1965).

        Few blocks give a rough estimate, so it is raised as Student's t exceeds the normal quantile.
        """
        errors = self.target.errors(self.labels, self.predictions)
        _, block_of, sizes = np.unique(blocks, return_inverse=True, return_counts=True)
        if len(sizes) == len(blocks):
            return 1.0
        if len(sizes) == 1 or not errors.var():  # Nothing tells how alike a block's examples are.
            return len(blocks) / len(sizes)
        sums = np.bincount(block_of, errors - errors.mean())
        effect = sums @ sums / (len(errors) * errors.var()) * len(sizes) / (len(sizes) - 1)
        roughness = (special.stdtrit(len(sizes) - 1, 0.975) / special.ndtri(0.975)) ** 2
        return float(np.clip(effect * roughness, 1, len(blocks)))


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The test examples.

    Attributes:
        groups: A number for each, shared by those that give each other's label away.
        widen: From the tested model and its predictions for all examples, the interval for those that are
            to be predicted, and the share of them that no test example resembles.
    """

    rows: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    widen: Callable[[Tested, np.ndarray], tuple[tuple[float, float], float]]

    def score(self, metric: Metric, target: Target, predictions: np.ndarray) -> TestScore:
        """For the predictions of all examples."""
        tested = Tested(metric, target, self.labels, predictions[self.rows])
        details = target.details(self.labels, tested.predictions)
        if math.isnan(tested.score):
            return TestScore(nodes=len(self.rows), details=details)
        interval, unmatched = self.widen(tested, predictions)
        return TestScore(
            score=tested.score,
            interval=interval,
            sampling_interval=tested.interval(self.groups),
            unmatched=unmatched,
            by_chance=tested.by_chance(),
            nodes=len(self.rows),
            details=details,
        )

    def baselines(self, problem: Problem, features_only: Candidate) -> dict[str, Baseline]:
        """The same prediction for all, and then a linear model on the features."""
        prior, model = Known.from_labels(problem.target, problem.labels).prior, features_only.model
        key, name = problem.target.constant
        validated, tested_on = (np.tile(prior, (len(x.rows), 1)) for x in (problem.validation, self))
        each = {
            key: (name, problem.tuned(validated), tested_on),
            "features_only": ("features only", problem.tuned(model.validation), model.predictions[self.rows]),
        }
        baselines = {}
        for key, (name, target, predictions) in each.items():
            tested = Tested(problem.metric, target, self.labels, predictions)
            scored = not math.isnan(tested.score)
            baselines[key] = (
                Baseline(name, tested.score, tested.interval(self.groups)) if scored else Baseline(name)
            )
        return baselines


def comparison_warnings(metric: Metric, test: TestScore, baselines: dict[str, Baseline]) -> Iterator[str]:
    """Where the model is no better than a baseline."""
    constant, features_only = baselines.values()
    if test.score is None or test.sampling_interval is None or test.by_chance is None:
        return
    low, high = sorted(metric.sign * end for end in test.sampling_interval)
    levels = {f"always predicting the {constant.name}": constant.score, "guessing": test.by_chance}
    for name, level in levels.items():
        if level is not None and low <= metric.sign * level:
            verdict = "is" if metric.sign * test.score <= metric.sign * level else "may be"
            yield (
                f"The model {verdict} no better than {name}, which would score {score_text(level)}. "
                f"It scores {score_text(test.score)} on {counted(test.nodes, 'test node')}."
            )
            return
    if features_only.score is not None and metric.sign * features_only.score > high:
        yield (
            f"The model is worse than a linear one on the features alone: it scores {score_text(test.score)} "
            f"against {score_text(features_only.score)}."
        )
