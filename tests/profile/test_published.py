import csv

import pytest

from headstart.graphs.profile import CROSS_RF_DESCRIPTORS, KBG_STATISTICS, describe


@pytest.mark.parametrize(
    "name",
    ["cora", "citeseer", "pubmed", "coauthor_cs", "coauthor_physics", "amazon_photo", "amazon_computers"],
)
def test_global_statistics_equal_the_kbg_papers(shared, load, name):
    with (shared / "benchmarks/nas_bench_graph/published-dataset-statistics.csv").open() as file:
        published = next(row for row in csv.DictReader(file) if row["dataset"] == name.split("_")[-1])
    assert published.keys() == {"dataset", "domain", *KBG_STATISTICS}
    expected = {key: float(published[key]) for key in KBG_STATISTICS if not key.startswith("local_")}

    numbers = describe(*load(name))
    assert numbers.keys() == {*KBG_STATISTICS, *CROSS_RF_DESCRIPTORS, "labelled_nodes"}
    assert {key: numbers[key] for key in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "published"),
    [
        # Platonov et al. 2023, "Characterizing graph datasets for node classification".
        ("cora", (0.81, 0.77, 0.59)),
        ("ogbn_arxiv", (0.65, 0.59, 0.45)),
        ("actor", (0.22, 0.00, 0.00)),
        # Platonov et al. 2023, "A critical look at the evaluation of GNNs under heterophily".
        ("minesweeper", (0.68, 0.01, 0.00)),
    ],
)
def test_homophily_and_informativeness_equal_platonovs(load, name, published):
    numbers = describe(*load(name))
    measured = numbers["edge_homophily"], numbers["adjusted_homophily"], numbers["label_informativeness"]
    assert measured == pytest.approx(published, abs=0.005)
