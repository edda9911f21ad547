"""Numbers and blanks as people write them: `1234.5`, `1.234,5`, `$1,234.50`, `12%`, `yes`, `n/a`."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MISSING = (
    "",
    "?",
    "-",
    "--",
    ".",
    "n/a",
    "nan",
    "null",
    "<na>",
    "\\n",
    "#n/a",
    "#div/0!",
    "#value!",
    "#ref!",
)
MISSING_NUMBER = (*MISSING, "na", "none")
"""Among words, the last two may be North America, or no disease."""

_SIGNS = r"(?:\b[a-z]{1,3}\$|\p{Sc}|\b(?:rs|rp|kr|fr|zł|kč)(?:\.|\b))"
_CODES = "usd|eur|gbp|chf|jpy|cny|inr|cad|aud|nzd|sek|nok|dkk|pln|czk|huf|brl|mxn|zar|sgd|hkd|krw"
CURRENCY = rf"(?i)(?P<currency>{_SIGNS}|\b(?:{_CODES})\b)"

_ACCOUNTING_ZERO = rf"^({_SIGNS}\s*-|-\s*{_SIGNS})$"
_FIRST_ROWS = 5000
_TRUTHS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_SPACERS = r" '\x{2019}\x{a0}\x{202f}"


def _pattern(decimal: str, unit: str = "") -> str:
    group = f"[{_SPACERS}{',' if decimal == '.' else '.'}]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+)"
    digits = rf"({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?"
    before, after = rf"{_SIGNS}\s*|({_CODES}) ", rf"[\s{_SPACERS}]*({_SIGNS}|%)| ({_CODES})"
    amount = rf"({before})?[-+\x{{2212}}]?{digits}({after})?"
    # Accountants write a negative amount in brackets, or with the sign behind it.
    return rf"(?i)^([-+\x{{2212}}]?{amount}|\({amount}\)|{amount}-){unit}$"


def parse_numbers(texts: pa.Array, decimal: str) -> np.ndarray:
    """Trimmed texts read with one decimal mark. NaN where they are not numbers."""
    texts = pc.utf8_lower(texts)
    valid = pc.if_else(pc.match_substring_regex(texts, _pattern(decimal)), texts, None)
    bare = pc.replace_substring_regex(valid, r"[a-złč]{2,}\.?", "")
    digits = pc.replace_substring_regex(bare, rf"^[^\d{decimal}]+|[^\d{decimal}e\-]|-$", "")
    values = pc.replace_substring(digits, decimal, ".").cast(pa.float64())
    values = pc.if_else(pc.match_substring_regex(valid, r"^\D*[-(\x{2212}]|-$"), pc.negate(values), values)
    values = pc.if_else(pc.match_substring(valid, "%"), pc.divide(values, 100.0), values)
    values = pc.if_else(pc.match_substring_regex(texts, _ACCOUNTING_ZERO), 0.0, values)
    truths = pc.take(list(_TRUTHS.values()), pc.index_in(texts, pa.array(list(_TRUTHS))))
    return pc.coalesce(values, truths).to_numpy(zero_copy_only=False)


def decimal_mark(columns: Sequence[pa.Array]) -> str | None:
    """The decimal mark that more of these cells prove, as `0.5` and `1,25` do and `1,250` does not."""
    lead = sum(_lead_of_points(cells[:_FIRST_ROWS]) for cells in columns) or sum(
        map(_lead_of_points, columns)
    )
    return None if lead == 0 else "." if lead > 0 else ","


def _lead_of_points(cells: pa.Array) -> int:
    cells = pc.ascii_trim_whitespace(cells)
    point, comma = (pc.match_substring_regex(cells, _pattern(mark, r"( \pL+)?")) for mark in ".,")
    # In a column that lists numbers, `1,25` is two of them.
    lists = pc.and_not(pc.match_substring_regex(cells, r"\d,\d+,\d"), point).true_count
    return 0 if lists else point.true_count - comma.true_count
