"""The command on real graphs, by the functions that the benchmarks use."""

import runpy
from pathlib import Path

import pytest

from headstart import NodeClassifier
from headstart.graphs.models.cells import CellSpace, config_of
from headstart.knowledge.graph import Knowledge

pytestmark = pytest.mark.slow

main_job = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks/main_job.py"))


@pytest.mark.parametrize(
    ("name", "least"),
    [("cora", 0.75), ("amazon_computers", 0.85), ("squirrel", 0.28), ("airports_usa", 0.52)],
)
def test_npz_and_csv_give_the_same_good_model(shared, tmp_path, name, least):
    file, options = shared / "graphs" / f"{name}.npz", ["--trials", 1, "--exclude", name]
    first, _ = main_job["fit"]([file, *options, "--out", tmp_path / "npz"])
    second, _ = main_job["fit"]([*main_job["write_csv"](file, tmp_path), *options, "--out", tmp_path / "csv"])
    assert first["trials"][0]["status"] == "complete"
    assert first["test"]["score"] > max(least, first["baselines"]["majority"]["score"])
    assert (tmp_path / "npz/predictions.csv").read_bytes() == (tmp_path / "csv/predictions.csv").read_bytes()
    assert first["test"] == second["test"]


@pytest.mark.parametrize("name", ["cora", "citeseer"])
def test_a_two_layer_gcn_scores_as_in_the_benchmark(shared, name):
    sources = Knowledge("none").sources(CellSpace(), {}, scores="test")
    source = next(source for source in sources if source.dataset.name == name)
    config = config_of("0123", ["skip", "skip", "gcn", "gcn"])
    published = next(
        score for row, score in zip(source.rows, source.scores, strict=True) if sources.config(row) == config
    )
    design = {"space": CellSpace.name, "config": config, "settings": source.settings}
    model = NodeClassifier(config=design).fit(shared / "graphs" / f"{name}.npz")
    assert model.summary_["test"]["score"] == pytest.approx(published, abs=0.03)
