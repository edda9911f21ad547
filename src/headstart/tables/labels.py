"""The texts in a column of labels."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from headstart.tables.column import Column

_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?")


def label_counts(column: Column) -> Counter[str]:
    texts, rows = column.distinct()
    counts: Counter[str] = Counter()
    for text, count in zip(plain_labels(texts.to_pylist()), np.bincount(rows).tolist(), strict=True):
        counts[text] += count
    return counts


def plain_labels(texts: list[str]) -> list[str]:
    """Without the `.0` that integers gain from one blank cell, unless other decimals show that it counts."""
    texts = [" ".join(text.split()) for text in texts]
    if any(re.fullmatch(r"-?\d+[.,](?!0$)\d+", text) for text in texts):
        return texts
    return [re.sub(r"^(-?\d+)[.,]0$", r"\1", text) for text in texts]


def number_in(text: str) -> float | None:
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def natural_order(names: Iterable[str]) -> tuple[str, ...]:
    """Numbers by their size, and then words."""
    return tuple(sorted(names, key=lambda name: ((x := number_in(name)) is None, x or 0, name)))


def typed_names(names: Sequence[str], *, text: bool = False) -> np.ndarray:
    """Booleans, integers or floats if all are written as Python would write them, unless they are `text`."""
    if text:
        return np.array(names)
    if sorted(name.casefold() for name in names) == ["false", "true"]:
        return np.array([name.casefold() == "true" for name in names])
    for kind in np.int64, np.float64:
        try:
            values = np.array([kind(name) for name in names])
        except ValueError, OverflowError:
            continue
        pairs = zip(values.tolist(), names, strict=True)
        written = all(str(value) in (name, f"{name}.0") for value, name in pairs)
        if written and np.isfinite(values).all() and len(np.unique(values)) == len(names):
            return values
    return np.array(names)
