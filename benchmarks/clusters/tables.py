"""The labelled tables, their folds, and a cache for what is slow to compute of each."""

import pickle
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GroupKFold

from headstart.clustering.columns import read_columns
from headstart.clustering.options import Options
from headstart.options import ClusterOptions
from headstart.tables.formats import read_table

CACHE = Path(__file__).parent / "cache"
FOLDS = 5


@dataclass(frozen=True, eq=False)
class Labelled:
    file: Path
    about: pd.Series

    @property
    def name(self):
        return self.about["name"]

    @cached_property
    def reading(self):
        """The table as `cluster` reads it, without its labels."""
        return read_columns(read_table(self.file), Options.check(ClusterOptions(ignore="label")))

    @cached_property
    def labels(self):
        """-1 where the truth is noise."""
        return pd.factorize(pd.read_parquet(self.file, columns=["label"])["label"])[0]

    def score(self, found, rows=slice(None)):
        """The adjusted Rand index over the labelled ones of these rows. Noise counts as one cluster."""
        truth = self.labels[rows]
        return adjusted_rand_score(truth[truth >= 0], found[truth >= 0])

    def kept(self, stage, compute):
        """`compute(self)`, once. Delete the stage's folder in `cache/` when its code changes."""
        file = CACHE / stage / f"{self.name}.pickle"
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.with_suffix(".partial").write_bytes(pickle.dumps(compute(self)))
            file.with_suffix(".partial").replace(file)
        return pickle.loads(file.read_bytes())


def tables(data, kind=None):
    index = pd.read_csv(data / "tables/INDEX.csv").fillna("")
    return [
        Labelled(data / "tables" / f"{row['name']}.parquet", row)
        for _, row in index.iterrows()
        if kind in (None, row["kind"])
    ]


def folds(everything):
    """The positions that train, and those that are held out. No family is on both sides."""
    families = [table.about["family"] for table in everything]
    return list(
        GroupKFold(FOLDS, shuffle=True, random_state=0).split(np.zeros(len(families)), groups=families)
    )
