"""A column of results by its distinct values."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count, groupby
from operator import itemgetter
from typing import Any, Self

import numpy as np
import pyarrow as pa
from pyarrow import compute


@dataclass(frozen=True, eq=False)
class Column:
    """`values`, and for each row the position of its own among them."""

    codes: np.ndarray
    values: Any

    @classmethod
    def from_arrow(cls, cells: pa.Array | pa.ChunkedArray) -> Self:
        encoded = compute.dictionary_encode(cells, null_encoding="encode")
        encoded = encoded.combine_chunks() if isinstance(encoded, pa.ChunkedArray) else encoded
        # Arrow's `to_numpy` would import pandas, as would handing it any Python value.
        return cls(np.from_dlpack(encoded.indices).astype(np.int64), encoded.dictionary.to_pylist())

    def __getitem__(self, row: int) -> Any:
        return self.values[self.codes[row]]

    def numbers(self) -> np.ndarray:
        """NaN where there is none."""
        return np.array(self.values, dtype=float)[self.codes]


def columns_of(
    steady: Sequence[str], texts: Sequence[str], numbers: Sequence[str], chunks: Iterable[Sequence[tuple]]
) -> dict[str, Column]:
    """From rows with these columns in this order, of which only a chunk at a time is held.

    The `steady` columns seldom change from one row to the next, and are read a stretch at a time.
    """
    stretches, positions = [], [defaultdict[Any, int](count().__next__) for _ in texts]
    found: list[list[np.ndarray]] = [
        [np.empty(0, kind)] for kind in (*[np.int64] * len(texts), *[np.float64] * len(numbers))
    ]
    for rows in chunks:
        stretches += [(same, len(list(some))) for same, some in groupby(rows, itemgetter(slice(len(steady))))]
        for place, arrays in enumerate(found):
            cells = map(itemgetter(len(steady) + place), rows)
            coded = map(positions[place].__getitem__, cells) if place < len(texts) else cells
            arrays.append(np.array(list(coded), arrays[0].dtype))
    columns, lengths = {}, np.array([length for _, length in stretches], int)
    for place, name in enumerate(steady):
        seen = defaultdict[Any, int](count().__next__)
        columns[name] = Column(
            np.array([seen[same[place]] for same, _ in stretches], int).repeat(lengths), list(seen)
        )
    for place, (name, whole) in enumerate(zip((*texts, *numbers), map(np.concatenate, found), strict=True)):
        is_text = place < len(texts)
        columns[name] = (
            Column(whole, list(positions[place])) if is_text else Column(np.arange(len(whole)), whole)
        )
    return columns
