"""What the knowledge is worth: `python benchmarks/gnn_pack/knowledge_share.py DATA_FOLDER`.

Each order of designs is replayed on each task from the cache, with the task's family left out of the pack. A
trial counts once its CPU time has passed. The rivals are told each design's true cost, and skip those that
would not end in time. The gain is the stack's over the closed forms, on the test nodes.
"""

import sys
from collections import Counter
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
from cache import CONFIGS, HERE, Cache
from graphs import tasks
from stacking import Stacking

from headstart.graphs.catalogue import GNN
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.records import Status, key
from headstart.transfer.contributions import FINDINGS, ByContribution, Evidence
from headstart.transfer.limits import ResourceLimits
from headstart.transfer.strategy import Proposal, Strategy, Trial

MARKS = 2, 4, 6, 10, 15, 20, 30, 45, 60
SEEDS, KEPT, STARTUP = 10, 10, 5
PLACES = {key(config): place for place, config in enumerate(CONFIGS)}


@dataclass(frozen=True)
class Rival(Strategy):
    """`costs` are those of `CONFIGS`."""

    costs: list

    def left(self, trials):
        taken = {key(trial.proposal.config) for trial in trials}
        seconds = max(MARKS) - sum(trial.cost for trial in trials)
        each = zip(CONFIGS, self.costs, strict=True)
        return [config for config, cost in each if key(config) not in taken and cost <= seconds]


class Random(Rival):
    def propose(self, space, sources, trials, pending, rng):
        left = self.left(trials)
        return Proposal(left[rng.integers(len(left))]) if left else None


class Tpe(Random):
    """Optuna's TPE maximises the contribution. It gets the cached config that is nearest to its own."""

    def propose(self, space, sources, trials, pending, rng):
        left, domains = self.left(trials), space.domains()
        if len(trials) < STARTUP or not left:
            return super().propose(space, sources, trials, pending, rng)
        choices = {
            name: optuna.distributions.CategoricalDistribution(d.values) for name, d in domains.items()
        }
        sampler = optuna.samplers.TPESampler(
            seed=int(rng.integers(2**31)), n_startup_trials=0, multivariate=False
        )
        study = optuna.create_study(direction="maximize", sampler=sampler)
        for trial in trials:
            params = dict(trial.proposal.config)
            own = {name: choices[name] for name in params}
            study.add_trial(
                optuna.trial.create_trial(params=params, distributions=own, value=trial.contribution)
            )
        asked = study.ask(choices).params
        return Proposal(
            max(left, key=lambda c: (c["model"] == asked["model"], len(c.items() & asked.items()) / len(c)))
        )


class Portfolio(Rival):
    """One order for all tasks of a kind: each design most raises the mean best contribution, for its cost."""

    def propose(self, space, sources, trials, pending, rng):
        left = {key(config) for config in self.left(trials)}
        return next((Proposal(config) for config in portfolio(sources) if key(config) in left), None)


@cache
def portfolio(sources):
    families = Counter(source.dataset.family for source in sources)
    weights = np.array([1 / families[source.dataset.family] for source in sources])
    added, costs = np.zeros((2, len(sources), len(sources.keys)))
    for position, source in enumerate(sources):
        added[position, source.rows], costs[position, source.rows] = source.contributions, source.costs
    rows, best = [], np.zeros((len(sources), 1))
    for _ in sources.keys:
        worth = weights @ ((added - best).clip(0) + 0.01 * added.clip(0)) / (weights @ costs + 1e-9)
        assert np.isfinite(worth).all()
        worth[rows] = -1
        rows.append(worth.argmax())
        best = np.maximum(best, added[:, rows[-1:]])
    return list(map(sources.config, rows))


def search(make_strategy, stacking, sources, seed):
    """The designs in the order of their trials, each with the time at which it ends."""
    trials, spent, rng = [], 0.0, np.random.default_rng(seed)
    strategy = make_strategy(ResourceLimits(seconds=lambda: max(MARKS) - spent))
    while spent < max(MARKS) and (proposal := strategy.propose(GNN, sources, trials, [], rng)):
        place = PLACES[key(proposal.config)]
        cost, contribution = stacking.measures[place]["cost"], stacking.observed.get(place, 0)
        measures = {"status": Status.COMPLETE, "cost": cost, "contribution": contribution}
        trials.append(Trial(number=len(trials) + 1, proposal=proposal, seed=0, **measures))
        spent += cost
        yield place, spent


def sides(stacking):
    """Each with whether it draws random numbers."""
    costs = [each["cost"] for each in stacking.measures]
    ours = partial(ByContribution, Random([0] * len(costs)), Evidence(stacking.appraiser.noise))
    return {
        "ours": (partial(ours, False), True),
        "ours, stopping": (partial(ours, True), False),
        "fixed portfolio": (lambda limits: Portfolio(costs), False),
        "TPE": (lambda limits: Tpe(costs), True),
        "random order": (lambda limits: Random(costs), True),
    }


def replay(stacking, sources):
    together = cache(stacking.together)
    for side, (make_strategy, is_random) in sides(stacking).items():
        for seed in range(SEEDS if is_random else 1):
            ends = dict(search(make_strategy, stacking, sources, seed))
            for mark in MARKS:
                done = [place for place, end in ends.items() if end <= mark and stacking.observed.get(place)]
                kept = sorted(done, key=stacking.observed.get)[-KEPT:]
                contribution, gain = together(tuple(kept))
                spent = min(max(ends.values(), default=0), mark)
                yield {
                    "side": side,
                    "seconds": mark,
                    "contribution": contribution,
                    "gain": gain,
                    "spent": spent,
                }


def sources_for(task, knowledge):
    (dataset,) = (known for known in knowledge.datasets() if known.fingerprint == f"gnn/{task.name}")
    sources = knowledge.sources(GNN, dataset.profile, exclude=task.family).of_task(dataset.attributes["task"])
    return sources.where(lambda source: source.contributions is not None)


def report(table):
    for measure in "contribution", "gain":
        by_task = 100 * table.pivot_table(measure, "task", ["side", "seconds"])
        means = by_task.mean().unstack()
        print(f"\n{measure}, in points, over {len(by_task)} tasks\n{means.round(2).to_string()}")
        for side in means.index.drop("ours"):
            reached = means.columns[means.loc["ours"] >= means.loc[side, max(MARKS)]]
            leads = (by_task["ours", mark] - by_task[side, max(MARKS)] for mark in (6, 20, 60))
            told = ", ".join(f"{lead.mean():+.2f} ± {lead.sem():.2f}" for lead in leads)
            first = min(reached, default=None)
            print(f"{side} at 60 s: ours reaches it at {first} s, and leads by {told} at 6, 20 and 60 s")
    spent = table.query("side == 'ours, stopping' and seconds == 60")["spent"]
    print(f"\nBy itself it stops after a median of {spent.median():.1f} s, and a mean of {spent.mean():.1f}.")


def main(data):
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    knowledge, rows = Knowledge("none"), []
    packed = {known.fingerprint for known in knowledge.datasets() if FINDINGS[0] in known.profile}
    for task in tasks(data):
        if f"gnn/{task.name}" in packed and Cache(task).is_complete:
            found = replay(Stacking.from_cache(Cache(task)), sources_for(task, knowledge))
            rows += [{"task": task.name, **row} for row in found]
    table = pd.DataFrame(rows).groupby(["task", "side", "seconds"], as_index=False).mean().round(5)
    table.to_csv(HERE / "knowledge_share.csv", index=False)
    report(table)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
