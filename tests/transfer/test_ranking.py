import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from headstart.graphs.models.cells import CellSpace, config_of
from headstart.knowledge.records import Dataset, Direction, Status, key
from headstart.knowledge.sources import HISTORY, Source, Sources
from headstart.transfer.pooled import Pooled
from headstart.transfer.relevance import rank, relative_scores, relevance, similarities
from headstart.transfer.similarity import similarity
from headstart.transfer.strategies import ByRelevance, SettingsFirst
from headstart.transfer.strategy import Trial, by_score

CELLS = [
    config_of("0123", ["gcn", "gcn", "gcn", "gcn"]),
    config_of("0123", ["gcn", "gcn", "gcn", "gat"]),
    config_of("0000", ["gat", "gin", "sage", "fc"]),
]
SPACE = CellSpace()
KBG = ByRelevance(["size"])


def source(
    scores, *, rows=None, size=0, origin="pack", family="f", settings=None, direction=Direction.MAXIMIZE
):
    dataset = Dataset(name=f"size {size}", fingerprint="", family=family, profile={"size": size})
    rows = np.arange(len(scores)) if rows is None else np.array(rows)
    return Source(
        dataset,
        origin,
        "score",
        direction,
        rows,
        np.array(scores, dtype=float),
        np.ones(len(rows)),
        settings or {},
    )


def known(*items):
    return Sources({"size": 0}, [key(cell) for cell in CELLS], items)


SOURCES = [known(*(source([3, 2, 1], size=s, settings={"s": s}) for s in range(count))) for count in range(5)]


def ranked(sources):
    return rank(sources, similarities(sources, ["size"]))


def drive(strategy, sources, outcomes):
    """The trials of a search in which each proposal in turn gets one of `outcomes`; None is a failure."""
    trials = []
    for number, score in enumerate(outcomes):
        proposal = strategy.propose(SPACE, sources, trials, [], np.random.default_rng(number))
        status = Status.FAILED if score is None else Status.COMPLETE
        trials.append(Trial(number=number, proposal=proposal, seed=0, status=status, score=score))
    return trials


def test_similarity_by_hand():
    others = [{"a": 1, "b": 5, "c": 2}, {"a": 8, "b": 5}, {"d": 1}]
    # a scales to 0, 1/8 and 1, whose cube roots are 1/2 and, capped, 0.8. c is not in the target.
    assert similarity({"a": 0, "b": 5}, others, "abcd") == pytest.approx([1 - 0.5 / 2, 1 - 0.8 / 2, 0.2])


@given(st.lists(st.floats(-1e6, 1e6), min_size=3, max_size=3))
def test_similarity_is_symmetric_bounded_and_highest_for_a_copy(values):
    a, b, c = ({"x": value} for value in values)
    forth, back = similarity(a, [b, c, a], "x"), similarity(b, [a, c], "x")
    assert forth[0] == pytest.approx(back[0])
    assert 0.2 - 1e-9 <= forth.min() <= forth[2] == 1


def test_relevance_is_the_papers_worked_example():
    values = relevance(known(source([0.8, 1, 0.5]), source([0.35, 0.5, 0.1])), np.array([0.735902, 0.724709]))
    assert values[0] == pytest.approx(0.8 * 0.735902 + 0.7 * 0.724709)


def test_a_loss_ranks_the_other_way_round():
    assert relative_scores(source([2, 3], direction=Direction.MINIMIZE)).tolist() == [1, 2 / 3]


def test_being_measured_by_a_small_source_is_no_merit():
    pack = source([1, 0.9, 0.8])
    assert ranked(known(pack, source([0.3], rows=[2]))).relevance == pytest.approx([1, 0.9, 0.8])
    assert ranked(known(pack, source([0.5, 0.9], rows=[0, 2]))).order.tolist() == [2, 1, 0]


def test_fifty_refits_count_as_one_source():
    pack, refit = source([1, 0.5, 0.5]), source([0.8, 1, 0.5], origin=HISTORY, family="weekly")
    once, fifty = (ranked(known(pack, *[refit] * count)) for count in (1, 50))
    assert fifty.relevance == pytest.approx(once.relevance)
    assert fifty.order[0] == 0


def test_kbg_follows_the_ranking_with_the_nearest_settings_and_then_samples():
    sources = known(
        source([1, 2, 3], size=9, settings={"s": "far"}), source([2, 1, 3], settings={"s": "near"})
    )
    proposals = [trial.proposal for trial in drive(KBG, sources, [0.5] * 4)]
    assert [proposal.config for proposal in proposals[:3]] == [CELLS[2], CELLS[0], CELLS[1]]
    assert proposals[3].reason == "drawn at random"
    assert all(proposal.settings == {"s": "near"} for proposal in proposals)


def test_the_neighbour_of_a_failure_is_passed_over():
    assert drive(KBG, known(source([3, 2, 1])), [None, 0.5])[1].proposal.config == CELLS[2]


def test_settings_first_tries_unlike_settings_first_and_keeps_the_best():
    choices = [{"a": 0, "b": 0}, {"a": 0, "b": 1}, {"a": 2, "b": 2}, {"a": 0, "b": 0}]
    sources = known(*(source([3, 2, 1], size=size, settings=s) for size, s in enumerate(choices)))
    trials = drive(SettingsFirst(KBG, ["size"], attempts=3), sources, [0.1, 0.9, 0.2, 0.3])
    assert [trial.proposal.config for trial in trials] == [CELLS[0]] * 3 + [CELLS[1]]
    assert [trial.proposal.settings for trial in trials] == [choices[0], choices[2], choices[1], choices[2]]


@pytest.mark.parametrize(
    "strategy",
    [KBG, SettingsFirst(KBG, ["size"]), Pooled(("size",)), SettingsFirst(Pooled(("size",)), ["size"])],
)
@pytest.mark.parametrize("count", [0, 1, 4])
@given(outcomes=st.lists(st.none() | st.floats(0, 1), min_size=1, max_size=7))
def test_every_strategy_is_repeatable_and_repeats_nothing_tried_or_pending(strategy, count, outcomes):
    sources = SOURCES[count]
    trials = drive(strategy, sources, outcomes)
    assert trials == drive(strategy, sources, outcomes)
    proposals = [trial.proposal for trial in trials]
    proposals.append(strategy.propose(SPACE, sources, trials[:-1], proposals[-1:], np.random.default_rng(99)))
    assert len({proposal.identity for proposal in proposals}) == len(proposals)


def test_trials_are_ordered_by_score_and_then_by_age():
    assert [trial.number for trial in by_score(drive(KBG, known(), [None, 0.5, 0.7, 0.7]))] == [2, 3, 1]
