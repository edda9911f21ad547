"""Dataset2Graph's three-way choice on the real tables: `python benchmarks/clusters/choice.py DATA_FOLDER`.

Every method is scored out of fold, in five folds of whole families. A rerun measures only what is missing.
"""

import json
import sys
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from grids import best_scores
from meta_models import applied, graph_of, marco_choices, marco_graph, trained
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score
from surveys import survey
from tables import folds, tables

from headstart.api.cluster_advice import rank_algorithms
from headstart.clustering.profile import STATISTICS
from headstart.knowledge.graph import Knowledge
from headstart.papers.dataset2graph.selection import LAYER, REDUCTION, WIDTH
from headstart.papers.dataset2graph.space import ALGORITHMS, GridSpace

FILE = Path(__file__).parent / "results/choice.json"
# Each setting of the paper's Table 9, with its macro-F1 there.
TABLE_9 = {
    **{("gcn", "KN10_VA100", 128): 0.630, ("gcn", "TS7_HE200", 32): 0.549, ("gcn", "TS9_VA300", 128): 0.493},
    **{("gat", "TS9_VA300", 32): 0.403, ("gat", "LOC15_VA300", 64): 0.419, ("gat", "LS10_VA100", 32): 0.494},
    **{("gin", "TS9_VA300", 32): 0.404, ("gin", "LS5_VA200", 64): 0.359, ("gin", "TS7_AG200", 32): 0.378},
}


class Study:
    """Each method takes the positions that train and those that are held out, and chooses for the latter."""

    def __init__(self, real):
        self.real, self.scores = real, np.array([best_scores(table) for table in real])
        self.best = self.scores.argmax(axis=1)
        self.profiles = [survey(table)["profile"] for table in real]
        self.graphs = cache(lambda reduction: [graph_of(table, reduction) for table in real])
        self.outputs = cache(self._outputs)

    def dataset2graph(self, train, test, layer=LAYER, reduction=REDUCTION, width=WIDTH, features=None):
        return self.outputs(tuple(train), layer, reduction, width, features)[0][test].argmax(axis=1)

    def marco_ge(self, train, test):
        return marco_choices(
            [table.kept("marco", marco_graph) for table in self.real], self.scores, train, test
        )

    def forest(self, train, test, embedded=False):
        rows = np.array([[profile.get(name, np.nan) for name in STATISTICS] for profile in self.profiles])
        if embedded:
            rows = np.hstack([rows, self.outputs(tuple(train), LAYER, REDUCTION, WIDTH, None)[1]])
        forest = RandomForestClassifier(200, class_weight="balanced", min_samples_leaf=2, random_state=0)
        return forest.fit(rows[train], self.best[train]).predict(rows[test])

    def majority(self, train, test):
        return np.full(len(test), np.bincount(self.best[train]).argmax())

    def default(self, train, test):
        """What `recommend --space dataset2graph` ranks first, without the families that are held out."""
        held_out = {self.real[i].about["family"] for i in test}
        sources = Knowledge("none").sources(GridSpace(), {}).where(lambda s: s.dataset.family not in held_out)
        ranked = (rank_algorithms(replace(sources, profile=self.profiles[i]), list(ALGORITHMS)) for i in test)
        return [ALGORITHMS.index(each[0].algorithm) for each in ranked]

    def _outputs(self, train, layer, reduction, width, features):
        graphs = [replace(graph, features=graph.features[:, :features]) for graph in self.graphs(reduction)]
        return applied(trained([graphs[i] for i in train], self.best[list(train)], layer, width), graphs)


def main(data):
    study = Study(real := tables(data, "real"))
    methods = {
        "Our default": study.default,
        "Majority class": study.majority,
        "Forest on the profile": study.forest,
        "Forest on the profile and the embedding": partial(study.forest, embedded=True),
        **{
            f"{layer.upper()} {reduction}, width {width} (published {published:.3f})": partial(
                study.dataset2graph, layer=layer, reduction=reduction, width=width
            )
            for (layer, reduction, width), published in TABLE_9.items()
        },
        "The first, with degree only": partial(study.dataset2graph, features=1),
        "The first, on 150 rows with no reduction": partial(study.dataset2graph, reduction=None),
        "The first, with GAT": partial(study.dataset2graph, layer="gat"),
        "The first, with GIN": partial(study.dataset2graph, layer="gin"),
        "MARCO-GE, on 150 rows (published 0.373)": study.marco_ge,
    }
    chosen = json.loads(FILE.read_text()) if FILE.exists() else {}
    print("Best:", ", ".join(f"{a} {n}" for a, n in zip(ALGORITHMS, np.bincount(study.best), strict=True)))
    print("\n| Method | Macro-F1 | Weighted F1 | ARI lost |\n|---|--:|--:|--:|")
    for name, method in methods.items():
        if name not in chosen:
            choices = np.zeros(len(real), dtype=int)
            for train, test in folds(real):
                choices[test] = method(train, test)
            chosen[name] = "".join(map(str, choices))
            FILE.parent.mkdir(exist_ok=True)
            FILE.write_text(json.dumps(chosen, indent=1) + "\n")
        choices = np.array(list(map(int, chosen[name])))
        f1 = " | ".join(
            f"{f1_score(study.best, choices, average=kind):.3f}" for kind in ("macro", "weighted")
        )
        lost = np.mean(study.scores.max(axis=1) - study.scores[np.arange(len(real)), choices])
        print(f"| {name} | {f1} | {lost:.3f} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
