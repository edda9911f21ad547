"""The graphs of `DATA_FOLDER/tasks` whose nodes have a number or tags."""

import csv
import fnmatch
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from headstart import read_graph


@dataclass(frozen=True)
class TaskGraph:
    data: Path
    about: dict

    @property
    def name(self):
        return self.about["name"]

    @property
    def folder(self):
        return self.data / "tasks" / self.about["kind"] / self.name

    @cached_property
    def edges(self):
        return pd.read_parquet(self.folder / "edges.parquet")

    @cached_property
    def nodes(self):
        nodes = pd.read_parquet(self.folder / "nodes.parquet")
        return nodes.drop(columns=fnmatch.filter(nodes, "split*"))

    @property
    def label_names(self):
        return fnmatch.filter(self.nodes, self.about["target"])

    @property
    def is_skewed(self):
        return "log" in self.about["metric"]

    @cached_property
    def labels(self):
        """(n, k). Traffic and views are logarithms."""
        values = self.nodes[self.label_names].to_numpy(float)
        return self.logarithm(values) if self.is_skewed else values

    def logarithm(self, values):
        return np.log(np.maximum(values + ("1 +" in self.about["metric"]), 1))

    @property
    def columns(self):
        return self.nodes.drop(columns=["id", *self.label_names]).astype(float)

    @cached_property
    def words(self):
        """The bag of words that some have in a file of its own."""
        file = self.folder / "features.npz"
        return sparse.csr_array(sparse.load_npz(file), dtype=np.float32) if file.exists() else None

    def hidden(self, seed, share):
        """(n,) the labelled nodes that are not among a random `share`."""
        known = ~np.isnan(self.labels[:, 0])
        return known & (np.random.default_rng(seed).random(len(known)) >= share)

    def read(self, labels, *, columns=None, words=False):
        """As a graph with these (n, k) labels."""
        nodes = pd.concat([self.nodes[["id"]], self.columns if columns is None else columns], axis=1)
        if words and self.words is not None:
            nodes["words"] = np.split(self.words.indices, self.words.indptr[1:-1])
        nodes = pd.concat([nodes, pd.DataFrame(labels, columns=self.label_names)], axis=1)
        return read_graph(self.edges, nodes=nodes, label=self.label_names, name=self.name)


def task_graphs(data, kinds=("regression", "multilabel")):
    with (data / "tasks/INDEX.csv").open() as file:
        return [TaskGraph(data, row) for row in csv.DictReader(file) if row["kind"] in kinds]
