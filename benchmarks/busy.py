"""Each job on an idle and on a half-busy machine: `python benchmarks/busy.py [--large] [--repeats N]`.

It needs an idle machine, of which it keeps half the cores busy itself. A command's time is that of its whole
process. A call's is that of its first use, after the import of its class. It exits with 1 if the median of
any job is over twice as long when busy.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, contextmanager
from pathlib import Path
from shutil import rmtree

import numpy as np
import pandas as pd
import psutil

MOST = 2.0
# Nodes, and rows to cluster.
SIZES = {"small": (3000, 3000), "large": (40_000, 200_000)}
GRAPH = "edges.csv --nodes nodes.csv"
READ = "read_graph('edges.csv', nodes='nodes.csv', label='kind')"
# So that prediction loads PyTorch and LightGBM, whatever a search would choose.
CONFIG = {
    "members": [
        {"space": "gnn", "config": {"model": "network"}, "share": 0.5},
        {"space": "gnn", "config": {"model": "boosted"}, "share": 0.5},
    ]
}
JOBS = {
    "fit": (
        f"fit {GRAPH} --label kind --trials 3 --store none --out out",
        f"NodeClassifier(trials=3, store='none').fit({READ})",
    ),
    "cluster": (
        "cluster rows.csv --store none --out out",
        "AutoClusterer(store='none').fit('rows.csv')",
    ),
    "predict, graph": (
        f"predict model {GRAPH} --out out/predictions.csv",
        "load('model').predict('edges.csv', nodes='nodes.csv')",
    ),
    "predict, table": (
        "predict clusters rows.csv --out out/clusters.csv",
        "load('clusters').predict('rows.csv')",
    ),
}
CALL = """
import time
from headstart import {names}
started = time.perf_counter()
{call}
print(time.perf_counter() - started)
"""


def generate(nodes, rows):
    rng = np.random.default_rng(0)
    classes = np.arange(nodes) % 5
    sources = np.repeat(np.arange(nodes), 5)
    alike = 5 * rng.integers(nodes // 5, size=len(sources)) + classes[sources]
    targets = np.where(rng.random(len(sources)) < 0.5, alike, rng.integers(nodes, size=len(sources)))
    pd.DataFrame({"source": sources, "target": targets}).to_csv("edges.csv", index=False)
    features = rng.normal(size=(nodes, 32)) + (classes[:, None] == np.arange(32))
    table = pd.DataFrame(features.round(3)).add_prefix("f").assign(kind=np.array(list("abcde"))[classes])
    table.to_csv("nodes.csv", index_label="id")
    points = rng.normal(size=(rows, 12)) + 3 * rng.normal(size=(6, 12))[rng.integers(6, size=rows)]
    pd.DataFrame(points.round(3)).add_prefix("x").to_csv("rows.csv", index=False)


def python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{arguments} failed:\n{done.stderr}")
    return done.stdout


def time_command(command):
    rmtree("out", ignore_errors=True)
    Path("out").mkdir()
    started = time.perf_counter()
    python("-m", "headstart", *command.split())
    return time.perf_counter() - started


def time_call(call):
    names = [name for name in ("NodeClassifier", "read_graph", "AutoClusterer", "load") if name in call]
    return float(python("-c", CALL.format(names=", ".join(names), call=call)))


@contextmanager
def half_busy():
    count = max(len(psutil.Process().cpu_affinity()) if sys.platform == "linux" else os.cpu_count(), 2) // 2
    spinners = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(count)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def measure(timer, job, repeats):
    """The median seconds when idle and when busy. They take turns, so that a drift falls on both."""
    idle = []
    busy = []
    for _ in range(repeats):
        idle.append(timer(job))
        with half_busy():
            busy.append(timer(job))
    return statistics.median(idle), statistics.median(busy)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true", help="inputs that are worked on with every core")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    ratios = []
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        generate(*SIZES["large" if options.large else "small"])
        time_call(f"NodeClassifier(config={CONFIG}, time=600, store='none').fit({READ}, out='model')")
        time_call("AutoClusterer(store='none').fit('rows.csv', out='clusters')")
        print("| Job | From | Idle, s | Busy, s | Ratio |\n|---|---|---|---|---|")
        for name, (command, call) in JOBS.items():
            for interface, timer, job in ("the command", time_command, command), ("Python", time_call, call):
                idle, busy = measure(timer, job, options.repeats)
                ratios.append(busy / idle)
                print(f"| {name} | {interface} | {idle:.2f} | {busy:.2f} | {ratios[-1]:.2f} |", flush=True)
    sys.exit(int(max(ratios) > MOST))


if __name__ == "__main__":
    main()
