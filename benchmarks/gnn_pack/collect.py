"""Train the shared configs on one core: `python benchmarks/gnn_pack/collect.py DATA_FOLDER [GRAPH...]`.

Each result goes into `cache/` as it comes, and a rerun trains only what is missing. Several collectors may
run at once, each on another task. Training is that of `fit`, and is cut off only after a minute of CPU time.
"""

import fcntl
import sys
import time
from pathlib import Path
from unittest.mock import patch

import torch
from cache import CONFIGS, Cache
from graphs import tasks
from threadpoolctl import threadpool_limits

from headstart.graphs.catalogue import GNN
from headstart.supervised.cross_fit import cross_fit
from headstart.supervised.designs import Design
from headstart.supervised.learner import TrainBudget

SECONDS = 60
CPU = torch.cpu.get_capabilities()["cpu_name"]


def measure(design, problem):
    started = time.process_time()
    try:
        # With the process's own clock, a collector may be paused or share its core.
        with patch("time.time", time.process_time):
            model, measures = cross_fit(design, problem, TrainBudget(deadline=started + SECONDS))
    except FloatingPointError:
        return None, {"cost": time.process_time() - started}
    counts = {name: getattr(measures, name) for name in ("steps", "best_step", "parameters", "status")}
    return model, {"cost": time.process_time() - started, "cpu": CPU, **counts}


def main(data, names):
    import lightgbm  # noqa: F401  Loaded first, so that its threads are limited too.

    threadpool_limits(1)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    for task in tasks(data):
        if names and task.graph not in names and task.name not in names:
            continue
        cache, started = Cache(task), time.process_time()
        cache.folder.mkdir(parents=True, exist_ok=True)
        with (cache.folder / "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            for config in CONFIGS:
                if not cache.has(config):
                    cache.write(config, *measure(Design(GNN, config), cache.problem))
        print(f"{task.name}: {time.process_time() - started:.0f} s", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
