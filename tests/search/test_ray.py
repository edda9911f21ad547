"""A real cluster of two nodes on loopback."""

import socket
from pathlib import Path

import psutil
import pytest
from ray_cluster import two_nodes

from headstart import AutoClusterer, InputError, NodeClassifier, read_graph
from headstart.knowledge.records import Status
from headstart.search.executors import Placement
from headstart.search.journal import Journal
from headstart.search.loop import Budget, Running, search
from headstart.transfer.strategies import Fixed
from headstart.transfer.strategy import Proposal

pytestmark = pytest.mark.slow


def test_a_search_outlives_a_node_and_both_tasks_run_on_what_is_left(communities, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent))
    strategy, journal = (
        Fixed([Proposal({"do": "sleep", "n": n}) for n in range(24)]),
        Journal(tmp_path / "search", 0),
    )
    with two_nodes(gpus=1) as (address, kill_second):
        with Placement(ray=address).executor("scripted:evaluator", 42, 1) as executor:
            busy, killed = set(), False
            for news in search(None, None, strategy, executor, journal, Budget(), seed=0):
                if not isinstance(news, Running):
                    busy.discard(news.number)
                elif news.progress and not killed:
                    busy.add(news.number)
                    killed = len(busy) == 2 and (kill_second() or True)
        assert killed
        assert sorted(trial.number for trial in journal.trials) == list(range(1, 25))
        assert {trial.status for trial in journal.trials} == {Status.COMPLETE}
        assert {trial.hardware["gpu"] for trial in journal.trials} == {"0"}

        edges, nodes, _ = communities()
        graph = read_graph(edges, nodes=nodes, label="topic")
        assert NodeClassifier(trials=2, ray=address).fit(graph).summary_["trials"][1]["validation"] > 0.5
        assert (AutoClusterer(ray=address).fit_predict(nodes) == AutoClusterer().fit_predict(nodes)).all()


def test_an_address_without_a_cluster_is_refused(free_port):
    placement = Placement(ray=f"127.0.0.1:{free_port()}")
    with pytest.raises(InputError, match="No Ray cluster"), placement.executor("scripted:evaluator", 42, 1):
        pass


def test_a_machine_outside_the_cluster_is_told_how_to_join(monkeypatch):
    monkeypatch.setattr(psutil, "process_iter", lambda attributes: [])
    with socket.create_server(("127.0.0.1", 0)) as head:
        placement = Placement(ray=f"127.0.0.1:{head.getsockname()[1]}")
        with (
            pytest.raises(InputError, match=f"ray start --address {placement.ray} --num-cpus 0"),
            placement.executor("scripted:evaluator", 42, 1),
        ):
            pass
