"""The Knowledge Benchmark Graph paper's tables, from the shipped pack and the paper's own statistics."""

import numpy as np
import pytest

from headstart.graphs.models.cells import CellSpace
from headstart.graphs.profile import KBG_STATISTICS
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.sources import Sources
from headstart.transfer.relevance import relevance
from headstart.transfer.similarity import similarity

TABLE_2 = {
    "cora": 82.53,
    "citeseer": 69.20,
    "pubmed": 76.53,
    "cs": 89.32,
    "physics": 90.34,
    "photo": 90.37,
    "computers": 76.61,
    "arxiv": 71.68,
}
TABLE_11 = {
    "computers": 0.735902,
    "photo": 0.724709,
    "citeseer": 0.69855,
    "pubmed": 0.698388,
    "cs": 0.688489,
    "physics": 0.665778,
    "arxiv": 0.647834,
}


@pytest.fixture(scope="module")
def sources():
    return Knowledge("none").sources(CellSpace(), {}, scores="test")


@pytest.fixture(scope="module")
def by_name(sources):
    return {source.dataset.attributes["aliases"][0]: source for source in sources}


def similarities(by_name, unseen, **options):
    """The paper sets missing statistics to 0, scales over all nine datasets, and then leaves Proteins out."""
    profiles = {
        name: dict.fromkeys(KBG_STATISTICS, 0) | source.dataset.attributes["published_profile"]
        for name, source in by_name.items()
    }
    target = profiles.pop(unseen)
    values = similarity(target, list(profiles.values()), KBG_STATISTICS, **options)
    return {name: value for name, value in zip(profiles, values, strict=True) if name != "proteins"}


@pytest.mark.parametrize("unseen", TABLE_2)
def test_table_2_the_best_model_of_the_nearest_dataset(sources, by_name, unseen):
    values = similarities(by_name, unseen)
    nearest = max(values, key=values.get)
    ranked = relevance(Sources({}, sources.keys, (by_name[nearest],)), np.array([values[nearest]]))
    (score,) = by_name[unseen].scores[by_name[unseen].rows == np.nanargmax(ranked)]
    assert 100 * score == pytest.approx(TABLE_2[unseen], abs=0.011)  # The paper truncates.


def test_table_11_which_the_paper_computed_with_power_1(by_name):
    assert similarities(by_name, "cora", power=1) == pytest.approx(TABLE_11, abs=1e-6)
