import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from headstart import InputError
from headstart.runs.folder import claim, read_arrays
from headstart.runs.output import write_arrays, write_json, write_table

TEXT = np.array(["=1+1", "@cmd", "-2+3", "-7", "+1.5", "007", 'a,"b"\nc', "é"], dtype=object)


def test_formulas_stay_text_in_csv_and_parquet_keeps_them_as_typed(tmp_path):
    assert write_table(tmp_path / "t.csv", {"id": TEXT}) == 3
    assert pd.read_csv(tmp_path / "t.csv")["id"].tolist() == ["'=1+1", "'@cmd", "'-2+3", *TEXT[3:]]
    assert write_table(tmp_path / "t.parquet", {"id": TEXT}) == 0
    assert pd.read_parquet(tmp_path / "t.parquet")["id"].tolist() == TEXT.tolist()


def test_plain_text_is_not_quoted(tmp_path):
    write_table(tmp_path / "t.csv", {"id": np.array(["a", ""], dtype=object), "p": np.float32([0.1, 1])})
    assert (tmp_path / "t.csv").read_text() == "id,p\na,0.1\n,1\n"


def test_a_failed_write_leaves_the_old_file_whole(tmp_path):
    write_json(tmp_path / "f.json", [1])
    with pytest.raises(TypeError):
        write_json(tmp_path / "f.json", object())
    assert [json.loads(path.read_text()) for path in tmp_path.iterdir()] == [[1]]


def test_an_unwritable_place_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot be written"):
        claim(tmp_path / "file", {})


def test_arrays_survive_whatever_their_layout(tmp_path):
    arrays = {"transposed": np.arange(6).reshape(2, 3).T, "scalar": np.array(3)}
    write_arrays(tmp_path / "a", arrays)
    assert {name: a.tolist() for name, a in read_arrays(tmp_path / "a").items()} == {
        name: a.tolist() for name, a in arrays.items()
    }


@pytest.mark.parametrize(
    ("values", "cells"),
    [
        (np.array([True, False]), ["True", "False"]),
        (np.array([True, None]), ["True", ""]),
        (np.uint8([7, 200]), ["7", "200"]),
        (np.array([0.5, np.nan]), ["0.5", ""]),
        (np.array(["a", "=b"]), ["a", "'=b"]),
        (np.array(["a", "=b"], np.dtypes.StringDType()), ["a", "'=b"]),
        (np.array([7, "=b", None, np.nan], object), ["7", "'=b", "", ""]),
        (np.array(["a", np.nan], object), ["a", ""]),
        (np.array([None, None]), ["", ""]),
        (np.array([2**70, 1]), [str(2**70), "1"]),
        (np.array(["caf\udce9"], object), ["caf?"]),
        (np.array([], object), []),
    ],
)
def test_a_column_may_have_any_dtype(tmp_path, values, cells):
    for name in "t.csv", "t.parquet":
        write_table(tmp_path / name, {"row": np.arange(len(values)), "value": values})
    assert pd.read_csv(tmp_path / "t.csv", dtype=str, keep_default_na=False)["value"].tolist() == cells
    assert len(pd.read_parquet(tmp_path / "t.parquet")) == len(cells)


def test_parquet_keeps_the_types(tmp_path):
    write_table(tmp_path / "t.parquet", {"flag": np.array([True]), "class": np.array([7], object)})
    assert pd.read_parquet(tmp_path / "t.parquet").dtypes.tolist() == [bool, np.int64]


def test_one_long_text_does_not_widen_the_others(tmp_path):
    ids = np.array(["x" * 100_000, *range(2000)], object)
    write_table(tmp_path / "t.csv", {"id": ids[:2]})
    tracemalloc.start()
    write_table(tmp_path / "t.csv", {"id": ids})
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 5_000_000
