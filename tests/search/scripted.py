"""An evaluator that does as its job's config says."""

import os
import signal
import time
from pathlib import Path

import numpy as np

from headstart.knowledge.records import Status
from headstart.search.jobs import Outcome


def evaluator(data):
    def evaluate(job, report):
        print("noise on standard output")
        match job.config.get("do"):
            case "raise":
                raise MemoryError("too wide")
            case "die":
                os.kill(os.getpid(), signal.SIGKILL)
            case "die once":
                if not (mark := Path(job.config["mark"])).exists():
                    mark.touch()
                    os.kill(os.getpid(), signal.SIGKILL)
            case "look at standard input":
                assert os.path.samestat(os.fstat(0), Path(os.devnull).stat())
            case "sleep":
                for step in range(4):
                    time.sleep(0.15)
                    report(step, 0.0)
            case "hang":
                report(0, 0.0)
                while True:
                    time.sleep(0.15)
                    report(1, 0.25)
        arrays = {"pid": np.array([os.getpid()]), "data": np.array([data])}
        score, hardware = job.config.get("score", job.seed), {"gpu": os.environ.get("CUDA_VISIBLE_DEVICES")}
        return Outcome(status=Status.COMPLETE, score=score, hardware=hardware, arrays=arrays)

    return evaluate
