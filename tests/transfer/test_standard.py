"""What every strategy owes the loop, on a small conditional space."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from replay import replay

from headstart.knowledge.domains import Choice, Range
from headstart.knowledge.inference import infer_space
from headstart.knowledge.records import Dataset, Direction, key
from headstart.knowledge.sources import Source, Sources
from headstart.knowledge.space import Parameter, Space
from headstart.search.llm.adviser import Adviser
from headstart.search.llm.prompt import Brief
from headstart.transfer.forest import CrossForest
from headstart.transfer.pooled import Pooled
from headstart.transfer.standard import Standard

SPACE = Space(
    "toy",
    parameters=(
        Parameter("kind", Choice(("tree", "line"))),
        Parameter("depth", Range(1, 6, step=1), lambda config: config["kind"] == "tree"),
        Parameter("rate", Choice((0.1, 0.01))),
    ),
)
CONFIGS = [{"kind": "tree", "depth": d, "rate": r} for d in range(1, 7) for r in (0.1, 0.01)]
CONFIGS += [{"kind": "line", "rate": rate} for rate in (0.1, 0.01)]
STRATEGIES = {name: Standard(name) for name in ("grid", "random", "gp", "sobol", "tpe")}
STRATEGIES |= {"cross-rf": CrossForest(("size",)), "pooled": Pooled(("size",))}
STRATEGIES["retrieval"] = Adviser(None, True, Brief("", ""), ("size",))


def score(config, size=5):
    return -abs(config.get("depth", 0) - size) + config["rate"]


def sources(size):
    def source(own):
        dataset, rows = (
            Dataset(name="", fingerprint="", family=str(own), profile={"size": own}),
            np.arange(14),
        )
        return Source(
            dataset, "", "", Direction.MAXIMIZE, rows, np.array([score(c, own) for c in CONFIGS]), rows, {}
        )

    return Sources({"size": size}, list(map(key, CONFIGS)), tuple(map(source, (1, 1.2, 1.4, 4.8, 5, 5.2))))


def tried(name, seed=0, size=5, **budget):
    trials = replay(SPACE, sources(size), STRATEGIES[name], lambda config: (score(config), 0), seed, **budget)
    return [trial.proposal.config for trial in trials]


@pytest.mark.parametrize("name", STRATEGIES)
def test_a_strategy_offers_each_config_once_and_repeats_under_a_seed(name):
    whole = tried(name)
    assert sorted(map(key, whole)) == sorted(map(key, CONFIGS))
    assert tried(name, trials=2) == whole[:2]


@pytest.mark.parametrize("size", [1, 5])
def test_cross_rf_starts_from_the_best_of_datasets_with_like_descriptors(size):
    assert tried("cross-rf", size=size, trials=1)[0]["depth"] == size


def test_a_search_stops_for_patience_or_at_its_goal():
    scores = list(map(score, tried("random", patience=3)))
    assert len(scores) - 1 - np.argmax(scores) == 3
    *before, last = map(score, tried("random", goal=0))
    assert last >= 0 > max(before)


def test_a_spaces_conditions_and_ranges_are_inferred_from_its_configs():
    rng = np.random.default_rng(0)
    configs = [{**SPACE.sample(rng), "alpha": 10 ** rng.uniform(-5, 0)} for _ in range(200)]
    inferred = infer_space("toy", configs)
    assert all(("depth" in (config := inferred.sample(rng))) == (config["kind"] == "tree") for _ in range(50))
    assert inferred.domains()["alpha"].log


@given(
    st.integers(1, 50), st.integers(0, 50), st.booleans(), st.sampled_from([1, 0.5, None]), st.floats(-1, 2)
)
def test_a_range_gives_only_its_own_values(low, width, log, step, position):
    domain = Range(low, low + width, log, step)
    value = domain.at(position)
    assert low <= value <= low + width
    assert domain.spelling(value) == value
    assert domain.at(domain.positions([value])[0]) == pytest.approx(value)
