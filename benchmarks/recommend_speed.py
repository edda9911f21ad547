"""How long a recommendation takes: `python benchmarks/recommend_speed.py DATA_FOLDER`.

Medians of seven runs. The whole process is timed with and without a store, and beside a process that
only imports PyG, which is what a user waits for before any script of theirs starts.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

RUNS = 7


def process(*arguments):
    """Seconds and peak megabytes."""
    started = time.perf_counter()
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def seconds(call):
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def main(data):
    file = data / "graphs/cora.npz"
    print("| What | Time | Peak memory |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        store = f"{folder}/store.sqlite"
        process("-m", "headstart", "fit", file, "--trials", "2", "--out", f"{folder}/run", "--store", store)
        recommend_with_store = "-m", "headstart", "recommend", file, "--store", store
        commands = {
            "`headstart recommend cora.npz`": ("-m", "headstart", "recommend", file, "--store", "none"),
            "The same, with a store": recommend_with_store,
            "The same, with `--space nas-bench-graph`": (*recommend_with_store, "--space", "nas-bench-graph"),
            "`headstart --help`": ("-m", "headstart", "--help"),
            "`import torch_geometric`": ("-c", "import torch_geometric"),
        }
        for name, arguments in commands.items():
            times, peaks = zip(*(process(*arguments) for _ in range(RUNS)), strict=True)
            print(f"| {name} | {median(times):.2f} s | {max(peaks):.0f} MB |")

    # Imported only now, because a child's peak memory starts from its parent's.
    from headstart.tasks.nodes.recommendation import best_designs

    from headstart import KnowledgeGraph, profile, read_graph, recommend
    from headstart.tasks.nodes.spaces.cells import CellSpace

    graph = read_graph(file)
    sources = KnowledgeGraph("none").sources(CellSpace(), profile(graph))
    calls = {
        "Ranking 26,206 cells, with the top five's evidence": lambda: best_designs(
            sources, CellSpace(), "kbg", 5
        ),
        "`recommend(graph)`: profile, read the pack, rank": lambda: recommend(graph, store="none"),
    }
    for name, call in calls.items():
        print(f"| {name} | {1e3 * median(seconds(call) for _ in range(RUNS)):.0f} ms | |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
