"""Dates and times as seconds since 1970, and as places in the day, the week and the year."""

import re
import shlex
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headstart.errors import InputError
from headstart.tables.column import TEXT, Column
from headstart.tables.numerals import MISSING_NUMBER

HOUR, DAY = 3600, 86_400
CYCLES = {"time of day": DAY, "day of the week": 7 * DAY, "time of year": 365.2425 * DAY}

_UNITS = {"days": DAY, "hours": HOUR, "weeks": 7 * DAY, "minutes": 60, "seconds": 1}
_NUMERIC_DAY = r"^(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)[-/.]\d{2,4}\b"
_DAY_AND_TIME = r"^(?P<day>.*?)[ ,T]*(?P<time>\b\d\d?:\d\d.*|)$"
# Seconds since 1970 are below this until the year 5000, and finer units are above it since 1973.
_MOST_SECONDS = 1e11
# Smaller numbers count steps, such as the days since a study began.
_FEWEST_SECONDS = 1e8
_SPREADSHEET_DAYS_TO_1970 = 25_569


def with_order_of_date(column: Column) -> Column:
    """The column with `day_first` settled, if it has dates such as 3/4/2025 and any of them tells."""
    if column.schema.day_first is not None or column.cells.type not in (pa.string(), TEXT):
        return column
    parts = pc.extract_regex(column.text(), _NUMERIC_DAY).drop_null()
    if not len(parts):
        return column
    first, second = (parts.field(name).cast(pa.int8()).to_numpy() for name in ("first", "second"))
    if first.max() <= 12 < second.max():
        return column.declared(day_first=False)
    if first.max() > 12 or parts.field("mark")[0].as_py() == "." or (first == second).all():
        return column.declared(day_first=True)
    name = shlex.quote(column.name)
    raise InputError(
        f"{column.title} has dates that could begin with the day or with the month. Pass "
        f"--column {name}=date:dmy or --column {name}=date:mdy."
    )


def seconds(column: Column) -> np.ndarray:
    """(n,) with NaN for a blank. A time without a zone is taken as UTC, and a small number counts days."""
    cells = column.cells
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        microseconds = cells.cast(pa.timestamp("us", getattr(cells.type, "tz", None)), safe=False)
        return microseconds.cast(pa.int64()).to_numpy(zero_copy_only=False) / 1e6
    head = Column(column.name, cells.drop_null()[:1000], column.origin, column.schema)
    if not head.parsed()[1].any():
        values, stray = column.parsed()
        if not stray.any():
            return _from_numbers(np.where(np.isfinite(values), values, np.nan))
    texts, rows = column.distinct()
    blank = column.is_missing(texts, (*MISSING_NUMBER, "nat"))
    found = _from_text(texts, day_first=bool(with_order_of_date(column).schema.day_first))
    if (wrong := np.isnan(found) & ~blank).any():
        row = int(wrong[rows].argmax())
        word = texts[rows[row]].as_py()[:60]
        raise InputError(
            f"{column.place(row)}: {word!r} is not a date. Correct it, or fit with "
            f"--missing={shlex.quote(word)} if it means a blank."
        )
    return np.where(blank, np.nan, found)[rows]


def cycles_in(times: np.ndarray) -> list[str]:
    """The cycles in which these times differ, and that they go through often enough to tell apart."""
    times = times[~np.isnan(times)]
    if not len(times):
        return []
    days = np.unique(times // DAY)
    by_day = len(days) > 1 and np.diff(days).min() < 7
    holds = np.ptp(times % DAY) > HOUR, by_day and np.ptp(days) > 14, np.ptp(days) > 600
    return [name for name, held in zip(CYCLES, holds, strict=True) if held]


def phases(times: np.ndarray, cycles: Sequence[str]) -> list[np.ndarray]:
    """A sine and a cosine for each cycle, so that its end lies beside its beginning."""
    angles = (2 * np.pi * (times % CYCLES[name]) / CYCLES[name] for name in cycles)
    return [wave(angle) for angle in angles for wave in (np.sin, np.cos)]


def duration(text: str | float) -> float:
    """The seconds in `30d`, `12h` or `2 weeks`. A bare number counts days."""
    found = re.fullmatch(r"(\d+\.?\d*) *([a-z]*)", str(text).strip().lower())
    unit = found and next((name for name in _UNITS if name.startswith(found[2])), None)
    if not (found and unit) or found[2] == "m":
        raise InputError(f"{text!r} is not a length of time. Write it like 30d, 12h, 2w or 15min.")
    return float(found[1]) * _UNITS[unit]


def written(time: float) -> str:
    """For a message. Steps that count from near 0 stay numbers."""
    if 0 <= time < 3000 * DAY:
        return f"{time / DAY:g}"
    return str(np.datetime64(int(time), "s")).replace("T", " ").removesuffix(" 00:00:00")


def _from_numbers(values: np.ndarray) -> np.ndarray:
    """Years, yyyymmdd, a spreadsheet's days, seconds or finer units since 1970, or else steps."""
    known = values[~np.isnan(values)]
    if not len(known):
        return values
    if 1800 <= known.min() <= known.max() <= 2200:
        return (values - 1970) * CYCLES["time of year"]
    if 18_000_101 <= known.min() <= known.max() <= 22_001_231:
        distinct, rows = np.unique(values, return_inverse=True)
        return _from_text(pa.array([f"{day:.0f}" for day in distinct]), day_first=False)[rows]
    if 25_000 <= known.min() <= known.max() <= 60_000:
        return ((values - _SPREADSHEET_DAYS_TO_1970) * DAY).round()
    size = float(np.median(np.abs(known)))
    if size < _FEWEST_SECONDS:
        return values * DAY
    return values / 1000 ** np.ceil(np.log(size / _MOST_SECONDS) / np.log(1000)).clip(0)


def _from_text(texts: pa.Array, *, day_first: bool) -> np.ndarray:
    """ISO 8601 is read at once. Other days and times of day are read apart, since few of each differ."""
    found = _parsed(texts, "ISO8601", day_first=False)
    if (others := np.isnan(found)).any():
        parts = pc.extract_regex(texts.filter(others), _DAY_AND_TIME)
        days, times = (
            pc.struct_field(parts, name).fill_null("?").dictionary_encode() for name in ("day", "time")
        )
        on_day_zero = [f"1970-01-01 {time}" for time in times.dictionary.to_pylist()]
        alone = [day or "1970-01-01" for day in days.dictionary.to_pylist()]
        found[others] = (
            _parsed(pa.array(alone), "mixed", day_first=day_first)[days.indices]
            + _parsed(pa.array(on_day_zero), "mixed", day_first=False)[times.indices]
        )
    return found


def _parsed(texts: pa.Array, layout: str, *, day_first: bool) -> np.ndarray:
    import pandas as pd

    times = pd.to_datetime(texts.to_pandas(), format=layout, dayfirst=day_first, utc=True, errors="coerce")
    return (times - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds().to_numpy(float, copy=True)
