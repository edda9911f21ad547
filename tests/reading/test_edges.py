import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from headstart.errors import InputError
from headstart.graphs.reading import read_like


def test_ids_stay_as_typed_in_order_of_appearance(read):
    graph = read("from,to\n007,7\nhttp://a.org/?q=1,NA\n1000,007\n")
    assert graph.ids.tolist() == ["007", "7", "http://a.org/?q=1", "NA", "1000"]
    assert graph.features.shape == (5, 0)
    assert graph.classes == ()
    assert graph.labels.tolist() == [-1] * 5


def test_direction_stays_and_loops_and_repeats_go(read, links):
    graph = read("a b\nb a\na b\nc c\nb d\n")
    assert links(graph) == {("a", "b"): 1, ("b", "a"): 1, ("b", "d"): 1}
    counts = graph.reading.counts
    assert [counts[key] for key in ("edge_rows", "loops", "repeats", "isolated_nodes")] == [5, 1, 1, 1]


def test_a_repeated_pair_keeps_its_largest_weight(read, links):
    graph = read("from,to,calls\na,b,2\na,b,5\nb,a,1\nb,c,0\n", weight="calls")
    assert links(graph) == {("a", "b"): 5, ("b", "a"): 1}
    assert graph.reading.counts["zero_weight_edges"] == 1
    assert set(graph.feature_names) == {"(edges)", "calls"}  # The repeats are counted all the same.


def test_a_column_called_weight_is_taken_unless_ignored(read, links):
    text = "Source,Target,Weight\na,b,2.5\n"
    assert links(read(text)) == {("a", "b"): 2.5}
    assert "weight 'Weight'" in read(text).reading.notes[0]
    assert links(read(text, ignore=["weight"])) == {("a", "b"): 1}
    assert links(read("1 2 7\n2 3 8\n", weight=3)) == {("1", "2"): 7, ("2", "3"): 8}


@pytest.mark.parametrize(("weight", "shown"), [("-1", "-1"), ("", "missing"), ("inf", "inf")])
def test_unusable_weights_are_refused(read, weight, shown):
    with pytest.raises(InputError, match=f"line 3: the weight 'weight' from 'b' to 'c' is {shown}"):
        read(f"from,to,weight\na,b,1\nb,c,{weight}\n")


def test_transactions_give_sums_in_and_out(read, links):
    graph = read("txn_id,from,to,amount,time,memo\n1,a,b,10,5,x\n2,a,b,20,6,x\n3,b,c,60,7,x\n")
    assert links(graph) == {("a", "b"): 1, ("b", "c"): 1}
    assert graph.feature_names[:2] == ("amount", "amount")
    sums = np.array([[0, 30], [30, 60], [60, 0]])
    assert_allclose(
        sparse.csr_array(graph.features).toarray()[:, :2],
        (sums - sums.mean(axis=0)) / sums.std(axis=0),
        atol=1e-6,
    )
    for told in "(ids or names) 'txn_id'", "date 'time'", "(one value only) 'memo'":
        assert told in graph.reading.notes[0]


def test_unnamed_timestamps_are_not_summed(read):
    graph = read("% sym positive\n1 2 3 1200000000\n2 3 1 1200000500\n")
    assert [each["name"] for each in graph.layout["encoding"]["edges"]] == ["3"]
    assert graph.layout["encoding"]["edge_times"]["name"] == "4"


@pytest.mark.parametrize(
    "text",
    [
        "dst,src\nb,a\n",
        "citing_paper,year,cited_paper\na,2001,b\n",
        "kind,user_1,user_2\nx,a,b\n",
        ",left,right\n0,a,b\n",
        "# Directed graph\n# ToNodeId FromNodeId\nb a\nb a\n",
        "to_id,from_id,from_city\nb,a,x\n",
    ],
)
def test_ends_are_found_by_name(read, links, text):
    assert links(read(text)) == {("a", "b"): 1}


def test_unclear_ends_are_asked_for(read, links):
    text = "buyer,shop,price\na,b,3\n"
    with pytest.raises(InputError, match="--source COL --target COL"):
        read(text)
    assert links(read(text, source="shop", target=1)) == {("b", "a"): 1}


def test_positions_are_not_mistaken_for_names_in_a_row(read, links):
    assert links(read("0 1\n1 2\n2 3\n", source=2, target=1)) == {("1", "0"): 1, ("2", "1"): 1, ("3", "2"): 1}


def test_numbered_rows_are_not_taken_for_edges(read):
    with pytest.raises(InputError, match="--source COL"):
        read("".join(f"{i},{i % 5},{i % 3}\n" for i in range(30)))


def test_a_first_edge_is_not_lost_as_a_header(read, links):
    assert ("ann", "bob") in links(read("ann,bob\ncy,di\n", "id\nann\nbob\ncy\ndi\n"))
    assert ("x1", "5") in links(read("x1 5\n5 6\n6 7\n"))


def test_weights_do_not_stand_in_for_a_missing_end(read):
    with pytest.raises(InputError, match="--source COL"):
        read("target,weight\na,0.5\nb,1.5\n")


def test_a_zero_byte_makes_no_second_node(read):
    assert read("source,target\nann\0,bo\nbo,cy\ncy,ann\n").ids.tolist() == ["ann", "bo", "cy"]


def test_a_blank_end_is_refused(read):
    with pytest.raises(InputError, match="line 3, column 'to' is blank"):
        read("from,to\na,b\nc,\n")


def test_ids_damaged_by_an_export_are_named(read):
    with pytest.raises(InputError, match=r"both the ids '2' and '2.0'"):
        read("from,to\n1,2.0\n2,3.0\n")
    graph = read("from,to\n" + "".join(f"{i},{i + 1}\n" for i in range(20)) + "3,NA\n")
    assert "ids are numbers, except 'NA'" in graph.reading.notes[1]


def test_no_edges_at_all(read):
    graph = read("from,to\n", "id,label\na,x\nb,y\n")
    assert (graph.ids.tolist(), graph.edges.shape, graph.edges.nnz) == (["a", "b"], (2, 2), 0)
    assert graph.reading.counts["isolated_nodes"] == 2


def test_a_lone_third_column_is_the_weight(read, write, links):
    text = "a b 0.5\nb c 2\n"
    graph = read(text)
    assert (links(graph), graph.feature_names) == ({("a", "b"): 0.5, ("b", "c"): 2}, ())
    assert "weight '3'" in graph.reading.notes[0]
    assert links(read_like(graph.layout, write("e.csv", "a b 0\nb c 4\n"))) == {("b", "c"): 4}
    for name in ("weight", 3):
        assert set(links(read(text, ignore=[name])).values()) == {1}


@pytest.mark.parametrize("values", [(-1, 2), (0, 2), (1999, 2004), (1200000000, 1200000500), ("x", "y")])
def test_a_third_column_unfit_for_weights_is_not_taken(read, values):
    assert read("1 2 {}\n2 3 {}\n".format(*values)).edges.data.tolist() == [1, 1]


@pytest.mark.parametrize("attributes", ["{'weight': 2}", "{'weight': 2, 'kind': 'x'}"])
@pytest.mark.parametrize("pairs", [("0 1", "1 2"), ("a b", "c d")])
def test_dicts_of_attributes_are_refused(read, attributes, pairs):
    with pytest.raises(InputError, match="write_weighted_edgelist"):
        read("".join(f"{pair} {attributes}\n" for pair in pairs))
    assert read("".join(f"{pair} {{}}\n" for pair in pairs)).edges.nnz == 2
