"""LightGBM on a node's own columns, their means over its neighbours, and its neighbours' labels."""

import lightgbm
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import eigsh
from sklearn.decomposition import TruncatedSVD
from sklearn.model_selection import KFold

DIRECTIONS = 32
FOLDS = 5


def predict(graph, labels, *, seed):
    """(n, k) from (n, k) labels with blanks. Each fold stops on its own part, and the folds are averaged."""
    count, tags = len(labels), labels.shape[1] > 1
    ends = np.array(
        [pd.Index(graph.nodes["id"]).get_indexer(graph.edges[end]) for end in ("source", "target")]
    )
    adjacency = sparse.csr_array((np.ones(ends.shape[1]), tuple(ends)), shape=(count, count))
    adjacency = (adjacency + adjacency.T).sign()
    adjacency.setdiag(0)
    degrees = adjacency.sum(axis=1)[:, None]

    def around(values):
        with np.errstate(invalid="ignore"):
            return (adjacency @ np.nan_to_num(values)) / (adjacency @ np.isfinite(values))

    own = graph.columns.to_numpy()
    if graph.words is not None:
        own = np.hstack([own, TruncatedSVD(DIRECTIONS, random_state=seed).fit_transform(graph.words)])
    blocks = [own, around(own), degrees, around(labels), adjacency @ np.isfinite(labels[:, :1])]
    if tags:
        scale = sparse.diags_array((degrees[:, 0] + degrees.mean()) ** -0.5)
        vectors = eigsh(scale @ adjacency @ scale, DIRECTIONS, which="LA", tol=1e-3, rng=seed)[1]
        blocks.append(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9))
    table, known = np.hstack(blocks), np.flatnonzero(np.isfinite(labels[:, 0]))
    options = {
        "objective": "binary" if tags else "regression",
        "learning_rate": 0.05,
        "num_leaves": 15,
        "min_data_in_leaf": 10,
        "feature_fraction": 0.6,
        "lambda_l2": 1.0,
        "max_bin": 63,
        "num_threads": 1,
        "seed": seed,
        "verbosity": -1,
    }
    result = np.zeros(labels.shape)
    for train, stop in KFold(FOLDS, shuffle=True, random_state=seed).split(known):
        for column, truth in enumerate(labels.T):
            sides = [lightgbm.Dataset(table[known[rows]], truth[known[rows]]) for rows in (train, stop)]
            stopping = lightgbm.early_stopping(30, verbose=False)
            forest = lightgbm.train(options, sides[0], 1000, valid_sets=sides[1:], callbacks=[stopping])
            result[:, column] += forest.predict(table) / FOLDS
    return result
