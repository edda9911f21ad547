"""What is particular to each kind of model."""

import math
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from headstart import InputError
from headstart.graphs.catalogue import GNN
from headstart.graphs.examples import Examples
from headstart.graphs.models import placement
from headstart.graphs.models.label_hints import training_hints
from headstart.graphs.models.label_propagation import LabelPropagation
from headstart.graphs.view import View
from headstart.nn.device import CPU, device
from headstart.nn.propagation import Propagation
from headstart.supervised.classes import Classes
from headstart.supervised.cross_fit import cross_fit, refit
from headstart.supervised.learner import TrainBudget
from headstart.supervised.target import Known


@pytest.fixture(scope="module")
def tables(communities):
    return communities()[:2]


@pytest.fixture(scope="module")
def score(design):
    return lambda problem, **config: cross_fit(design(**config), problem, TrainBudget())[1].score


@pytest.mark.parametrize("hops", [0, 2])
def test_logistic_regression_converges_to_scikit_learns(prepare, design, communities, hops):
    _, problem = prepare(*communities(homophily=0.4)[:2])
    model = refit(design(model="linear", hops=hops), problem, problem.labels, (), TrainBudget(steps=200))
    propagation = Propagation.CLOSED_SYMMETRIC.matrix(problem.view.adjacency).toarray()
    x, known = np.linalg.matrix_power(propagation, hops) @ problem.view.features, problem.labels >= 0
    expected = LogisticRegression(C=1e9, tol=1e-8).fit(x[known], problem.labels[known]).predict_proba(x)
    assert model.predictions == pytest.approx(expected, abs=0.01)


def test_label_propagation_on_a_path_by_hand():
    # With loops, the path 0 - 1 - 2 has degrees 2, 3, 2. Node 3 is isolated.
    path = sparse.csr_array(([1, 1, 1, 1], ([0, 1, 1, 2], [1, 0, 2, 1])), shape=(4, 4), dtype=np.float32)
    known = Known(Classes(("a", "b")), np.array([0, 1, -1, -1]), np.array([0.25, 0.75], dtype=np.float32))
    view = View(None, path, path, True, Examples(np.arange(4), 4), known)
    result = LabelPropagation(steps=1, restart=0.5).predict({}, view)
    first = np.array([0.5 / 2 + 0.5, 0.5 / math.sqrt(6)]) / np.sqrt([0.25, 0.75])
    assert result[0] == pytest.approx(first / first.sum())
    assert result[2:] == pytest.approx(np.array([[0, 1], [0.25, 0.75]]), abs=1e-6)


@pytest.mark.parametrize(
    "config",
    [
        {"propagation": "none", "labels": True},
        {"model": "label-propagation"},
        {"model": "boosted", "labels": True},
    ],
)
def test_label_inputs_never_hold_the_labels_that_validate(prepare, score, communities, config):
    _, problem = prepare(*communities((80, 80), signal=0, homophily=0)[:2])
    assert len(problem.folds) == 4
    assert score(problem, **config) < 0.7


def test_training_hints_say_nothing_of_a_nodes_own_label(prepare, communities):
    _, problem = prepare(*communities((1000, 1000), signal=0, homophily=0)[:2])
    nodes = problem.labels >= 0
    given = training_hints(problem.knowing(problem.labels))[nodes]
    assert np.abs(np.corrcoef(given.T, problem.labels[nodes])[-1, :-1]).max() < 0.1


def test_only_directed_layers_can_tell_senders_from_receivers(prepare, score, communities):
    edges, nodes, truth = communities((150, 150), signal=0)
    rng, ids = np.random.default_rng(0), nodes["id"].to_numpy()
    edges = edges.assign(
        source=rng.choice(ids[truth == "ant"], 900), target=rng.choice(ids[truth == "bee"], 900)
    )
    _, problem = prepare(edges, nodes[["id", "topic"]].assign(one=1))
    assert score(problem, propagation="directed", depth=1) > 0.95
    assert score(problem, propagation="sage", depth=1) < 0.7


def test_edges_listed_both_ways_or_in_order_of_id_have_no_direction(prepare, tables):
    _, nodes = tables
    pairs = np.sort(np.random.default_rng(0).integers(len(nodes), size=(500, 2)), axis=1)
    ids, listings = nodes["id"].to_numpy(), (pairs, pairs[:, ::-1], np.vstack([pairs, pairs[:, ::-1]]))
    for listing in listings:
        _, problem = prepare(pd.DataFrame(ids[listing], columns=["source", "target"]), nodes)
        assert (problem.view.edges != problem.view.adjacency).nnz == 0


@pytest.mark.parametrize("extra", ["adjacency", "labels"])
def test_adjacency_rows_or_labels_find_communities_that_features_do_not_show(
    prepare, score, communities, extra
):
    _, problem = prepare(*communities(signal=0, homophily=0.95)[:2])
    assert score(problem, propagation="none") < 0.55
    assert score(problem, propagation="none", **{extra: True}) > 0.65


def test_samples_of_the_space_are_canonical_and_distinct_in_their_encoding():
    space, rng = GNN, np.random.default_rng(0)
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
def test_a_config_outside_the_space_is_refused(design, config, message):
    with pytest.raises(InputError, match=message):
        design(**config)


@pytest.mark.parametrize("propagation", ["gcn", "directed", "gat"])
def test_the_memory_estimate_covers_what_a_deep_network_keeps_for_its_backward_pass(
    prepare, design, tables, propagation
):
    problem, kept = prepare(*tables)[1], {}
    deep = design(propagation=propagation, depth=10, width=256, norm="batch", residual=True)

    def keep(tensor):
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        cross_fit(deep, problem, TrainBudget(report=lambda step, score: True))
    assert 1 < deep.family.peak_bytes(deep.config, problem.view, 3, 1) / sum(kept.values()) < 5


@pytest.mark.parametrize(
    ("nodes", "columns", "always", "expected"),
    [(9_999, 1, "0", "cpu"), (10_000, 1, "0", "cuda"), (1000, 500, "0", "cuda"), (10, 1, "1", "cuda")],
)
def test_a_small_graph_stays_on_the_cpu_unless_told(monkeypatch, nodes, columns, always, expected):
    monkeypatch.setattr(placement, "device", lambda: torch.device("cuda"))
    monkeypatch.setenv("HEADSTART_ALWAYS_GPU", always)
    edges = sparse.csr_array((nodes, nodes))
    assert (
        placement.device_for(View(np.ones((nodes, columns)), edges, edges, False, None, None)).type
        == expected
    )


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("Tried to allocate 2.00 GiB"),
        RuntimeError("CUDA error: out of memory"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
    ],
)
def test_what_the_gpu_has_no_memory_for_is_let_go_and_done_on_the_cpu(prepare, tables, monkeypatch, error):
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


def test_another_error_on_the_gpu_is_not_hidden(prepare, tables, monkeypatch):
    monkeypatch.setattr(placement, "device_for", lambda view: torch.device("cuda"))

    def work(place):
        if place != CPU:
            raise RuntimeError("CUDA error: an illegal memory access was encountered")

    with pytest.raises(RuntimeError, match="illegal"):
        placement.run_placed(work, prepare(*tables)[1].view)


@pytest.mark.skipif(device() == CPU, reason="needs a GPU")
@pytest.mark.parametrize("space", ["gnn", "precomputed"])
def test_a_gpu_that_is_really_full_gives_the_cpus_model(prepare, design, tables, monkeypatch, space):
    problem = prepare(*tables)[1]
    monkeypatch.setenv("HEADSTART_ALWAYS_GPU", "0")
    expected, _ = cross_fit(design(space), problem, TrainBudget())
    monkeypatch.setenv("HEADSTART_ALWAYS_GPU", "1")
    filling = []
    torch.cuda.set_per_process_memory_fraction(0.0)
    try:
        with suppress(torch.OutOfMemoryError):
            while True:  # The limit leaves PyTorch the blocks that it holds already.
                filling.append(torch.empty(1024, device="cuda"))
        with pytest.warns(UserWarning, match="too little free memory"):
            trained, measures = cross_fit(design(space), problem, TrainBudget())
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert measures.hardware["gpu"] is None
    np.testing.assert_equal(trained.arrays(), expected.arrays())
