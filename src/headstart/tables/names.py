"""Column names as people write them: padded, recased, repeated or blank."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
_ID_WORDS = {"id", "ids", "uuid", "guid", "idx"}


def name_key(name: str) -> str:
    """What `Node ID`, `node_id` and `nodeId` have in common."""
    return re.sub(r"[\s_.\-]+", "", name.casefold()) or name


def words_of(name: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(name)]


def names_an_id(name: str) -> bool:
    """Whether the name says that its column identifies something, or is a saved row index."""
    words = words_of(name)
    return bool(words) and (words[-1] in _ID_WORDS or words[0] in ("id", "unnamed") or words == ["index"])


def names_a_row_index(name: str) -> bool:
    """Whether pandas gives this name to an index that has none."""
    return bool(re.fullmatch(r"unnamed 1|unnamed: 0(\.\d+)?|index|level_0", name.casefold()))


def distinct_names(cells: Iterable[str]) -> list[str]:
    """Header cells as names: trimmed, with a blank one named and a repeated one numbered by position."""
    names: dict[str, None] = {}
    for position, cell in enumerate(cells, 1):
        name = " ".join(cell.split()) or f"unnamed {position}"
        while name in names:
            name = f"{name} ({position})"
        names[name] = None
    return list(names)


def listed(names: Sequence[str], most: int = 12) -> str:
    """Names for a message, cut short when there are many."""
    shown = ", ".join(repr(str(name)[:60]) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def readable(value: float) -> str:
    """A number to four digits, or in full if it is large."""
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:.4g}"


def packed(names: Iterable[str]) -> list[Any]:
    """Names as compact JSON values: the run `w0`, `w1`, ... `w999` becomes `["w", 0, 1000]`."""
    runs: list[Any] = []
    for name in names:
        match = re.fullmatch(r"(.*?)(0|[1-9][0-9]*)", name)
        if match is None:
            runs.append(name)
        elif runs and isinstance(runs[-1], list) and runs[-1][::2] == [match[1], int(match[2])]:
            runs[-1][2] += 1
        else:
            runs.append([match[1], int(match[2]), int(match[2]) + 1])
    return runs


def unpacked(runs: Iterable[Any]) -> list[str]:
    """The inverse of `packed`."""
    names = []
    for run in runs:
        names += [run] if isinstance(run, str) else [f"{run[0]}{number}" for number in range(*run[1:])]
    return names
