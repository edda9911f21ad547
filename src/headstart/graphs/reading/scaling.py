"""Numbers made fit for a neural net, by rules that see neither labels nor the order of rows."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from headstart.graphs.graph import Matrix
from headstart.graphs.reading.matrices import WIDE, lean

_LARGEST_WORD_COUNT = 1000
# A normal distribution has 3 and an exponential one 9.
_HEAVY_KURTOSIS = 8
# In standard deviations. One absurd value in a new graph must not swamp the node's neighbours.
_CLIP = 10
_CELLS_AT_A_TIME = 1 << 22


class Scale(NamedTuple):
    """z = (t - mean) / deviation, where t is asinh((x - median) / spread), or x if spread is 0."""

    median: float
    spread: float
    mean: float
    deviation: float

    def tamed(self, values: np.ndarray) -> np.ndarray:
        return np.arcsinh((values - self.median) / self.spread) if self.spread else values

    def apply(self, values: np.ndarray) -> np.ndarray:
        return ((self.tamed(values.astype(np.float64)) - self.mean) / self.deviation).clip(-_CLIP, _CLIP)


def learn_scaling(numbers: Matrix) -> dict[str, Any]:
    """Which columns to scale and how, and which to flag where they are missing, as JSON values.

    Columns of 0 and 1 stay as they are. So do the words of a bag of words: a wide matrix in which nearly
    all columns are counts or frequencies that are mostly zero.
    """
    rows, width = numbers.shape
    missing = _count(numbers, np.isnan)
    non_zero = _count(numbers, lambda x: x != 0)
    binary = non_zero == missing + _count(numbers, lambda x: x == 1)
    countable = _count(numbers, lambda x: (x < 0) | (x > _LARGEST_WORD_COUNT)) == 0
    rare = 2 * non_zero <= rows

    is_bag = width > WIDE and np.mean(rare | binary) >= 0.8
    # A frequent word still has rows without it. An age or a year beside the words has none.
    wordlike = countable & ((non_zero <= 0.9 * rows) | (_count(numbers, lambda x: x > 1) == 0))
    word = wordlike & is_bag
    scaled = np.flatnonzero(~(binary | word))
    scales = [
        list(_learn_scale(block[:, column - start], centre=not (is_bag and rare[column])))
        for start, block, columns in _blocks(numbers, scaled)
        for column in columns
    ]
    flagged = np.flatnonzero((missing > 0) & ~word)
    return {"width": width, "scaled": scaled.tolist(), "scales": scales, "flagged": flagged.tolist()}


def apply_scaling(numbers: Matrix, scaling: Mapping[str, Any]) -> list[Matrix]:
    """Blocks of the scaled columns, with 0 where a value is missing, and then of the flags."""
    scales = {
        column: Scale(*scale) for column, scale in zip(scaling["scaled"], scaling["scales"], strict=True)
    }
    flags = numbers[:, scaling["flagged"]]
    flags = _mapped(flags, lambda x: np.isnan(x).astype(np.float32))
    if not scales:
        return [_imputed(numbers), flags]
    blocks = []
    for start, block, columns in _blocks(numbers, scaling["scaled"]):
        for column in columns:
            block[:, column - start] = scales[column].apply(block[:, column - start])
        block = _imputed(block)
        blocks.append(lean(block) if isinstance(block, np.ndarray) else block)
    return [*blocks, flags]


def _learn_scale(column: np.ndarray, centre: bool) -> Scale:
    # Sorted, so that sums round in the same way whatever the order of the rows.
    values = np.sort(column[~np.isnan(column)]).astype(np.float64)
    if values[0] == values[-1]:
        return Scale(0.0, 0.0, float(values[0]), float(abs(values[0])) or 1.0)
    median = spread = 0.0
    if np.mean(np.square(np.square((values - values.mean()) / values.std()))) > _HEAVY_KURTOSIS:
        median = float(values[len(values) // 2]) if centre else 0.0
        spread = float(np.median(np.abs(values[values != median] - median)))
    values = Scale(median, spread, 0.0, 1.0).tamed(values)
    if centre:
        return Scale(median, spread, float(values.mean()), float(values.std()))
    # Zero stays zero, so that a sparse column stays sparse.
    return Scale(median, spread, 0.0, float(np.sqrt(np.mean(np.square(values[values != 0])))))


def _blocks(numbers: Matrix, wanted: Sequence[int] | np.ndarray) -> Iterator[tuple[int, Matrix, list[int]]]:
    """Runs of columns: the first one's index, their values, and the wanted columns among them.

    A run with a wanted column is a dense copy.
    """
    if not len(wanted):
        return
    rows, width = numbers.shape
    by_column = numbers if isinstance(numbers, np.ndarray) else numbers.tocsc()
    step, columns, done = max(1, _CELLS_AT_A_TIME // max(rows, 1)), np.asarray(wanted), 0
    while done < width:
        ahead = columns[np.searchsorted(columns, done) :]
        if not len(ahead) or ahead[0] > done:
            stop = int(ahead[0]) if len(ahead) else width
            yield done, by_column[:, done:stop], []
        else:
            inside = ahead[ahead < done + step].tolist()
            stop = inside[-1] + 1
            block = by_column[:, done:stop]
            yield done, block.copy("F") if isinstance(block, np.ndarray) else block.toarray("F"), inside
        done = stop


def _count(numbers: Matrix, test: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """For each column, the values that pass a test which zero fails."""
    if isinstance(numbers, np.ndarray):
        return test(numbers).sum(axis=0)
    return np.bincount(numbers.indices[test(numbers.data)], minlength=numbers.shape[1])


def _mapped(numbers: Matrix, function: Callable[[np.ndarray], np.ndarray]) -> Matrix:
    """A copy under a function that keeps zero at zero."""
    if isinstance(numbers, np.ndarray):
        return function(numbers)
    result = sparse.csr_array(numbers, copy=True)
    result.data = function(result.data)
    result.eliminate_zeros()
    return result


def _imputed(numbers: Matrix) -> Matrix:
    values = numbers if isinstance(numbers, np.ndarray) else numbers.data
    return _mapped(numbers, np.nan_to_num) if np.isnan(values).any() else numbers
