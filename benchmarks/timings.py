"""Every command and public call, on a small and a large generated input: `python benchmarks/timings.py`.

A command's time is that of its whole process. A call's is that of its first use, after the imports.
"""

import os
import tempfile
import time
import warnings
from contextlib import chdir
from pathlib import Path
from subprocess import DEVNULL

import numpy as np
import optuna
import pandas as pd
from large_graph import generate
from measuring import headstart
from store_scale import ONE_HOP, table

import headstart as library
from headstart.papers.nats.space import EDGES

# Nodes, rows to cluster, results to import, and images.
SIZES = {"small": (1000, 1000, 8000, 100), "large": (100_000, 200_000, 200_000, 20_000)}
LAYOUT = {
    "space": "xgb",
    "dataset": "set",
    "metric": "loss",
    "direction": "minimize",
    "config": "depth,booster,rate",
}
DESIGN = '{"space": "precomputed", "config": {"width": 64, "depth": 1}}'


def prepare(nodes, rows, results, images):
    rng = np.random.default_rng(0)
    generate("graph.npz", nodes)
    pd.DataFrame(rng.normal(size=(rows, 12)) + rng.normal(0, 2, (5, 12))[np.arange(rows) % 5]).add_prefix(
        "x"
    ).to_csv("rows.csv", index=False)
    table("grid", results).to_csv("runs.csv", index=False)
    np.savez(
        "images.npz",
        images=rng.integers(256, size=(images, 32, 32, 3), dtype=np.uint8),
        labels=np.arange(images) % 5,
    )
    Path("design.json").write_text(DESIGN)


def steps():
    """Each step's name, its command, and its call."""
    knowledge, kept = library.KnowledgeGraph("calls.sqlite"), {}

    def tune():
        study = optuna.create_study(sampler=library.TransferSampler(knowledge, space="xgb", dataset="new"))
        study.optimize(lambda t: t.suggest_float("rate", 0, 0.5) + t.suggest_int("depth", 0, 9), n_trials=20)

    imported = " ".join(f"--{name} {value}" for name, value in LAYOUT.items())
    config = {"depth": 1, "booster": "dart", "rate": 0.1}
    return [
        ("`--help`", "--help", None),
        ("`read_graph`", None, lambda: kept.update(graph=library.read_graph("graph.npz"))),
        ("`profile`, graph", "profile graph.npz", lambda: library.profile(kept["graph"])),
        ("`profile`, table", "profile rows.csv", lambda: library.profile("rows.csv")),
        ("`profile`, images", "profile images.npz", lambda: library.profile("images.npz")),
        ("`recommend`, graph", "recommend graph.npz", lambda: library.recommend(kept["graph"])),
        ("`recommend`, table", "recommend rows.csv", lambda: library.recommend("rows.csv")),
        (
            "`fit`, one design",
            "fit graph.npz --config design.json --out run",
            lambda: library.NodeClassifier(config="design.json").fit(kept["graph"]),
        ),
        (
            "`predict` and `load`, graph",
            "predict run graph.npz --out p.csv",
            lambda: library.load("run").predict(kept["graph"]),
        ),
        ("`cluster`", "cluster rows.csv --out groups", lambda: library.AutoClusterer().fit("rows.csv")),
        (
            "`predict` and `load`, table",
            "predict groups rows.csv --out p.csv",
            lambda: library.load("groups").predict("rows.csv"),
        ),
        ("`import`", f"import runs.csv {imported}", lambda: knowledge.import_results("runs.csv", **LAYOUT)),
        (
            "`recommend`, imported",
            "recommend --space xgb",
            lambda: library.recommend(space="xgb", store="calls.sqlite"),
        ),
        ("`similar_datasets`", None, lambda: knowledge.similar_datasets("set 1", measure="kendall")),
        ("`best_models`", None, lambda: knowledge.best_models("set 1")),
        ("`similar_models`", None, lambda: knowledge.similar_models(config, space="xgb", by="performance")),
        ("`score_measure`", None, lambda: knowledge.score_measure("overlap", space="xgb")),
        ("`query`, after a change", ["query", ONE_HOP], None),
        ("`query`", ["query", ONE_HOP], lambda: library.KnowledgeGraph().query(ONE_HOP)),
        ("`export`, Parquet", "export --out k.parquet", lambda: knowledge.export("k.parquet")),
        (
            "`export`, RDF of one space",
            "export --space xgb --out k.ttl",
            lambda: knowledge.export("k.ttl", space="xgb"),
        ),
        ("`explore`", "explore", lambda: knowledge.explore("atlas.html")),
        ("`TransferSampler`, 20 trials", None, tune),
        ("`forget`", "forget --space xgb", lambda: knowledge.forget(space="xgb")),
        ("`build_network`", None, lambda: library.build_network(dict.fromkeys(EDGES, "nor_conv_3x3"), 10)),
    ]


def measure(sizes):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["HEADSTART_HOME"] = folder
        prepare(*sizes)
        for name, command, call in steps():
            whole = (
                command
                and headstart(*command.split() if isinstance(command, str) else command, stderr=DEVNULL)[0]
            )
            started = time.perf_counter()
            call and call()
            yield name, whole, call and time.perf_counter() - started


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    for public in library.__all__:
        getattr(library, public)
    print("| | Command, small | large | Call, small | large |\n|---|--:|--:|--:|--:|")
    for small, large in zip(*(list(measure(sizes)) for sizes in SIZES.values()), strict=True):
        cells = (
            "" if seconds is None else f"{seconds:.2f}"
            for seconds in (small[1], large[1], small[2], large[2])
        )
        print(f"| {small[0]} | {' | '.join(cells)} |")
