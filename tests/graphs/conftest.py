import pytest
import torch

from headstart import read_graph
from headstart.graphs.catalogue import CATALOGUE
from headstart.graphs.fit import problem_of
from headstart.graphs.split import split_nodes
from headstart.nn.device import device


@pytest.fixture(scope="session")
def design():
    return lambda space="gnn", **config: CATALOGUE.design({"space": space, "config": config})


@pytest.fixture(scope="session")
def prepare():
    """Makes a graph whose label is `topic`, and its problem."""

    def make(edges, nodes, metric=None):
        graph = read_graph(edges, nodes=nodes, label="topic")
        return graph, problem_of(graph, split_nodes(graph), metric)

    return make


@pytest.fixture(scope="module", params=sorted({"cpu", device().type}))
def place(request):
    """Where networks run, though these graphs are small."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HEADSTART_ALWAYS_GPU", "1" if request.param == "cuda" else "0")
        yield torch.device(request.param)
