"""The whole pipeline, from a table to the odds of each algorithm."""

import re
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from scipy import sparse

from headstart.clustering.columns import EncodedTable
from headstart.clustering.dataset import sample_rows
from headstart.machine import one_thread
from headstart.nn.training import infer
from headstart.papers.dataset2graph.centrality import FEATURES, node_features
from headstart.papers.dataset2graph.coarseners import coarsened
from headstart.papers.dataset2graph.network import Batch, MetaModel, Reduced
from headstart.papers.dataset2graph.similarity import prepared, similarity_graph, thresholded
from headstart.papers.dataset2graph.sparsifiers import sparsified

FILE = Path(__file__).parent / "meta_model.safetensors"
REDUCTION, LAYER, WIDTH = "KN10_VA100", "gcn", 128
ROWS = 400


def reduced_graph(reading: EncodedTable, reduction: str | None = REDUCTION, rows: int = ROWS) -> Reduced:
    """`reduction` is as in the paper: a sparsifier and its parameter, a coarsener and its node count."""
    graph = thresholded(similarity_graph(*prepared(reading, sample_rows(reading.cells, rows, 0))))
    if reduction:
        (sparsifier, parameter), (coarsener, nodes) = re.findall(r"([A-Z]+)(\d+)", reduction)
        rng = np.random.default_rng(0)
        graph = coarsened(sparsified(graph, sparsifier, int(parameter), rng), coarsener, int(nodes), rng)
    return Reduced(sparse.csr_array(graph), node_features(graph))


@one_thread()
def best_algorithm_odds(reading: EncodedTable) -> np.ndarray:
    """(3,) the shipped meta-model's probability that each of `ALGORITHMS` is the best."""
    with torch.random.fork_rng(devices=[]):
        model = MetaModel(LAYER, len(FEATURES), WIDTH)
    model.load_state_dict(load_file(FILE))
    return infer(model, Batch([reduced_graph(reading)])).softmax(dim=1)[0].numpy()
