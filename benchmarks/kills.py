"""`kill -9` at random moments: `python benchmarks/kills.py`.

One run is killed 50 times, and another is left alone. They must end with the same trials and predictions.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from large_graph import generate

from headstart.knowledge.graph import Knowledge
from headstart.search.journal import Journal


def survive(folder, kills, trials):
    """What went wrong. A kill comes during the start, or some time after the first trial is announced."""
    generate(folder / "graph.npz", 400)
    rng, faults, announced = np.random.default_rng(0), [], []

    def start(name):
        options = f"-m headstart fit graph.npz --trials {trials} --out {name} --store {name}.sqlite".split()
        return subprocess.Popen(
            [sys.executable, *options],
            cwd=folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )

    def finished(lines):
        return (int(line.split()[1]) for line in lines if line.startswith("trial "))

    for kill in range(kills + 1):
        with start("killed") as process:
            if kill < kills:
                if kill % 3:
                    announced += filter(None, [next(finished(process.stderr), None)])
                time.sleep(rng.uniform(0, 0.4 if kill % 3 else 3))
                process.kill()
            announced += finished(process.stderr)
        if announced and set(announced) - {
            trial.number for trial in Journal(folder / "killed/search", 0).trials
        }:
            faults.append(f"kill {kill} lost a trial")
    with start("whole") as process:
        process.communicate()

    def outcome(name):
        done = json.loads((folder / name / "summary.json").read_text())["trials"]
        predictions, stored = (
            (folder / name / "predictions.csv").read_text(),
            Knowledge(folder / f"{name}.sqlite"),
        )
        results = sum(len(table) for _, table in stored.tables(packs=False))
        return (
            [(trial["number"], trial["config"], trial["validation"]) for trial in done],
            predictions,
            results,
        )

    faults += ["a trial was repeated"] * (len(announced) > len(set(announced)))
    return faults + ["the runs differ"] * (outcome("killed") != outcome("whole"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        found = survive(Path(temporary), kills=50, trials=60)
    print("\n".join(found) or "50 kills: no trial was lost or repeated, and the runs are equal.")
    sys.exit(bool(found))
