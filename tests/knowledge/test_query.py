"""Questions to the knowledge graph."""

import pandas as pd
import pytest

from headstart import InputError, KnowledgeGraph, recommend


@pytest.fixture(scope="module")
def own_home(tmp_path_factory):
    return tmp_path_factory.mktemp("queried")


@pytest.fixture
def knowledge(runs, own_home, monkeypatch):
    """The user's results without the packs. Its graph is built once."""
    monkeypatch.setenv("HEADSTART_HOME", str(own_home))
    knowledge = KnowledgeGraph()
    knowledge._knowledge.packs = ()
    about = {
        "task": ["heart", "liver", "wine"],
        "Rows (n)": [3, 5, 90],
        "description": ["hearts", "livers", "red wines"],
    }
    knowledge.import_results(runs[0], **runs[1], profiles=pd.DataFrame(about))
    return knowledge


def test_a_users_space_appears_in_the_papers_schema(knowledge):
    found = knowledge.query(
        "MATCH (d:Data {name: $name})-[p:hasPerformance]->(m:Model)-[h:hasOption]->(o:Option) // CALL; LOAD\n"
        "WHERE d.family <> 'a; CALL' RETURN d.rows_n, m.depth, h.parameter, o.name, p.validation AS recall "
        "ORDER BY recall LIMIT 1;",
        {"name": "wine"},
    )
    assert found.to_numpy().tolist() == [[90, 2, "booster", "gbtree", 0.34]]
    counts = knowledge.schema().set_index("name")["count"]
    assert counts[["Data", "Model", "Option", "hasPerformance", "hasOption"]].tolist() == [3, 6, 2, 18, 6]


@pytest.mark.parametrize(
    "cypher",
    [
        "MATCH (d:Data) SET d.name = 'x'",
        "MATCH (d:Data) DETACH DELETE d",
        "CREATE (:Task {id: -1})",
        "LOAD FROM '{file}' RETURN *",
        "WITH 1 AS x LOAD FROM '{file}' RETURN *",
        "UNWIND [1] AS x WITH x LIMIT 1load/**/FROM '{file}' RETURN *",
        "WITH '\\'' AS x CALL read_csv_serial('{file}') RETURN *",
        "RETURN 1; COPY (RETURN 1) TO '{file}'",
        "EXPORT DATABASE '{file}2'",
        "INSTALL json",
        "RETURN 'open",
        "MATCH (d:Absent) RETURN d",
    ],
)
def test_a_query_can_only_read_the_graph(knowledge, tmp_path, cypher):
    (file := tmp_path / "private.csv").write_text("secret\n")
    with pytest.raises(InputError):
        knowledge.query(cypher.replace("{file}", str(file)))
    assert (list(tmp_path.iterdir()), file.read_text()) == ([file], "secret\n")


def test_a_query_has_limits_on_rows_and_time(knowledge):
    with pytest.warns(UserWarning, match="first 4 rows"):
        assert len(knowledge.query("MATCH (m:Model) RETURN m", limit=4)) == 4
    endless = "UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b RETURN sum(a % b)"
    with pytest.raises(InputError, match=r"more than 0\.5 s"):
        knowledge.query(endless, time=0.5)


def test_the_graph_follows_the_store_and_forgets_with_it(runs, home):
    knowledge, count = KnowledgeGraph(), "MATCH (d:Data) RETURN count(*)"
    knowledge._knowledge.packs = ()
    for rows, datasets in (6, 1), (18, 3):
        knowledge.import_results(runs[0][:rows], **runs[1])
        assert knowledge.query(count).iloc[0, 0] == datasets
    knowledge.forget("liver")
    assert not [file for file in home.rglob("*") if file.is_file() and b"liver" in file.read_bytes()]


@pytest.mark.slow
def test_nas_bench_graph_has_the_papers_counts():
    knowledge, own = KnowledgeGraph("none"), "WHERE a.origin = 'nas-bench-graph'"
    facts = dict(knowledge.query(f"MATCH (a)-[r]->() {own} RETURN label(r), count(*)").to_numpy())
    assert (facts["hasPerformance"], sum(facts.values())) == (211_669, 2_540_064)
    entities = dict(
        knowledge.query(f"MATCH (a)-[]->(b) {own} RETURN label(b), count(DISTINCT b.id)").to_numpy()
    )
    assert entities == {
        **{"Domain": 4, "Heterogeneity": 1, "Model": 211_669, "Optimizer": 2, "GPU": 2, "CPU": 2, "OS": 2},
        **{"Topology": 9, "Layer": 9, "Task": 1, "Modality": 1},
    }


@pytest.mark.parametrize("measure", ["ranks", "kbg", "l1", "l2", "pagerank", "kendall", "overlap"])
def test_each_measure_finds_the_like_dataset(knowledge, measure):
    assert [other.dataset for other in knowledge.similar_datasets("heart", measure=measure)] == [
        "liver",
        "wine",
    ]


def test_a_measure_can_be_words_or_a_function(knowledge):
    found = knowledge.similar_datasets({}, space="xgb", measure="description", description="White wine")
    assert found[0].dataset == "wine"
    by_length = recommend(
        space="xgb", measure=lambda target, others: [len(o.dataset.name) for o in others], delta=5
    )
    assert [other.dataset for other in by_length.similar] == ["heart", "liver"]
    for measure, message in (
        ("kendall", "has results"),
        (lambda target, others: [1], "3 finite"),
        ("l3", "not known"),
    ):
        with pytest.raises(InputError, match=message):
            recommend(space="xgb", measure=measure)


def test_tau_keeps_the_relevant_designs(knowledge):
    # On wine the errors are 0.34, 0.35 and then 0.38, so M is 1, 0.97 and 0.89.
    assert len(recommend({"Rows (n)": 100}, space="xgb", sources=1, tau=0.95).designs) == 2
    with pytest.raises(InputError, match=r"tau=1\.5"):
        recommend(space="xgb", tau=1.5)


def test_models_are_alike_by_design_or_by_performance(knowledge):
    config = {"depth": 4, "booster": "dart"}
    assert [other.value for other in knowledge.similar_models(config, space="xgb")] == [0.5, 0.5, 0.5, 0, 0]
    (closest,) = knowledge.similar_models(config, space="xgb", by="performance", top=1)
    assert closest.config == {"depth": 4, "booster": "gbtree"}
    assert closest.value == pytest.approx(
        1 - sum(best / x - best / (x + 0.01) for best, x in ((0.14, 0.22), (0.156, 0.228), (0.34, 0.38))) / 3
    )
