import json
from itertools import product

import numpy as np
import pytest

from headstart import InputError
from headstart.graphs.models.cells import OPERATIONS, TOPOLOGIES, CellSettings, CellSpace, config_of
from headstart.knowledge.records import key

SPACE = CellSpace()


@pytest.fixture(scope="module")
def published(nas_bench_graph):
    return set(nas_bench_graph.read(["config"])["config"].values)


@pytest.mark.slow
def test_the_canonical_forms_are_exactly_the_benchmarks(published):
    cells = [
        config_of(t, ops) for t in TOPOLOGIES for ops in product(OPERATIONS, repeat=4) if set(ops) != {"skip"}
    ]
    assert {key(SPACE.canonical(cell)) for cell in cells} == published


def test_samples_are_canonical_and_in_the_benchmark(published):
    rng = np.random.default_rng(0)
    samples = {key(SPACE.sample(rng)) for _ in range(300)}
    assert len(samples) > 280
    assert samples <= published
    assert all(key(SPACE.canonical(json.loads(sample))) == sample for sample in samples)


@pytest.mark.parametrize(
    ("topology", "operations", "drawing"),
    [
        ("0123", "gcn skip gcn skip", "gcn -> gcn"),
        ("0000", "gat gcn fc skip", "[gat, gcn, fc]"),
        ("0111", "gin sage fc skip", "gin -> [sage, fc, skip]"),
        ("0012", "gat gcn sage arma", "[gat -> sage, gcn -> arma]"),
    ],
)
def test_a_cell_is_drawn_as_its_tree(topology, operations, drawing):
    assert SPACE.describe(config_of(topology, operations.split())) == drawing


def test_the_encoding_has_each_operations_role_and_the_depths_of_the_leaves():
    (row,) = SPACE.encode([config_of("0012", ["gat", "fc", "gin", "gin"])])  # [gat -> gin, fc -> gin]
    first_leaves, first_inner, later_leaves, later_inner = row[:36].reshape(4, 9).tolist()
    assert first_inner == [0.75, 0, 0, 0, 0, 0, 0, 0.75, 0]
    assert later_leaves == [0, 0, 1, 0, 0, 0, 0, 0, 0]
    assert not any(first_leaves + later_inner)
    assert row[36:41].tolist() == [0, 1, 1, 0, 0]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (config_of("0123", ["skip"] * 4), "not skip"),
        (config_of("0321", ["gcn"] * 4), "topology is '0321'"),
        (config_of("0123", ["gcn", "gcn", "gcn", "GNN"]), "op4 is 'GNN'"),
        ({"topology": "0123"}, "exactly the keys"),
    ],
)
def test_a_config_outside_the_space_is_refused(config, message):
    with pytest.raises(InputError, match=message):
        SPACE.canonical(config)


@pytest.mark.parametrize(
    "settings", [{"lr": 1}, {"width": "8"}, {"width": 6}, {"dropout": 1}, {"optimizer": "x"}]
)
def test_bad_settings_are_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        CellSettings.parse(settings)
