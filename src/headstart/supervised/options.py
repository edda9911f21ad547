"""What the user asks of a fit, checked once."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Self

from headstart.errors import InputError
from headstart.graphs.footprint import is_large
from headstart.graphs.profile import CROSS_RF_DESCRIPTORS, KBG_STATISTICS
from headstart.graphs.spaces.cells import CellSpace
from headstart.graphs.spaces.precomputed import OPENING, PrecomputedSpace
from headstart.knowledge.space import Space
from headstart.search.executors import Placement
from headstart.search.llm.client import LanguageModel
from headstart.supervised.designs import SIMPLE, STATISTICS, Design, Recipe, space_named
from headstart.supervised.problem import Problem
from headstart.transfer.limits import ResourceLimits
from headstart.transfer.pooled import Pooled
from headstart.transfer.strategies import ByRelevance, Fixed, SettingsFirst
from headstart.transfer.strategy import Proposal, Strategy

DEFAULT_SECONDS = 60
_STANDARD, _ADVISED = ("grid", "random", "gp", "sobol", "tpe"), ("llm-select", "llm-infer")
STRATEGIES = "pooled", "kbg", "cross-rf", *_STANDARD, *_ADVISED
MOST_DESCRIPTION = 4000


@dataclass(frozen=True, kw_only=True)
class Options:
    """See `NodeClassifier`."""

    time: float | None = None
    trials: int | None = None
    patience: int | None = None
    stop_at: float | None = None
    metric: str | None = None
    seed: int = 0
    space: str | None = None
    strategy: str = STRATEGIES[0]
    exclude: tuple[str, ...] = ()
    as_of: int | None = None
    config: Recipe | None = None
    description: str = ""
    llm: LanguageModel | None = None
    placement: Placement = field(default_factory=Placement)
    large: bool = False

    def __post_init__(self) -> None:
        space_named(self.space)
        rules = {
            f"--strategy {self.strategy} is not known. Choose one of {', '.join(STRATEGIES)}": (
                self.strategy in STRATEGIES
            ),
            "--time must be a positive number of seconds": self.time is None or 0 < self.time < 1e8,
            "--trials must be at least 1": self.trials is None or self.trials >= 1,
            "--patience must be at least 1": self.patience is None or self.patience >= 1,
            "--stop-at must be a score above 0, and at most 1": self.stop_at is None or 0 < self.stop_at <= 1,
            "--seed and --as-of must not be negative": min(self.seed, self.as_of or 0) >= 0,
            f"--description may have {MOST_DESCRIPTION:,} characters": len(self.description)
            <= MOST_DESCRIPTION,
            "The strategies llm-select and llm-infer, and only they, take --llm-url and --llm-model": (
                (self.strategy in _ADVISED and not self.config) == bool(self.llm)
            ),
        }
        for rule, holds in rules.items():
            if not holds:
                raise InputError(f"{rule}.")

    def suited_to(self, problem: Problem, begun: str | None) -> Self:
        """A search that has `begun` in a space stays there, whatever its time or its machine is now."""
        return replace(
            self, large=begun == PrecomputedSpace.name if begun else is_large(problem, self.seconds)
        )

    @property
    def searched(self) -> Space:
        """That of the given config, the given one, or else the one that suits the graph's size."""
        by_size = PrecomputedSpace.name if self.large else None
        return space_named(next((design.space for design in self._to_train), self.space or by_size))

    def proposer(self, metric: str, limits: ResourceLimits | None = None) -> Strategy:
        """Only the libraries that the strategy needs are imported."""
        space, limits = self.searched, limits or ResourceLimits()
        if self.config:
            return Fixed([Proposal(d.config, d.settings, "given by --config") for d in self._to_train])
        if self.llm:
            from headstart.search.llm.adviser import Adviser
            from headstart.search.llm.prompt import Brief

            brief = Brief("classifying the nodes of a graph", f"validation {metric}", self.description)
            return Adviser(self.llm, self.strategy == "llm-select", brief, KBG_STATISTICS, limits)
        if self.strategy in _STANDARD:
            from headstart.transfer.standard import Standard

            return Standard(self.strategy, self.seed)
        if self.strategy == "cross-rf":
            from headstart.transfer.forest import CrossForest

            return CrossForest(CROSS_RF_DESCRIPTORS, self.seed)
        if self.strategy == "kbg":
            return ByRelevance(KBG_STATISTICS)
        pooled = Pooled(STATISTICS, self.seed, limits)
        if space.name == PrecomputedSpace.name:
            return Fixed(
                [Proposal(space.canonical(c), reason="is a usual start") for c in OPENING], then=pooled
            )
        return SettingsFirst(pooled, KBG_STATISTICS) if space.name == CellSpace.name else pooled

    @property
    def _to_train(self) -> list[Design]:
        return [design for design in self.config.designs if design not in SIMPLE] if self.config else []

    @property
    def seconds(self) -> float:
        """No clock runs over a given number of trials or a given config, so that they repeat exactly."""
        return self.time or (math.inf if self.trials or self.patience or self.config else DEFAULT_SECONDS)

    def identity(self) -> dict[str, Any]:
        """What must be the same for a run to go on. The budget, the workers and the server need not be."""
        return {
            "seed": self.seed,
            "space": self.searched.name,
            "strategy": self.strategy,
            "exclusions": sorted(self.exclude),
            "config": self.config and self.config.saved(),
            "language model": self.llm and self.llm.model,
        }
