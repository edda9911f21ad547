"""Numbers and tags against LightGBM: `python benchmarks/targets/against_lightgbm.py DATA_FOLDER [SIDE...]`.

Each side gets a random 30% of the labels and one core, and is scored on the other nodes. Ours has 20 s, no
history, and the graph's family left out of the knowledge. A rerun measures only what is missing, and then
prints the tables. `skewed` gives ours traffic and views as they are. `published` follows Jia and Benson.
"""

import argparse
import json
import os
import time
import warnings
from pathlib import Path

import boosted_peer
import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, f1_score, r2_score
from task_graphs import task_graphs

from headstart import NodeClassifier, NodeRegressor

RESULTS = Path(__file__).parents[1] / "results/targets.jsonl"
SECONDS, SHARE = 20, 0.3
JIA_BENSON = {"county_election": 0.691, "anaheim": 0.820, "chicago": 0.719, "twitch_ptbr_views": 0.735}


def score(truth, predicted):
    if truth.shape[1] == 1:
        return r2_score(truth, predicted)
    present = truth.any(axis=0)
    return average_precision_score(truth[:, present], predicted[:, present])


def fit(graph, read, seed):
    estimator = NodeClassifier if len(graph.label_names) > 1 else NodeRegressor
    return estimator(time=SECONDS, seed=seed, exclude=graph.about["family"], store="none").fit(read)


def ours(graph, seed, *, share=SHARE, skewed=False, columns=None):
    hidden = graph.hidden(seed, share)
    given = graph.nodes[graph.label_names].to_numpy(float) if skewed else graph.labels
    model = fit(
        graph, graph.read(np.where(hidden[:, None], np.nan, given), columns=columns, words=True), seed
    )
    table, truth = model.predictions()[hidden], graph.labels[hidden]
    found = {"trials": len(model.summary_["trials"])}
    if truth.shape[1] > 1:
        f1 = f1_score(truth, model.predict()[hidden], average="macro", zero_division=0)
        return found | {"score": score(truth, model.predict_proba()[hidden]), "macro_f1": f1}
    predicted = table[["prediction"]].to_numpy()
    coverage = np.mean(pd.Series(given[hidden, 0]).between(*table[["lower", "upper"]].to_numpy().T))
    return found | {
        "score": score(truth, graph.logarithm(predicted) if skewed else predicted),
        "coverage": coverage,
    }


def peer(graph, seed):
    hidden = graph.hidden(seed, SHARE)
    predicted = boosted_peer.predict(graph, np.where(hidden[:, None], np.nan, graph.labels), seed=seed)
    return {"score": score(graph.labels[hidden], predicted[hidden])}


def published(graph, seed):
    """They train on 60% and validate on 20%, so ours gets 80% of the labels. Twitch has only its words."""
    return ours(
        graph, seed, share=0.8, columns=graph.columns.iloc[:, :0] if graph.words is not None else None
    )


SIDES = {
    "ours": (ours, lambda graph: True),
    "peer": (peer, lambda graph: True),
    "skewed": (lambda graph, seed: ours(graph, seed, skewed=True), lambda graph: graph.is_skewed),
    "published": (published, lambda graph: graph.name in JIA_BENSON),
}


def results():
    return [json.loads(line) for line in RESULTS.read_text().splitlines()] if RESULTS.exists() else []


def report():
    table = pd.DataFrame(results())
    for kind, rows in table.groupby("kind"):
        print(f"\n{kind}")
        for measure in rows.dropna(axis=1, how="all").columns.drop(["side", "graph", "kind", "seed"]):
            cells = rows.pivot_table(measure, "graph", "side", ["mean", "std"], sort=False)
            cells.loc["Mean"] = cells.mean()
            print(f"\n{measure}\n{cells.round(3)}")
        means = rows.pivot_table("score", "graph", "side")
        lead = means["ours"] - means["peer"]
        print(f"\nOur lead: {lead.mean():.3f} ± {lead.sem():.3f}, behind on {list(lead.index[lead < 0])}")


def main(data, sides, seeds):
    for seed in range(seeds):
        for side in sides:
            measure, applies = SIDES[side]
            for graph in filter(applies, task_graphs(data)):
                case = {"side": side, "graph": graph.name, "kind": graph.about["kind"], "seed": seed}
                if not any(case.items() <= row.items() for row in results()):
                    started = time.perf_counter()
                    found = measure(graph, seed) | {"seconds": time.perf_counter() - started}
                    with RESULTS.open("a") as file:
                        print(
                            json.dumps(case | {name: round(float(x), 4) for name, x in found.items()}),
                            file=file,
                        )
    report()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sides", nargs="*", choices=list(SIDES))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--core", type=int, default=0)
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {arguments.core})
    warnings.simplefilter("ignore")
    main(arguments.data, arguments.sides, arguments.seeds)
