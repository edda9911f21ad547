"""Our layers and cells against PyG's, and against the benchmark's parameter counts."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import sparse
from torch.testing import assert_close

from headstart.graphs.models import pyg
from headstart.graphs.models.cell_network import GRAPH_LAYERS, CellNetwork
from headstart.graphs.models.cells import (
    OPERATIONS,
    TOPOLOGIES,
    Cell,
    CellSettings,
    CellSpace,
    config_of,
)
from headstart.nn.device import device as best_device
from headstart.nn.field import EVERYWHERE, Field, Inputs

NODES = 150
TARGETS = np.array([0, 3, 77])
CLOSE = {"atol": 2e-4, "rtol": 2e-4}


@pytest.fixture(params=sorted({"cpu", best_device().type}))
def device(request):
    """Where our layers run. PyG's stay on the CPU."""
    return torch.device(request.param)


@pytest.fixture(scope="module")
def adjacency():
    """Weighted, with node 0 and others isolated, and so sparse that the targets' fields are small."""
    upper = sparse.triu(sparse.random_array((NODES, NODES), density=0.02, rng=0, dtype=np.float32), 1).tolil()
    upper[0] = 0
    return sparse.csr_array(3 * (upper + upper.T))


def features(width, density):
    return sparse.random_array((NODES, width), density=density, rng=1, format="csr", dtype=np.float32)


def pyg_inputs(x, adjacency):
    edges = adjacency.tocoo()
    index = torch.tensor(np.stack([edges.col, edges.row]), dtype=torch.long)
    return torch.tensor(x.toarray()), index, torch.tensor(edges.data)


def gradients_as_weights(module):
    for parameter in module.parameters():
        parameter.data = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
    return module


@pytest.mark.parametrize("operation", GRAPH_LAYERS)
@pytest.mark.parametrize(
    ("width", "density"), [(60, 0.1), (60, 1.0), (3, 1.0)], ids=["sparse", "wide", "narrow"]
)
@pytest.mark.parametrize("hops", [0, EVERYWHERE])
def test_layer_outputs_and_gradients_equal_pygs(device, adjacency, operation, width, density, hops):
    torch.manual_seed(0)
    x, ours = features(width, density), GRAPH_LAYERS[operation](width, 8)
    ours.bias.data.normal_()
    theirs, field = pyg.convert(operation, ours), Field(Inputs(x, adjacency, device), TARGETS)
    arguments = pyg_inputs(x, adjacency)[: len(pyg.EQUIVALENTS[operation][1].split(","))]

    result = ours.to(device)(field.features(hops + 1), field, hops).cpu()
    expected = theirs(*arguments)[TARGETS if hops == 0 else slice(None)]
    assert_close(result, expected, **CLOSE)

    upstream = torch.randn_like(result)
    result.backward(upstream)
    expected.backward(upstream)
    converted = pyg.convert(operation, gradients_as_weights(ours.cpu()))
    assert_close(converted.state_dict(), gradients_as_weights(theirs).state_dict(), **CLOSE)


@pytest.mark.parametrize("operation", GRAPH_LAYERS)
def test_layers_are_initialised_like_pygs(operation):
    torch.manual_seed(0)
    ours = pyg.convert(operation, GRAPH_LAYERS[operation](200, 400))
    theirs = pyg.EQUIVALENTS[operation][0](200, 400)
    for name, parameter in theirs.named_parameters():
        assert ours.get_parameter(name).abs().max().item() == pytest.approx(
            parameter.abs().max().item(), rel=0.03
        )


def test_attention_survives_logits_that_would_overflow(device, adjacency):
    torch.manual_seed(0)
    x, ours = features(5, 1.0) * 1e4, GRAPH_LAYERS["gat"](5, 8)
    field = Field(Inputs(x, adjacency, device), np.arange(NODES))
    expected = pyg.convert("gat", ours)(*pyg_inputs(x, adjacency)[:2])
    assert_close(ours.to(device)(field.features(1), field, 0).cpu(), expected, atol=1, rtol=1e-2)


@pytest.mark.parametrize("topology", TOPOLOGIES)
@pytest.mark.parametrize("shift", range(0, 9, 2))
@pytest.mark.parametrize("training", [True, False])
def test_cell_outputs_and_gradients_equal_pygs_on_the_whole_graph(
    device, adjacency, topology, shift, training
):
    torch.manual_seed(0)
    operations = [OPERATIONS[(shift + 4 * node + TOPOLOGIES.index(topology)) % 9] for node in range(4)]
    cell = Cell.from_config(CellSpace().canonical(config_of(topology, operations)))
    settings = CellSettings(width=8, dropout=0, pre_layer=shift % 4 == 0, post_layer=shift % 3 == 0)
    x = features(40, 0.1 if shift < 4 else 1.0)
    ours = CellNetwork(cell, settings, 40, 3).train(training)
    theirs = ours.to_pyg().train(training)

    result = ours.to(device)(Field(Inputs(x, adjacency, device), TARGETS)).cpu()
    expected = theirs(*pyg_inputs(x, adjacency))[TARGETS]
    assert_close(result, expected, **CLOSE)

    result.square().sum().backward()
    expected.square().sum().backward()
    converted = gradients_as_weights(ours.cpu()).to_pyg()
    assert_close(list(converted.parameters()), list(gradients_as_weights(theirs).parameters()), **CLOSE)


def test_parameter_counts_equal_the_benchmarks(nas_bench_graph):
    pack = nas_bench_graph
    table, rng = pack.read(["dataset", "config", "settings", "parameters"]), np.random.default_rng(0)
    owners = table["dataset"]
    for dataset in pack.datasets:
        published = dataset.attributes["published_profile"]
        # Proteins has no node features, and the benchmark sums its edge features in their place.
        shape = int(published["node_feature"] or published["edge_feature"]), int(published["num_classes"])
        equal = []
        for row in rng.choice(np.flatnonzero(owners.codes == owners.values.index(dataset.fingerprint)), 60):
            cell, settings = (
                Cell.from_config(json.loads(table["config"][row])),
                json.loads(table["settings"][row]),
            )
            with torch.device("meta"):
                network = CellNetwork(cell, CellSettings.parse(settings), *shape)
            equal.append(sum(p.numel() for p in network.parameters()) == table["parameters"][row])
        # Some of the benchmark's Physics rows are means over networks of different sizes.
        assert np.mean(equal) >= (0.85 if dataset.name == "coauthor_physics" else 1), dataset.name


def test_dropout_acts_in_training_alone(device, adjacency):
    cell = Cell.from_config(config_of("0123", ["skip", "skip", "gcn", "gcn"]))
    network = CellNetwork(cell, replace(CellSettings(), width=8), 40, 3).to(device)
    field = Field(Inputs(features(40, 0.1), adjacency, device), TARGETS)
    assert not torch.equal(network.train()(field), network(field))
    assert torch.equal(network.eval()(field), network(field))
