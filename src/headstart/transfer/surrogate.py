"""A Gaussian process that adapts the prior to the scores seen on the new dataset."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import special

from headstart.transfer.prior import Expected, Prior, bounded

# The sources may be right, useless or misleading; with how likely each is before any trial.
_TRUST = {1.0: 0.85, 0.0: 0.12, -1.0: 0.03}
# Standard deviations, in normal quantiles, of validation noise and of what no source foresees.
_NOISE = (0.2, 0.5)
_NOVELTY = (0.8, 1.5)
_OFFSET_VARIANCE = 1e4


@dataclass(frozen=True)
class Posterior:
    """Under h hypotheses with `odds` (h,), the `mean` and `deviation` (h, m) of m configs' true quality."""

    odds: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray

    def improvement(self, best: np.ndarray) -> np.ndarray:
        """(m,) the expected improvement over `best`, which is (h,)."""
        z = (self.mean - best[:, None]) / self.deviation
        return self.odds @ (self.deviation * (z * special.ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)))


def adapt(prior: Prior, tried: Expected, scores: np.ndarray, *wanted: Expected) -> list[Posterior]:
    """The posterior of each set of configs, given n scores. O(n^3 + n^2 m).

    A config's quality is trust * (the sources' mean), plus a mix of the ways in which sources differ from
    that mean, plus a smooth function of its encoding. A score is that, with noise, in unknown units. So a
    source that the trials contradict loses its say, and when most are contradicted, so does their mean.
    """
    count, y = len(scores), _tamed(scores)
    own, expected = _kernels(prior, tried, tried), tried.scores @ prior.weights
    views = [
        (_kernels(prior, c, tried), c.scores @ prior.weights, (_differences(prior, c) ** 2).sum(axis=1))
        for c in wanted
    ]
    logs = []
    moments: list[list[tuple[np.ndarray, np.ndarray]]] = []
    for (trust, belief), noise, novelty in product(_TRUST.items(), _NOISE, _NOVELTY):
        # Where the sources are useless, all that there is to learn is new.
        mix = np.array([1, (novelty if trust else 2 * novelty) ** 2])
        covariance = np.tensordot(mix, own, 1) + _OFFSET_VARIANCE + noise**2 * np.eye(count)
        inverse, mean = np.linalg.inv(covariance), trust * expected
        # The likeliest unit u solves a u^2 - b u - (n - 1) = 0.
        a, b = max(y @ inverse @ y, 1e-9), y @ inverse @ mean
        unit = (b + np.sqrt(b**2 + 4 * a * max(count - 1, 1))) / (2 * a)
        errors = unit * y - mean
        fit = errors @ inverse @ errors + np.linalg.slogdet(covariance)[1]
        logs.append(np.log(belief) + (count - 1) * np.log(unit) - fit / 2)
        moments.append([])
        for kernels, means, disagreement in views:
            cross = np.tensordot(mix, kernels, 1) + _OFFSET_VARIANCE
            gain = cross @ inverse
            variance = disagreement + mix[1] + _OFFSET_VARIANCE
            deviation = np.sqrt((variance - (gain * cross).sum(axis=1)).clip(1e-6))
            moments[-1].append((trust * means + gain @ errors, deviation))
    odds = special.softmax(logs)
    return [Posterior(odds, *np.stack(each, axis=1)) for each in zip(*moments, strict=True)]


def _differences(prior: Prior, configs: Expected) -> np.ndarray:
    return (configs.scores - (configs.scores @ prior.weights)[:, None]) * np.sqrt(prior.weights)


def _kernels(prior: Prior, left: Expected, right: Expected) -> np.ndarray:
    """(2, m, n): the covariance among sources, and the closeness of encodings."""
    return np.stack(
        [
            _differences(prior, left) @ _differences(prior, right).T,
            prior.closeness(left.encodings, right.encodings),
        ]
    )


def _tamed(scores: np.ndarray) -> np.ndarray:
    """Centred scores with the long tail of bad ones drawn in, as quantiles draw in the sources'."""
    centred = bounded(scores) - np.median(scores)
    widest = np.abs(centred).max() or 1.0
    spread = max(np.median(np.abs(centred)) or widest, 1e-3 * widest)
    return np.where(centred < 0, np.arcsinh(centred / spread), centred / spread)
