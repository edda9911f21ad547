"""The contract between a search loop and whatever chooses its next trial."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from headstart.knowledge.records import Config, Result, Status, key
from headstart.knowledge.sources import Sources
from headstart.knowledge.space import Space


@dataclass(frozen=True)
class Proposal:
    """`faults` are what went wrong when an adviser was asked. A `fallback` is not its own choice."""

    config: Config
    settings: Config = field(default_factory=dict)
    reason: str = ""
    faults: tuple[str, ...] = ()
    fallback: bool = False

    @property
    def identity(self) -> tuple[str, str]:
        """Equal for proposals that would train the same model."""
        return key(self.config), key(self.settings)


@dataclass(frozen=True, kw_only=True)
class Measures:
    """What came of evaluating a config.

    Attributes:
        score: On validation data, larger being better. None if no model came of it.
        contribution: What it adds to the models in closed form, if it is to be stacked with those.
        cost: Seconds spent.
        steps, best_step: Epochs or iterations that were run, and the one that scored best.
    """

    status: Status
    score: float | None = None
    contribution: float | None = None
    cost: float = 0.0
    steps: int | None = None
    best_step: int | None = None
    parameters: int | None = None
    hardware: Config = field(default_factory=dict)
    error: str | None = None


@dataclass(frozen=True, kw_only=True)
class Trial(Measures):
    """A proposal that has been evaluated."""

    number: int
    proposal: Proposal
    seed: int

    def result(self, template: Result) -> Result:
        """The trial as a fact, with the template's dataset, space, metric and run."""
        return replace(
            template,
            number=self.number,
            config=self.proposal.config,
            settings=self.proposal.settings,
            seed=self.seed,
            status=self.status,
            validation=None if self.score is None else template.direction.sign * self.score,
            contribution=self.contribution,
            cost=self.cost,
            steps=self.steps,
            parameters=self.parameters,
            hardware=self.hardware,
        )


def by_score(trials: Sequence[Trial]) -> list[Trial]:
    """The trials that have a score, the highest first, and the earlier first among equals."""
    return sorted(
        (trial for trial in trials if trial.score is not None), key=lambda trial: -(trial.score or 0)
    )


def scores_of(trials: Sequence[Trial]) -> np.ndarray:
    """A trial that gave no model counts as the worst so far, which steers away from its like."""
    worst = min((trial.score for trial in trials if trial.score is not None), default=0.0)
    return np.array([worst if trial.score is None else trial.score for trial in trials])


class Strategy(Protocol):
    """Chooses the next config to try. Subclass it, write `propose`, and pass an instance as `strategy=`.

    It keeps no state that its arguments cannot rebuild, so any loop can drive it, and resume.
    """

    def propose(
        self,
        space: Space,
        sources: Sources,
        trials: Sequence[Trial],
        pending: Sequence[Proposal],
        rng: np.random.Generator,
    ) -> Proposal | None:
        """A canonical config that is neither tried nor pending, or None when there is none to offer.

        Args:
            space: It can `sample` a config, and make one `canonical`.
            sources: The past results of other datasets in this space.
            trials: Those that are finished, with scores signed so that more is better.
            pending: Those that are running.
            rng: The only source of chance, if a run is to repeat.
        """

    def choose(self, space: Space, sources: Sources, trials: Sequence[Trial]) -> list[Trial]:
        """The trials that have a score, in the order in which this strategy would deliver them."""
        return by_score(trials)
