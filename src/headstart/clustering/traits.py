"""What sets each cluster apart from the other rows, in the columns' own units."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import adjusted_rand_score

from headstart.report.summaries import Trait
from headstart.tables.encoders import Feature

_TRAITS = 3
# As a difference of mean ranks or of shares, each of which runs from 0 to 1.
_LEAST_EFFECT = 0.15
# One column decides if clusters explain this much of it, and less than that of every other.
_DECIDES, _BYSTANDER = 0.6, 0.05
_COPIES = 0.9


def traits(features: Sequence[Feature], cells: np.ndarray, labels: np.ndarray) -> list[list[Trait]]:
    """For each cluster, the columns that best tell it from the rest, by twice their ROC-AUC less 1."""
    members = labels == np.arange(labels.max() + 1)[:, None]
    effects = np.array(
        [_effects(feature, column, labels)[0] for feature, column in zip(features, cells.T, strict=True)]
    )
    return [
        [
            _trait(features[column], cells[:, column], inside)
            for column in np.argsort(-effect, kind="stable")[:_TRAITS]
            if effect[column] >= _LEAST_EFFECT
        ]
        for inside, effect in zip(members, effects.T, strict=True)
    ]


def deciding_column(features: Sequence[Feature], cells: np.ndarray, labels: np.ndarray) -> str | None:
    """Among at least three columns, the only one in which clusters differ, or one whose values they are."""
    if len(features) < 3:
        return None
    pairs = list(zip(features, cells.T, strict=True))
    explained = np.array([_effects(feature, column, labels)[1] for feature, column in pairs])
    # By chance, k clusters explain (k - 1) / n of any column.
    explained = 1 - (1 - explained) * (len(labels) - 1) / max(len(labels) - 1 - labels.max(), 1)
    others, (feature, column) = np.sort(explained)[:-1], pairs[explained.argmax()]
    alone = explained.max() > _DECIDES and others.max() < _BYSTANDER
    copied = adjusted_rand_score(np.unique(column, return_inverse=True)[1], labels) > _COPIES > others.max()
    return feature.name if alone or copied else None


def _effects(feature: Feature, column: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, float]:
    """(k,) each cluster's effect, and the share of the column's variance that lies between clusters."""
    count, known = labels.max() + 1, np.isfinite(column) & (labels >= 0)
    if not known.any():
        return np.zeros(count), 0.0
    values, labels = column[known], labels[known]
    if feature.categories:
        signals = values[:, None] == np.arange(len(feature.categories))
    else:
        _, positions, ties = np.unique(values, return_inverse=True, return_counts=True)
        signals = (2 * (np.cumsum(ties) - ties / 2) / len(values))[positions, None]
    centred, sizes = signals - signals.mean(axis=0), np.bincount(labels, minlength=count)[:, None]
    sums = np.stack([np.bincount(labels, signal, count) for signal in centred.T], axis=1)
    differences = sums / sizes.clip(1) + sums / (len(values) - sizes).clip(1)
    explained = (np.square(sums) / sizes.clip(1)).sum() / (np.square(centred).sum() or 1)
    return (differences if feature.categories else np.abs(differences)).max(axis=1), float(explained)


def _trait(feature: Feature, column: np.ndarray, inside: np.ndarray) -> Trait:
    own, rest = (column[rows & np.isfinite(column)] for rows in (inside, ~inside))
    if feature.categories:
        shares = [np.bincount(x.astype(int), minlength=len(feature.categories)) / len(x) for x in (own, rest)]
        best = int((shares[0] - shares[1]).argmax())
        typical = {"category": feature.categories[best], "share": float(shares[0][best])}
        return Trait(feature.name, float(shares[1][best]), typical)
    # A column that is mostly one value has the same median everywhere.
    name = "mean" if np.median(own) == np.median(rest) else "median"
    here, elsewhere = (float(getattr(np, name)(values)) for values in (own, rest))
    return Trait(feature.name, elsewhere, {name: here})
