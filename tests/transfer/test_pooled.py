"""The default strategy on a small grid whose truth is known."""

import json
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from headstart.knowledge.records import Dataset, Direction, Status, key
from headstart.knowledge.sources import Source, Sources
from headstart.knowledge.space import Space
from headstart.transfer.limits import ResourceLimits
from headstart.transfer.pooled import Pooled
from headstart.transfer.prior import Prior
from headstart.transfer.strategy import Proposal, Trial

POINTS = np.array(list(product(range(15), repeat=2)))
KEYS = [key({"x": x, "y": y}) for x, y in POINTS.tolist()]
POOLED = Pooled(("size",))


class Grid(Space):
    def sample(self, rng):
        return json.loads(KEYS[rng.integers(len(KEYS))])

    def adopt(self, config):
        return config

    def encode(self, configs):
        return np.array([[config["x"], config["y"]] for config in configs]).reshape(-1, 2) / 14


SPACE = Grid("grid")


def hill(peak, points=POINTS):
    return -np.linalg.norm(points - np.array(peak), axis=-1)


def source(peak, *, rows=slice(None), size=0, family=None, costs=None):
    rows = np.arange(len(POINTS))[rows]
    dataset = Dataset(name="", fingerprint="", family=family or str(peak), profile={"size": size})
    costs = np.ones(len(rows)) if costs is None else costs
    return Source(dataset, "pack", "score", Direction.MAXIMIZE, rows, hill(peak)[rows], costs, {})


def known(*items):
    return Sources({"size": 0}, KEYS, items)


def search(sources, peak, count, strategy=POOLED):
    """The points tried, in order."""
    trials, points = [], []
    for number in range(count):
        proposal = strategy.propose(SPACE, sources, trials, [], np.random.default_rng(number))
        points.append(np.array([proposal.config["x"], proposal.config["y"]]))
        trials.append(
            Trial(
                number=number, proposal=proposal, seed=0, status=Status.COMPLETE, score=hill(peak, points[-1])
            )
        )
    return np.array(points)


def test_the_opening_covers_sources_that_disagree_the_most_similar_first():
    tried = search(known(source((2, 12), size=0.01), source((12, 2)), source((7, 7), size=9)), (7, 7), 2)
    assert np.abs(tried - [[12, 2], [2, 12]]).max() <= 1


def test_sources_that_share_no_config_still_point_to_the_peak():
    sources = known(source((10, 4), rows=slice(0, None, 7)), source((10, 4), rows=slice(3, None, 7)))
    assert hill((10, 4), search(sources, (10, 4), 1)).max() >= -2


@pytest.mark.parametrize(
    "sources", [known(source((13, 13)), source((12, 14))), known()], ids=["misleading", "none"]
)
def test_it_finds_the_peak_whatever_the_sources(sources):
    assert hill((2, 3), search(sources, (2, 3), 15)).max() >= -1


def test_a_family_weighs_as_one_source():
    sources = known(source((0, 0)), *[source((9, 9), family="weekly")] * 50)
    assert Prior(SPACE, sources, ("size",), 0).weights[0] == pytest.approx(0.5)


def test_a_short_run_on_the_same_data_reorders_what_it_tried_and_no_more():
    packs, near_peak = [source((10, 4), size=size, family=size) for size in (5, 6, 7)], hill((10, 4)) > -2
    priors = [
        Prior(SPACE, known(*packs, *own), ("size",), 0) for own in ([], [source((11, 5), rows=near_peak)])
    ]
    before, after = (p.expect(list(map(json.loads, KEYS))).scores @ p.weights for p in priors)
    assert np.corrcoef(before, after)[0, 1] > 0.9
    assert after[near_peak].min() > np.quantile(after, 0.8)
    assert hill((11, 5))[after.argmax()] > hill((11, 5))[before.argmax()]


def test_thrift_prefers_the_cheaper_of_two_peaks():
    costs = np.where(POINTS[:, 0] > 7, 30.0, 1.0)
    sources = known(
        source((12, 7), costs=costs), source((2, 7), size=0.1, costs=costs), source((7, 7), size=1)
    )
    assert search(sources, (7, 7), 1)[0, 0] > 7
    assert search(sources, (7, 7), 1, replace(POOLED, limits=ResourceLimits(thrifty=True)))[0, 0] <= 7


def test_it_starts_no_trial_that_the_measured_costs_say_would_not_finish():
    sources = known(source((14, 7), costs=1.1 ** POINTS[:, 0]))
    trials = [
        Trial(number=1, proposal=Proposal({"x": 0, "y": 7}), seed=0, status=Status.COMPLETE, score=0, cost=10)
    ]

    def proposed(seconds):
        strategy = replace(POOLED, limits=ResourceLimits(True, lambda: seconds))
        return strategy.propose(SPACE, sources, trials, [], np.random.default_rng(0)).config["x"]

    assert proposed(1000) >= 13
    assert 10 * 1.1 ** proposed(20) < 25


def test_a_config_that_cannot_fit_in_memory_is_never_proposed():
    strategy = replace(POOLED, limits=ResourceLimits(memory=lambda config: config["x"] / 10))
    assert search(known(source((14, 7))), (14, 7), 12, strategy)[:, 0].max() == 9


def test_a_lucky_score_among_bad_neighbours_is_not_chosen():
    points = [(x, y) for x in (1, 2, 3, 11, 12, 13) for y in (6, 7, 8)]
    scores = {point: hill((12, 7), np.array(point)) for point in points} | {(2, 7): 0.1}
    trials = [
        Trial(number=0, proposal=Proposal({"x": x, "y": y}), seed=0, status=Status.COMPLETE, score=score)
        for (x, y), score in scores.items()
    ]
    assert POOLED.choose(SPACE, known(source((12, 7))), trials)[0].proposal.config == {"x": 12, "y": 7}
