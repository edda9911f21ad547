"""The product's loop on scores that are looked up, or trained once and kept."""

import math

from headstart.knowledge.records import Status
from headstart.search.executors import Inline
from headstart.search.jobs import Outcome
from headstart.search.loop import Budget, search
from headstart.transfer.strategy import Trial


class Notes:
    """A journal that keeps no files."""

    def __init__(self):
        self.trials, self.begun = [], {}

    def begin(self, number, proposal):
        pass

    def commit(self, trial, arrays):
        self.trials.append(trial)


def replay(space, sources, strategy, measure, seed, seconds=math.inf, **budget):
    """A search's trials. `measure` gives a config's score and cost, which may add up to `seconds`."""

    def evaluate(job, report):
        score, cost = measure(job.config)
        return Outcome(status=Status.FAILED if score is None else Status.COMPLETE, score=score, cost=cost)

    notes = Notes()
    for news in search(space, sources, strategy, Inline(evaluate), notes, Budget(**budget), seed):
        if isinstance(news, Trial) and sum(trial.cost for trial in notes.trials) >= seconds:
            break
    return notes.trials
