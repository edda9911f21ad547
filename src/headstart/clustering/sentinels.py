"""Numbers that may stand for a blank, such as -999. They are named, and never changed."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from headstart.tables.names import listed

_CODE = re.compile(r"-1|-?99+(\.9+)?|-9|-[1-9]00+")
_FEWEST = 3


def sentinel_warnings(numbers: Mapping[str, np.ndarray]) -> Iterator[str]:
    """One for each conventional code that recurs far beyond the other values of some columns."""
    columns = defaultdict(list)
    for name, values in numbers.items():
        for code in {np.fmin.reduce(values), np.fmax.reduce(values)}:
            if _CODE.fullmatch(text := f"{code:.15g}") and np.count_nonzero(values == code) >= _FEWEST:
                rest = values[np.isfinite(values) & (values != code)]
                if len(np.unique(rest)) >= _FEWEST and np.abs(rest - code).min() > 3 * rest.std():
                    columns[text].append(name)
    for text, names in sorted(columns.items()):
        where = listed(names, 4)
        yield f"{text} is far from the other values of {where}. If it means a blank, pass --missing={text}."
