"""Systems that the tests do not run on, simulated."""

import sys
from types import SimpleNamespace

import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

from headstart import InputError, NodeClassifier, boosting, read_graph
from headstart.graphs.catalogue import GNN
from headstart.nn.device import device
from headstart.transfer.strategies import Fixed
from headstart.transfer.strategy import Proposal

NO_OPENMP = "libgomp.so.1: cannot open shared object file: No such file or directory"


@pytest.fixture
def without_openmp(tmp_path, monkeypatch):
    """LightGBM fails to load as it does then, in this process and in workers."""
    (tmp_path / "lightgbm.py").write_text(f"raise OSError({NO_OPENMP!r})")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)


@pytest.mark.parametrize(
    ("system", "remedy"), [("linux", "apt install libgomp1"), ("darwin", "brew install")]
)
def test_a_missing_openmp_is_named_with_its_remedy(without_openmp, monkeypatch, system, remedy):
    monkeypatch.setattr(boosting, "sys", SimpleNamespace(platform=system, modules=sys.modules))
    with pytest.raises(InputError, match=f"{NO_OPENMP}.*{remedy}"):
        boosting.load_lightgbm()


def test_a_fit_without_lightgbm_says_so_and_delivers_another_model(without_openmp, communities):
    edges, nodes, _ = communities()
    proposals = [Proposal(GNN.canonical({"model": kind})) for kind in ("boosted", "network")]
    model = NodeClassifier(trials=2, strategy=Fixed(proposals), store="none")
    summary = model.fit(read_graph(edges, nodes=nodes, label="topic")).summary_
    assert [trial["status"] for trial in summary["trials"]] == ["failed", "complete"]
    assert "LightGBM cannot be loaded" in summary["trials"][0]["error"]
    assert summary["test"]["score"] > 0.7


@pytest.mark.parametrize(("system", "threads"), [("darwin", 1), ("linux", 2)])
def test_lightgbm_has_one_thread_on_macos(monkeypatch, system, threads):
    boosting.load_lightgbm()
    monkeypatch.setattr(boosting, "sys", SimpleNamespace(platform=system, modules=sys.modules))
    with threadpool_limits(2), boosting.safe_threads():
        found = {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "openmp"}
    assert found == {threads}


def test_a_gpu_that_cannot_run_a_kernel_is_passed_over(monkeypatch):
    def ones(*arguments, **options):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nFor more")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", ones)
    with pytest.warns(UserWarning, match=r"no kernel image .* device\), so networks run on the CPU"):
        assert device.__wrapped__().type == "cpu"


def test_a_gpu_that_runs_a_kernel_is_used(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", lambda shape, device: torch.zeros(shape))
    assert device.__wrapped__().type == "cuda"
