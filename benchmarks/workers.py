"""How trials scale with workers: `python benchmarks/workers.py DATA_FOLDER`. It needs two idle cores."""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measuring import headstart

from headstart.graphs.catalogue import CATALOGUE
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.records import Status
from headstart.search.jobs import Outcome
from headstart.search.journal import Journal
from headstart.search.loop import Budget, search
from headstart.search.processes import Processes
from headstart.transfer.pooled import Pooled


def sleeper(seconds):
    def evaluate(job, report):
        began, rng = time.time(), np.random.default_rng(job.seed)
        time.sleep(seconds * rng.uniform(0.5, 1.5))
        return Outcome(
            status=Status.COMPLETE,
            score=rng.random(),
            hardware={"began": began},
            arrays={"x": np.zeros(10_000)},
        )

    return evaluate


def busy_share(workers, seconds, folder):
    """Under the default strategy, from when every worker has had a trial until the last one is handed out."""
    space, journal = CATALOGUE.space_named("gnn"), Journal(folder / f"{workers}-{seconds}", 0)
    sources = Knowledge("none").sources(space, {}).of_task("node classification")
    with Processes("workers:sleeper", seconds, workers, threads=1) as executor:
        list(
            search(
                space, sources, Pooled(CATALOGUE.statistics), executor, journal, Budget(trials=7 * workers), 0
            )
        )
    begins, costs = np.array(sorted((trial.hardware["began"], trial.cost) for trial in journal.trials)).T
    start, end = begins[3 * workers], begins[-1]
    return ((begins + costs).clip(start, end) - begins.clip(start, end)).sum() / (workers * (end - start))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        for graph in "cora_ml", "twitch_ru":
            counts = []
            for count in 1, 2:
                # Random search gives both sides the same trials, in the same order.
                options = f"--workers {count} --strategy random --time 25 --store none --json"
                options += f" --out {temporary}/{graph}{count}"
                cores = os.environ | {"OMP_NUM_THREADS": str(count)}
                *_, output = headstart(
                    "fit", Path(sys.argv[1], f"graphs/{graph}.npz"), *options.split(), env=cores
                )
                counts.append(len(json.loads(output)["trials"]))
            print(
                f"{graph}: {counts[0]} trials with one worker,",
                f"{counts[1]} with two: {counts[1] / counts[0]:.2f}x",
                flush=True,
            )
        print(f"64 workers, trials of 4 s: {busy_share(64, 4, Path(temporary)):.0%} busy")
