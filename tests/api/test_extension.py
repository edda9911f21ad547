"""A user's own metric, family and strategy."""

import threading

import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import cohen_kappa_score, median_absolute_error
from torch_geometric.nn import GraphSAGE

import headstart
from headstart import (
    Family,
    Fitted,
    InputError,
    Metric,
    NodeClassifier,
    NodeRegressor,
    Proposal,
    PygFamily,
    Strategy,
    read_graph,
)

RIDGE = {"space": "ridge", "config": {"model": "stacked-ridge"}}


def read(edges, nodes, **options):
    return read_graph(edges, nodes=nodes, label="topic", **options)


@pytest.fixture(scope="module")
def parity():
    """Only this family can see that the class is whether the last feature, which is noise, is even."""

    class Parity(Family):
        name = "parity"
        parameters = {"column": [0, 5]}  # noqa: RUF012

        def learner(self, config, settings):
            return Learner(config["column"])

    class Learner:
        def __init__(self, column):
            self.column = column

        def fit(self, view, validation, budget):
            own = self.predict({"table": np.eye(2)}, view)[view.known.rows]
            return Fitted({"table": own.T @ view.known.encoded / own.sum(axis=0)[:, None]})

        def predict(self, weights, view):
            return weights["table"][np.unique(view.features[:, self.column], return_inverse=True)[1] % 2]

    return Parity()


def test_a_family_is_searched_blended_remembered_and_needed_to_load(parity, communities, tmp_path):
    def graph(seed):
        edges, nodes, _ = communities(seed=seed)
        even = np.unique(nodes["f5"], return_inverse=True)[1] % 2 == 0
        return read(edges, nodes.assign(topic=even), name="ab"[seed])

    model = NodeClassifier(families=[parity], trials=3).fit(graph(0), out=tmp_path)
    assert [trial["space"] for trial in model.summary_["trials"]] == ["parity", "gnn", "parity"]
    assert (model.score(), model.summary_["winner"]["members"][0]["config"]["column"]) == (1, 5)
    with pytest.raises(InputError, match=r"parity is not known.*families="):
        headstart.load(tmp_path)
    loaded = headstart.load(tmp_path, families=[parity])
    assert loaded.predict_proba(graph(0)) == pytest.approx(model.predict_proba(graph(0)))
    assert headstart.recommend(graph(1), space="parity").designs[0].design.config["column"] == 5
    assert NodeClassifier(families=[parity], space="parity", trials=1).fit(graph(1)).score() == 1


def test_a_strategy_takes_turns_with_a_family_whose_bad_weights_fail_only_its_trials(communities):
    class Keeper(Family):
        name = "keeper"

        def learner(self, config, settings):
            return self

        def fit(self, view, validation, budget):
            return Fitted({"graph": view.adjacency})

    class Trees(Strategy):
        def propose(self, space, sources, trials, pending, rng):
            return Proposal(space.canonical({"model": "boosted"}))

    model = NodeClassifier(families=[Keeper()], strategy=Trees(), trials=2).fit(read(*communities()[:2]))
    failed, trees = model.summary_["trials"]
    assert "'graph' is a csr_array" in failed["error"]
    assert (trees["config"]["model"], trees["status"]) == ("boosted", "complete")


def test_a_pyg_module_serves_a_regressor_and_its_version_must_match(labelled_as, tmp_path):
    def family(version):
        return PygFamily("sage", lambda i, o, width: GraphSAGE(i, width, 2, o), {"width": [16]}, version)

    model = NodeRegressor(families=[family(1)], space="sage", trials=1)
    assert model.fit(read(*labelled_as("number")[:2]), out=tmp_path).score() > 0.6
    assert model.summary_["winner"]["description"] == "sage (width = 16)"
    with pytest.raises(InputError, match="needs version 1 of sage"):
        headstart.load(tmp_path, families=[family(2)])


@pytest.mark.parametrize(
    ("kind", "estimator", "metric"),
    [
        ("category", NodeClassifier, Metric("kappa", cohen_kappa_score)),
        ("number", NodeRegressor, Metric("median-error", median_absolute_error, direction="minimize")),
        ("number", NodeRegressor, Metric("spearman", lambda *both: spearmanr(*both).statistic)),
    ],
)
def test_a_metric_gets_the_users_own_values(labelled_as, tmp_path, kind, estimator, metric):
    edges, nodes, truth = labelled_as(kind)
    model = estimator(metric=metric, config=RIDGE).fit(read(edges, nodes), out=tmp_path)
    assert headstart.load(tmp_path).score() == model.score()
    tested, test = model.predictions()["split"] == "test", model.summary_["test"]
    assert test["score"] == pytest.approx(metric.function(truth[tested], model.predict()[tested]))
    assert test["interval"][0] <= test["score"] == metric.sign * model.score() <= test["interval"][1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"families": [GraphSAGE]}, "instances of Family"),
        ({"families": [PygFamily("gnn", GraphSAGE)]}, "a name of its own"),
        ({"families": [PygFamily("locked", threading.Lock())]}, "cannot be sent to a worker"),
        ({"metric": cohen_kappa_score}, "a name or a Metric"),
        ({"strategy": object()}, "is not known"),
    ],
)
def test_what_is_none_of_them_is_refused_before_any_work(options, message):
    with pytest.raises(InputError, match=message):
        NodeClassifier(**options).fit("absent.csv")
