"""Column names as people write them: padded, recased, repeated or blank."""

import re
from collections.abc import Iterable, Sequence

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{So}"
"""For Arrow's patterns: the scripts that put no spaces between words, and symbols."""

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


def score_text(value: float | None, decimals: int = 3) -> str:
    """A share with fixed decimals, and an error in the label's own unit to four digits."""
    if value is None:
        return "-"
    return f"{value:z.{decimals}f}" if -10 < value <= 0 or 0.01 <= value < 10 else readable(value)
