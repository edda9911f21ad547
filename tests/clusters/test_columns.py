import numpy as np
import pandas as pd
import pytest

from headstart import InputError
from headstart.clustering.columns import read_columns
from headstart.clustering.options import Options
from headstart.options import ClusterOptions
from headstart.tables.formats import read_table
from headstart.tables.kinds import typed

RNG = np.random.default_rng(0)
ROWS = 200
MEASURE = RNG.normal(50, 5, ROWS).round(1)


def read(*, ignore=(), keep=(), missing=(), **columns):
    return read_columns(
        read_table(pd.DataFrame({"measure": MEASURE, **columns})),
        Options.check(ClusterOptions(ignore=ignore, keep=keep, missing=missing)),
    )


def with_repeats(values):
    return np.concatenate([values[:-6], values[:6]])


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("who", with_repeats(np.array([f"u{n}" for n in range(ROWS)])), "ids or names"),
        ("who", with_repeats(RNG.permutation(ROWS) + 5000), "ids or names"),
        ("Account No", with_repeats(RNG.integers(10**7, size=ROWS)), "ids or names"),
        ("invoice", 1000 + 10 * np.arange(ROWS), "ids or names"),
        ("when", pd.date_range("2024-01-01", periods=ROWS), "dates or times"),
        ("when", pd.date_range("2024-01-01", periods=ROWS).strftime("%d %b %Y"), "dates or times"),
        ("order_date", 20240101 + RNG.integers(28, size=ROWS), "dates or times"),
        ("note", [f"the caller asked about order {n} again" for n in range(ROWS)], "free text"),
        ("unit", ["kg"] * ROWS, "one value only"),
        ("unit", [7] * ROWS, "one value only"),
        ("spare", [None] * ROWS, "no values"),
        ("rare", np.where(np.arange(ROWS) < 20, MEASURE, np.nan), "90% missing"),
    ],
)
def test_columns_that_do_not_describe_rows_are_left_out_with_the_reason(name, values, reason):
    reading = read(**{name: values})
    assert reading.left_out == {name: reason}
    assert reading.cells[:, 0].tolist() == MEASURE.tolist()


def test_a_whole_numbered_measurement_is_no_id_even_if_it_is_sorted():
    assert read(area=np.sort(RNG.integers(20_000, 200_000, ROWS))).left_out == {}


def test_a_first_column_of_long_numbers_in_a_file_without_a_header_is_an_id(tmp_path):
    ids = np.sort(RNG.integers(10**6, 2 * 10**6, ROWS))
    (file := tmp_path / "rows.data").write_text(
        "".join(f"{i},{x}\n" for i, x in zip(ids, MEASURE, strict=True))
    )
    assert read_columns(read_table(file), Options.check(ClusterOptions())).plan.id == "1"


def test_a_sentinel_is_named_and_stays_until_the_user_says_that_it_is_a_blank():
    gas = np.where(np.arange(ROWS) % 10 == 0, -200, MEASURE)
    reading = read(gas=gas)
    assert reading.cells[:, 1].tolist() == gas.tolist()
    assert "'gas'. If it means a blank, pass --missing=-200" in reading.warnings[0]
    reading = read(gas=gas, missing=[-200])
    assert (np.isnan(reading.cells[:, 1]).tolist(), reading.warnings) == ((gas == -200).tolist(), [])
    again, _ = reading.plan.read(
        read_table(pd.DataFrame({"GAS": [-200, 3], "measure": [1, 2]}), reading.plan.schema)
    )
    assert np.isnan(again).tolist() == [[False, True], [False, False]]


def test_only_a_code_that_stands_far_off_is_named():
    tenure, vote = np.where(np.arange(ROWS) < 5, -1, MEASURE), RNG.choice([-1, 0, 1], ROWS)
    answer = np.where(np.arange(ROWS) < 9, 99, RNG.integers(1, 6, ROWS))
    freezer = np.where(np.arange(ROWS) < 50, -18, MEASURE / 10)
    warnings = read(tenure=tenure, vote=vote, answer=answer, freezer=freezer).warnings
    assert [warning.split("'")[1::2] for warning in warnings] == [["tenure"], ["answer"]]


def test_a_measurement_is_kept_whatever_its_name():
    whole = RNG.integers(10**5, size=ROWS)
    columns = {"spend_to_date": whole, "price.idx": MEASURE, "lines_of_code": whole, "part number": whole}
    reading = read(**columns, wait=pd.to_timedelta(whole, "ms"), keep="Part Number")
    assert reading.left_out == {}
    assert reading.cells[:, -1] == pytest.approx(whole / 1000)


@pytest.mark.parametrize("header", ["0,1", "name,2019,2020"])
def test_a_header_of_numbers_is_no_row(tmp_path, header):
    lead = "x," * ("name" in header)
    (file := tmp_path / "table.csv").write_text(header + "".join(f"\n{lead}{x},{x + 1}" for x in MEASURE))
    assert (read_table(file).rows, read_table(file).names) == (ROWS, header.split(","))


def test_an_ordinary_negative_number_is_no_sentinel():
    degrees = RNG.normal(5, 3, ROWS).round().clip(-2)
    assert read(degrees=degrees).cells[:, 1].tolist() == degrees.tolist()


def test_a_word_for_missing_in_a_column_of_numbers_is_refused_until_it_is_named():
    cells = ["n.d."] * 60 + list(map(str, MEASURE[60:]))
    with pytest.raises(
        InputError, match=r"row 1, column 'lead': 'n\.d\.' is not a number.*missing='n\.d\.' if"
    ):
        read(lead=cells)
    assert np.isnan(read(lead=cells, missing=["N.D."]).cells[:, 1]).sum() == 60


def test_categories_ignore_letter_case_and_an_unseen_one_is_none_of_them():
    reading = read(colour=["Red", "red ", "Red", "blue", "?"] * 40, code=pd.Categorical([10, 20] * 100))
    assert [feature.categories for feature in reading.plan.features] == [
        (),
        ("", "blue", "Red"),
        ("10", "20"),
    ]
    new = pd.DataFrame({"measure": 1, "colour": ["RED", "green", None], "code": 20})
    assert np.nan_to_num(reading.plan.read(read_table(new))[0][:, 1:], nan=-1).tolist() == [
        [2, 1],
        [-1, 1],
        [0, 1],
    ]


def test_a_table_with_nothing_to_cluster_on_says_why():
    with pytest.raises(InputError, match="'measure': ignore=; 'unit': one value only"):
        read(unit="kg", ignore=["Measure"])


ARFF = """% A comment, with commas
@RELATION weather
@attribute 'wind speed' real
@attribute grade {1, 2, 3}
@attribute sky { 'part, cloud', "it's clear" }

@data
1.5, 1, 'part, cloud'
% between rows
?,3,"it's clear"
2,2,'it\\'s clear' % after a row
"""


def test_arff_keeps_quotes_blanks_lines_and_declared_categories(tmp_path):
    (file := tmp_path / "weather.ARFF").write_text(ARFF)
    wind, grade, sky = read_table(file).columns
    assert (wind.name, np.nan_to_num(wind.numbers(), nan=-1).tolist()) == ("wind speed", [1.5, -1, 2])
    assert sky.text().to_pylist() == ["part, cloud", "it's clear", "it's clear"]
    assert [typed(column).schema.kind for column in (wind, grade)] == ["number", "category"]
    assert "line 10" in grade.place(1)


@pytest.mark.parametrize(
    ("text", "message"),
    [("a,b\n1,2\n", "no @attribute"), (ARFF + "{0 1}\n", "sparse"), (ARFF + "1,2\n", "line 12")],
)
def test_bad_arff_names_the_cause(tmp_path, text, message):
    (file := tmp_path / "bad.arff").write_text(text)
    with pytest.raises(InputError, match=message):
        read_table(file)
