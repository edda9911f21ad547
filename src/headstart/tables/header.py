"""Where the rows of a text file begin, and what names its columns."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

from headstart.tables.names import name_key
from headstart.tables.numerals import MISSING_NUMBER

# A marker with a word attached may be data, such as a hashtag.
COMMENT = re.compile(r"[#%](\s|[#%]|$)")
_NUMERAL = re.compile(r"[-+(]?[$€£]?[.,]?\d[\d.,]*([eE][-+]?\d+)?\)?\s?[%€]?")
_YEAR = re.compile(r"(19|20)\d\d")
_MOST_TITLES, _MOST_SUBHEADS = 12, 3
# Wide tables repeat themselves, so evidence is sought in this many columns at either end.
_COLUMNS_JUDGED = 50


@dataclass(frozen=True)
class Row:
    """The cells of the lines from `start` up to `stop`, which count from 0."""

    start: int
    stop: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


@dataclass(frozen=True)
class Layout:
    """The data begins at the line `start`, and has `width` cells a row."""

    width: int
    header: Row | None
    start: int
    guessed: bool = False


def find_layout(
    lines: Sequence[str], separator: str, expected: Collection[str], header: bool | None
) -> Layout | None:
    """Of a file that starts with these lines, or None if they hold no cells.

    `expected` are the keys of names that prove a row to be the header. Otherwise `header` settles it.
    """
    rows = _rows(["" if COMMENT.match(line) else line for line in lines], separator)
    if not rows:
        return None
    width = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]
    while len(rows) > 1 and rows[0].cells[0].startswith(("#", "%")) and len(rows[0].cells) != width:
        del rows[0]
    first, *below = rows[_count_titles(rows, width, expected) :]
    certain = bool(header) or _names_columns(first, below, expected)
    if certain or (header is None and _looks_like_header(first, below)):
        names = [re.sub(r"^[#%](?=\w)", "", first.cells[0]), *first.cells[1:]]
        return Layout(
            width, Row(first.start, first.stop, names), [first, *_subheads(below)][-1].stop, not certain
        )

    # What looks like a comment may name the columns, or be a row whose first cell begins so.
    start, seen = first.start, {cell for row in rows for cell in row.cells}
    for number in reversed([number for number in range(start) if lines[number].startswith(("#", "%"))]):
        whole, unmarked = (_cells(line, separator) for line in (lines[number], lines[number].lstrip("#% \t")))
        names = whole if whole[0] == "#" and separator != " " and len(whole) == width else unmarked
        if separator != " " and len(whole) == width and " " in whole[0] and seen.intersection(whole[1:]):
            start = number
            continue
        unlike_prose = names is whole or (separator != " " and width > 1 and " " not in "".join(names))
        known = any(name_key(name) in expected for name in names)
        if len(names) == width and not any(map(_NUMERAL.fullmatch, names)) and (unlike_prose or known):
            return Layout(width, Row(number, number + 1, names), start)
        break
    return Layout(width, None, start)


def _rows(lines: Sequence[str], separator: str) -> list[Row]:
    if separator == " ":
        lines = [" ".join(line.split()) for line in lines]
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    rows, start = [], 0
    for cells in reader:
        if any(map(str.strip, cells)):
            rows.append(Row(start, reader.line_num, list(map(str.strip, cells))))
        start = reader.line_num
    return rows


def _cells(line: str, separator: str) -> list[str]:
    return next((row.cells for row in _rows([line], separator)), [""])


def _columns(row: Row, below: Sequence[Row]) -> list[tuple[str, list[str]]]:
    """Each of the row's cells, with those under it."""
    judged = (i for i in range(len(row.cells)) if min(i, len(row.cells) - 1 - i) < _COLUMNS_JUDGED)
    return [(row.cells[i], [other.cells[i] for other in below if i < len(other.cells)]) for i in judged]


def _is_word(cell: str) -> bool:
    return cell.casefold() not in MISSING_NUMBER and not _NUMERAL.fullmatch(cell)


def _are_numerals(cells: list[str]) -> bool:
    return any(map(_NUMERAL.fullmatch, cells)) and not any(map(_is_word, cells))


def _count_titles(rows: Sequence[Row], width: int, expected: Collection[str]) -> int:
    """How many rows stand above the table. A row that could be data is never one."""
    usual = sorted(row.filled for row in rows)[len(rows) // 2]
    for index, (row, following) in enumerate(pairwise(rows[: _MOST_TITLES + 1])):
        columns = _columns(following, rows[index + 2 :])
        known = [rest for name, rest in columns if name_key(name) in expected and not name.isdecimal()]
        better = len(known) > sum(name_key(cell) in expected for cell in row.cells)
        over_numbers = any(_is_word(name) and _are_numerals(rest) for name, rest in columns)
        if better and (
            len(known) == len(columns) or any(map(_are_numerals, known)) or (len(known) > 1 and over_numbers)
        ):
            return index + 1
        wide_enough = len(row.cells) == width or usual <= row.filled <= width
        if wide_enough and (row.filled > max(1, usual / 2) or usual == 1 or not row.cells[0]):
            lone = all(above.filled == 1 and len(above.cells) < width for above in rows[:index])
            below = rows[index + 1 :]
            return (
                index if lone or _names_columns(row, below, expected) or _looks_like_header(row, below) else 0
            )
        if _NUMERAL.fullmatch(row.cells[0]):
            break
    return 0


def _names_columns(row: Row, below: Sequence[Row], expected: Collection[str]) -> bool:
    known = [(cell, rest) for cell, rest in _columns(row, below) if name_key(cell.lstrip("#%")) in expected]
    whole = len(known) == len(row.cells) == len(set(row.cells))
    return whole or any(_is_word(cell) and rest.count(cell) < 2 for cell, rest in known)


def _looks_like_header(row: Row, below: Sequence[Row]) -> bool:
    columns = _columns(row, below[len(_subheads(below)) :])
    words = [(cell, rest) for cell, rest in columns if _is_word(cell)]
    if any(_are_numerals(rest) for _, rest in words):
        return True
    if numerals := [cell for cell in row.cells if _NUMERAL.fullmatch(cell)]:
        # Data frames number their columns from 0, and leave the index unnamed. Reports count years.
        if not all(map(str.isdecimal, numerals)) or any(int(b) - int(a) != 1 for a, b in pairwise(numerals)):
            return False
        under = [cell for name, rest in columns if name == numerals[0] for cell in rest if not _is_word(cell)]
        if len(numerals) > 1 and under and _YEAR.fullmatch(numerals[0]):
            return not _NUMERAL.fullmatch(row.cells[0]) and not any(map(_YEAR.fullmatch, under))
        fractions = len(numerals) > 1 and any(re.search(r"\d[.,]\d", cell) for cell in under)
        return (
            len(numerals) > 4
            or (numerals[0] in "01" and not row.cells[0])
            or (numerals[0] == "0" and fractions)
        )
    if any(not cell and any(rest) for cell, rest in columns[1:]):
        return False
    seen = {cell for _, rest in columns for cell in rest}
    return bool(words) and not any(cell in seen for cell, _ in words)


def _subheads(rows: Sequence[Row]) -> list[Row]:
    """The rows of units or of questions under a header: words of their own, over columns of numbers."""
    found, data = [], rows[_MOST_SUBHEADS:]
    for row in rows[:_MOST_SUBHEADS]:
        columns = [
            (cell, rest) for cell, rest in _columns(row, data) if cell.casefold() not in MISSING_NUMBER
        ]
        over_numbers = sum(_are_numerals(rest) for _, rest in columns)
        if any(not _is_word(cell) or cell in rest for cell, rest in columns):
            break
        # Where no column has a unit, the row has dashes.
        if over_numbers < min(2, len(columns)) or (row.cells[0] and not columns) or len(row.cells) == 1:
            break
        # Two words over whole numbers are an edge between two named nodes.
        if len(row.cells) == len(columns) == 2 and all("".join(rest).isdecimal() for _, rest in columns):
            break
        found.append(row)
    return found
