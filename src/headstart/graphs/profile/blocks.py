"""Vectorised work in pieces, so that temporary arrays stay small."""

from itertools import pairwise

import numpy as np

BLOCK_VALUES = 1 << 20


def blocks(sizes: np.ndarray) -> list[slice]:
    """Consecutive slices that cover `sizes`, each summing to about `BLOCK_VALUES`."""
    block = np.cumsum(sizes) // BLOCK_VALUES
    starts = np.flatnonzero(np.diff(block, prepend=-1))
    return [slice(start, stop) for start, stop in pairwise([*starts, len(sizes)])]
