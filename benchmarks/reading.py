"""Reading a million rows, against pandas: `python benchmarks/reading.py [--repeats N]`.

Each call runs in a fresh process, and its time includes the imports that it causes. pandas only parses the
files, and neither joins, types nor encodes them.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from contextlib import chdir

import numpy as np
import pandas as pd

ROWS = 1_000_000
GERMAN = {"sep": ";", "decimal": ","}
# Our call, and that of pandas.
JOBS = {
    "An edge list": ("read_graph('edges.txt')", "read_csv('edges.txt', sep=' ', header=None)"),
    "Edges and nodes, CSV": (
        "read_graph('edges.csv', nodes='nodes.csv')",
        "read_csv('edges.csv'), read_csv('nodes.csv')",
    ),
    "The same with decimal commas": (
        "read_graph('edges.csv', nodes='german.csv')",
        f"read_csv('edges.csv'), read_csv('german.csv', **{GERMAN})",
    ),
    "The same in Parquet": (
        "read_graph('edges.parquet', nodes='nodes.parquet')",
        "read_parquet('edges.parquet'), read_parquet('nodes.parquet')",
    ),
    "A table, read and clustered": (
        "AutoClusterer(k=3, store='none').fit('nodes.csv')",
        "read_csv('nodes.csv')",
    ),
}
CALL = """
import time
started = time.perf_counter()
from {package} import {names}
{call}
print(time.perf_counter() - started)
"""


def generate():
    rng = np.random.default_rng(0)
    ends = pd.DataFrame(rng.integers(ROWS, size=(ROWS, 2)), columns=["source", "target"])
    ends.to_csv("edges.txt", sep=" ", header=False, index=False)
    edges = ("n" + ends.astype(str)).assign(weight=rng.random(ROWS).round(2) + 1)
    nodes = pd.DataFrame(rng.normal(size=(ROWS, 4)).round(3)).add_prefix("x")
    nodes.insert(0, "id", "n" + pd.Series(range(ROWS)).astype(str))
    nodes["region"] = rng.choice(["north", "south", "east", "west"], ROWS)
    nodes["joined"] = (np.datetime64("2020-01-01") + rng.integers(2000, size=ROWS).astype("m8[D]")).astype(
        str
    )
    nodes["label"] = rng.choice(["a", "b", "c"], ROWS)
    for name, table in ("edges", edges), ("nodes", nodes):
        table.to_csv(f"{name}.csv", index=False)
        table.to_parquet(f"{name}.parquet", index=False)
    nodes.to_csv("german.csv", index=False, **GERMAN)


def seconds(package, call, repeats):
    code = CALL.format(package=package, names=call.partition("(")[0], call=call)
    command = [sys.executable, "-W", "ignore", "-c", code]
    return statistics.median(float(subprocess.check_output(command)) for _ in range(repeats))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        generate()
        print("| Input | Ours, s | pandas, s | Ratio |\n|---|--:|--:|--:|")
        for name, (call, peers_call) in JOBS.items():
            ours, peer = seconds("headstart", call, repeats), seconds("pandas", peers_call, repeats)
            print(f"| {name} | {ours:.2f} | {peer:.2f} | {ours / peer:.1f} |", flush=True)


if __name__ == "__main__":
    main()
