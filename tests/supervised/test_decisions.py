"""Cut-offs, and what is told of them."""

import numpy as np
import pytest
from sklearn.calibration import calibration_curve

from headstart import InputError, NodeClassifier, load, read_graph
from headstart.supervised import decisions
from headstart.supervised.decisions import Cutoff

TRUTH = np.array([1, 0, 1, 1, *[0] * 15, 1], bool)
PROBABILITIES = np.array([0.95, 0.8, 0.6, 0.25, *np.linspace(0.009, 0.001, 16)])


@pytest.fixture(scope="module")
def graph(communities):
    edges, nodes, _ = communities((600, 100), signal=0.5, homophily=0.5, labelled=0.7)
    return read_graph(edges, nodes=nodes, label="topic")


def test_precision_and_recall_by_hand():
    along = {
        row.cutoff: (row.nodes, row.precision, row.recall)
        for row in decisions.along_the_cutoff(TRUTH, PROBABILITIES)
    }
    assert (along[0.9], along[0.5], along[0.01]) == ((1, 1, 0.25), (3, 2 / 3, 0.5), (4, 0.75, 0.75))
    (top,) = decisions.among_the_top(TRUTH, PROBABILITIES)
    assert (top.nodes, top.precision, top.recall) == (10, 0.3, 0.75)


def test_calibration_is_scikit_learns():
    truth, probabilities = np.arange(40) % 3 == 0, np.repeat([0.12, 0.17, 0.55, 0.6], 10)
    found = [(row.observed, row.predicted) for row in decisions.calibration(truth, probabilities)]
    assert np.transpose(found) == pytest.approx(np.array(calibration_curve(truth, probabilities, n_bins=2)))


@pytest.mark.parametrize(("cutoff", "threshold"), [(0.3, 0.3), ("cost:19", 0.05)])
def test_a_probability_or_a_cost_decides_every_row_and_is_saved(graph, tmp_path, cutoff, threshold):
    model = NodeClassifier(time=1e-3, cutoff=cutoff, metric="log-loss").fit(graph, out=tmp_path)
    for table in model.predictions(), load(tmp_path).predictions(graph):
        assert (table["prediction"] == "bee").equals(table["p_bee"] > threshold)


def test_a_capacity_flags_so_many_of_the_unlabelled_nodes(graph):
    for cutoff, expected in ("top:17", 17), ("top:10%", round((~graph.labelled).sum() / 10)):
        predicted = NodeClassifier(time=1e-3, cutoff=cutoff).fit(graph).predict()
        assert np.sum(predicted[~graph.labelled] == "bee") == expected


@pytest.mark.parametrize("given", [0, 1.5, "5%", "top:0", "top:2.5", "cost:0", "half"])
def test_another_rule_is_refused(given):
    with pytest.raises(InputError, match="top:100"):
        Cutoff.parse(given)


def test_three_classes_take_no_cutoff(communities):
    edges, nodes, _ = communities()
    with pytest.raises(InputError, match="for two classes"):
        NodeClassifier(cutoff=0.3).fit(read_graph(edges, nodes=nodes, label="topic"))
