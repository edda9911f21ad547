"""The one set of encoders: a column as numbers, by a rule that is learnt once and saved."""

import re
import shlex
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from headstart.errors import InputError
from headstart.tables.column import Column
from headstart.tables.kinds import MOST_POSITIONS
from headstart.tables.names import listed
from headstart.tables.schema import Kind
from headstart.tables.table import Table

UNSEEN = -1
UNUSABLE = {Kind.ID: "ids or names", Kind.TEXT: "free text", Kind.DATE: "dates or times"}
CONSTANT, EMPTY = "one value only", "no values"

_CLOSE = 1 << 12
_WHOLE_NUMBER = re.compile(r"^(-?)0*(\d+)(?:[.,]0)?$")
# In genotypes and credit ratings, such as `Aa` and `AA`, the case is the meaning.
_CASE_MATTERS = re.compile(r"((\w)\2+)+")


@dataclass(frozen=True)
class Feature:
    """How a column becomes numbers.

    Attributes:
        categories: The categories or tags that are told apart.
        width: Of a vector, or of the positions that numbered tags stand for.
        offset: Where its numbers start, if they lie too close together for single precision.
    """

    name: str
    kind: Kind = Kind.NUMBER
    categories: Sequence[str] = ()
    width: int | None = None
    offset: float | None = None

    @classmethod
    def learn(cls, column: Column, most: int) -> Self:
        """From a typed column. The `most` commonest categories are told apart."""
        name, kind = column.name, column.schema.kind
        if kind is Kind.CATEGORY:
            return cls(name, kind, commonest(column, most))
        if kind not in (Kind.VECTOR, Kind.TAGS):
            values = column.numbers()
            low, high = np.fmin.reduce(values, initial=np.nan), np.fmax.reduce(values, initial=np.nan)
            return cls(name, offset=float(low) if 0 < _CLOSE * (high - low) < abs(low) else None)
        items, rows = _items(column)
        if kind is Kind.VECTOR:
            return cls(
                name,
                kind,
                width=int(np.bincount(np.unique(rows, return_counts=True)[1], minlength=1).argmax()),
            )
        numbers = items.parsed()[0]
        if len(numbers) and ((numbers % 1 == 0) & (numbers >= 0) & (numbers < MOST_POSITIONS)).all():
            return cls(name, kind, width=int(numbers.max()) + 1)
        return cls(name, kind, commonest(items, most))

    @classmethod
    def of_categories(cls, name: str, categories: Sequence[str]) -> Self:
        return cls(name, Kind.CATEGORY, categories)

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        return cls(**{**saved, "kind": Kind(saved["kind"])})

    def values(self, column: Column) -> np.ndarray:
        """(n,) numbers, or positions among the categories with `UNSEEN` for others. NaN is a blank."""
        if self.kind is Kind.NUMBER:
            return column.numbers()
        texts, rows = column.distinct()
        positions = positions_in(self.categories, texts.to_pylist())
        unlisted = (positions == UNSEEN) | pc.equal(texts, "").to_numpy(zero_copy_only=False)
        return np.where(unlisted & column.is_missing(texts), np.nan, positions)[rows]

    def vectors(self, column: Column) -> np.ndarray:
        """(n, width), with NaN for a blank cell."""
        items, rows = _items(column)
        lengths = np.bincount(rows, minlength=len(column.cells))
        if (wrong := ~np.isin(lengths, (0, self.width or 0))).any():
            raise InputError(
                f"{column.place(int(wrong.argmax()))} lists {lengths[wrong.argmax()]} numbers where "
                f"{self.width} are expected. Correct it, or fit with --ignore={shlex.quote(column.name)}."
            )
        vectors = np.full((len(lengths), self.width or 0), np.nan)
        vectors[lengths > 0] = items.numbers().reshape(-1, self.width or 1)
        return vectors

    def indicators(self, column: Column) -> sparse.csr_array:
        """(n, categories) ones for a row's category or tags. What is blank or unseen has none."""
        items, rows = _items(column) if self.kind is Kind.TAGS else (column, np.arange(len(column.cells)))
        codes = items.numbers() if self.width else self.values(items)
        shape = len(column.cells), self.width or len(self.categories)
        seen = (codes >= 0) & (codes < shape[1])
        ones = np.ones(seen.sum(), bool), (rows[seen], codes[seen].astype(np.int64))
        return sparse.csr_array(ones, shape=shape).astype(np.float32)


class Named(Protocol):
    @property
    def name(self) -> str: ...


def columns_for(features: Sequence[Named], table: Table) -> list[Column]:
    """The table's column for each feature."""
    if absent := [feature.name for feature in features if table.named(feature.name) is None]:
        raise InputError(
            f"{table.origin.name} lacks columns that the model was fitted on: {listed(absent)}. Add them; "
            "cells may be blank."
        )
    return [table.pick(feature.name, "") for feature in features]


def spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """For each text, the commonest of those that differ from it only in case or form."""
    usual: dict[str, str] = {}
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        usual.setdefault(_loosely(text), text)
    if any(_CASE_MATTERS.fullmatch(_loosely(text)) for text in counts.keys() - usual.values()):
        return {text: text for text in counts}
    return {text: usual[_loosely(text)] for text in counts}


def positions_in(categories: Sequence[str], texts: Sequence[str]) -> np.ndarray:
    """Each text's position as typed, else in another case or form, else as a number, else `UNSEEN`."""
    positions = np.full(len(texts), UNSEEN)
    for spelt in str, _lower, _loosely, _as_number:
        known = {spelt(name): position for position, name in enumerate(categories) if name or spelt is str}
        unseen = np.flatnonzero(positions == UNSEEN)
        positions[unseen] = [known.get(spelt(texts[index]), UNSEEN) for index in unseen.tolist()]
    return positions


def _lower(text: str) -> str:
    """As the categories in run folders of format 2 are written."""
    return text.replace("İ", "i").replace("Σ", "σ").lower()  # noqa: RUF001


def _loosely(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")


def _as_number(text: str) -> str:
    """A code loses its leading zeros in a spreadsheet, and gains `.0` from one blank in a data frame."""
    return _WHOLE_NUMBER.sub(r"\1\2", text)


def commonest(column: Column, most: int, fewest: int = 1) -> tuple[str, ...]:
    texts, rows = column.distinct()
    filled = ~column.is_missing(texts)
    counts = dict(zip(texts.filter(filled).to_pylist(), np.bincount(rows)[filled].tolist(), strict=True))
    totals: Counter[str] = Counter()
    for text, usual in spellings(counts).items():
        totals[usual] += counts[text]
    ranked = sorted(
        (name for name in totals if totals[name] >= fewest),
        key=lambda name: (-totals[name], name.casefold(), name),
    )
    return tuple(sorted(ranked[:most], key=lambda name: (name.casefold(), name)))


def _items(column: Column) -> tuple[Column, np.ndarray]:
    """The items of all cells' lists as a column, and the row of each. Their decimal mark is a point."""
    try:
        lists = column.lists()
        items, rows = lists.flatten(), pc.list_parent_indices(lists).to_numpy()
    except pa.ArrowException, AttributeError:
        raise InputError(
            f"{column.origin.name}: the cells of column {column.name!r} must be lists."
        ) from None
    lines = None if column.origin.lines is None else np.asarray(column.origin.lines)[rows]
    conventions = replace(column.origin.conventions, decimal=".")
    return Column(column.name, items, replace(column.origin, lines=lines, conventions=conventions)), rows
