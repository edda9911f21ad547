"""Past results as arrays: the form in which strategies see the knowledge."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np

from headstart.knowledge.columns import Column
from headstart.knowledge.records import Config, Dataset, Direction, Profile

HISTORY = "history"
"""The origin of the user's own results."""

# Scores are comparable when these columns agree.
_PROTOCOL = ("dataset", "metric", "direction", "label_budget")
COLUMNS = (*_PROTOCOL, "config", "settings", "cost", "contribution")


@dataclass(frozen=True, eq=False)
class Source:
    """The complete results of one dataset, in one space, under one protocol.

    Attributes:
        origin: The name of a pack, or `HISTORY`.
        rows: (m,) distinct positions in `Sources.keys`.
        scores: (m,) each config's mean over repeats, under the settings that suited it best.
        costs: (m,) each config's mean seconds, or NaN.
        settings: The training settings of the best result.
        contributions: (m,) what each config added on average to the models in closed form, or NaN. None
            if that is known of none.
    """

    dataset: Dataset
    origin: str
    metric: str
    direction: Direction
    rows: np.ndarray
    scores: np.ndarray
    costs: np.ndarray
    settings: Config
    contributions: np.ndarray | None = None

    @property
    def gains(self) -> np.ndarray:
        """The scores, signed so that larger is better."""
        return self.direction.sign * self.scores

    def only(self, wanted: np.ndarray) -> Self:
        """With the configs that an (m,) mask marks."""
        names = ["rows", "scores", "costs"] + ([] if self.contributions is None else ["contributions"])
        return replace(self, **{name: getattr(self, name)[wanted] for name in names})

    def common(self, other: Source) -> tuple[np.ndarray | slice, np.ndarray | slice]:
        """Where the configs that both have measured stand, here and in the other."""
        if np.array_equal(self.rows, other.rows):
            return slice(None), slice(None)
        return np.intersect1d(self.rows, other.rows, assume_unique=True, return_indices=True)[1:]


@dataclass(frozen=True, eq=False)
class Sources:
    """What is known of one space, for a dataset with the given profile and, if that is known, family."""

    profile: Profile
    keys: Sequence[str]
    items: tuple[Source, ...]
    family: str | None = None

    def __iter__(self) -> Iterator[Source]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)

    def where(self, wanted: Callable[[Source], bool]) -> Self:
        return replace(self, items=tuple(filter(wanted, self.items)))

    def of_task(self, task: str) -> Self:
        """Those of datasets with this task, or with none that is known, as imported ones have."""
        return self.where(lambda source: source.dataset.attributes.get("task", task) == task)

    def config(self, row: int) -> Config:
        return json.loads(self.keys[row])

    def configs(self, most: int | None = None) -> list[Config]:
        """Each config in the order of `keys`, or about `most` of them at even steps."""
        return json.loads(f"[{','.join(self.keys[:: len(self.keys) // most + 1 if most else 1])}]")


def gather(
    tables: Mapping[str, Mapping[str, Column]], scores: str, datasets: Mapping[str, Dataset], profile: Profile
) -> Sources:
    """Group each origin's results into sources. O(r log r) for r results.

    A table has `COLUMNS` and the column named by `scores`. Only results of `datasets` are taken.
    """
    keys: list[str] = []
    items = []
    for origin, table in tables.items():
        configs, settings = table["config"], table["settings"]
        values, costs = table[scores].numbers(), table["cost"].numbers()
        added = table["contribution"].numbers() if "contribution" in table else np.full(len(values), np.nan)
        rows = _extend(keys, configs.values)
        for group in _groups([table[name] for name in _PROTOCOL], np.flatnonzero(np.isfinite(values))):
            if dataset := datasets.get(table["dataset"][group[0]]):
                metric, direction = table["metric"][group[0]], Direction(table["direction"][group[0]])
                gains = direction.sign * values[group]
                measured, gains, best = _best_means(configs.codes[group], settings.codes[group], gains)
                places = np.searchsorted(measured, configs.codes[group])
                seconds, contributions = (
                    np.bincount(places, each[group]) / np.bincount(places) for each in (costs, added)
                )
                measures = rows[measured], direction.sign * gains, seconds
                chosen = json.loads(settings.values[best])
                known = contributions if np.isfinite(contributions).any() else None
                items.append(Source(dataset, origin, metric, direction, *measures, chosen, known))
    return Sources(profile, keys, tuple(items))


def _extend(keys: list[str], others: Sequence[str]) -> np.ndarray:
    """Append those of some distinct keys that are new, and give the position of each."""
    positions = {name: position for position, name in enumerate(keys)}
    rows = np.array([positions.get(name, -1) for name in others] if keys else np.full(len(others), -1), int)
    new = rows < 0
    rows[new] = len(keys) + np.arange(np.count_nonzero(new))
    keys += compress(others, new.tolist())
    return rows


def _groups(columns: Sequence[Column], rows: np.ndarray) -> list[np.ndarray]:
    """The rows, split into those that agree in every column."""
    if not len(rows):
        return []
    codes = np.ravel_multi_index([column.codes[rows] for column in columns], [len(c.values) for c in columns])
    order = np.argsort(codes, kind="stable")
    return np.split(rows[order], np.flatnonzero(np.diff(codes[order])) + 1)


def _best_means(
    configs: np.ndarray, settings: np.ndarray, gains: np.ndarray
) -> tuple[np.ndarray, np.ndarray, int]:
    """The distinct configs, the best mean gain of each over settings, and the best result's settings."""
    width = settings.max() + 1
    pairs, pair_of = np.unique(configs * width + settings, return_inverse=True)
    means = np.bincount(pair_of, gains) / np.bincount(pair_of)
    distinct, starts = np.unique(pairs // width, return_index=True)
    return distinct, np.maximum.reduceat(means, starts), int(pairs[means.argmax()] % width)
