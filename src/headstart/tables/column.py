"""One column of a table, kept as it was stored and read as text, numbers or lists on demand."""

import re
import shlex
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headstart.errors import InputError
from headstart.tables.numerals import CURRENCY, MISSING, MISSING_NUMBER, decimal_mark, parse_numbers
from headstart.tables.schema import ColumnSchema, TableSchema

TEXT = pa.large_string()
# A failed cast is slow, so a column's first cells are tried before all of it.
_PROBE = 200
# As Excel exports a zero in its comma style.
_ACCOUNTING_ZERO = " -   "
_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"


@dataclass(frozen=True, eq=False)
class Origin:
    """Where cells came from: a name for messages, each row's line if it has one, and how they are written.

    With `guessed_header`, nothing but its looks says that the first row names the columns.
    """

    name: str
    lines: Sequence[int] | np.ndarray | None = None
    conventions: TableSchema = field(default_factory=TableSchema)
    guessed_header: bool = False

    def place(self, row: int) -> str:
        return f"{self.name}, " + (f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}")


@dataclass(frozen=True, eq=False)
class Column:
    """`cells` are a dictionary if their source declared them to be categories."""

    name: str
    cells: pa.Array
    origin: Origin
    schema: ColumnSchema = field(default_factory=ColumnSchema)

    def declared(self, **fields: Any) -> Self:
        return replace(self, schema=replace(self.schema, **fields))

    @property
    def title(self) -> str:
        """For messages. An array of labels has no name."""
        return f"{self.origin.name}, column {self.name!r}" if self.name else self.origin.name

    def place(self, row: int) -> str:
        return f"{self.origin.place(row)}, column {self.name!r}"

    @property
    def stored_as_text(self) -> bool:
        """Whether its source has types and calls it text, so that `7` is no number."""
        kind = self.cells.type.value_type if pa.types.is_dictionary(self.cells.type) else self.cells.type
        return self.origin.lines is None and kind in (pa.string(), TEXT, pa.string_view())

    def text(self) -> pa.Array:
        """The cells as typed, without padding. Blanks are empty, and a stored 7.0 is `7`."""
        text = pc.utf8_trim_whitespace(_as_text(self.cells).fill_null(""))
        if pc.all(pc.string_is_ascii(text), min_count=0).as_py():
            return text
        # One spelling for texts that look alike, since macOS stores an accent apart from its letter.
        encoded = text.dictionary_encode()
        texts = [unicodedata.normalize("NFC", t).replace("\xa0", " ") for t in encoded.dictionary.to_pylist()]
        return pa.array(texts, TEXT).take(encoded.indices)

    def distinct(self) -> tuple[pa.Array, np.ndarray]:
        """The different texts in order of appearance, and each row's index into them."""
        encoded = self.text().dictionary_encode()
        return encoded.dictionary, encoded.indices.to_numpy()

    def is_missing(self, texts: pa.Array, words: Sequence[str] = MISSING) -> np.ndarray:
        """Which texts mean a blank: these words, and the column's own. Beside `+`, a `-` is a value."""
        if pc.index(texts, "+").as_py() >= 0:
            words = [word for word in words if word not in ("-", "--")]
        signs = pa.array([*words, *(sign.strip().lower() for sign in self.schema.missing)], TEXT)
        return pc.is_in(pc.utf8_lower(texts), signs).to_numpy(zero_copy_only=False)

    def numbers(self, remedy: str | None = None) -> np.ndarray:
        """The cells as float64, NaN where missing. Any other text is refused."""
        values, stray = self.parsed()
        if not stray.any():
            return values
        word = self.text()[int(stray.argmax())].as_py()[:60]
        remedy = remedy or (
            f"Correct it, or fit with --missing={shlex.quote(word)} if it means a blank, or with "
            f"--column {shlex.quote(self.name)}=KIND if the column is of another kind."
        )
        number = f"a number in {' or '.join(self.schema.units)}" if self.schema.units else "a number"
        wanted = "in the column's order" if self.schema.order else number
        raise InputError(f"{self.place(int(stray.argmax()))}: {word!r} is not {wanted}. {remedy}")

    def parsed(self) -> tuple[np.ndarray, np.ndarray]:
        """The cells as float64, and which hold text that is neither a number nor a sign for missing."""
        values, stray = self._cast(), np.zeros(len(self.cells), bool)
        if values is None:
            texts, rows = self.distinct()
            values = self._parse(texts, rows)
            missing = self.is_missing(texts, () if self.schema.order else ("inf", "-inf"))
            stray = (np.isnan(values) & ~missing & ~self.is_missing(texts, MISSING_NUMBER))[rows]
            values = np.where(missing, np.nan, values)[rows]
            if self.origin.lines is not None and pc.index(texts, "-").as_py() >= 0:
                values[pc.equal(self.cells, _ACCOUNTING_ZERO).to_numpy(zero_copy_only=False)] = 0
        if self.schema.missing and not self.schema.order:
            signs = parse_numbers(pa.array(self.schema.missing, TEXT), ".")
            values = np.where(np.isin(values, signs), np.nan, values)
        return values, stray

    def is_doubtful(self) -> bool:
        """Whether `parsed` would refuse it, since nothing tells its decimal mark from a separator."""
        try:
            self.parsed()
        except InputError:
            return True
        return False

    def currencies(self) -> list[str]:
        """The signs and codes of currencies in its cells."""
        if self._cast() is not None:
            return []
        found = pc.struct_field(pc.extract_regex(self.distinct()[0], CURRENCY), "currency")
        return sorted(pc.unique(pc.utf8_lower(found.drop_null())).to_pylist())

    def lists(self) -> pa.Array:
        """The cells as lists: stored ones, or texts cut at `,`, `;` or `|`, and numbers at blanks too."""
        if pa.types.is_nested(self.cells.type):
            return self.cells
        text = pc.utf8_trim(self.text(), "[]() \n")
        text = pc.if_else(self.is_missing(text, MISSING_NUMBER), None, text)
        if not self.lists_numbers():
            return pc.split_pattern_regex(pc.utf8_trim(text, "'\""), r"""['"]?\s*[,;|]\s*['"]?""")
        for separator in ",;|":
            text = pc.replace_substring(text, separator, " ")
        return pc.ascii_split_whitespace(text)

    def lists_numbers(self) -> bool:
        """Whether every cell is blank or lists numbers."""
        if pa.types.is_nested(self.cells.type):
            items = getattr(self.cells.type, "value_type", TEXT)
            return pa.types.is_integer(items) or pa.types.is_floating(items) or pa.types.is_boolean(items)
        text = pc.utf8_trim(self.text(), "[]() \n")
        text = text.filter(~self.is_missing(text, MISSING_NUMBER))
        pattern = rf"^{_NUMBER}((\s*[,;|]\s*|\s+){_NUMBER})*$"
        return not any(pc.match_substring_regex(part, pattern).false_count for part in (text[:_PROBE], text))

    def _cast(self) -> np.ndarray | None:
        """The fast path, for stored numbers and for text that can mean only one thing."""
        cells, conventions = self.cells, self.origin.conventions
        if pa.types.is_duration(cells.type):
            cells = pc.divide(cells, pa.scalar(1, pa.duration("s")).cast(cells.type))
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            if cells.type in (pa.string(), TEXT):
                point = (conventions.decimal or ("," if conventions.separator == ";" else ".")) == "."
                kind, blank = pa.float64() if point else pa.int64(), pc.equal(cells, "")
                cells = pc.if_else(blank, None, cells) if blank.true_count else cells
                cells[:_PROBE].cast(kind)
                cells = cells.cast(kind)
            if not self.schema.order and not pa.types.is_dictionary(cells.type):
                return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        return None

    def _parse(self, texts: pa.Array, rows: np.ndarray) -> np.ndarray:
        """A column's own proof of a decimal mark goes before its file's."""
        if self.schema.order:
            order = pc.utf8_lower(pa.array(self.schema.order, TEXT))
            ranks = pc.index_in(texts, pa.array(self.schema.order, TEXT))
            ranks = pc.coalesce(ranks, pc.index_in(pc.utf8_lower(texts), order))
            return ranks.cast(pa.float64()).to_numpy(zero_copy_only=False)
        if self.schema.units:
            currency = pc.utf8_lower(pc.struct_field(pc.extract_regex(texts, CURRENCY), "currency"))
            known = pc.is_in(currency, pa.array([None, *map(str.lower, self.schema.units)], TEXT))
            units = rf"(?i)\s*({'|'.join(map(_literal, self.schema.units))})$"
            texts = pc.if_else(known, pc.replace_substring_regex(texts, units, ""), "another currency")
        conventions = self.origin.conventions
        mark = decimal_mark([texts]) or conventions.decimal
        values = parse_numbers(texts, mark or ".")
        if mark is None and not (np.isnan(values) & ~self.is_missing(texts, MISSING_NUMBER)).any():
            doubtful = pc.match_substring_regex(
                texts, r"[.,]\d{3}" if conventions.separator == ";" else r",\d{3}"
            )
            if doubtful.true_count:
                row = int(doubtful.to_numpy(zero_copy_only=False)[rows].argmax())
                raise InputError(
                    f"{self.place(row)}: {texts[rows[row]].as_py()!r} could have decimals or a thousands "
                    "separator, and nothing in the file tells which. Save it with commas between cells, "
                    'decimal points and no thousands separators, or give the "decimal" mark in a --schema.'
                )
        return values


def _literal(text: str) -> str:
    """As a pattern for Arrow, which refuses some of the escapes that `re.escape` makes."""
    return re.sub(r"[\\.^$*+?()\[\]{}|]", r"\\\g<0>", text)


def _as_text(cells: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(cells.type):
        return _as_text(cells.dictionary).take(cells.indices)
    if pa.types.is_boolean(cells.type):
        return pc.if_else(cells, "True", "False").cast(TEXT)
    if pa.types.is_floating(cells.type):
        wide = cells.cast(pa.float64())
        whole = pc.and_(pc.equal(pc.floor(wide), wide), pc.less(pc.abs(wide), 2.0**63))
        integers = pc.if_else(whole, wide, None).cast(pa.int64()).cast(TEXT)
        return pc.if_else(pc.is_nan(wide), None, pc.coalesce(integers, cells.cast(TEXT)))
    try:
        return cells.cast(TEXT)
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:
        return pa.array([None if cell is None else str(cell) for cell in cells.to_pylist()], TEXT)
