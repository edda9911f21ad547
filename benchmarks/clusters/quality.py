"""How good the clusters are: `python benchmarks/clusters/quality.py DATA_FOLDER`.

The score is the adjusted Rand index of the delivered partition over all labelled rows, with k not given. Each
table's candidates are ranked by forests that never saw its family. The peers get our reading of the columns,
standardised, and every row. k-means tries k = 2 to 15 with three starts, and takes its silhouette on 2,000
rows. HDBSCAN has clusters of at least 5 rows and 1%, and `min_samples` 5.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from learning import train_ranker
from practice import practice
from scipy import stats
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.metrics import calinski_harabasz_score, pairwise_distances, silhouette_score
from surveys import survey
from tables import folds, tables

from headstart.clustering.assignment import Assignment
from headstart.clustering.portfolio_run import Sample
from headstart.clustering.scalings import Scaling

RESULTS = Path(__file__).parent / "results"
FLOORS = {"real": 0.25, "synthetic": 0.72, "shared with ClustRecNet": 0.27}
PEERS = "k-means, silhouette", "k-means, Calinski-Harabasz", "HDBSCAN"


def ours(table, ranker):
    """As `cluster` chooses and assigns, from the survey that it would make."""
    found, reading = survey(table), table.reading
    winner = found["candidates"][ranker.merits(found["evidence"]).argmax()]
    sample = Sample(reading.plan.features, reading.cells[found["rows"]])
    return table.score(Assignment.from_partition(winner, sample).labels(reading.cells)), found["scores"].max()


def peers(table):
    cells = table.reading.cells
    points = Scaling.fit("standard", table.reading.plan.features, cells).points(cells).astype(np.float32)
    with warnings.catch_warnings(action="ignore"):
        sweep = [KMeans(k, n_init=3, random_state=0).fit_predict(points) for k in range(2, 16)]
    rows = np.random.default_rng(0).permutation(len(points))[:2000]
    distances = pairwise_distances(points[rows])
    parted = [labels for labels in sweep if len(np.unique(labels[rows])) > 1]
    found = (
        max(parted, key=lambda labels: silhouette_score(distances, labels[rows], metric="precomputed")),
        max(sweep, key=lambda labels: calinski_harabasz_score(points, labels)),
        HDBSCAN(max(5, len(points) // 100), min_samples=5, copy=True).fit_predict(points),
    )
    return [table.score(labels) for labels in found]


def measure(everything):
    more, rows = practice(everything), {}
    for train, test in folds(everything):
        ranker = train_ranker([everything[i] for i in train], more)
        for table in (everything[i] for i in test):
            rows[table.name] = [*ours(table, ranker), *table.kept("peers", peers)]
    return (
        pd.DataFrame.from_dict(rows, "index", columns=["ours", "best candidate", *PEERS])
        .sort_index()
        .round(4)
    )


def main(data):
    everything, file = tables(data), RESULTS / "quality.csv"
    if not file.exists():
        RESULTS.mkdir(exist_ok=True)
        measure(everything).to_csv(file, index_label="table")
    scores, about = (
        pd.read_csv(file, index_col="table"),
        pd.DataFrame([t.about for t in everything]).set_index("name"),
    )
    groups = about["kind"] == "real", about["kind"] == "synthetic", about["clustrecnet_name"] != ""
    print(f"| Tables | Ours | {' | '.join(PEERS)} | Best candidate |\n|---|--:|---|---|---|--:|")
    missed = False
    for (name, floor), members in zip(FLOORS.items(), groups, strict=True):
        group, cells = scores.loc[about.index[members]], []
        for peer in PEERS:
            gaps = group["ours"] - group[peer]
            radius = stats.sem(gaps) * stats.t.ppf(0.975, len(gaps) - 1)
            cells.append(
                f"{group[peer].mean():.3f}; {gaps.mean():+.3f} ± {radius:.3f}; {(gaps < -0.05).sum()} lost"
            )
        means = group[["ours", "best candidate"]].mean()
        print(f"| {len(group)} {name} | {means.iloc[0]:.3f} | {' | '.join(cells)} | {means.iloc[1]:.3f} |")
        missed |= means["ours"] < floor
    sys.exit(bool(missed))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
