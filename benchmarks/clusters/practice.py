"""More tables for the ranker to learn from. None is ever scored.

Variants of a real table keep some of its classes, columns and rows, and are held out with its family.
Generated tables supply what the others have little of: many clusters, and plain shapes in few rows.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from tables import Labelled

from headstart.clustering.columns import read_array

GENERATED = 140


@dataclass(frozen=True, eq=False)
class Practice(Labelled):
    make: object

    @cached_property
    def _made(self):
        return self.make()

    @property
    def reading(self):
        return self._made[0]

    @property
    def labels(self):
        return self._made[1]


def practice(everything):
    made = [
        (f"generated-{seed}", "generated", lambda seed=seed: _generated(seed)) for seed in range(GENERATED)
    ]
    for table in (table for table in everything if table.about["kind"] == "real"):
        for seed in range(1 + (table.about["classes"] > 3)):
            made.append(
                (f"{table.name}-{seed}", table.about["family"], lambda t=table, s=seed: _variant(t, s))
            )
    return [Practice(None, pd.Series({"name": name, "family": family}), make) for name, family, make in made]


def _variant(table, seed):
    rng, reading, labels = np.random.default_rng([seed, table.about["rows"]]), table.reading, table.labels
    sizes = np.bincount(labels[labels >= 0])
    large = np.flatnonzero(sizes >= min(10, np.sort(sizes)[-2]))
    classes = rng.choice(large, rng.integers(2, min(len(large), 8) + 1), replace=False)
    rows = rng.permutation(np.flatnonzero(np.isin(labels, classes)))[: rng.integers(120, 600)]
    cells = reading.cells[rows]
    varying = rng.permutation(np.flatnonzero(np.fmax.reduce(cells) > np.fmin.reduce(cells)))
    columns = varying[: max(round(rng.uniform(0.5, 1) * len(varying)), 2)]
    plan = replace(reading.plan, features=[reading.plan.features[column] for column in columns])
    return replace(reading, plan=plan, cells=cells[:, columns]), labels[rows]


def _generated(seed):
    rng = np.random.default_rng(seed)
    points, labels = (_many_blobs, _blobs, _blobs, _curves)[seed % 4](rng)
    # Columns in their own units, and sometimes skewed.
    if points.shape[1] > 3:
        skewed = rng.random(points.shape[1]) < rng.choice([0, 0.5])
        points[:, skewed] = np.exp(points[:, skewed] / points[:, skewed].std(axis=0))
        points *= np.exp(rng.normal(size=points.shape[1]) * rng.choice([0, 2]))
    return read_array(points), labels


def _spread_centres(rng, count, size, gap):
    """Centres that are at least `gap` apart."""
    centres, side = [], gap * count ** (1 / size)
    while len(centres) < count:
        point, side = rng.uniform(0, side, size), side * 1.002
        centres += [point] * all(np.linalg.norm(point - other) >= gap for other in centres)
    return np.array(centres)


def _many_blobs(rng):
    count, size = round(np.exp(rng.uniform(np.log(12), np.log(110)))), rng.choice([2, 2, 3, 8])
    labels = rng.integers(count, size=min(1500, count * rng.integers(25, 60)))
    return _spread_centres(rng, count, size, rng.uniform(3.5, 8))[labels] + rng.normal(
        size=(len(labels), size)
    ), labels


def _blobs(rng):
    """Of unequal sizes and shapes, some with columns of noise."""
    count, size = rng.integers(2, 9), rng.choice([2, 3, 5, 10, 20])
    labels = rng.choice(count, rng.integers(100, 800), p=rng.dirichlet(np.full(count, rng.choice([2, 20]))))
    shapes = np.eye(size) + rng.normal(size=(count, size, size)) * rng.uniform(0, 0.8) / np.sqrt(size)
    shapes *= np.exp(rng.normal(size=(count, 1, 1)) * 0.25)
    noise = np.einsum("nd,nde->ne", rng.normal(size=(len(labels), size)), shapes[labels])
    points = _spread_centres(rng, count, size, rng.uniform(4, 8))[labels] + noise
    return np.hstack([points, rng.normal(size=(len(labels), rng.choice([0, 0, size // 2])))]), labels


def _curves(rng):
    """Rings, arcs, spiral arms or strokes, side by side."""
    count = rng.integers(2, 6)
    labels = rng.choice(count, rng.integers(200, 900), p=rng.dirichlet(np.full(count, 12)))
    along, across = rng.random(len(labels)), rng.normal(size=len(labels)) * rng.uniform(0.03, 0.11)
    match rng.integers(3):
        case 0:
            points = (1 + labels + across) * np.exp(1j * np.pi * along * rng.choice([1, 2]))
        case 1:
            turn = 1 + along * rng.uniform(3, 6)
            points = (turn * count / (2 * np.pi) + across) * np.exp(1j * (turn + 2 * np.pi * labels / count))
        case _:
            points = along * rng.uniform(3, 8) + 1j * (
                labels + across + rng.uniform(0, 1) * np.sin(6 * along)
            )
    points = points * np.exp(1j * rng.uniform(0, np.pi))
    return np.stack([points.real, points.imag], axis=1), labels
