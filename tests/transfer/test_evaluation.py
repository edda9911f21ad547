import networkx as nx
import numpy as np
import pytest
from scipy import stats

from headstart import KnowledgeGraph
from headstart.knowledge.records import Dataset, Direction
from headstart.knowledge.sources import Source
from headstart.transfer import measures
from headstart.transfer.evaluation import epsilon_delta, rls, transferability


def source(scores=(1,), **profile):
    dataset, rows = Dataset(name="", fingerprint="", family="", profile=profile), np.arange(len(scores))
    return Source(dataset, "", "", Direction.MAXIMIZE, rows, np.array(scores, float), rows, {})


def test_the_curve_and_its_area_by_hand():
    # Three models reach 0.98 of the best on the source. They lose 0.1, -0.01 and 0.03 on the target.
    known, target, epsilons = source([100, 99, 98, 50]), source([45, 50, 47.5, 50]), np.array([0, 0.03, 0.1])
    assert epsilon_delta(known, target, 0.98, epsilons) == pytest.approx([1 / 3, 2 / 3, 1])
    assert transferability(known, target, 0.98, epsilons) == pytest.approx(2 / 3)


def test_rls_is_the_r2_of_a_straight_line():
    x, y = np.random.default_rng(0).random((2, 9))
    assert rls(x, y) == pytest.approx(stats.linregress(x, y).rvalue ** 2)


def test_distances_by_hand():
    target, others = source(a=0, b=0), [source(a=1, b=10), source(a=100, b=5), source(c=1)]
    assert measures.minkowski("ab", 1, target, others) == pytest.approx([1 - 1.01 / 2, 1 - 1.5 / 2, 0])
    assert measures.minkowski("ab", 2, target, others)[1] == pytest.approx(1 - (1.25 / 2) ** 0.5)
    assert measures.ranks("ab", target, others) == pytest.approx([0.5, 0.5, 0])


def test_pagerank_equals_networkxs():
    every = [source(a=a, b=b) for a, b in np.random.default_rng(0).random((6, 2))]
    graph = nx.from_numpy_array(np.array([measures.kbg("ab", each, every) for each in every]) - np.eye(6))
    expected = np.array(list(nx.pagerank(graph, 0.9, {0: 1}, tol=1e-12, max_iter=999).values()))[1:]
    assert measures.pagerank("ab", every[0], every[1:]) == pytest.approx(expected / expected.max())


def test_the_default_measure_is_the_best_unsupervised_one_on_our_pack():
    def merit(measure):
        verdicts = KnowledgeGraph("none").score_measure(measure, scores="test")
        return np.mean([verdict.rank_correlation for verdict in verdicts])

    assert max(("ranks", "kbg", "l1", "l2", "pagerank"), key=merit) == measures.DEFAULT
