import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from headstart.errors import InputError
from headstart.tables.encoders import positions_in
from headstart.tables.formats import read_table
from headstart.tables.kinds import typed
from headstart.tables.schema import Kind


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
        ("a,b\n1,12-\n2,-$3\n3,1e-2\n4,(5%)\n", [-12, -3, 0.01, -0.05]),
        ("a;b\n" + "1;1.234\n" * 300 + "0,5;1.234\n", [1234] * 301),
        ("a,b\n1,CHF 9'231.78\n2,-4.5 CHF\n3,eur -2\n4,1e2 EUR\n", [9231.78, -4.5, -2, 100]),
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
        typed(last_column(f"# note\na,b\n\n{rows}\n30,about 7\n"))


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("age", [20 + i % 7 for i in range(40)], Kind.NUMBER),
        ("age", list(range(20, 50)), Kind.NUMBER),
        ("year", list(range(1980, 2020)), Kind.NUMBER),
        ("X", [61_000 + 3 * i + i % 2 for i in range(400)], Kind.ID),
        ("relation", [1, 2, 3, 4] * 10, Kind.CATEGORY),
        ("grade", pd.Categorical([1, 2, 3, 4] * 10), Kind.CATEGORY),
        ("seat", [f"{i % 25}{'AB'[i % 2]}" for i in range(200)], Kind.CATEGORY),
        ("rooms", ["1", "2", "2", "1", "3+"] * 8, Kind.CATEGORY),
        ("country_id", [1, 2, 3, 4] * 10, Kind.CATEGORY),
        ("userId", [1000 + 7 * i for i in range(40)], Kind.ID),
        ("per_customer", [1000 + 7 * i * i for i in range(40)], Kind.NUMBER),
        ("account", [1000 + 7 * i * i for i in range(40)], Kind.NUMBER),
        ("row", list(range(40, 0, -1)), Kind.ID),
        ("code", [f"c{i % 37}" for i in range(40)], Kind.ID),
        ("review", [f"it was a fine day number {i}" for i in range(40)], Kind.TEXT),
        ("seen", ["31/01/2024", "01/02/2024"] * 20, Kind.DATE),
        ("seen", pd.date_range("2024-01-01", periods=40), Kind.DATE),
        ("words", ["[1, 2]", "3", ""] * 10, Kind.TAGS),
        ("embedding", [np.array([0.5, 1.0])] * 40, Kind.VECTOR),
    ],
)
def test_kinds(name, values, kind):
    assert typed(read_table(pd.DataFrame({name: values})).columns[0]).schema.kind is kind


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


def test_one_unit_behind_every_number_is_set_aside_and_another_is_refused(last_column):
    column = typed(last_column("a,b\n1,72 kg\n2,80.5kg\n3,\n"))
    assert (column.schema.units, column.numbers()[:2].tolist()) == (("kg",), [72, 80.5])
    with pytest.raises(InputError, match="'160 lb' is not a number in kg"):
        last_column("a,b\n1,72 kg\n2,160 lb\n").declared(units=("kg",)).numbers()


def test_letters_behind_some_numbers_are_refused_until_the_column_is_declared(last_column):
    column = last_column("a,b\n" + "".join(f"{i},{i}.5{' p' if i % 3 else ''}\n" for i in range(30)))
    with pytest.raises(InputError, match=r"units or letters: 'p'.*column={'b': 'number'}"):
        typed(column)
    assert typed(column.declared(kind=Kind.NUMBER)).numbers().tolist() == [i + 0.5 for i in range(30)]


@pytest.mark.parametrize("amount", ["${}", "{} €", "EUR {}", "{} chf"])
def test_a_currency_is_a_unit(last_column, amount):
    text = f"a,b\n1,{amount.format(1.5)}\n2,{amount.format(20)}\n3,4\n4,\n"
    column = typed(last_column(text))
    assert column.numbers()[:3].tolist() == [1.5, 20, 4]
    with pytest.raises(InputError, match=r"different units.*'¥'"):
        typed(last_column(text + "5,¥300\n"))
    with pytest.raises(InputError, match="'¥300' is not a number in"):
        last_column(text + "5,¥300\n").declared(units=column.schema.units).numbers()


def test_thousands_and_millions_by_a_letter_are_refused(last_column):
    with pytest.raises(InputError, match="'k', 'm'"):
        typed(last_column("a,b\n" + "".join(f"{i},{i}.5{'kM'[i % 2]}\n" for i in range(30))))


@pytest.mark.parametrize(
    ("categories", "texts", "positions"),
    [
        (["1", "2", "01234"], ["2.0", "1234", "1.5"], [1, 2, -1]),
        (["007", "7"], ["007", "7"], [0, 1]),
        (["inc", "inc.", "izmir", "strasse", "straße"], ["Inc", "İzmir", "Strasse", "Straße"], [0, 2, 3, 4]),
    ],
)
def test_a_category_is_found_by_its_closest_spelling(categories, texts, positions):
    assert positions_in(categories, texts).tolist() == positions
