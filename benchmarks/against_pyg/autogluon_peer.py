"""AutoGluon on a table that describes each node: `python autogluon_peer.py FOLDER METRIC PRESET SEED`.

`write_table` runs beside headstart. The rest runs in an environment of its own, because AutoGluon needs an
older Python. Making the table costs the peer none of its time.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import eigsh
from sklearn.decomposition import TruncatedSVD

SECONDS = 200
WIDEST, EMBEDDED = 128, 32


def write_table(graph, folder, seed):
    """Own features, their means over the neighbours, a spectral embedding and the neighbours' labels."""
    adjacency, own = graph.adjacency.sign(), graph.features
    if own.shape[1] > WIDEST:
        own = TruncatedSVD(WIDEST, random_state=seed).fit_transform(own)
    own, degrees = sparse.csr_array(own).toarray(), adjacency.sum(axis=1)[:, None]
    scale = sparse.diags_array((degrees[:, 0] + degrees.mean()) ** -0.5)
    vectors = eigsh(scale @ adjacency @ scale, EMBEDDED, which="LA", tol=1e-3, rng=seed)[1]
    votes = adjacency @ (graph.labels[:, None] == np.arange(len(graph.classes)))
    voters = votes.sum(axis=1, keepdims=True)
    blocks = [
        own,
        adjacency @ own / degrees.clip(1),
        vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9),
        votes / voters.clip(1),
        voters,
        degrees,
    ]
    np.savez(Path(folder, "table.npz"), x=np.hstack(blocks, dtype=np.float32), y=graph.labels)


def predict(folder, metric, preset, seed):
    from autogluon.tabular import TabularPredictor

    with np.load(folder / "table.npz") as file:
        table, labels = pd.DataFrame(file["x"]).add_prefix("x"), file["y"]
    classes = np.arange(labels.max() + 1)
    predictor = TabularPredictor(
        "label",
        problem_type="binary" if len(classes) == 2 else "multiclass",
        eval_metric=metric.replace("-", "_"),
        path=folder / "models",
        verbosity=0,
        learner_kwargs={"label_count_threshold": 2, "random_state": seed},
    )
    # A second level, and the test of whether it helps, would take most of so short a time.
    predictor.fit(
        table.assign(label=labels)[labels >= 0],
        presets=preset,
        time_limit=SECONDS,
        num_cpus=1,
        num_stack_levels=0,
        dynamic_stacking=False,
        ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
    )
    probabilities = predictor.predict_proba(table).reindex(columns=classes, fill_value=0)
    np.savez(folder / "predicted.npz", probabilities=probabilities, models=len(predictor.model_names()))


if __name__ == "__main__":
    predict(Path(sys.argv[1]), sys.argv[2], sys.argv[3], int(sys.argv[4]))
