import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from headstart.errors import InputError
from headstart.tables import content
from headstart.tables.formats import read_table

CLEAN = "id,size,city\n007,1.5,Köln\n7,1234.25,São Paulo\nNA,,Zürich\n"


@pytest.fixture
def read(tmp_path):
    def read(data, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
        return read_table(path, **options)

    return read


def texts(table):
    return {column.name: column.text().to_pylist() for column in table.columns}


def assert_is_clean(table):
    assert len(table.columns) == 3
    assert table.named("id").text().to_pylist() == ["007", "7", "NA"]
    assert_array_equal(table.named("size").numbers(), [1.5, 1234.25, np.nan])
    assert table.named("city").text().to_pylist() == ["Köln", "São Paulo", "Zürich"]


SAVED_OTHERWISE = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "declared separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "thousands": CLEAN.replace("1234.25", '"$1,234.25"'),
    "aligned": 'id    size     city\n007   1.5      Köln\n  7\t1234.25  "São Paulo" \nNA  ?  Zürich\n',
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 unmarked": CLEAN.encode("utf-16-le"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "loose accents": CLEAN.replace("ö", "o\N{COMBINING DIAERESIS}"),
    "gzipped": gzip.compress(CLEAN.encode()),
    "title": "Sizes by city\n\n" + CLEAN,
    "padded title": "Sizes,,\nExported,,\n,,\n" + CLEAN,
    "title with a comma": "Sizes, final\n" + CLEAN,
    "blank rows": CLEAN.replace("\n7", "\n\n  \n,,\n7") + ",,\n\n",
    "comments": "# Sizes, in m\n%more\n" + CLEAN.replace("\n7", "\n# a, b\n7"),
    "commented header": "# Sizes\n# " + CLEAN,
    "padded and recased": CLEAN.replace("id,size,city", " ID , Size,CITY ").replace(",K", ", K"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separator in the header": CLEAN.replace("city", "city,"),
    "trailing separators in the rows": CLEAN.replace("\n", ",\n").replace("city,", "city"),
    "totals": CLEAN + "Total,1235.75,\n",
    "no last line end": CLEAN.rstrip(),
}


@pytest.mark.parametrize("way", SAVED_OTHERWISE)
def test_every_way_of_saving_gives_the_same_table(read, way):
    assert_is_clean(read(SAVED_OTHERWISE[way]))


def test_frames_parquet_and_workbooks_give_the_same_table(tmp_path):
    frame = pd.DataFrame(
        {"id": ["007", "7", "NA"], "size": [1.5, 1234.25, None], "city": ["Köln", "São Paulo", "Zürich"]}
    )
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_excel(tmp_path / "t.xlsx", index=False, startrow=2, startcol=1)
    frames = [frame, frame.set_index("id"), frame.astype({"city": "category"})]
    for source in [*frames, tmp_path / "t.parquet", tmp_path / "t.xlsx"]:
        assert_is_clean(read_table(source))


def test_whole_numbers_stored_as_floats_lose_their_point(tmp_path):
    frame = pd.DataFrame({"id": [7.0, 1e15, None, 2.5], "mixed": [7.0, "a", None, 8]})
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    assert texts(read_table(frame)) == {"id": ["7", "1" + "0" * 15, "", "2.5"], "mixed": ["7", "a", "", "8"]}
    assert texts(read_table(tmp_path / "t.xlsx"))["id"] == ["7", "1" + "0" * 15, "2.5"]


def test_sheets_are_chosen_by_argument_or_suffix(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
    for name, value in [("Edges", 1), ("Nodes", 2)]:
        sheet = book.create_sheet(name)
        sheet.append(["a"])
        sheet.append([value])
    book.save(path)
    assert texts(read_table(path)) == {"a": ["1"]}
    assert "read sheet 'Edges'" in read_table(path).notes[0]
    assert texts(read_table(f"{path}:nodes")) == texts(read_table(f"{path}:Nodes")) == {"a": ["2"]}
    with pytest.raises(InputError, match=r"no sheet 'x'.*'Edges', 'Nodes'"):
        read_table(f"{path}:x")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 2\n3 4\n", {"1": ["1", "3"], "2": ["2", "4"]}),
        ("a,b\nb,c\n", {"1": ["a", "b"], "2": ["b", "c"]}),
        ("% sym unweighted\n% 2 3 3\n1 2\n2 3\n", {"1": ["1", "2"], "2": ["2", "3"]}),
        ("# Nodes: 2\n# FromNodeId\tToNodeId\n0\t1\n", {"FromNodeId": ["0"], "ToNodeId": ["1"]}),
        ("#a,#b\n#b,#c\n", {"1": ["#a", "#b"], "2": ["#b", "#c"]}),
        ("node\tnode\n1\t2\n", {"node": ["1"], "node (2)": ["2"]}),
        (",0,1\n0,5,6\n", {"unnamed 1": ["0"], "0": ["5"], "1": ["6"]}),
        ("n\tv\n0\t1,0,1\n1\t0,0,1\n", {"n": ["0", "1"], "v": ["1,0,1", "0,0,1"]}),
        ("n,v\n0,a;b\n1,c;d\n", {"n": ["0", "1"], "v": ["a;b", "c;d"]}),
        ('n,v\n0,"a\nb"\n1,c\n', {"n": ["0", "1"], "v": ["a\nb", "c"]}),
        ("n\t\tv\n100\t1\n1\t\t2\n", {"n": ["100", "1"], "v": ["1", "2"]}),
        ("a,\nb,1\nc,2\nd,1\n", {"1": ["a", "b", "c", "d"], "2": ["", "1", "2", "1"]}),
        ("n,v\n", {"n": [], "v": []}),
    ],
)
def test_headers_and_separators(read, text, expected):
    assert texts(read(text)) == expected


def test_an_expected_name_proves_a_header(read):
    text = "id,2020\nx,5\ny,7\n"
    assert read(text).header is None
    assert read(text, expected=["ID"]).names == ["id", "2020"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n\n3\n4,5\n", r"table.csv, line 4: '3' has 1 cell where other rows have 2"),
        ("1,2,3\n1,2\n3,4\n5,6\n", r"line 1: '1,2,3' has 3 cells"),
        ("a b\n1 2\n3 4 5\n6 7\n", r"line 3: '3 4 5' has 3 cells"),
        ("a,b\n1,2,5\n3,4,5\n", r"line 1: the header has 2 names, but the rows have 3 cells"),
        ('a,b\n1,x\n2,"y\n3,z\n', r"line 3: a quote is not closed"),
        ("", "is empty"),
        ("# only a comment\n", "is empty"),
        (bytes(range(256)) * 8, "is not text"),
        (gzip.compress(CLEAN.encode())[:-12], "cannot be read"),
    ],
)
def test_broken_files_are_refused_with_the_place(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet"])
def test_damaged_binary_files_are_refused(read, name):
    with pytest.raises(InputError, match="Save it again"):
        read(b"PK\x03\x04 and no more", name)


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read_table(tmp_path / "none.csv")
    with pytest.raises(InputError, match="is a folder"):
        read_table(tmp_path)


def test_unpacking_stops_at_the_limit(read, monkeypatch):
    monkeypatch.setattr(content, "LARGEST_UNPACKED", 1000)
    with pytest.raises(InputError, match="the limit for compressed input"):
        read(gzip.compress(b"1,2\n" * 1000))


def test_a_column_is_picked_by_name_or_position(read):
    table = read(CLEAN)
    assert table.pick("City", "--label") is table.pick("3", "--label") is table.columns[2]
    with pytest.raises(InputError, match=r"no column 'town'. Pass label= one of 'id', 'size', 'city'"):
        table.pick("town", "--label")
