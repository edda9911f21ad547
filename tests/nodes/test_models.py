"""Every kind of model keeps the learner's contract, and each does what is particular to it."""

import math
import time
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from headstart import InputError, read_graph
from headstart.graphs.footprint import peak_bytes
from headstart.graphs.model import Model
from headstart.graphs.models import placement, pyg
from headstart.graphs.models.label_propagation import LabelPropagation, known_labels, training_hints
from headstart.graphs.models.linear import Logistic
from headstart.graphs.spaces.gnn import GnnSpace
from headstart.graphs.split import split_nodes
from headstart.graphs.view import View
from headstart.nn.device import CPU, device
from headstart.nn.propagation import Propagation
from headstart.supervised.designs import Design
from headstart.supervised.ensemble import Candidate, Ensemble
from headstart.supervised.learner import Applied, TrainBudget
from headstart.supervised.problem import Problem

EXTRAS = {"structure": True, "labels": True, "balanced": True}
CONFIGS = {
    "gcn": {"propagation": "gcn", "root": True, "norm": "batch", "depth": 3, "residual": True},
    "sage": {"propagation": "sage", "norm": "layer", "input_dropout": 0.2, "adjacency": True, **EXTRAS},
    "directed": {"propagation": "directed", "depth": 2, "residual": True},
    "gat": {"propagation": "gat", "root": True, "depth": 1},
    "ppr": {"propagation": "ppr", "depth": 2, "norm": "batch"},
    "mlp": {"propagation": "none", "labels": True},
    "linear": {"model": "linear"},
    "label-propagation": {"model": "label-propagation"},
    "boosted": {"model": "boosted", **EXTRAS},
    "graphsage": {
        "space": "graphsage",
        "layers": 3,
        "aggregation": "max",
        "activation": "prelu",
        "optimizer": "adamw",
    },
    "precomputed": {"space": "precomputed", "labels": True, "balanced": True},
}


def design(space="gnn", **config):
    return Design.of({"space": space, "config": config})


def prepare(edges, nodes):
    graph = read_graph(edges, nodes=nodes, label="topic")
    return graph, Problem.of(graph, split_nodes(graph), "accuracy")


def score(problem, **config):
    return problem.validate(design(**config).learner().train(problem, TrainBudget()).validation)


@pytest.fixture(scope="module")
def tables(communities):
    edges, nodes, _ = communities()
    return edges.assign(weight=1 + np.arange(len(edges)) % 5), nodes


@pytest.fixture(scope="module", params=sorted({"cpu", device().type}))
def place(request):
    """Where networks run, though these graphs are small."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HEADSTART_ALWAYS_GPU", "1" if request.param == "cuda" else "0")
        yield torch.device(request.param)


@pytest.fixture(scope="module", params=CONFIGS)
def fitted(request, tables, place):
    graph, problem = prepare(*tables)
    chosen = design(**CONFIGS[request.param])
    return chosen, graph, problem, chosen.learner().train(problem, TrainBudget())


def test_it_learns_and_predicts_its_validation_nodes_as_it_validated_them(fitted):
    chosen, _, problem, trained = fitted
    probabilities = chosen.learner().predict(trained.weights, problem.view)
    assert problem.validate(trained.validation) > 0.8
    assert probabilities[problem.folds[0][1]] == pytest.approx(trained.validation, abs=1e-5)
    assert probabilities.sum(axis=1) == pytest.approx(1, abs=1e-5)


def test_saved_it_predicts_the_same_for_nodes_in_another_order(fitted, tables, tmp_path):
    chosen, graph, problem, trained = fitted
    candidate = Candidate(chosen, Applied(trained.weights, None, None), 0, 1)
    Model.of(Ensemble((candidate,), (1.0,)), graph, problem, None, np.zeros(len(graph.ids))).save(tmp_path)
    reverse = read_graph(tables[0], nodes=tables[1][::-1], label="topic")
    expected = chosen.learner().predict(trained.weights, problem.view)
    assert Model.load(tmp_path).predict(reverse).probabilities[::-1] == pytest.approx(expected, abs=1e-4)


def test_it_names_the_gpu_that_trained_it_and_predicts_the_same_without_one(fitted, place, monkeypatch):
    chosen, _, problem, trained = fitted
    is_network = chosen.config.get("model", "network") == "network"
    assert trained.gpu == (torch.cuda.get_device_name() if is_network and place != CPU else None)
    expected = chosen.learner().predict(trained.weights, problem.view)
    monkeypatch.setattr(placement, "device", lambda: CPU)
    assert chosen.learner().predict(trained.weights, problem.view) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("name", ["gcn", "sage", "directed", "ppr", "precomputed"])
def test_the_same_seed_gives_the_same_weights(tables, place, name):
    problem, learner = prepare(*tables)[1], design(**CONFIGS[name]).learner()
    first, second = (learner.train(problem, TrainBudget(report=lambda step, _: step == 10)) for _ in range(2))
    np.testing.assert_equal(dict(first.weights), dict(second.weights))


def test_pyg_gives_the_same_probabilities(fitted):
    chosen, _, problem, trained = fitted
    learner = chosen.learner()
    if chosen.config.get("model") == "boosted" or chosen.space == "precomputed":
        with pytest.raises(InputError, match="forest"):
            pyg.best_member([learner], [1])
        return
    data = pyg.to_data(learner, trained.weights, problem.view)
    logits = pyg.to_module(learner, trained.weights)(data.x, data.edge_index, data.edge_weight)
    expected = learner.predict(trained.weights, problem.view)
    assert logits.softmax(dim=1).detach().numpy() == pytest.approx(expected, abs=1e-5)


def test_retraining_takes_in_the_new_labels(fitted):
    chosen, graph, problem, trained = fitted
    learner, new = chosen.learner(), problem.labels < 0
    steps = max(40, trained.effort.best_step)  # Trees grow again from nothing.
    weights = learner.retrain(replace(problem, labels=graph.labels), trained.weights, steps, TrainBudget())
    before, after = (
        learner.predict(w, problem.view)[new, graph.labels[new]] for w in (trained.weights, weights)
    )
    assert np.log(after).mean() > np.log(before).mean()


def test_a_deadline_that_has_passed_gives_a_model_after_one_step(fitted):
    chosen, _, problem, _ = fitted
    trained = chosen.learner().train(problem, TrainBudget(deadline=time.time()))
    assert trained.effort.steps == 1
    assert trained.validation.shape == (len(problem.folds[0][1]), 3)


@pytest.mark.parametrize("hops", [0, 2])
def test_logistic_regression_converges_to_scikit_learns(communities, hops):
    _, problem = prepare(*communities(homophily=0.4)[:2])
    weights, view = Logistic(hops).retrain(problem, {}, 200, TrainBudget()), problem.view
    propagation = Propagation.CLOSED_SYMMETRIC.matrix(view.adjacency).toarray()
    x, known = np.linalg.matrix_power(propagation, hops) @ view.features, problem.labelled
    expected = LogisticRegression(C=1e9, tol=1e-8).fit(x[known], problem.labels[known]).predict_proba(x)
    assert Logistic(hops).predict(weights, view) == pytest.approx(expected, abs=0.01)


def test_label_propagation_on_a_path_by_hand():
    # With loops, the path 0 - 1 - 2 has degrees 2, 3, 2. Node 3 is isolated.
    path = sparse.csr_array(([1, 1, 1, 1], ([0, 1, 1, 2], [1, 0, 2, 1])), shape=(4, 4), dtype=np.float32)
    weights = {"labels": np.array([0, 1, -1, -1]), "prior": np.array([0.25, 0.75], dtype=np.float32)}
    result = LabelPropagation(steps=1, restart=0.5).predict(weights, View(None, path, path, True))
    first = np.array([0.5 / 2 + 0.5, 0.5 / math.sqrt(6)]) / np.sqrt([0.25, 0.75])
    assert result[0] == pytest.approx(first / first.sum())
    assert result[2:] == pytest.approx(np.array([[0, 1], [0.25, 0.75]]), abs=1e-6)


@pytest.mark.parametrize("name", ["mlp", "label-propagation", "boosted"])
def test_label_inputs_never_hold_the_labels_that_validate(communities, name):
    _, problem = prepare(*communities((80, 80), signal=0, homophily=0)[:2])
    assert len(problem.folds) == 4
    assert score(problem, **CONFIGS[name]) < 0.7


def test_training_hints_say_nothing_of_a_nodes_own_label(communities):
    _, problem = prepare(*communities((1000, 1000), signal=0, homophily=0)[:2])
    nodes = problem.labelled
    given = training_hints(known_labels(problem, nodes), problem.view)[nodes]
    assert np.abs(np.corrcoef(given.T, problem.labels[nodes])[-1, :-1]).max() < 0.1


def test_only_directed_layers_can_tell_senders_from_receivers(communities):
    edges, nodes, truth = communities((150, 150), signal=0)
    rng, ids = np.random.default_rng(0), nodes["id"].to_numpy()
    edges = edges.assign(
        source=rng.choice(ids[truth == "ant"], 900), target=rng.choice(ids[truth == "bee"], 900)
    )
    _, problem = prepare(edges, nodes[["id", "topic"]].assign(one=1))
    assert score(problem, propagation="directed", depth=1) > 0.95
    assert score(problem, propagation="sage", depth=1) < 0.7


def test_edges_listed_both_ways_or_in_order_of_id_have_no_direction(tables):
    _, nodes = tables
    pairs = np.sort(np.random.default_rng(0).integers(len(nodes), size=(500, 2)), axis=1)
    ids, listings = nodes["id"].to_numpy(), (pairs, pairs[:, ::-1], np.vstack([pairs, pairs[:, ::-1]]))
    for listing in listings:
        _, problem = prepare(pd.DataFrame(ids[listing], columns=["source", "target"]), nodes)
        assert (problem.view.edges != problem.view.adjacency).nnz == 0


@pytest.mark.parametrize("extra", ["adjacency", "labels"])
def test_adjacency_rows_or_labels_find_communities_that_features_do_not_show(communities, extra):
    _, problem = prepare(*communities(signal=0, homophily=0.95)[:2])
    assert score(problem, propagation="none") < 0.55
    assert score(problem, propagation="none", **{extra: True}) > 0.65


def test_samples_of_the_space_are_canonical_and_distinct_in_their_encoding():
    space, rng = GnnSpace(), np.random.default_rng(0)
    configs = list({str(config): config for config in (space.sample(rng) for _ in range(300))}.values())
    assert [space.canonical(config) for config in configs] == configs
    assert len(np.unique(space.encode(configs), axis=0)) == len(configs) > 250


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"depth": 5}, "must be one of 1, 2, 3, 4, 6, 10"),
        ({"propagation": "sage", "root": True}, "root does not"),
    ],
)
def test_a_config_outside_the_space_is_refused(config, message):
    with pytest.raises(InputError, match=message):
        design(**config)


@pytest.mark.parametrize("propagation", ["gcn", "directed", "gat"])
def test_the_memory_estimate_covers_what_a_deep_network_keeps_for_its_backward_pass(tables, propagation):
    problem, kept = prepare(*tables)[1], {}
    deep = design(propagation=propagation, depth=10, width=256, norm="batch", residual=True)

    def keep(tensor):
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        deep.learner().train(problem, TrainBudget(report=lambda step, score: True))
    assert 1 < peak_bytes(problem, deep.config) / sum(kept.values()) < 5


@pytest.mark.parametrize(
    ("nodes", "columns", "always", "expected"),
    [(9_999, 1, "0", "cpu"), (10_000, 1, "0", "cuda"), (1000, 500, "0", "cuda"), (10, 1, "1", "cuda")],
)
def test_a_small_graph_stays_on_the_cpu_unless_told(monkeypatch, nodes, columns, always, expected):
    monkeypatch.setattr(placement, "device", lambda: torch.device("cuda"))
    monkeypatch.setenv("HEADSTART_ALWAYS_GPU", always)
    edges = sparse.csr_array((nodes, nodes))
    assert placement.device_for(View(np.ones((nodes, columns)), edges, edges, False)).type == expected


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("Tried to allocate 2.00 GiB"),
        RuntimeError("CUDA error: out of memory"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
    ],
)
def test_what_the_gpu_has_no_memory_for_is_let_go_and_done_on_the_cpu(tables, monkeypatch, error):
    view, gpu = prepare(*tables)[1].view, torch.device("cuda")
    monkeypatch.setattr(placement, "device_for", lambda view: gpu)

    def work(place):
        placement.kept_on(place, view)["matrix"] = "large"
        if place == gpu:
            raise error
        return place

    with pytest.warns(UserWarning, match="too little free memory"):
        assert placement.run_placed(work, view) == CPU
    assert not placement.kept_on(gpu, view)


def test_another_error_on_the_gpu_is_not_hidden(tables, monkeypatch):
    monkeypatch.setattr(placement, "device_for", lambda view: torch.device("cuda"))

    def work(place):
        if place != CPU:
            raise RuntimeError("CUDA error: an illegal memory access was encountered")

    with pytest.raises(RuntimeError, match="illegal"):
        placement.run_placed(work, prepare(*tables)[1].view)


@pytest.mark.skipif(device() == CPU, reason="needs a GPU")
@pytest.mark.parametrize("name", ["gcn", "precomputed"])
def test_a_gpu_that_is_really_full_gives_the_cpus_model(tables, monkeypatch, name):
    problem, learner = prepare(*tables)[1], design(**CONFIGS[name]).learner()
    monkeypatch.setenv("HEADSTART_ALWAYS_GPU", "0")
    expected = learner.train(problem, TrainBudget())
    monkeypatch.setenv("HEADSTART_ALWAYS_GPU", "1")
    filling = []
    torch.cuda.set_per_process_memory_fraction(0.0)
    try:
        with suppress(torch.OutOfMemoryError):
            while True:  # The limit leaves PyTorch the blocks that it holds already.
                filling.append(torch.empty(1024, device="cuda"))
        with pytest.warns(UserWarning, match="too little free memory"):
            trained = learner.train(problem, TrainBudget())
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert trained.gpu is None
    np.testing.assert_equal(dict(trained.weights), dict(expected.weights))
