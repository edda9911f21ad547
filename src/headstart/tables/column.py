"""One column of a table, kept as it was stored and read as text, numbers or lists on demand."""

import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headstart.errors import InputError
from headstart.tables.numerals import parse_numbers

# A failed cast is slow, so a column's first cells are tried before all of it.
_PROBE = 200
_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_GAP = r"\s*[,;|]\s*|\s+"


@dataclass(frozen=True, eq=False)
class Origin:
    """Where cells came from.

    Attributes:
        name: The file, for messages.
        lines: The line of each row, if the source has lines.
        decimal: The decimal mark that the file's first rows prove, if any.
        semicolons: Whether semicolons part the cells, as they do where `1.234` is over a thousand.
    """

    name: str
    lines: Sequence[int] | np.ndarray | None = None
    decimal: str | None = None
    semicolons: bool = False

    def place(self, row: int) -> str:
        return f"{self.name}, " + (f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}")


@dataclass(frozen=True, eq=False)
class Column:
    """A `nominal` column was declared to hold categories, even if they look like numbers."""

    name: str
    cells: pa.Array
    origin: Origin
    nominal: bool = False

    def place(self, row: int) -> str:
        return f"{self.origin.place(row)}, column {self.name!r}"

    def text(self) -> pa.Array:
        """The cells as typed, without padding. Blanks are empty, and a stored 7.0 is `7`."""
        text = pc.utf8_trim_whitespace(_as_text(self.cells).fill_null(""))
        return text if pc.all(pc.string_is_ascii(text), min_count=0).as_py() else _composed(text)

    def distinct(self) -> tuple[pa.Array, np.ndarray]:
        """The different texts in order of appearance, and each row's index into them."""
        encoded = self.text().dictionary_encode()
        return encoded.dictionary, encoded.indices.to_numpy()

    def numbers(self) -> np.ndarray:
        """The cells as float64, NaN where missing. Any other text is refused."""
        values, stray = self.parsed()
        if stray.any():
            raise self.not_a_number(int(stray.argmax()))
        return values

    def not_a_number(self, row: int) -> InputError:
        return InputError(
            f"{self.place(row)}: {self.text()[row].as_py()[:60]!r} is not a number. Correct the cell, "
            f"leave it blank, or leave the column out with --ignore {self.name}."
        )

    def parsed(self) -> tuple[np.ndarray, np.ndarray]:
        """The cells as float64, and which hold text that is neither a number nor a sign for missing."""
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return self._cast(), np.zeros(len(self.cells), bool)
        texts, rows = self.distinct()
        point, comma = parse_numbers(texts, "."), parse_numbers(texts, ",")
        lead = int(comma[1].sum()) - int(point[1].sum())
        mark = self.origin.decimal if lead == 0 else "." if lead > 0 else ","
        if mark is None and not point[1].any():
            self._refuse_ambiguous(texts, rows, (point[0] < comma[0]) | (point[0] > comma[0]))
        values, stray = comma if mark == "," else point
        return values[rows], stray[rows]

    def lists(self) -> tuple[np.ndarray, np.ndarray] | None:
        """If every cell is blank or lists numbers: all the numbers in order, and each row's count."""
        cells = self.cells
        if not _is_list(cells.type):
            text = pc.utf8_trim(self.text(), "[]() \n")
            pattern = f"^({_NUMBER}(({_GAP}){_NUMBER})*)?$"
            if not pc.all(pc.match_substring_regex(text, pattern), min_count=0).as_py():
                return None
            for separator in ",;|":
                text = pc.replace_substring(text, separator, " ")
            cells = pc.ascii_split_whitespace(pc.if_else(pc.equal(text, ""), None, text))
        try:
            values = cells.flatten().cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return None
        return values, pc.list_value_length(cells).fill_null(0).to_numpy()

    def _cast(self) -> np.ndarray:
        """The fast path, for stored numbers and for text that can mean only one thing."""
        cells = self.cells
        if pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type):
            origin = self.origin
            point_is_decimal = origin.decimal == "." or (origin.decimal is None and not origin.semicolons)
            kind = pa.float64() if point_is_decimal else pa.int64()
            cells[:_PROBE].cast(kind)
            cells = cells.cast(kind)
        return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)

    def _refuse_ambiguous(self, texts: pa.Array, rows: np.ndarray, differs: np.ndarray) -> None:
        if not self.origin.semicolons:
            differs = differs & pc.match_substring(texts, ",").to_numpy(zero_copy_only=False)
        if differs.any():
            row = int(differs[rows].argmax())
            raise InputError(
                f"{self.place(row)}: {texts[rows[row]].as_py()!r} could have decimals or a thousands "
                "separator, and nothing in the file tells which. Save it with commas between cells, "
                "decimal points and no thousands separators."
            )


def _is_list(kind: pa.DataType) -> bool:
    return pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)


def _composed(text: pa.Array) -> pa.Array:
    """One spelling for texts that look alike, since macOS stores an accent apart from its letter."""
    encoded = text.dictionary_encode()
    texts = [unicodedata.normalize("NFC", t).replace("\xa0", " ") for t in encoded.dictionary.to_pylist()]
    return pa.array(texts, text.type).take(encoded.indices)


def _as_text(cells: pa.Array) -> pa.Array:
    text = pa.large_string()
    if pa.types.is_boolean(cells.type):
        return pc.if_else(cells, "True", "False").cast(text)
    if pa.types.is_floating(cells.type):
        wide = cells.cast(pa.float64())
        whole = pc.and_(pc.equal(pc.floor(wide), wide), pc.less(pc.abs(wide), 2.0**63))
        integers = pc.if_else(whole, wide, None).cast(pa.int64()).cast(text)
        return pc.if_else(pc.is_nan(wide), None, pc.coalesce(integers, cells.cast(text)))
    try:
        return cells.cast(text)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return pa.array([None if cell is None else str(cell) for cell in cells.to_pylist()], text)
