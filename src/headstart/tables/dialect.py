"""The separator and the escape character of a text file, by DuckDB's sniffer."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

# In order of preference: a file with tabs or semicolons may well have commas inside its cells.
_SEPARATORS = "\t;,|"
_QUOTED = re.compile(r'(?:^|(?<=[\s;,|]))"(?:\\"(?![\s;,|])|[^"]|"")*"')
# A wide table repeats itself, and the sniffer's time grows faster than its width.
_FIRST_CELLS = re.compile(r"(?m)^((?:[^\t;,|\n]*[\t;,|]){200}).*")
_SNIFF = "SELECT Delimiter, Escape FROM sniff_csv(?, all_varchar=true, comment='', ignore_errors=true)"


def sniff(lines: Sequence[str], preferred: str | None) -> tuple[str, bool]:
    """The separator, and whether a backslash escapes quotes.

    The `preferred` separator stands unless another parts more of these lines. Blanks come last.
    """
    bare = _QUOTED.sub("q", "\n".join(lines)).split("\n")
    # The sniffer goes by the first line, which may be a title, and favours commas, which may be in numbers.
    lower = [re.sub(r"(?<=\d),(?=\d)|,+$", "", line) for line in bare[len(bare) // 2 :]]
    samples = ([line for line in each if re.search(r"[\t;,|]", line)] for each in (lower, lines))
    found = dict(_sniffed(sample) for sample in samples if sample)
    candidates = [separator for separator in (preferred, *_SEPARATORS) if separator in (preferred, *found)]
    counts = {each: sum(each in line for line in bare) for each in candidates if each and each != " "}
    best = max(counts, key=counts.__getitem__, default=",")

    words, even_by_blanks = Counter(len(line.split()) for line in bare).most_common(1)[0]
    even_by_best = Counter(line.count(best) for line in bare if best in line).most_common(1)
    aligned = best == "\t" and even_by_best and even_by_best[0][1] < even_by_blanks == len(bare)
    blanks_part_more = even_by_blanks > max(counts.get(best, 0) - (preferred == " "), len(bare) / 2)
    if words > 1 and (aligned or blanks_part_more):
        return " ", False
    return best, found.get(best) == "\\"


def _sniffed(lines: Sequence[str]) -> tuple[str | None, str | None]:
    import duckdb

    with TemporaryDirectory() as folder:
        sample = Path(folder, "sample.csv")
        sample.write_bytes(_FIRST_CELLS.sub(r"\1", "\n".join(lines)).encode() + b"\n")
        try:
            return _database().cursor().execute(_SNIFF, [str(sample)]).fetchone()
        except duckdb.Error:
            return None, None


@cache
def _database() -> Any:
    import duckdb

    return duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
