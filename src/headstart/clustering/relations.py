"""What columns say of each other: the likely value of a blank, and which are unrelated to the rest."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from headstart.tables.encoders import Feature

_DONORS = 200
_NEAREST = 5
_FALSE_ALARMS = 0.05
# With fewer rows a real relation is too easily missed, and with more columns one stray cannot matter.
_FEWEST_ROWS, _MOST_COLUMNS = 100, 100


def donors_of(numbers: np.ndarray) -> np.ndarray:
    """The most complete rows, with their blanks at the mean."""
    rows = numbers[np.argsort(np.isnan(numbers).sum(axis=1), kind="stable")[:_DONORS]]
    return np.where(np.isnan(rows), np.nanmean(numbers, axis=0), rows)


def imputed(numbers: np.ndarray, donors: np.ndarray) -> np.ndarray:
    """Each blank as the median of the donors that are nearest in the row's other columns.

    A column's mean often lies between clusters, and would gather the rows with blanks into a false one.
    """
    rows = np.flatnonzero(np.isnan(numbers).any(axis=1))
    if not len(rows):
        return numbers
    centre, spread = donors.mean(axis=0), np.where(donors.std(axis=0) > 0, donors.std(axis=0), np.inf)
    own, others = (numbers[rows] - centre) / spread, (donors - centre) / spread
    distances = np.isfinite(own) @ np.square(others).T - 2 * np.nan_to_num(own) @ others.T
    count = min(_NEAREST, len(donors))
    nearest, (row, column) = np.argpartition(distances, count - 1, axis=1)[:, :count], np.isnan(own).nonzero()
    numbers = numbers.copy()
    numbers[rows[row], column] = np.median(donors[nearest[row], column[:, None]], axis=1)
    return numbers


def unrelated(features: Sequence[Feature], cells: np.ndarray) -> np.ndarray:
    """(d,) the categories and flags that correlate with no other column, where others do with each other.

    Each would part every real cluster into one for each of its values.
    """
    if len(cells) < _FEWEST_ROWS or len(features) > _MOST_COLUMNS:
        return np.zeros(len(features), dtype=bool)
    blocks = [_signals(feature, column) for feature, column in zip(features, cells.T, strict=True)]
    signals, owners = (
        np.hstack(blocks),
        np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks]),
    )
    signals = (signals - signals.mean(axis=0)) / signals.std(axis=0).clip(1e-9)
    scores = np.square(signals.T @ signals) / len(cells) * (owners[:, None] != owners)
    # Each score is chi-squared with one degree of freedom if the columns are independent.
    tests = np.bincount(owners)[owners] * len(owners)
    related = np.bincount(owners, scores.max(axis=1) > special.chdtri(1, _FALSE_ALARMS / tests)) > 0
    distinct = np.array([len(np.unique(column[np.isfinite(column)])) for column in cells.T])
    optional = np.array([bool(feature.categories) for feature in features]) | (distinct == 2)
    return optional & ~related & related.any()


def _signals(feature: Feature, column: np.ndarray) -> np.ndarray:
    if feature.categories:
        return (column[:, None] == np.arange(len(feature.categories))).astype(float)
    _, positions, ties = np.unique(column, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(ties) - ties / 2)[positions] / len(column)
    return np.stack([ranks, np.abs(ranks - 0.5)], axis=1)
