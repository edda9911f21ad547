"""Pooling several models' predictions: a calibrated, weighted mean of their scores.

    prediction = link(scale * sum_i share_i unlink(prediction_i) + shift)

It is a `Stack` that starts from the leading model's scores. How each other departs from them is a signal.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Self

import numpy as np

from headstart.supervised.learner import Validation
from headstart.supervised.stack import Stack
from headstart.supervised.target import Target

_MOST_MEMBERS = 5
_LEAST_SHARE = 0.02
# A model joins if the loss falls by so many standard errors. The best of many useless ones rarely does.
_CLEAR = 1.5
_PENALTY, _PENALTY_OF_SCALE, _PENALTY_IF_CALIBRATED = 50.0, 3.0, 100.0
_FOLDS = 4


@dataclass(frozen=True)
class Calibration:
    scale: float = 1.0
    shift: float = 0.0


def pooled(
    target: Target,
    predictions: Sequence[np.ndarray],
    shares: Sequence[float],
    calibration: Calibration | None,
) -> np.ndarray:
    """Without a calibration, it is the weighted mean of the predictions themselves."""
    if calibration is None or (len(shares) == 1 and calibration == Calibration()):
        return np.sum([share * each for share, each in zip(shares, predictions, strict=True)], axis=0)
    scores = sum(share * target.unlink(each) for share, each in zip(shares, predictions, strict=True))
    return target.link(np.asarray(calibration.scale * scores + calibration.shift, np.float32))


@dataclass(frozen=True, eq=False)
class Pool:
    """Some of the models whose `predictions` of the validation examples are given.

    Attributes:
        chosen: Their positions. The first leads.
        calibrated: The first of all the models is, so its scale is changed only with good reason.
    """

    validation: Validation
    predictions: Sequence[np.ndarray]
    chosen: tuple[int, ...]
    calibrated: bool

    @classmethod
    def select(cls, validation: Validation, predictions: Sequence[np.ndarray], *, calibrated: bool) -> Self:
        """Starting from the first model, add the one that lowers the loss most, while it does so clearly."""
        pool, untried = cls(validation, predictions, (0,), calibrated), set(range(1, len(predictions)))
        alone = pool
        while untried and len(pool.chosen) < _MOST_MEMBERS:
            offers = {position: pool.joined_by(position) for position in sorted(untried)}
            clear = [position for position, offer in offers.items() if offer.clearly_beats(pool)]
            if not clear:
                break
            best = min(clear, key=lambda position: offers[position].losses.sum())
            pool = offers[best]
            untried.remove(best)
        if len(pool.chosen) == 1:
            return pool
        # The prior keeps the leader in, though the others may be better off without it.
        others = cls(validation, predictions, pool.chosen[1:2], calibrated)
        others = reduce(cls.joined_by, pool.chosen[2:], others)
        return others if others.losses.sum() <= pool.losses.sum() and others.clearly_beats(alone) else pool

    def joined_by(self, position: int) -> Self:
        """Members that are then left with no share leave."""
        pool = type(self)(self.validation, self.predictions, (*self.chosen, position), self.calibrated)
        while len(pool.chosen) > 1 and min((shares := pool.shares).values()) < _LEAST_SHARE:
            staying = tuple(each for each in pool.chosen if each != min(shares, key=shares.__getitem__))
            pool = (
                self
                if staying == self.chosen
                else type(self)(self.validation, self.predictions, staying, self.calibrated)
            )
        return pool

    def clearly_beats(self, other: Pool) -> bool:
        saved = other.losses - self.losses
        return bool(saved.mean() > _CLEAR * saved.std() / np.sqrt(len(saved)))

    @property
    def shares(self) -> dict[int, float]:
        """By position, the greatest first."""
        others = self._weights[2:].astype(float) / self.calibration.scale
        each = zip(self.chosen, [1 - float(others.sum()), *others.tolist()], strict=True)
        return dict(sorted(each, key=lambda item: -item[1]))

    @property
    def calibration(self) -> Calibration:
        return Calibration(1 + float(self._weights[0]), float(self._weights[1]))

    @cached_property
    def losses(self) -> np.ndarray:
        stack = self._stack
        return stack.target.loss(stack.scores(self._weights), stack.encoded)

    def out_of_fold(self) -> np.ndarray:
        if self._stands:
            return self.predictions[0]
        if (
            len(self.chosen) == 1
        ):  # A scale and a shift cannot overfit, and each fold's would upset the ranks.
            return self.validation.target.link(self._stack.scores(self._weights))
        return self.validation.target.link(self._stack.out_of_fold(self._weights))

    @property
    def _stands(self) -> bool:
        return self.calibrated and self.chosen == (0,)

    @cached_property
    def _weights(self) -> np.ndarray:
        if self._stands:
            return np.zeros(2, np.float32)
        weights = self._stack.fit()
        weights[0] = max(
            weights[0], _LEAST_SHARE - 1
        )  # A model that does worse than chance is not turned round.
        return weights

    @cached_property
    def _stack(self) -> Stack:
        target, count = self.validation.target, len(self.validation.rows)
        leader, *others = (target.unlink(self.predictions[position]) for position in self.chosen)
        for_scale = _PENALTY_IF_CALIBRATED if self.calibrated and self.chosen[0] == 0 else _PENALTY_OF_SCALE
        return Stack(
            target=target,
            start=leader,
            signals=np.stack([leader, np.ones_like(leader), *(each - leader for each in others)]),
            encoded=self.validation.encoded,
            fold_of=np.arange(count) % _FOLDS,
            telling=np.ones(count, bool),
            expected=np.zeros(2 + len(others)),
            penalties=np.array([for_scale, for_scale, *(_PENALTY for _ in others)]),
        )
