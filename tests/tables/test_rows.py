"""Every row of a file is read or counted, and no cell is changed."""

import csv
import io

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from headstart.errors import InputError
from headstart.tables import content
from headstart.tables.formats import read_table
from headstart.tables.schema import TableSchema


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    def read(text, name="table.csv", **options):
        (path := tmp_path_factory.mktemp("rows") / name).write_text(text, encoding="utf-8")
        return read_table(path, **options)

    return read


def rows_of(table):
    return [list(row) for row in zip(*(column.text().to_pylist() for column in table.columns), strict=True)]


AWKWARD = [
    "% growth",
    "# of users",
    "#tag",
    'he said, "hi"',
    "a;b",
    "x|y",
    "it's",
    "1,5",
    "007",
    "two\nlines",
    "Zoë",
]
CELLS = st.sampled_from([*AWKWARD, "plain", "12"])


@given(
    st.lists(st.tuples(CELLS, CELLS, st.sampled_from(["7", "x", ""])), min_size=1, max_size=25),
    st.sampled_from(",;\t|"),
    st.sampled_from(["", "Monthly report\n\n", "# made by a script\n"]),
    st.sets(st.integers(0, 25), max_size=3),
)
def test_every_line_is_a_row_or_is_counted(read, rows, separator, title, comments):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\n")
    writer.writerow(["source", "target", "note"])
    for number, row in enumerate(rows):
        text.write("# a remark\n\n" if number in comments else "")
        writer.writerow(row)
    table = read(title + text.getvalue(), expected=["source"])
    assert rows_of(table) == list(map(list, rows))
    assert len(table.skipped) == bool(title) + len(comments.intersection(range(len(rows))))


@pytest.mark.parametrize(
    ("text", "names", "first"),
    [
        ("#\tname\tage\n1\tAnn\t30\n2\tBo\t40\n", ["#", "name", "age"], ["1", "Ann", "30"]),
        ("# of users,b\na,b\nb,c\n", ["1", "2"], ["# of users", "b"]),
        ('a, b\n1, "x, ""y"""\n2, "z"\n', ["a", "b"], ["1", 'x, "y"']),
        ('a,b\n1,"x \\"y\\", z"\n2,w\n', ["a", "b"], ["1", 'x "y", z']),
        ('a,b\nCORP\\bo,"x \\"y\\", z"\n2,w\n', ["a", "b"], ["CORP\\bo", 'x "y", z']),
        ("from,to\nroot,admin\n" + "1,2\n" * 9, ["from", "to"], ["root", "admin"]),
        ("a,b\n1,C:\\new\n2,w\n", ["a", "b"], ["1", "C:\\new"]),
        ("Details,,Values\nfrom,to,amount\na,b,1\nb,c,2\n", ["from", "to", "amount"], ["a", "b", "1"]),
        ("1,5;2,5\n3,5;4,5\n", ["1", "2"], ["1,5", "2,5"]),
        ("Sizes, final\nid;v\na;1,5\nb;2,5\nc;3,5\n", ["id", "v"], ["a", "1,5"]),
        ("id,v\n" + "a,1;2;3\n" * 30, ["id", "v"], ["a", "1;2;3"]),
    ],
)
def test_what_looks_like_punctuation_may_be_data(read, text, names, first):
    table = read(text, expected=["from", "to"])
    assert (table.names, rows_of(table)[0]) == (names, first)


@pytest.mark.parametrize(
    "subheads",
    [[",kg,cm"], [",-,-"], ["Who,How heavy?,height", '{"id":1},{"id":2},{"id":3}'.replace('"', "'")]],
)
def test_rows_of_units_or_questions_under_the_header_are_skipped_and_named(read, subheads):
    table = read("\n".join(["who,mass,height", *subheads, *(f"p{i},{60 + i},{170 + i}" for i in range(9))]))
    assert (table.names, table.rows, len(table.skipped)) == (["who", "mass", "height"], 9, len(subheads))
    assert "skipped" in table.notes[0]


def test_a_first_row_with_one_stray_word_is_a_row(read):
    assert read("who,mass\nann,unknown\n" + "".join(f"p{i},{i}\n" for i in range(9))).rows == 10


def test_a_schema_settles_the_separator_and_the_header(read):
    table = read("a:b\nc:d\n", schema=TableSchema(separator=":", header=False))
    assert rows_of(table) == [["a", "b"], ["c", "d"]]


def test_a_declaration_stands_against_the_file_and_an_earlier_files_convention_does_not(read):
    text, schema = "from;to\n0.5;1.234\n", TableSchema(decimal=",", header=False)
    assert read(text, schema=schema, expected=["from"]).rows == 2
    assert read(text, schema=TableSchema(decimal=",")).columns[1].numbers().tolist() == [1234]
    assert read(text, schema=schema.for_new_file(), expected=["from"]).columns[1].numbers().tolist() == [
        1.234
    ]
    assert read_table(pd.DataFrame({"to": ["1.234"]}), schema).columns[0].numbers().tolist() == [1234]


@pytest.mark.parametrize(
    ("last", "dropped"),
    [
        ("x,Grand Total,66,0,1", True),
        ("Summe,x,66,0,1", True),
        ("合計,,66,0,1", True),
        ("all,all,66,0,24", True),
        ("Total,x,7,0,1", False),
        ("hub,bank,66,0,1", False),
    ],
)
def test_a_last_row_is_dropped_if_it_proves_to_be_totals(read, last, dropped):
    table = read("who,city,spend,none,visits\n" + "".join(f"p{i},c,{i},0,2\n" for i in range(12)) + last)
    assert (table.rows, len(table.skipped)) == (13 - dropped, dropped)


def test_parquet_may_hold_lists_and_structs(tmp_path):
    stored = pa.table({"v": [[0.5, 1.0], [2.0, 3.0]], "s": [{"a": "x"}, {"a": "y"}], "t": ["p", "q"]})
    parquet.write_table(stored, tmp_path / "t.parquet")
    columns = read_table(tmp_path / "t.parquet").columns
    assert {column.name: column.cells.to_pylist() for column in columns} == stored.to_pydict()


def test_arff_may_be_parted_by_tabs(read):
    head = "@relation r\n@attribute a real\n@attribute b {'x y',z}\n@data\n"
    assert rows_of(read(head + "1.5\t'x y'\n2,\tz\n", "t.arff")) == [["1.5", "x y"], ["2", "z"]]


def test_the_first_visible_sheet_is_read(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["lookup"])
    book.create_sheet("Data").append(["shown"])
    book.worksheets[0].sheet_state = "hidden"
    book.active = 1
    book.save(tmp_path / "book.xlsx")
    assert read_table(tmp_path / "book.xlsx").names == ["shown"]


@pytest.mark.parametrize("index", [pd.RangeIndex(1, 4, name="id"), pd.Index([9, 4, 7], name="id")])
def test_the_index_of_a_parquet_file_is_its_first_column(tmp_path, index):
    pd.DataFrame({"v": list("abc")}, index).to_parquet(tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet")
    assert (table.names, table.columns[0].numbers().tolist()) == (["id", "v"], index.tolist())


def test_an_arrow_table_is_a_table():
    views = pa.array(["x", None], pa.string_view())
    assert rows_of(read_table(pa.table({"a": [1, 2], "b": views}))) == [["1", "x"], ["2", ""]]


@pytest.mark.parametrize("store_schema", [True, False])
def test_a_parquet_dictionary_is_measured_before_it_is_spelt_out(tmp_path, monkeypatch, store_schema):
    notes = pa.DictionaryArray.from_arrays(pa.array([0] * 1000, pa.int8()), ["x" * 5000])
    parquet.write_table(pa.table({"note": notes}), tmp_path / "t.parquet", store_schema=store_schema)
    monkeypatch.setattr(content, "LARGEST_UNPACKED", 1_000_000)
    with pytest.raises(InputError, match="the limit for compressed input"):
        read_table(tmp_path / "t.parquet")


@pytest.mark.parametrize(
    ("name", "text", "layout"),
    [
        ("g.txt", "digraph G {\n a -> b\n}\n", "Graphviz DOT"),
        ("g.txt", "c a comment\np edge 3 2\ne 1 2\ne 2 3\n", "DIMACS"),
        ("g.graph", "3 2\n2\n1 3\n2\n", "METIS"),
        ("g.txt", "dl n=3\nformat = edgelist1\ndata:\n1 2\n", "UCINET DL"),
        ("g.csv", "nodedef>name VARCHAR\na\n", "GDF"),
        ("g.adjlist", "a b c\nb c d\n", "adjacency list"),
        ("g.txt", '[{"a": 1}]', "JSON"),
    ],
)
def test_other_known_layouts_are_refused_by_name(read, name, text, layout):
    with pytest.raises(InputError, match=layout):
        read(text, name)


@pytest.mark.parametrize(
    ("above", "between", "below"),
    [
        ("", "", "Total,,78\nSource: CRM export,,\n"),
        ("", "", "Total,,78\nAverage,,6.5\n"),
        ("", "", "Applied filters: year is 2026,,\n"),
        ("", "North Total,,21\n", "South Total,,57\nGrand Total,,78\n"),
        ("Total,,78\n", "", ""),
    ],
)
def test_totals_averages_and_footnotes_are_no_rows(tmp_path, above, between, below):
    rows = [f"c{number},x,{number}\n" for number in range(1, 13)]
    (tmp_path / "t.csv").write_text("".join(["id,kind,spend\n", above, *rows[:6], between, *rows[6:], below]))
    table = read_table(tmp_path / "t.csv")
    assert table.named("spend").numbers().tolist() == list(range(1, 13))
    assert len(table.skipped) == (above + between + below).count("\n")


def test_a_last_row_with_only_its_id_and_a_firm_called_total_are_rows(tmp_path):
    (tmp_path / "t.csv").write_text("id,kind,spend\nShell,x,5\nEni,y,7\nTotal,x,9\nNew firm,,\n")
    assert read_table(tmp_path / "t.csv").rows == 4


@pytest.mark.parametrize(
    "cells",
    [
        ("R$ 12.50", "R$ 0"),
        ("US$12.50", "US$0"),
        ("Rs. 12.50", "Rs. 0"),
        (" $12.50 ", " $-   "),
        (" 12.50 ", " -   "),
    ],
)
def test_money_as_accountants_write_it(tmp_path, cells):
    (tmp_path / "t.csv").write_text("id,price\na,{}\nb,{}\n".format(*cells))
    assert read_table(tmp_path / "t.csv").named("price").numbers().tolist() == [12.5, 0]


def test_a_cover_sheet_is_passed_over(tmp_path):
    import pandas as pd

    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"Export": ["of today"]}).to_excel(book, sheet_name="Cover", index=False)
        pd.DataFrame({"a": [1, 2], "b": [3, 4]}).to_excel(book, sheet_name="Data", index=False)
    assert read_table(tmp_path / "t.xlsx").names == ["a", "b"]
