"""Ranking candidates without labels, by forests that learnt from tables whose true clusters are known."""

import gzip
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from headstart import machine
from headstart.boosting import load_lightgbm
from headstart.clustering.evidence import Evidence

if TYPE_CHECKING:
    import lightgbm

FILE = Path(__file__).parent / "ranker.json.gz"
# Two partitions that agree more than this tell the same story.
_ALIKE = 0.6


@dataclass(frozen=True)
class Ranker:
    forests: Sequence[lightgbm.Booster]

    @classmethod
    @cache
    def shipped(cls) -> Self:
        library = load_lightgbm()
        texts = json.loads(gzip.decompress(FILE.read_bytes()))
        with machine.one_thread():
            return cls([library.Booster(model_str=text) for text in texts])

    def save(self, path: Path) -> None:
        texts = [forest.model_to_string() for forest in self.forests]
        path.write_bytes(gzip.compress(json.dumps(texts).encode(), mtime=0))

    @machine.one_thread()
    def merits(self, evidence: Evidence) -> np.ndarray:
        """(c,) the mean of the forests' standard scores. They only order one table's candidates."""
        table = np.stack([evidence.columns[name] for name in self.forests[0].feature_name()], axis=1)
        each = np.array([forest.predict(table) for forest in self.forests])
        return ((each - each.mean(axis=1, keepdims=True)) / each.std(axis=1, keepdims=True).clip(1e-9)).mean(
            axis=0
        )


def distinct_best(merits: np.ndarray, agreement: np.ndarray, allowed: np.ndarray, count: int) -> list[int]:
    """The best allowed candidate, and then each next best that is unlike all before it."""
    chosen: list[int] = []
    while len(chosen) < count and allowed.any():
        chosen.append(int(np.where(allowed, merits, -np.inf).argmax()))
        allowed = allowed & (agreement[chosen[-1]] < _ALIKE) & (np.arange(len(merits)) != chosen[-1])
    return chosen
