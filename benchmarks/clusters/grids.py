"""Dataset2Graph's three grids on a table, after the paper's preprocessing."""

import time
import warnings

import numpy as np
from scipy.cluster import hierarchy
from sklearn.cluster import KMeans
from surveys import rand_index

from headstart.clustering import trees
from headstart.clustering.dataset import sample_rows
from headstart.clustering.geometry import Geometry
from headstart.papers.dataset2graph.similarity import prepared
from headstart.papers.dataset2graph.space import ALGORITHMS, GRID

ROWS = 800


def grid_results(table):
    """(475, 2) each config's adjusted Rand index and seconds."""
    return table.kept("grids", _grid_results)


def best_scores(table):
    """(3,) the best index of each algorithm. Its first maximum is the table's label."""
    algorithms, scores = np.array([config["algorithm"] for config in GRID]), grid_results(table)[:, 0]
    return np.array([scores[algorithms == name].max() for name in ALGORITHMS])


def _grid_results(table):
    rows, results = sample_rows(table.reading.cells, ROWS, 0), []
    geometry = Geometry(prepared(table.reading, rows)[0])
    for config in GRID:
        started = time.process_time()
        results.append(
            (
                round(rand_index(table.labels[rows], _run(geometry, **config)), 4),
                time.process_time() - started,
            )
        )
    return np.array(results)


def _run(geometry, algorithm, k=None, linkage=None, eps=None, min_samples=None):
    if algorithm == "dbscan":
        return trees.dbscan(geometry, eps, min_samples)
    if algorithm == "agglomerative":
        return hierarchy.fcluster(geometry.tree(linkage), k, "maxclust")
    with warnings.catch_warnings(action="ignore"):
        return KMeans(k, n_init=3, random_state=0).fit_predict(geometry.points)
