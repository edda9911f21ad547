"""`headstart` with parts taken out: `python variants.py CHANGE[,CHANGE] fit ...`."""

import json
import sys
from dataclasses import dataclass
from itertools import count

import numpy as np
from portfolio import portfolio

from headstart.cli import main
from headstart.supervised import stages
from headstart.supervised.designs import FEATURES_ONLY
from headstart.supervised.ensemble import Ensemble
from headstart.supervised.options import Options
from headstart.transfer.strategies import Fixed
from headstart.transfer.strategy import Proposal, by_score

# The peer's space. Where it has a learnt vector for each node, we have adjacency rows.
NARROW = {"model": ["network"], "propagation": ["gcn", "sage", "gat"], "input_dropout": [0.0]} | {
    flag: [False] for flag in ("root", "structure", "labels", "balanced")
}
STARTUP = 5


@dataclass(frozen=True)
class Tpe:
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

    def choose(self, space, sources, trials):
        return by_score(trials)


class Portfolio:
    """The greedy portfolio of the other families, by gain for its cost, in the same order on every graph."""

    def propose(self, space, sources, trials, pending, rng):
        order = [Proposal(json.loads(name)) for name in portfolio(sources, len(sources.keys), thrift=0.5)]
        return Fixed(order).propose(space, sources, trials, pending, rng)

    def choose(self, space, sources, trials):
        return by_score(trials)


if __name__ == "__main__":
    changes = sys.argv.pop(1).split(",")
    for name, strategy in {
        "tpe": Tpe(narrow=False),
        "narrow": Tpe(narrow=True),
        "portfolio": Portfolio(),
    }.items():
        if name in changes:
            Options.proposer = lambda self, metric, means=None, strategy=strategy: strategy
    if "narrow" in changes:
        stages.SIMPLE = (FEATURES_ONLY,)  # The summary's baseline.
    if "single" in changes:

        def best(cls, problem, candidates):
            networks = [candidate for candidate in candidates if candidate.trial or "narrow" not in changes]
            return cls(((networks or candidates)[0],), (1.0,))

        Ensemble.select = classmethod(best)
    main()
