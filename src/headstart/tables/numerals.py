"""Numbers as people write them: `1234.5`, `1.234,5`, `$1,234.50`, `12%`, `yes`."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MISSING = ("", "?", "-", "--", ".", "na", "n/a", "nan", "none", "null", "<na>", "\\n", "#n/a", "#div/0!")
_TRUTHS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_DECORATION = r"^[$€£¥]\s*|[\s\x{a0}\x{202f}]*[$€£¥%]$"
_SPACERS = r" '\x{2019}\x{a0}\x{202f}"


def _pattern(decimal: str) -> str:
    group = f"[{_SPACERS}{',' if decimal == '.' else '.'}]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+)"
    return rf"^[-+]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[-+]?\d+)?$"


def parse_numbers(texts: pa.Array, decimal: str) -> tuple[np.ndarray, np.ndarray]:
    """Trimmed texts read with one decimal mark: their values (NaN if none), and which are not numbers."""
    texts = pc.utf8_lower(texts)
    bare = pc.replace_substring(texts, "\N{MINUS SIGN}", "-")
    bare = pc.replace_substring_regex(bare, r"^\((.*\d.*)\)$", r"-\1")
    bare = pc.replace_substring_regex(bare, r"^-[$€£¥]", "-")
    bare = pc.replace_substring_regex(bare, _DECORATION, "")
    valid = pc.match_substring_regex(bare, _pattern(decimal))
    plain = pc.replace_substring_regex(pc.if_else(valid, bare, None), rf"[^\d{decimal}e\-]", "")
    values = pc.replace_substring(plain, decimal, ".").cast(pa.float64())
    values = pc.if_else(pc.ends_with(texts, "%"), pc.divide(values, 100.0), values)
    truths = pc.take(list(_TRUTHS.values()), pc.index_in(texts, pa.array(list(_TRUTHS))))
    values = pc.coalesce(values, truths).to_numpy(zero_copy_only=False)
    missing = pc.is_in(texts, pa.array([*MISSING, "inf", "-inf"])).to_numpy(zero_copy_only=False)
    return values, np.isnan(values) & ~missing


def decimal_mark(columns: Iterable[Sequence[str]]) -> str | None:
    """The decimal mark that more of these cells prove, as `0.5` and `1,25` do and `1,250` does not."""
    marked = ([cell for cell in column if "." in cell or "," in cell] for column in columns)
    # In a column that lists numbers, `1,25` is two of them.
    cells = [cell for column in marked if all(cell.count(",") < 2 for cell in column) for cell in column]
    texts = pa.array(cells, pa.string())
    _, not_with_point = parse_numbers(texts, ".")
    _, not_with_comma = parse_numbers(texts, ",")
    lead = int(not_with_comma.sum()) - int(not_with_point.sum())
    return None if lead == 0 else "." if lead > 0 else ","
