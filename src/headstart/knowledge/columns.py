"""A column of results by its distinct values."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from operator import itemgetter
from typing import Any, Self

import numpy as np
import pyarrow as pa
from pyarrow import compute


@dataclass(frozen=True, eq=False)
class Column:
    """`values`, and for each row the position of its own among them."""

    codes: np.ndarray
    values: Sequence[Any]

    @classmethod
    def of(cls, cells: pa.Array | pa.ChunkedArray) -> Self:
        encoded = compute.dictionary_encode(cells, null_encoding="encode")
        encoded = encoded.combine_chunks() if isinstance(encoded, pa.ChunkedArray) else encoded
        # Arrow's `to_numpy` would import pandas, as would handing it any Python value.
        return cls(np.from_dlpack(encoded.indices).astype(np.int64), encoded.dictionary.to_pylist())

    def __getitem__(self, row: int) -> Any:
        return self.values[self.codes[row]]

    def numbers(self) -> np.ndarray:
        """NaN where there is none."""
        return np.array(self.values, dtype=float)[self.codes]


def columns_of(names: Sequence[str], chunks: Iterable[Sequence[tuple]]) -> dict[str, Column]:
    """From rows, of which only a chunk at a time is held."""
    positions = [defaultdict[Any, int](count().__next__) for _ in names]
    codes = [[np.empty(0, np.int64)] for _ in names]
    for rows in chunks:
        for place, (seen, own) in enumerate(zip(positions, codes, strict=True)):
            own.append(np.fromiter(map(seen.__getitem__, map(itemgetter(place), rows)), np.int64, len(rows)))
    return {
        name: Column(np.concatenate(own), list(seen))
        for name, seen, own in zip(names, positions, codes, strict=True)
    }
