"""What a trial may use, and how that discounts the gain that a config promises."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from headstart.knowledge.records import Config, Status
from headstart.transfer.prior import Prior
from headstart.transfer.strategy import Trial

# A trial that takes four times as long must promise twice as much.
_THRIFT = 0.5
# Below these shares of the typical cost, or of the time that a trial may take, configs are equally cheap.
_CHEAP, _NEGLIGIBLE = 0.1, 0.05
# A trial that was pruned or cut off would have taken about this many times as long.
_UNFINISHED = 2


@dataclass(frozen=True)
class ResourceLimits:
    """Limits that the task knows and the sources do not.

    Attributes:
        thrifty: Whether time counts at all, by the costs that the sources predict.
        seconds: The most that a trial which starts now may take. Only with it do the clock and measured
            costs count, so without it a search repeats exactly.
        memory: A config's predicted peak, as a share of the machine's memory.
    """

    thrifty: bool = False
    seconds: Callable[[], float] | None = None
    memory: Callable[[Config], float] | None = None

    def worth(self, prior: Prior, trials: Sequence[Trial]) -> np.ndarray:
        """(m,) factors for the gains of the prior's candidates. Those that cannot fit in memory get 0."""
        configs = list(prior.candidates.values())
        if not self.thrifty:
            return self.feasibility(configs, None)
        costs, timed = _costs(prior, trials if self.seconds else [])
        cheap = max(_CHEAP * np.median(costs), _NEGLIGIBLE * self.seconds() if self.seconds and timed else 0)
        return self.feasibility(configs, costs if timed else None) * costs.clip(cheap) ** -_THRIFT

    def feasibility(self, configs: Sequence[Config], seconds: np.ndarray | None) -> np.ndarray:
        """(m,) 1 for a config that fits in the memory and in the time with ease, and less as it does not."""
        factors = np.ones(len(configs))
        if self.memory:
            factors *= (2 - 2 * np.array([self.memory(config) for config in configs])).clip(0, 1)
        if self.seconds and seconds is not None:
            factors *= (max(self.seconds(), 1e-3) / seconds).clip(max=1) ** 2
        return factors


def _costs(prior: Prior, trials: Sequence[Trial]) -> tuple[np.ndarray, bool]:
    """The candidates' costs, and whether they are seconds on this dataset and not merely relative.

    A trial that was dearer than the sources said raises the cost of all configs, and of those like it most.
    """
    timed = [t for t in trials if t.cost > 0 and t.status is not Status.FAILED]
    if not timed:
        return prior.expected.costs, False
    tried = prior.expect([trial.proposal.config for trial in timed])
    seconds = [trial.cost * (1 if trial.status is Status.COMPLETE else _UNFINISHED) for trial in timed]
    surprises = np.log(seconds / tried.costs)
    slopes = np.linalg.solve(
        prior.closeness(tried.encodings, tried.encodings) + 0.3 * np.eye(len(timed)),
        surprises - surprises.mean(),
    )
    return prior.expected.costs * np.exp(
        surprises.mean() + prior.closeness(prior.expected.encodings, tried.encodings) @ slopes
    ), True
