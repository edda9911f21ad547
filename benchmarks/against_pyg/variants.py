"""`fit` with parts taken out, by strategies of our own: `python variants.py CHANGE[,CHANGE] GRAPH OPTIONS`.

The options are those of `NodeClassifier`, as JSON, and `out`.
"""

import time

STARTED = time.time()
# ruff: noqa: E402  The imports count towards the time, as the command's do.

import json
import sys
from dataclasses import dataclass
from itertools import count

import numpy as np
from portfolio import portfolio

from headstart import NodeClassifier, Proposal, Strategy
from headstart.graphs.catalogue import CATALOGUE
from headstart.transfer.limits import ResourceLimits
from headstart.transfer.pooled import Pooled
from headstart.transfer.strategies import Fixed

# The peer's space. Where it has a learnt vector for each node, we have adjacency rows.
NARROW = {"model": ["network"], "propagation": ["gcn", "sage", "gat"], "input_dropout": [0.0]} | {
    flag: [False] for flag in ("root", "structure", "labels", "balanced")
}
STARTUP = 5


@dataclass(frozen=True)
class Tpe(Strategy):
    """Optuna's TPE, which starts from the space's plain GCN and then from draws with the space's own weights.

    It sees the order of numeric values. A config that it repeats costs it no trial.
    """

    narrow: bool

    def propose(self, space, sources, trials, pending, rng):
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        allowed = (
            NARROW | ({"adjacency": [False]} if sources.profile["node_feature"] else {})
            if self.narrow
            else {}
        )
        tried, own = [trial.proposal.config for trial in trials], [trial for trial in trials if trial.number]

        def assemble(choose):
            """`choose` gives a position. Optuna needs a label for each set of choices."""

            def value(parameter):
                name, domain = parameter.name, parameter.domain
                values = dict(zip(domain.values, domain.weights, strict=True))
                choices = allowed.get(name, sorted(values))
                kind = "categorical" if isinstance(choices[0], str | bool) else "ordered"
                return choices[choose(f"{name} of {choices}", kind, name, {c: values[c] for c in choices})]

            return space.assemble(value)

        def distribution(kind, size):
            if kind == "ordered":
                return optuna.distributions.IntDistribution(0, size - 1)
            return optuna.distributions.CategoricalDistribution(range(size))

        def draw(label, kind, name, weights):
            return rng.choice(len(weights), p=np.array(list(weights.values())) / sum(weights.values()))

        def suggest(label, kind, name, weights):
            if kind == "ordered":
                return asked.suggest_int(label, 0, len(weights) - 1)
            return asked.suggest_categorical(label, range(len(weights)))

        def note(label, kind, name, weights):
            params[label], kinds[label] = (
                list(weights).index(trial.proposal.config[name]),
                distribution(kind, len(weights)),
            )
            return params[label]

        sampler = optuna.samplers.TPESampler(
            seed=int(rng.integers(2**31)), multivariate=True, group=True, n_startup_trials=0
        )
        study = optuna.create_study(direction="maximize", sampler=sampler)
        for trial in own if self.narrow else trials:
            params, kinds = {}, {}
            assemble(note)
            study.add_trial(
                optuna.trial.create_trial(params=params, distributions=kinds, value=trial.score or 0)
            )
        config, attempts = space.canonical({}), count()
        while config in tried:
            asked = study.ask()
            config = assemble(draw if len(own) < STARTUP or next(attempts) >= 3 else suggest)
        return Proposal(config)


class Portfolio(Strategy):
    """The greedy portfolio of the other families, by gain for its cost, in the same order on every graph."""

    def propose(self, space, sources, trials, pending, rng):
        order = [Proposal(json.loads(name)) for name in portfolio(sources, len(sources.keys), thrift=0.5)]
        return Fixed(order).propose(space, sources, trials, pending, rng)


@dataclass(frozen=True)
class Single(Strategy):
    """Another strategy's choice, with no others to join it in an ensemble."""

    strategy: Strategy
    simple: bool

    def propose(self, space, sources, trials, pending, rng):
        return self.strategy.propose(space, sources, trials, pending, rng)

    def choose(self, space, sources, trials):
        order = self.strategy.choose(space, sources, trials)
        return [trial for trial in order if trial.number or self.simple][:1]


def strategy_for(changes, seconds, seed):
    limits = ResourceLimits(
        thrifty=True, seconds=lambda: min(0.4 * seconds, STARTED + 0.85 * seconds - time.time())
    )
    others = {"tpe": Tpe(narrow=False), "narrow": Tpe(narrow=True), "portfolio": Portfolio()}
    strategy = others.get(changes[0]) or Pooled(CATALOGUE.statistics, seed, limits)
    return Single(strategy, "narrow" not in changes) if "single" in changes else strategy


if __name__ == "__main__":
    changes, graph, options = sys.argv[1].split(","), sys.argv[2], json.loads(sys.argv[3])
    out, strategy = options.pop("out"), strategy_for(changes, options["time"], options["seed"])
    # Naming the space keeps the simple models that lie outside it from being chosen.
    space = "gnn" if "single" in changes else None
    NodeClassifier(strategy=strategy, space=space, **options).fit(graph, out=out, started=STARTED)
