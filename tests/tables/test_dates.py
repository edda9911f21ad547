"""Dates as people write them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from headstart import InputError
from headstart.tables import dates
from headstart.tables.column import Column, Origin

MOMENTS = pd.to_datetime(["2025-03-14 15:09:00", "2024-12-01 00:00:00", None])
EXPECTED = [1_741_964_940, 1_733_011_200, np.nan]


def column(cells):
    return Column("when", pa.array(cells, from_pandas=True), Origin("file"))


@pytest.mark.parametrize(
    "layout",
    [
        *("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.%fZ", "%Y/%m/%d %H:%M", "%d.%m.%Y %H:%M", "%d/%m/%Y %H:%M"),
        *("%m/%d/%y %I:%M %p", "%d-%b-%Y %H:%M:%S", "%B %d, %Y %H:%M", "%d %b %Y, %H:%M"),
    ],
)
def test_every_spelling_gives_the_same_times(layout):
    assert dates.seconds(column(MOMENTS.strftime(layout))) == pytest.approx(EXPECTED, nan_ok=True, rel=0)


@pytest.mark.parametrize(
    "cells",
    [
        MOMENTS,
        MOMENTS.tz_localize("UTC").tz_convert("Asia/Tokyo"),
        [45730.63125, 45627, None],
        ["2025-03-14 16:09+01:00", "2024-12-01", ""],
        *(np.multiply(EXPECTED, unit) for unit in (1, 1e3, 1e6, 1e9)),
    ],
)
def test_stored_times_and_zones_and_numbers_since_1970(cells):
    assert dates.seconds(column(cells)) == pytest.approx(EXPECTED, nan_ok=True, rel=0, abs=1e-3)


def test_days_as_numbers_years_and_steps():
    assert dates.seconds(column([19700102, 19700201])).tolist() == [dates.DAY, 31 * dates.DAY]
    assert np.diff(dates.seconds(column([2020, 2021]))) == pytest.approx(365.2425 * dates.DAY)
    assert dates.seconds(column([0, 3])).tolist() == [0, 3 * dates.DAY]


def test_dates_that_could_be_read_either_way_are_refused_unless_declared(flags):
    doubtful = column(["1/2/1970", "3/1/1970"])
    with pytest.raises(InputError, match="--column when=date:dmy"):
        dates.seconds(doubtful)
    assert (dates.seconds(doubtful.declared(day_first=True)) / dates.DAY).tolist() == [31, 2]
    assert (dates.seconds(doubtful.declared(day_first=False)) / dates.DAY).tolist() == [1, 59]


@pytest.mark.parametrize("wrong", ["soon", "2025-02-30", "2025-01-01 25:00"])
def test_what_is_no_date_is_named_with_its_row(wrong):
    with pytest.raises(InputError, match=f"row 2, column 'when': '{wrong}' is not a date"):
        dates.seconds(column(["2025-01-01", wrong]))


def test_only_cycles_that_the_times_go_through_are_used():
    days = np.arange(100.0) * dates.DAY
    assert dates.cycles_in(days) == ["day of the week"]
    assert dates.cycles_in(days * 10 + np.arange(100) * 600) == ["time of day", "time of year"]


@pytest.mark.parametrize(("text", "days"), [("30d", 30), ("12h", 0.5), ("2 weeks", 14), (3, 3), ("1.5", 1.5)])
def test_lengths_of_time(text, days):
    assert dates.duration(text) == days * dates.DAY


@pytest.mark.parametrize("text", ["soon", "-3d", "", "2m"])
def test_what_is_no_length_of_time_is_refused(text):
    with pytest.raises(InputError, match="not a length of time"):
        dates.duration(text)
