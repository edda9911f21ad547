"""The strategy that goes by what designs add to the stack."""

from dataclasses import replace

import numpy as np
import pytest

from headstart.knowledge.domains import Choice
from headstart.knowledge.records import Dataset, Direction, Status, key
from headstart.knowledge.sources import HISTORY, Source, Sources
from headstart.knowledge.space import Parameter, Space
from headstart.transfer.contributions import FINDINGS, ByContribution, Evidence
from headstart.transfer.limits import ResourceLimits
from headstart.transfer.strategies import Fixed
from headstart.transfer.strategy import Proposal, Trial

COSTS = {"stump": 0.3, "forest": 5.0, "shallow": 0.5, "deep": 40.0, "unknown": np.nan}
SPACE = Space("toy", parameters=(Parameter("model", Choice(tuple(COSTS))),))
KINDS = {"plain": (0, 0, 0, 0), "tabular": (0.03, 0.08, 0, 0), "far": (0, 0, 0.03, 0.3)}
EXPLORING = Fixed([Proposal({"model": "unknown"})])


def source(kind, number, explained=0.5, origin="pack"):
    profile = dict.fromkeys(FINDINGS, explained)
    dataset = Dataset(name=kind, fingerprint=f"{kind}{number}", family=f"{kind}{number}", profile=profile)
    costs, added = np.array(list(COSTS.values())[:4]), np.array(KINDS[kind], float)
    return Source(dataset, origin, "score", Direction.MAXIMIZE, np.arange(4), added, costs, {}, added)


def sources_of(items, explained=0.5):
    return Sources(dict.fromkeys(FINDINGS, explained), [key({"model": name}) for name in COSTS], tuple(items))


MIXED = [source(kind, number) for kind in ("plain", "plain", "tabular", "far") for number in range(3)]


def searched(kind, sources, **options):
    strategy, trials = ByContribution(EXPLORING, Evidence(noise=0.01), **options), []
    while proposal := strategy.propose(SPACE, sources, trials, [], np.random.default_rng(0)):
        name = proposal.config["model"]
        added = dict(zip(COSTS, KINDS[kind], strict=False)).get(name, 0)
        measures = {"status": Status.COMPLETE, "contribution": added, "cost": COSTS[name]}
        trials.append(Trial(number=len(trials) + 1, proposal=proposal, seed=0, **measures))
    return [trial.proposal.config["model"] for trial in trials]


@pytest.mark.parametrize(("kind", "dear"), [("tabular", "forest"), ("far", "deep")])
def test_cheap_trials_decide_which_dear_one_is_next(kind, dear):
    tried = searched(kind, sources_of(MIXED), stops=True)
    assert tried[0] in ("stump", "shallow")
    assert next(name for name in tried if name not in ("stump", "shallow")) == dear


def test_what_the_closed_forms_found_decides_the_first_trial():
    items = [
        source(kind, n, explained) for kind, explained in (("tabular", 0.2), ("far", 0.8)) for n in range(3)
    ]
    assert searched("plain", sources_of(items, 0.2))[0] == "stump"
    assert searched("plain", sources_of(items, 0.8))[0] in ("shallow", "deep")


def test_where_nothing_ever_added_it_stops_at_once_or_else_explores():
    sources = sources_of(source("plain", number) for number in range(4))
    assert (searched("plain", sources, stops=True), searched("plain", sources)) == ([], ["unknown"])


def test_what_does_not_fit_in_the_memory_is_passed_over():
    limits = ResourceLimits(memory=lambda config: float(config["model"] == "deep"))
    assert "deep" not in searched("far", sources_of(MIXED), limits=limits)


def test_the_users_own_run_on_like_data_counts_even_if_it_tried_one_design():
    own = source("far", 9, 0.9, HISTORY)
    own = replace(
        own, **{name: getattr(own, name)[3:] for name in ("rows", "scores", "costs", "contributions")}
    )
    items = [source(kind, number, 0.1 * number) for kind in ("plain", "tabular") for number in range(4)]
    assert "deep" not in searched("far", sources_of(items, 0.9), stops=True)
    assert "deep" in searched("far", sources_of([*items, own], 0.9), stops=True)


def test_without_knowledge_it_stops_after_four_trials_that_add_nothing():
    strategy = ByContribution(EXPLORING, Evidence(noise=0.01), stops=True)
    trials = [
        Trial(number=n, proposal=Proposal({"n": n}), seed=0, status=Status.COMPLETE, contribution=added)
        for n, added in enumerate([0.02, 0, 0.01, 0.02, 0])
    ]
    offers = [
        strategy.propose(SPACE, sources_of([]), trials[:n], [], np.random.default_rng(0)) for n in (4, 5)
    ]
    assert [offer and offer.config for offer in offers] == [{"model": "unknown"}, None]
