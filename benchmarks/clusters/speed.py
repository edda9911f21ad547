"""How long clustering takes: `python benchmarks/clusters/speed.py DATA_FOLDER`.

The tables have 20 columns and eight overlapping Gaussian clusters. The peer is scikit-learn's defaults:
k-means for k = 2 to 15 on standardised columns, chosen by silhouette.
"""

import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import pandas as pd
import pyarrow as pa
from pyarrow import csv
from sklearn.datasets import make_blobs
from tables import tables

from headstart import AutoClusterer
from headstart.papers.dataset2graph.selection import best_algorithm_odds

PEER = """
import sys
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import scale

x = scale(pd.read_csv(file))
max((KMeans(k, random_state=0).fit_predict(x) for k in range(2, 16)), key=lambda y: silhouette_score(x, y))
"""
MEASURED = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20)
"""


def timed(call):
    started = time.perf_counter()
    result = call()
    return time.perf_counter() - started, result


def process(*arguments):
    """Seconds and peak gigabytes. A child starts with its parent's peak, so a small parent stands between."""
    command = [sys.executable, "-c", MEASURED, sys.executable, *map(str, arguments)]
    return timed(lambda: float(subprocess.check_output(command)))


def write(folder, rows):
    frame = pd.DataFrame(
        make_blobs(rows, 20, centers=8, cluster_std=6, random_state=0)[0].round(4)
    ).add_prefix("x")
    csv.write_csv(pa.Table.from_pandas(frame), file := Path(folder, f"{rows}.csv"))
    return file


def main(data):
    with TemporaryDirectory() as folder:
        small, large = write(folder, 10_000), write(folder, 1_000_000)
        runs = [
            process("-m", "headstart", "cluster", f, "--out", f"{f}.run", "--store", "none")
            for f in (small, large)
        ]
        pairs = {
            "as processes": (runs[0][0], process("-c", f"file = {str(small)!r}\n{PEER}")[0]),
            "in Python": (
                timed(lambda: AutoClusterer().fit(small))[0],
                timed(lambda: exec(PEER, {"file": small}))[0],
            ),
        }
    for name, (own, peer) in pairs.items():
        print(f"10,000 rows, {name}: {own:.1f} s against {peer:.1f} s, {peer / own:.1f}x")
    print("1,000,000 rows: {:.1f} s, {:.2f} GB".format(*runs[1]))
    each = [
        timed(lambda table=table: best_algorithm_odds(table.reading))[0]
        for table in tables(data, "real")[::4]
    ]
    print(f"Dataset2Graph, {len(each)} tables: median {median(each):.2f} s, at most {max(each):.2f} s")
    sys.exit(any(own > peer for own, peer in pairs.values()) or runs[1][0] > 60 or runs[1][1] > 2)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
