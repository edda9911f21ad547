"""The graphs and labels that every side gets, and the files in which their scores are kept."""

import csv
import fcntl
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

GRAPHS = (
    *("cora", "pubmed", "amazon_photo", "coauthor_cs", "dblp_authors", "actor"),
    *("squirrel_filtered", "minesweeper", "twitch_es", "nba", "airports_usa", "email_eu_core"),
)
# Named before the closed-form models and the stack were designed. Nothing was tuned on their families.
UNSEEN = "citeseer", "github", "deezer_europe", "internet_as", "wisconsin", "telegram"
# The tuned GNNs of Luo, Shi and Wu (NeurIPS 2024).
LUO = {
    **{"amazon_computers": 94.09, "amazon_photo": 96.78, "coauthor_cs": 96.38},
    **{"squirrel_filtered": 45.01, "chameleon_filtered": 46.29, "minesweeper": 97.86},
}
GIVEN_SHARE = 0.3
RESULTS = Path(__file__).parent / "results"


@dataclass(frozen=True)
class Case:
    """A graph with 30% of its labels. The rest give the score: ROC-AUC for two classes, else accuracy."""

    data: Path
    graph: str
    seed: int

    @cached_property
    def arrays(self):
        with np.load(self.data / "graphs" / f"{self.graph}.npz") as file:
            return {name: file[name] for name in file if "mask" not in name}

    @cached_property
    def hidden(self):
        labels = self.arrays["y"]
        return (np.random.default_rng(self.seed).random(len(labels)) >= GIVEN_SHARE) & (labels >= 0)

    @property
    def metric(self):
        return "roc-auc" if self.arrays["y"].max() == 1 else "accuracy"

    @property
    def family(self):
        with (self.data / "graphs/INDEX.csv").open() as file:
            return next(row["family"] for row in csv.DictReader(file) if row["name"] == self.graph)

    def write(self, folder):
        """The graph as a file that lacks the hidden labels."""
        file = Path(folder, "graph.npz")
        np.savez(file, **self.arrays | {"y": np.where(self.hidden, -1, self.arrays["y"])})
        return file

    def score(self, probabilities, classes):
        """In per cent, for every node's probabilities of the named classes."""
        truth, classes = self.arrays["y"][self.hidden], np.array(classes, dtype=int)
        if self.metric == "roc-auc":
            return round(100 * roc_auc_score(truth == classes[1], probabilities[self.hidden, 1]), 2)
        return round(100 * np.mean(classes[probabilities[self.hidden].argmax(axis=1)] == truth), 2)

    def overconfidence(self, probabilities, classes):
        """The mean probability of the likeliest class less its accuracy, in points."""
        own, classes = probabilities[self.hidden], np.array(classes, dtype=int)
        right = classes[own.argmax(axis=1)] == self.arrays["y"][self.hidden]
        return round(100 * (own.max(axis=1).mean() - right.mean()), 2)


class Published(Case):
    """A graph with its first published split, or else a random 60/20/20 one. The test nodes are scored.

    The published splits are random, so other seeds than 0 draw new ones of the same sizes.
    """

    @cached_property
    def arrays(self):
        with np.load(self.data / "graphs" / f"{self.graph}.npz") as file:
            arrays = dict(file)
        rng, count = np.random.default_rng(self.seed), len(arrays["y"])
        masks = [f"{name}_mask" for name in ("train", "val", "test")]
        if masks[0] not in arrays:
            part = np.digitize(rng.random(count), [0.6, 0.8])
            return arrays | {name: part == position for position, name in enumerate(masks)}
        order = rng.permutation(count) if self.seed else np.arange(count)
        return arrays | {name: arrays[name][order] for name in masks}

    @property
    def hidden(self):
        return self.arrays["test_mask"]

    def write(self, folder):
        np.savez(file := Path(folder, "graph.npz"), **self.arrays)
        return file


def results(side):
    file = RESULTS / f"{side}.jsonl"
    return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


def measure_missing(side, cases, measure):
    """Append `measure(case)` to the side's results, for each case that is neither there nor under way."""
    RESULTS.mkdir(exist_ok=True)
    for case in cases:
        lock = RESULTS / f"{side}-{case.graph}-{case.seed}.lock"
        with lock.open("w") as held:
            try:
                fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            if not any((row["graph"], row["seed"]) == (case.graph, case.seed) for row in results(side)):
                line = json.dumps({"graph": case.graph, "seed": case.seed, **measure(case)})
                with (RESULTS / f"{side}.jsonl").open("a") as file:
                    print(line, file=file)
                print(side, line, flush=True)
            lock.unlink()
