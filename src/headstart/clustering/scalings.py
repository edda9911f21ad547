"""Cells as points: the ways of putting columns on one scale, so that distances mean something."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.utils.extmath import randomized_svd

from headstart.clustering.relations import donors_of, imputed
from headstart.tables.encoders import Feature

_WIDEST = 48
_QUANTILES = np.linspace(0, 1, 33)
_SKEWED = 0.75


@dataclass(frozen=True, eq=False)
class Scaling:
    """points = (curves(cells) - centre) * weights @ basis, for d columns that expand to e, and r <= 48 axes.

    The axes are principal ones if there are more than 48 columns. Blanks are filled from `donors`.

    Attributes:
        levels: (d,) how many categories each column has, or 0 for numbers.
        bends: (3, d) whether a column is bent to asinh((x - origin) / unit), its origin, and its unit.
        knots, heights: (q, d) for ranks, the piecewise-linear curve of each column; else empty.
        centre, weights: (e,).
        basis: (e, r), or empty for the identity.
    """

    levels: np.ndarray
    donors: np.ndarray
    bends: np.ndarray
    knots: np.ndarray
    heights: np.ndarray
    centre: np.ndarray
    weights: np.ndarray
    basis: np.ndarray

    @classmethod
    def fit(
        cls, name: str, features: Sequence[Feature], cells: np.ndarray, muted: np.ndarray | None = None
    ) -> Self:
        """`muted`, (d,), are columns that get no weight."""
        levels, none = np.array([len(feature.categories or ()) for feature in features]), np.empty((0, 0))
        cells = np.where(np.isnan(cells).all(axis=0), 0, cells)
        donors = donors_of(cells[:, levels == 0])
        bends = _bends(cells) * (levels == 0) if name == "log" else np.zeros((3, len(levels)))
        knots, heights = _ranks(cells) if name == "rank" else (none, none)
        expanded = cls(levels, donors, bends, knots, heights, none, none, none)._expanded(cells)
        centre = expanded.mean(axis=0)
        centred = expanded - centre
        weights = _weights(name, centred, levels)
        if muted is not None:
            weights *= ~np.append(muted[levels == 0], np.repeat(muted, levels))
        # One size for all tables keeps single precision safe.
        weights /= np.sqrt(np.square(centred * weights).sum(axis=1).mean()) or 1
        basis = none
        if min(centred.shape) > _WIDEST or centred.shape[1] > 4 * _WIDEST:
            basis = randomized_svd(centred * weights, _WIDEST, n_iter=3, random_state=0)[2].T
        return cls(levels, donors, bends, knots, heights, centre, weights, basis)

    def points(self, cells: np.ndarray) -> np.ndarray:
        """(n, r) in double precision."""
        scaled = ((self._expanded(cells) - self.centre) * self.weights).clip(-1e6, 1e6)
        return scaled @ self.basis if self.basis.size else scaled

    def _expanded(self, cells: np.ndarray) -> np.ndarray:
        """The numbers, and then each categorical column's indicators."""
        numeric = np.flatnonzero(self.levels == 0)
        numbers, (bent, origin, unit) = imputed(cells[:, numeric], self.donors), self.bends[:, numeric]
        bent = bent != 0
        numbers[:, bent] = np.arcsinh((numbers[:, bent] - origin[bent]) / unit[bent])
        for position, column in enumerate(numeric if self.knots.size else ()):
            numbers[:, position] = np.interp(
                numbers[:, position], self.knots[:, column], self.heights[:, column]
            )
        indicators = (
            cells[:, [column]] == np.arange(count) for column, count in enumerate(self.levels) if count
        )
        return np.hstack([numbers, *indicators])


def _bends(cells: np.ndarray) -> np.ndarray:
    """A skewed column is measured from its short end, in units of a third of the typical distance from it."""
    centred = cells - np.nanmean(cells, axis=0)
    centred /= np.where((spread := np.nanstd(cells, axis=0)) > 0, spread, 1)
    skew = np.nanmean(centred * centred * centred, axis=0)
    origin = np.where(skew > 0, np.nanmin(cells, axis=0), np.nanmax(cells, axis=0))
    distances = np.abs(cells - origin)
    typical = [np.median(column[column > 0]) if (column > 0).any() else 1 for column in distances.T]
    return np.stack([np.abs(skew) > _SKEWED, origin, np.array(typical) / 3])


def _ranks(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Quantiles and their levels. Equal quantiles share their mean level."""
    ordered, counts = np.sort(cells, axis=0), np.isfinite(cells).sum(axis=0)
    knots = np.take_along_axis(ordered, np.outer(_QUANTILES, counts - 1).round().astype(int), axis=0)
    equal = knots[:, None] == knots
    return knots, np.einsum("ijd,j->id", equal, _QUANTILES) / equal.sum(axis=1)


def _weights(name: str, centred: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """A change of category counts as much as the full range of a number, or as two standard deviations."""
    count = np.count_nonzero(levels == 0)
    numbers, deviations = centred[:, :count], centred[:, :count].std(axis=0)
    if name == "raw":
        spreads, change = np.ones(count), float(np.median(deviations)) if deviations.any() else 1.0
    elif name in ("range", "rank"):
        spreads, change = np.ptp(numbers, axis=0) if name == "range" else np.ones(count), 1.0
    elif name == "log":
        # Rare values stay rare, and categories count half, which leaves more say to measurements.
        spreads, change = np.maximum(deviations, np.ptp(numbers, axis=0) / 6), 1.0
    else:
        spreads, change = deviations, 2.0
    return np.append(
        (deviations > 0) / np.where(spreads > 0, spreads, 1),
        np.full(levels.sum(), (change or 1) / np.sqrt(2)),
    )
