import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from headstart.errors import InputError
from headstart.tables.formats import read_table
from headstart.tables.kinds import Kind, kind_of
from headstart.tables.names import packed, unpacked


@pytest.fixture
def last_column(tmp_path):
    def read(text):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return read_table(tmp_path / "t.csv").columns[-1]

    return read


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,b\n1,1.234\n2,2\n", [1.234, 2]),
        ("a;b\n0,5;1.234\n2;2\n", [1234, 2]),
        ("a;b\n0,5;1,234\n2;2\n", [1.234, 2]),
        ("a;b\n0.5;1.234\n2;2\n", [1.234, 2]),
        ('a,b\n0.5,"1,234"\n2,2\n', [1234, 2]),
        ("a;b\n1;1 234,5\n2;\N{MINUS SIGN}2\n", [1234.5, -2]),
        ("a,b\n1,12%\n2,(3.5)\n3,1e3\n4,n/a\n", [0.12, -3.5, 1000, np.nan]),
        ("a,b\n1,TRUE\n2,no\n3,\n", [1, 0, np.nan]),
    ],
)
def test_numbers_follow_the_evidence_in_the_file(last_column, text, expected):
    assert_allclose(last_column(text).numbers(), expected)


@pytest.mark.parametrize("text", ["a;b\n1;7\n2;1.234\n", "a;b\n1;7\n2;1,234\n", 'a,b\n1,7\n2,"1,234"\n'])
def test_an_ambiguous_number_is_refused(last_column, text):
    with pytest.raises(InputError, match=r"line 3, column 'b': '1.234' could have decimals or a thousands"):
        last_column(text).numbers()


def test_a_stray_word_among_numbers_is_named_with_its_line(last_column):
    rows = "".join(f"{i},{i * 1.5}\n" for i in range(30))
    with pytest.raises(InputError, match=r"line 35, column 'b': 'about 7' is not a number"):
        kind_of(last_column(f"# note\na,b\n\n{rows}\n30,about 7\n"))


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("age", [20 + i % 7 for i in range(40)], Kind.NUMBER),
        ("rooms", ["1", "2", "2", "1", "3+"] * 8, Kind.CATEGORY),
        ("country_id", [1, 2, 3, 4] * 10, Kind.CATEGORY),
        ("userId", [1000 + 7 * i for i in range(40)], Kind.ID),
        ("row", list(range(40, 0, -1)), Kind.ID),
        ("code", [f"c{i % 37}" for i in range(40)], Kind.ID),
        ("review", [f"it was a fine day number {i}" for i in range(40)], Kind.TEXT),
        ("seen", ["31/01/2024", "01/02/2024"] * 20, Kind.DATE),
        ("seen", pd.date_range("2024-01-01", periods=40), Kind.DATE),
        ("site", ["x"] * 40, Kind.CONSTANT),
        ("spare", [None] * 40, Kind.EMPTY),
        ("words", ["[1, 2]", "3", ""] * 10, Kind.LIST),
        ("embedding", [np.array([0.5, 1.0])] * 40, Kind.LIST),
    ],
)
def test_kinds(name, values, kind):
    assert kind_of(read_table(pd.DataFrame({name: values})).columns[0])[0] is kind


def test_numbered_names_pack_into_runs():
    names = ["age", *(f"w{i}" for i in range(30_000)), "w007", "5", "6"]
    assert packed(names) == ["age", ["w", 0, 30_000], ["w00", 7, 8], ["", 5, 7]]
    assert unpacked(packed(names)) == names


@pytest.mark.parametrize(
    ("name", "width", "column", "first"),
    [
        ("AirQualityUCI.csv", 15, "CO(GT)", 2.6),
        ("BreastCancer1.csv", 32, "radius_mean", 17.99),
        ("breast-cancer-wisconsin.data", 11, "2", 5),
        ("ecoli.data", 9, "2", 0.49),
        ("Raisin_Dataset.xlsx", 8, "Area", 87524),
    ],
)
def test_published_tables(shared, name, width, column, first):
    table = read_table(shared / "table-files" / name)
    assert len(table.columns) == width
    assert table.named(column).numbers()[0] == first
