"""What the cached designs of one task add to its models in closed form, alone or together."""

from dataclasses import dataclass
from functools import cached_property

from cache import CONFIGS

from headstart.supervised.contribution import Appraiser
from headstart.supervised.pooling import Pool, pooled


@dataclass(frozen=True, eq=False)
class Stacking:
    """Designs are known by their position in `CONFIGS`. One that diverged has only its measures."""

    appraiser: Appraiser
    findings: dict
    test: object
    base: object
    measures: list
    validation: dict
    tested: dict

    @classmethod
    def from_cache(cls, cache):
        findings, validation, tested = cache.base
        read = [cache.read(config) for config in CONFIGS]
        sides = ({place: each[side] for place, each in enumerate(read) if each[1:]} for side in (1, 2))
        appraiser = Appraiser(cache.problem, validation)
        return cls(appraiser, findings, cache.test, tested, [each[0] for each in read], *sides)

    @cached_property
    def observed(self):
        """Each design's contribution as a search would see it, on the validation nodes."""
        return {place: self.appraiser.contribution(each) for place, each in self.validation.items()}

    def alone(self, place):
        """The contribution of one design on the test nodes, with the share that validation gives it."""
        pool = self.appraiser.beside(self.validation[place]).joined_by(1)
        return self._gains(pool, [place])[0]

    def together(self, places):
        """The contribution of the stack that `fit` would choose, and its gain in the metric."""
        predictions = [self.appraiser.base, *(self.validation[place] for place in places)]
        return self._gains(
            Pool.select(self.appraiser.problem.validation, predictions, calibrated=True), places
        )

    def _gains(self, pool, places):
        each, shares = [self.base, *(self.tested[place] for place in places)], pool.shares
        stacked = pooled(self.test.target, [each[i] for i in shares], list(shares.values()), pool.calibration)
        explained = [self.appraiser.explained(self.test, predictions) for predictions in (stacked, self.base)]
        return explained[0] - explained[1], self.test.gain(stacked) - self.test.gain(self.base)
