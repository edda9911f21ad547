"""What the user asks of a fit, checked once: the spaces, the strategy and the budget."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import cloudpickle

from headstart.errors import InputError
from headstart.knowledge.records import Config
from headstart.knowledge.sources import Sources
from headstart.options import SearchOptions
from headstart.search.executors import Placement
from headstart.supervised.decisions import Cutoff
from headstart.supervised.designs import Catalogue, Design, Recipe
from headstart.supervised.family import ModelSpace
from headstart.supervised.metrics import Metric
from headstart.tables.schema import texts_of
from headstart.transfer.contributions import ByContribution, Evidence
from headstart.transfer.limits import ResourceLimits
from headstart.transfer.pooled import Pooled
from headstart.transfer.strategies import ByRelevance, Fixed, SettingsFirst, TakingTurns, Turn
from headstart.transfer.strategy import Proposal, Strategy

DEFAULT_SECONDS = 60
_STANDARD, _ADVISED = ("grid", "random", "gp", "sobol", "tpe"), ("llm-select", "llm-infer")
STRATEGIES = "pooled", "kbg", "cross-rf", *_STANDARD, *_ADVISED
MOST_DESCRIPTION = 4000


@dataclass(frozen=True)
class Searched:
    """The main space of a search, and then those of the user's families."""

    spaces: tuple[ModelSpace, ...]
    has_users_families: bool = False

    @property
    def main(self) -> ModelSpace:
        return self.spaces[0]

    def space_of(self, config: Config) -> ModelSpace:
        return next((space for space in self.spaces[1:] if config.get("model") == space.name), self.main)

    def design(self, config: Config, settings: Config) -> Design:
        return Design(self.space_of(config), config, settings)


@dataclass(frozen=True, kw_only=True)
class Plan:
    """`recipe` is the user's own, which is trained without a search."""

    options: SearchOptions
    catalogue: Catalogue
    recipe: Recipe | None
    placement: Placement
    cutoff: Cutoff | None

    @classmethod
    def from_options(cls, options: SearchOptions, catalogue: Catalogue) -> Self:
        strategy, catalogue = options.strategy or STRATEGIES[0], catalogue.with_families(options.families)
        rules = {
            f"--strategy={strategy} is not known. Choose one of {', '.join(STRATEGIES)}": (
                strategy in STRATEGIES or (hasattr(strategy, "propose") and hasattr(strategy, "choose"))
            ),
            "--metric must be a name or a Metric": isinstance(options.metric, str | Metric | None),
            "--time must be a positive number of seconds": options.time is None or 0 < options.time < 1e8,
            "--trials must be at least 1": options.trials is None or options.trials >= 1,
            "--patience must be at least 1": options.patience is None or options.patience >= 1,
            "--seed and --as-of must be whole numbers, and not negative": all(
                isinstance(value, Integral) and value >= 0 for value in (options.seed, options.as_of or 0)
            ),
            f"--description may have {MOST_DESCRIPTION:,} characters": (
                len(options.description or "") <= MOST_DESCRIPTION
            ),
            "The strategies llm-select and llm-infer, and only they, take `--llm-url`, or llm= in Python": (
                (strategy in _ADVISED and not options.config) == bool(options.llm)
            ),
        }
        for rule, holds in rules.items():
            if not holds:
                raise InputError(f"{rule}.")
        try:
            cloudpickle.dumps((options.metric, options.families))
        except Exception as error:
            raise InputError(f"Your metric or families cannot be sent to a worker: {error}.") from error
        if options.space:
            catalogue.space_named(options.space)
        recipe = None if options.config is None else catalogue.recipe(options.config)
        placement = Placement(options.workers, options.ray)
        cutoff = None if options.cutoff is None else Cutoff.parse(options.cutoff)
        return cls(options=options, catalogue=catalogue, recipe=recipe, placement=placement, cutoff=cutoff)

    @property
    def seconds(self) -> float:
        """No clock runs over a given number of trials or a given config, so that they repeat exactly."""
        options = self.options
        return options.time or (
            math.inf if options.trials or options.patience or self.recipe else DEFAULT_SECONDS
        )

    @property
    def stops_by_itself(self) -> bool:
        """With no budget, the default strategy ends the search when it expects no worthwhile gain."""
        options = self.options
        budgeted = options.time or options.trials or options.patience or options.stop_at is not None
        return self.is_stacked and not budgeted and options.strategy in (None, STRATEGIES[0])

    @property
    def is_stacked(self) -> bool:
        """Whether trials join the models in closed form. They do not if the user names their space."""
        return not (self.options.space or self.recipe)

    @property
    def seed(self) -> int:
        return int(self.options.seed)

    @property
    def exclude(self) -> tuple[str, ...]:
        return texts_of(self.options.exclude)

    @property
    def to_train(self) -> list[Design]:
        """The designs of the user's recipe that are not simple."""
        return (
            [each for each in self.recipe.designs if each not in self.catalogue.simple] if self.recipe else []
        )

    def searched(self, *, large: bool) -> Searched:
        """That of the given config, the given one, or else the one that suits the data's size."""
        catalogue, named = self.catalogue, self.options.space
        main = catalogue.space_named(named) if named else catalogue.large if large else catalogue.spaces[0]
        if main in catalogue.own and not self.recipe:
            return Searched((main,), True)
        main = next((each.space for each in self.to_train if each.space not in catalogue.own), main)
        return Searched(tuple(dict.fromkeys([main, *catalogue.own])), bool(catalogue.own))

    def strategy(
        self,
        searched: Searched,
        sources: Mapping[str, Sources],
        metric: Metric,
        limits: ResourceLimits,
        evidence: Evidence | None = None,
    ) -> Strategy:
        """The user's families take turns with the main space, each with its own past results."""
        if self.recipe:
            return Fixed(
                [Proposal(each.config, each.settings, "given as the config") for each in self.to_train]
            )
        turns = [
            Turn(space, sources[space.name], self._for(space, metric, limits, evidence or Evidence()))
            for space in searched.spaces
        ]
        return TakingTurns(turns, searched.space_of) if len(turns) > 1 else turns[0].strategy

    def identity(self, searched: Searched) -> dict[str, Any]:
        """What must be the same for a run to go on. The budget, the workers and the server need not be."""
        strategy = self.options.strategy or STRATEGIES[0]
        return {
            "seed": self.seed,
            "space": searched.main.name,
            "families": [f"{space.name} {space.version}" for space in self.catalogue.own] or None,
            "strategy": strategy if isinstance(strategy, str) else type(strategy).__name__,
            "exclusions": sorted(self.exclude),
            "config": self.recipe and self.recipe.saved(),
            "language model": self.options.llm and self.options.llm.model,
        }

    def _for(self, space: ModelSpace, metric: Metric, limits: ResourceLimits, evidence: Evidence) -> Strategy:
        """Only the libraries that the strategy needs are imported."""
        options, catalogue = self.options, self.catalogue
        if not isinstance(options.strategy, str | None) and (
            space not in catalogue.own or options.space == space.name
        ):
            return options.strategy
        if options.llm:
            from headstart.search.llm.adviser import Adviser
            from headstart.search.llm.prompt import Brief

            score = f"validation {metric.name}" if metric.sign > 0 else f"minus the validation {metric.name}"
            brief = Brief(catalogue.purpose, score, options.description or "")
            selects = options.strategy == "llm-select"
            return Adviser(options.llm, selects, brief, catalogue.kbg_statistics, limits)
        if options.strategy in _STANDARD:
            from headstart.transfer.standard import Standard

            return Standard(options.strategy, self.seed)
        if options.strategy == "cross-rf":
            from headstart.transfer.forest import CrossForest

            return CrossForest(catalogue.cross_rf_statistics, self.seed)
        if options.strategy == "kbg":
            return ByRelevance(catalogue.kbg_statistics)
        pooled: Strategy = Pooled(catalogue.statistics, self.seed, limits)
        if space.opening:
            pooled = Fixed(
                [Proposal(space.canonical(c), reason="is a usual start") for c in space.opening], pooled
            )
        elif space.borrows_settings:
            pooled = SettingsFirst(pooled, catalogue.kbg_statistics)
        return ByContribution(pooled, evidence, self.stops_by_itself, limits) if self.is_stacked else pooled
