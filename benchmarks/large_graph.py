"""Large graphs: `python benchmarks/large_graph.py growth|deadline|arxiv [DATA_FOLDER]`.

`growth` fits and predicts a generated graph at three sizes, and draws `docs/images/growth.png`. `deadline`
measures how well `--time` is kept. `arxiv` sets the large-graph path beside full-batch training.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from measuring import headstart

SIZES = 20_000, 200_000, 2_000_000
CLASSES, FEATURES, DEGREE = 10, 64, 10


def generate(path, nodes):
    """Half of the edges join nodes of one class, features are weak, and a tenth is labelled."""
    rng = np.random.default_rng(0)
    classes, sources = np.arange(nodes) % CLASSES, rng.integers(nodes, size=DEGREE * nodes)
    targets = (nodes * rng.random(len(sources)) ** 2).astype(int)
    targets = np.where(
        rng.random(len(sources)) < 0.45, targets - targets % CLASSES + classes[sources], targets
    )
    x = rng.standard_normal((nodes, FEATURES), np.float32)
    x += 0.06 * rng.standard_normal((CLASSES, FEATURES), np.float32)[classes]
    labels = np.where(rng.random(nodes) < max(0.1, 300 / nodes), classes, -1)
    np.savez(path, edge_index=np.stack([sources, targets]).astype(np.int32), x=x, y=labels)


def fit(graph, run, *options):
    seconds, gigabytes, output = headstart("fit", graph, "--out", run, "--store", "none", "--json", *options)
    return seconds, gigabytes, json.loads(output)


def growth(folder):
    from matplotlib import pyplot

    rows = []
    print("| Nodes | Fit | GB | Predict | GB | Accuracy | Features only | Majority |")
    for nodes in SIZES:
        generate(graph := folder / "graph.npz", nodes)
        # The largest takes this space by itself.
        space = [] if nodes == SIZES[-1] else ["--space", "precomputed"]
        *fitting, summary = fit(graph, run := folder / str(nodes), "--trials", 2, *space)
        rows.append([*fitting, *headstart("predict", run, graph, "--out", folder / "out.csv")[:2]])
        scores = [summary["test"], summary["baselines"]["features_only"], summary["baselines"]["majority"]]
        print("| {:,} | {:.0f} s | {:.1f} | {:.0f} s | {:.1f} |".format(nodes, *rows[-1]), end=" ")
        print(" | ".join(f"{row['score']:.3f}" for row in scores), "|", flush=True)
    figure, axes = pyplot.subplots(1, 2, figsize=(8, 3), layout="constrained")
    for column, (axis, title) in enumerate(zip(axes, ("seconds", "peak memory, GB"), strict=True)):
        values = np.array(rows)[:, column::2]
        axis.loglog(SIZES, values, "o-", label=["fit", "predict"])
        axis.loglog(SIZES, values[-1, 0] * np.divide(SIZES, SIZES[-1]), ":", color="grey", label="linear")
        axis.set(xlabel="nodes", title=title)
    axes[0].legend(frameon=False)
    figure.savefig(Path(__file__).parents[1] / "docs/images/growth.png", dpi=100)


def deadline(folder):
    for nodes, limits in (2000, (3, 10)), (200_000, (20,)), (2_000_000, (60,)):
        generate(graph := folder / "graph.npz", nodes)
        for limit in limits:
            seconds, _, summary = fit(graph, folder / f"{nodes}-{limit}", "--time", limit)
            print(
                f"{nodes:,} nodes, --time {limit}: {seconds:.1f} s,",
                f"{len(summary['trials'])} trials, {summary['test']['score']:.3f}",
                flush=True,
            )


def arxiv(folder, data):
    """A search that trains whole would try few networks in this time, so a good one is given to it."""
    design = {
        "space": "gnn",
        "config": {"propagation": "sage", "dropout": 0.2, "norm": "layer", "labels": True},
    }
    (folder / "design.json").write_text(json.dumps(design))
    sides = {
        "full batch": ["--config", folder / "design.json"],
        "large-graph path": ["--space", "precomputed", "--time", 150],
    }
    for side, options in sides.items():
        seconds, _, summary = fit(Path(data, "graphs/ogbn_arxiv.npz"), folder / side, *options)
        print(f"{side}: {100 * summary['test']['score']:.2f} in {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        {"growth": growth, "deadline": deadline, "arxiv": arxiv}[sys.argv[1]](Path(temporary), *sys.argv[2:])
