"""The contract of a family of models, which every family keeps for every kind of target."""

import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest
import torch
from torch_geometric.nn import GraphSAGE

from headstart import PygFamily, read_graph
from headstart.graphs.catalogue import CATALOGUE as SHIPPED
from headstart.graphs.model import NodeModel
from headstart.graphs.models import placement, pyg
from headstart.graphs.split import split_nodes
from headstart.knowledge.records import Status
from headstart.nn.device import CPU
from headstart.supervised.cross_fit import cross_fit, predict, refit
from headstart.supervised.ensemble import Candidate, Ensemble
from headstart.supervised.learner import TrainBudget
from headstart.supervised.pooling import Calibration
from headstart.supervised.targets import TARGETS

CATALOGUE = SHIPPED.with_families(
    [PygFamily("mine", lambda inputs, outputs: GraphSAGE(inputs, 16, 2, outputs))]
)
EXTRAS = {"structure": True, "labels": True, "balanced": True}
CELL = {"topology": "0123", "op1": "skip", "op2": "skip", "op3": "gcn", "op4": "sage"}
SAGE = {
    "learning_rate": 0.005,
    "layers": 3,
    "dropout": 0.0,
    "aggregation": "max",
    "activation": "prelu",
    "optimizer": "adamw",
}
DESIGNS = {
    "gcn": ("gnn", {"propagation": "gcn", "root": True, "norm": "batch", "depth": 3, "residual": True}),
    "sage": (
        "gnn",
        {"propagation": "sage", "norm": "layer", "input_dropout": 0.2, "adjacency": True, **EXTRAS},
    ),
    "directed": ("gnn", {"propagation": "directed", "depth": 2, "residual": True}),
    "gat": ("gnn", {"propagation": "gat", "root": True, "depth": 1}),
    "ppr": ("gnn", {"propagation": "ppr", "depth": 2, "norm": "batch"}),
    "mlp": ("gnn", {"propagation": "none", "labels": True}),
    "deep": ("gnn", {"model": "deep", "depth": 3, "labels": True, "structure": True}),
    "deep gcn": ("gnn", {"model": "deep", "propagation": "gcn", "depth": 3, "input_dropout": 0.5}),
    "linear": ("gnn", {"model": "linear"}),
    "label-propagation": ("gnn", {"model": "label-propagation"}),
    "boosted": ("gnn", {"model": "boosted", "extremes": True, **EXTRAS}),
    "ridge": ("ridge", {"hops": 2}),
    "stacked-ridge": ("ridge", {"model": "stacked-ridge"}),
    "portable ridge": ("ridge", {"model": "stacked-ridge", "labels": False, "steps": 0}),
    "cell": ("nas-bench-graph", CELL, {"width": 16, "epochs": 80}),
    "graphsage": ("graphsage", SAGE),
    "precomputed": ("precomputed", {"labels": True, "balanced": True}),
    "a user's PyG module": ("mine", {}),
}
# The networks of one family differ only in their layers, and those know no target.
ONLY_CLASSES = "gcn", "directed", "gat", "ppr", "mlp", "portable ridge", "deep gcn"
CASES = [
    (name, kind) for name in DESIGNS for kind in TARGETS if kind == "category" or name not in ONLY_CLASSES
]


def design_named(name):
    return CATALOGUE.design(dict(zip(("space", "config", "settings"), DESIGNS[name], strict=False)))


class Case(NamedTuple):
    design: object
    tables: tuple
    graph: object
    problem: object
    model: object
    measures: object

    @property
    def view(self):
        return self.problem.knowing(self.problem.training_labels)

    def predict(self):
        return self.design.learner().predict(self.model.folds[0], self.view)

    def is_like(self, predictions, tolerance):
        """Some models give their training nodes their labels, or predictions that are made out of fold."""
        rows = self.problem.fold_of < 0
        return predictions[rows] == pytest.approx(self.model.predictions[rows], abs=tolerance)


@pytest.fixture(scope="module", params=CASES, ids="-".join)
def case(request, labelled_as, prepare, place):
    name, kind = request.param
    edges, nodes, _ = labelled_as(kind)
    tables = edges.assign(weight=1 + np.arange(len(edges)) % 5), nodes
    graph, problem = prepare(*tables)
    assert (graph.target.kind, len(problem.folds)) == (kind, 1)
    problem.fold_of[problem.validation.rows] = -1  # As if the user had chosen them.
    return Case(
        design_named(name), tables, graph, problem, *cross_fit(design_named(name), problem, TrainBudget())
    )


def test_every_family_is_here():
    spaces = *CATALOGUE.spaces, *CATALOGUE.own, *(design.space for design in CATALOGUE.simple)
    assert {design_named(name).family for name in DESIGNS} == {f for space in spaces for f in space.families}


def test_it_learns_and_predicts_its_validation_nodes_as_it_validated_them(case):
    assert case.measures.score > (0.8 if case.graph.target.kind == "category" else 0.55)
    assert case.predict()[case.problem.validation.rows] == pytest.approx(case.model.validation, abs=1e-4)
    assert case.model.predictions.dtype == np.float32


def test_it_describes_itself(case):
    config, problem = case.design.config, case.problem
    assert case.design.summary().description
    assert case.design.drawing()
    assert case.design.family.peak_bytes(config, problem.view, problem.target.width, 1) >= 0


def test_saved_it_predicts_the_same_for_nodes_in_another_order(case, tmp_path):
    member = Candidate(case.design, case.model, case.problem.training_labels, 0, 1)
    ensemble = Ensemble(members=(member,), shares=(1.0,), calibration=Calibration(), validation=None)
    split, (edges, nodes) = split_nodes(case.graph), case.tables
    NodeModel.from_ensemble(ensemble, case.problem.target, case.graph, split, case.problem).save(tmp_path)
    found = NodeModel.load(tmp_path, CATALOGUE).predict(read_graph(edges, nodes=nodes[::-1], label="topic"))
    assert case.is_like(found.predictions.predictions[::-1], 1e-3)


def test_it_names_the_gpu_that_trained_it_and_predicts_the_same_without_one(case, place, monkeypatch):
    on_gpu = case.design.family.warm_start and place != CPU
    assert case.measures.hardware["gpu"] == (torch.cuda.get_device_name() if on_gpu else None)
    monkeypatch.setattr(placement, "device", lambda: CPU)
    assert case.is_like(case.predict(), 1e-4)


def test_the_same_seed_gives_the_same_weights(case, place):
    if place != CPU:
        pytest.skip("sums on a GPU come in any order")
    budget = TrainBudget(report=lambda step, _: step == 5)
    first, second = (cross_fit(case.design, case.problem, budget)[0].folds[0] for _ in range(2))
    np.testing.assert_equal(dict(first), dict(second))


def test_pyg_gives_the_same_predictions(case):
    learner, target = case.design.learner(), case.problem.target
    if not case.design.family.exportable:
        assert case.design.family.name in ("boosted", "precomputed", "stacked-ridge")
        return
    data = pyg.to_data(learner, case.model.folds[0], case.view)
    folds = case.model.folds * (1 if case.design.family.closed_form else 2)
    module = learner.pyg_module(folds, target, case.view.known.prior).eval()
    scores = module(data.x, data.edge_index, data.edge_weight).detach().numpy()
    assert case.is_like(target.link(scores), 1e-4)


def test_a_refit_takes_in_the_new_labels(case):
    target, labels = case.problem.target, case.graph.labels
    new = ~target.is_known(case.problem.training_labels)
    budget = TrainBudget(steps=max(40, case.measures.best_step))  # Trees grow again from nothing.
    if case.design.family.closed_form:
        budget = replace(budget, folds=np.arange(len(labels)) % 4)
    refitted = refit(case.design, case.problem, labels, case.model.folds, budget)
    if case.design.family.name == "deep":  # It would repeat the labels that it is given.
        refitted = replace(refitted, predictions=predict(case.design.learner(), refitted.folds, case.view))
    before, after = (each.predictions[new] - target.encode(labels[new]) for each in (case.model, refitted))
    saturated = case.design.family.name == "ridge"  # Its few weights had enough labels before.
    assert np.mean(after**2) < np.mean(before**2) + (0.01 if saturated else 0)
    assert not np.allclose(after, before)


def test_a_deadline_that_has_passed_gives_a_model_after_one_step(case):
    model, measures = cross_fit(case.design, case.problem, TrainBudget(deadline=time.time()))
    assert (measures.steps, measures.status in (Status.TIMED_OUT, Status.COMPLETE)) == (1, True)
    assert model.validation.shape == case.model.validation.shape


def test_it_never_sees_the_labels_that_validate(case):
    """They may stop it sooner or later, so it is given one step."""
    problem, rows = case.problem, case.problem.validation.rows
    labels = problem.labels.copy()
    labels[rows] = labels[np.roll(rows, 1)]
    first, second = (
        cross_fit(case.design, each, TrainBudget(deadline=0))[0].predictions
        for each in (problem, replace(problem, labels=labels))
    )
    assert first == pytest.approx(second, abs=1e-5)
