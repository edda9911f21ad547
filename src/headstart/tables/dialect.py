"""What the first lines of a text file say about it: separator, width, preamble and header.

CSV sniffers do not cover this: they know nothing of commented headers, and take a tab-separated file
whose cells list numbers for a comma-separated one.
"""

import csv
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from headstart.tables.names import name_key
from headstart.tables.numerals import MISSING

# In order of preference: a file with tabs or semicolons may well have commas inside its cells.
_SEPARATORS = "\t;,| "
# A marker with a word attached may be data, such as a hashtag.
COMMENT = re.compile(r"[#%](\s|[#%]|$)")
_NUMERAL = re.compile(r"[-+(]?[$€£]?[.,]?\d[\d.,]*([eE][-+]?\d+)?\)?\s?[%€]?")
_YEAR = re.compile(r"(19|20)\d\d")
_LONGEST_PREAMBLE = 12
# Wide tables repeat themselves, so evidence is sought in this many columns at either end.
_COLUMNS_JUDGED = 50


@dataclass(frozen=True)
class Dialect:
    """How to parse a file.

    Attributes:
        start: The index of the first line of data.
        titles: Lines above the table that were skipped, comments aside.
        sample: The first rows of data.
    """

    separator: str
    width: int
    header: list[str] | None
    start: int
    titles: list[str]
    sample: list[list[str]]


@dataclass(frozen=True)
class _Row:
    start: int
    stop: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


def sniff(lines: Sequence[str], expected: Collection[str], separator: str | None) -> Dialect | None:
    """The dialect of a file that starts with these lines, or None if they hold no cells.

    `expected` are the keys of names that prove a row to be the header.
    """
    content = ["" if COMMENT.match(line) else line for line in lines]
    if lines and (declared := re.fullmatch(r"sep=(.)\s*", lines[0])):
        separator, content[0] = declared[1], ""
    separator = separator or _separator(content)
    rows = _rows(content, separator)
    if not rows:
        return None
    width = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]
    while len(rows) > 1 and rows[0].cells[0].startswith(("#", "%")) and len(rows[0].cells) != width:
        del rows[0]

    top = _top(rows, width, expected)
    first, below = rows[top], [row.cells for row in rows[top + 1 :]]
    titles = [lines[row.start].strip(separator + " ") for row in rows[:top]]
    if _is_header(first.cells, below, expected):
        header = [re.sub(r"^[#%](?=\w)", "", first.cells[0]), *first.cells[1:]]
        return Dialect(separator, width, header, first.stop, titles, below)
    commented = _commented_header(lines[: first.start], separator, width, expected)
    return Dialect(separator, width, commented, first.start, titles, [first.cells, *below])


def _rows(lines: Sequence[str], separator: str) -> list[_Row]:
    if separator == " ":
        lines = [" ".join(line.split()) for line in lines]
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    rows, start = [], 0
    for cells in reader:
        cells = list(map(str.strip, cells))
        if any(cells):
            rows.append(_Row(start, reader.line_num, cells))
        start = reader.line_num
    return rows


def _separator(lines: Sequence[str]) -> str:
    """The separator that splits the longest run of rows. Blanks are everywhere, so must split evenly."""
    text = "".join(lines)
    present = [s for s in _SEPARATORS if s in text or (s == " " and "\t" in text)]
    widths = {s: [len(row.cells) for row in _rows(lines, s)] for s in present}

    def run(separator: str, even: bool) -> int:
        groups = groupby(widths[separator], lambda width: width if even else min(width, 2))
        return max((len(list(group)) for width, group in groups if width > 1), default=0)

    best = max(present, key=lambda s: run(s, even=s == " "), default=",")
    if best == "\t" and run(" ", even=True) >= run("\t", even=False) > run("\t", even=True):
        return " "  # Columns aligned with several tabs.
    if best == " " and 2 * sum(width > 1 for width in widths[" "]) <= len(widths[" "]):
        return ","  # One column, with a blank in a few cells.
    return best


def _top(rows: Sequence[_Row], width: int, expected: Collection[str]) -> int:
    """How many rows are titles above the table. A row that could be data is never one."""
    usual = sorted(row.filled for row in rows)[len(rows) // 2]
    for index, row in enumerate(rows[:_LONGEST_PREAMBLE]):
        below = [other.cells for other in rows[index + 1 :]]
        wide_enough = len(row.cells) == width or usual <= row.filled <= width
        if below and _is_above_header(row.cells, below, expected):
            return index + 1
        if wide_enough and (row.filled > max(1, usual / 2) or usual == 1 or not row.cells[0]):
            lone = all(above.filled == 1 and len(above.cells) < width for above in rows[:index])
            return index if lone or _is_header(row.cells, below, expected) else 0
        if _NUMERAL.fullmatch(row.cells[0]):
            break
    return 0


def _is_above_header(cells: list[str], below: list[list[str]], expected: Collection[str]) -> bool:
    """Whether the next row is the real header: its names are known, and stand alone or over numbers."""
    names, rows = below[0][:_COLUMNS_JUDGED], below[1:]
    known = [
        {name_key(cell) for cell in row[:_COLUMNS_JUDGED]}.intersection(expected) for row in (cells, names)
    ]
    over_numbers = any(
        name_key(name) in known[1] and _all_numerals([row[i] for row in rows if i < len(row)])
        for i, name in enumerate(names)
    )
    return len(known[0]) < len(known[1]) and (over_numbers or len(known[1]) == len(names))


def _is_header(cells: list[str], below: list[list[str]], expected: Collection[str]) -> bool:
    judged = [i for i in range(len(cells)) if min(i, len(cells) - 1 - i) < _COLUMNS_JUDGED]
    columns = [(cells[i], [row[i] for row in below if i < len(row)]) for i in judged]
    words = [(cell, rest) for cell, rest in columns if cell and not _NUMERAL.fullmatch(cell)]
    words = [(cell, rest) for cell, rest in words if cell.casefold() not in MISSING]
    if any(name_key(cell.lstrip("#%")) in expected and rest.count(cell) < 2 for cell, rest in words):
        return True
    if any(_all_numerals(rest) for _, rest in words):
        return True
    numerals = [cell for cell in cells if _NUMERAL.fullmatch(cell)]
    if numerals:
        # Data frames number their columns from 0, and leave the index unnamed. Reports count years.
        counting = all(map(str.isdecimal, numerals)) and all(
            int(b) == int(a) + 1 for a, b in pairwise(numerals)
        )
        under = [
            cell for name, rest in columns if name == numerals[0] for cell in rest if _NUMERAL.fullmatch(cell)
        ]
        if counting and len(numerals) > 1 and under and _YEAR.fullmatch(numerals[0]):
            return not _NUMERAL.fullmatch(cells[0]) and not any(map(_YEAR.fullmatch, under))
        fractions = len(numerals) > 1 and not all(cell.lstrip("-").isdecimal() for cell in under)
        return counting and numerals[0] == "0" and (len(numerals) > 4 or not cells[0] or fractions)
    if any(not cell and any(rest) for cell, rest in columns[1:]):
        return False
    seen = {cell for _, rest in columns for cell in rest}
    return bool(words) and not any(cell in seen for cell, _ in words)


def _all_numerals(cells: list[str]) -> bool:
    present = [cell for cell in cells if cell.casefold() not in MISSING]
    return bool(present) and all(map(_NUMERAL.fullmatch, present))


def _commented_header(
    preamble: Sequence[str], separator: str, width: int, expected: Collection[str]
) -> list[str] | None:
    """The last comment above the data, if it names the columns."""
    comments = [line.lstrip("#% \t") for line in preamble if line.startswith(("#", "%"))]
    rows = _rows(comments, separator)
    if not rows or len(names := rows[-1].cells) != width or any(map(_NUMERAL.fullmatch, names)):
        return None
    unlike_prose = separator != " " and width > 1 and not any(" " in name for name in names)
    return names if unlike_prose or any(name_key(name) in expected for name in names) else None
