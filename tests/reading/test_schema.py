"""The schema is inferred once, is the user's to override, and is all that prediction goes by."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from headstart import InputError, read_graph
from headstart.graphs.reading import read_like

EDGES = "from,to\na,b\nb,c\nc,d\n"
NODES = "id,floor,size,skills,label\na,1,S,x;y,0\nb,2,L,y,1\nc,3,M,,-1\nd,1,S,z; x,1\n"


def test_the_schema_has_the_files_conventions_and_each_columns_kind_and_role(read):
    graph = read("a b 0.5\nb c 2\n", "id;mass;label\na;1,5 kg;x\nb;2 kg;y\nc;?;x\n")
    nodes, edges = (graph.layout["schema"]["tables"][part] for part in ("nodes", "edges"))
    assert nodes == {
        "separator": ";",
        "decimal": ",",
        "header": True,
        "columns": {
            "id": {"role": "id"},
            "mass": {"kind": "number", "units": ["kg"]},
            "label": {"kind": "category", "role": "label"},
        },
    }
    assert (edges["header"], edges["columns"]["3"]) == (False, {"role": "weight"})
    assert graph.reading.notes[0].endswith("nodes.csv: id 'id'; number 'mass (kg)'; label 'label'.")


def test_declared_kinds_go_before_the_guesses(read):
    kinds = ["floor=category", "Size=ordered:S,M,L", "skills=tags", "label=category"]
    graph = read(EDGES, NODES, column=kinds)
    assert graph.feature_names == ("size", *["skills"] * 3, *["floor"] * 3)
    assert graph.features[:, 0].argsort(kind="stable").tolist() == [0, 3, 2, 1]
    assert graph.features[:, 1:4].tolist() == [[1, 1, 0], [0, 1, 0], [0, 0, 0], [1, 0, 1]]
    assert graph.classes == ("-1", "0", "1")
    assert read(EDGES, NODES, column={"floor": "id", "skills": "id"}).feature_names == ("size",) * 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"column": "floor"}, "COL=KIND"),
        ({"column": "floor=word"}, "'word' is not a kind"),
        ({"column": "flour=number"}, "--column=flour names no column"),
        ({"column": "size=number"}, "line 2, column 'size': 'S' is not a number"),
        ({"column": "size=ordered:S,M"}, "line 3, column 'size': 'L' is not in the column's order"),
        ({"column": "size=ordered"}, "an order goes with"),
        ({"column": "label=date"}, "can be tags, number, category, and not date"),
        ({"schema": {"tables": {"nodes": {"columns": {"flour": {}}}}}}, "--schema names 'flour'"),
        ({"schema": {"tables": {"nodes": {"decimal": ";"}}}}, "the decimal mark"),
        ({"schema": {"tables": {"rows": {}}}}, "its tables can be"),
        ({"schema": {"table": {}}}, "not a usable schema"),
    ],
)
def test_a_declaration_that_does_not_fit_is_refused(read, options, message):
    with pytest.raises(InputError, match=message):
        read(EDGES, NODES, **options)


@pytest.mark.parametrize(
    ("edges", "nodes", "options"),
    [
        (EDGES, NODES, {"ignore": "skills", "missing": 3}),
        ("1 2 0.5\n2 3 2\n", "1 7 x\n2 8 y\n3 9 x\n", {"label": 3}),
        (
            "user_id,item_id,stars\n1,1,5\n2,1,3\n3,2,1\n",
            "user,label,split\n1,x,train\n2,y,train\n3,x,test\n",
            {},
        ),
        (EDGES, "id,label,train_mask,test_mask\na,x,1,0\nb,y,1,0\nc,x,0,1\n", {}),
        (",a,b\na,0,2\nb,3,0\n", "id,label\na,x\nb,y\n", {}),
    ],
)
def test_a_schema_given_back_unedited_stands_for_the_options(read, write, edges, nodes, options):
    first = read(edges, nodes, **options)
    again = read(edges, nodes, schema=write("schema.json", json.dumps(first.layout["schema"])))
    assert again.layout == first.layout
    for name in "ids", "features", "labels", "split":
        assert_array_equal(getattr(again, name), getattr(first, name))
    assert (again.edges != first.edges).nnz == 0


def test_an_edited_schema_is_obeyed(read):
    schema = read(EDGES, NODES).layout["schema"]
    columns = schema["tables"]["nodes"]["columns"]
    columns |= {"floor": {"kind": "category"}, "size": {"role": "ignored"}, "skills": {"role": "ignored"}}
    assert read(EDGES, NODES, schema=schema).feature_names == ("floor",) * 3


def test_an_ambiguous_number_is_read_as_the_schema_says(read):
    nodes = "id;v\na;1.100\nb;2\n"
    with pytest.raises(InputError, match="--schema"):
        read(EDGES, nodes)
    larger = [
        read(EDGES, nodes, schema={"tables": {"nodes": {"decimal": m}}}).features[:2].argmax() for m in ",."
    ]
    assert larger == [0, 1]


def test_a_header_that_is_an_edge_is_noted_and_can_be_denied(read, links):
    text = "alice,bob\ncy,di\ndi,ed\n"
    assert "--no-header" in " ".join(read(text).reading.notes)
    assert ("alice", "bob") in links(read(text, header=False))


def test_seconds_within_a_minute_stay_apart(read):
    rows = "".join(
        f"{node},{1_700_000_000 + second}\n" for node, second in zip("abcd", (0, 9, 9, 50), strict=True)
    )
    for name in "seen", "created_at":
        assert len(np.unique(read(EDGES, f"id,{name}\n{rows}").features)) == 3


def test_case_is_kept_where_it_is_the_meaning(read):
    assert read(EDGES, "id,gene\na,AA\nb,Aa\nc,aa\nd,AA\n").features.shape == (4, 3)
    assert read(EDGES, "id,city\na,ROME\nb,Rome\nc,oslo\nd,Rome\n").features.shape == (4, 2)


def test_a_minus_beside_a_plus_is_a_value(read):
    graph = read(EDGES, "id,test,label\na,+,+\nb,-,-\nc,-,0\nd,+,\n", label="label")
    assert (graph.classes, graph.labels.tolist()) == (("0", "+", "-"), [1, 2, 0, -1])
    assert graph.features.tolist() == [[1, 0], [0, 1], [0, 1], [1, 0]]


def test_kinds_of_edge_are_counted_and_not_summed(read):
    graph = read("from,to,relation\n" + "a,b,1\na,c,3\nb,c,2\n" * 2 + "c,d,3\n")
    assert graph.feature_names[:7] == (*["relation"] * 6, "(edges)")
    assert graph.features[:, 4].argsort(kind="stable").tolist() == [0, 1, 3, 2]


def test_leading_zeros_in_one_file_alone_are_refused(read):
    nodes = "id,v\n" + "".join(f"{i:03},1\n" for i in range(95, 120))
    with pytest.raises(InputError, match="'95' for '095'"):
        read("from,to\n" + "".join(f"{i},{i + 1}\n" for i in range(95, 119)), nodes)


def test_tables_labels_and_splits_as_python_holds_them(named_labels):
    edges, frame = (
        {"from": ["a", "b"], "to": ["b", "c"]},
        pd.DataFrame({"id": list("abc"), "topic": list("xyx")}),
    )
    expected = {"a": "x", "b": "y", "c": "x"}
    assert named_labels(read_graph(pa.table(edges), nodes=pa.table(frame), label="topic")) == expected
    assert (
        named_labels(read_graph(pa.table(edges), nodes=frame[["id"]], labels=frame.topic.values)) == expected
    )
    parts = ["train", "train", "test"]
    for split in dict(zip("abc", parts, strict=True)), {"train": ["a", "b"], "test": ["c"]}, parts:
        assert read_graph(pa.table(edges), nodes=frame, split=split).split.tolist() == [1, 1, 3]


def test_one_long_id_costs_only_its_own_length(read):
    graph = read("from,to\n" + "".join(f"n{i},n{i + 1}\n" for i in range(999)) + f"n0,{'x' * 4000}\n")
    assert graph.ids.nbytes == 8 * 1001


ROW = st.tuples(
    st.sampled_from(["1.100", "2", "0,5", "1.234,5", "", "999"]),
    st.sampled_from(["red", "Red", "blue", "?", "007", "7"]),
    st.sampled_from(["3 kg", "4,5 kg", "n/a"]),
)
FIRST = [("0,25", "red", "1 kg"), ("7", "red", "2 kg"), ("7", "blue", "2 kg")] * 4


def german(folder, name, rows):
    lines = [f"n{number};{';'.join(row)}" for number, row in rows]
    (folder / name).write_text("\n".join(["id;price;colour;mass", *lines]))
    return folder / name


@given(st.lists(ROW, min_size=1, max_size=12), st.randoms(use_true_random=False))
def test_a_part_of_a_file_is_encoded_as_it_is_within_the_whole(tmp_path_factory, rows, random):
    folder, rows = tmp_path_factory.mktemp("part"), list(enumerate([*FIRST, *rows]))
    no_edges = pd.DataFrame({"from": [], "to": []})
    whole = read_graph(no_edges, nodes=german(folder, "whole.csv", rows))
    some = random.sample(rows[len(FIRST) :], random.randint(1, len(rows) - len(FIRST)))
    part = read_like(json.loads(json.dumps(whole.layout)), no_edges, nodes=german(folder, "part.csv", some))
    assert_array_equal(part.features, whole.features[[number for number, _ in some]])


@given(st.lists(ROW, max_size=12), st.randoms(use_true_random=False))
def test_any_order_of_a_files_rows_gives_the_same_schema_and_features(tmp_path_factory, rows, random):
    folder, rows = tmp_path_factory.mktemp("order"), list(enumerate([*FIRST, *rows]))
    shuffled, no_edges = random.sample(rows, len(rows)), pd.DataFrame({"from": [], "to": []})
    first, second = (
        read_graph(no_edges, nodes=german(folder, "nodes.csv", each)) for each in (rows, shuffled)
    )
    assert second.layout == first.layout
    assert_array_equal(second.features, first.features[[number for number, _ in shuffled]])
