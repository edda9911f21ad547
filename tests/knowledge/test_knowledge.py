import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import fields, replace

import pytest
from alembic.script import ScriptDirectory

from headstart import InputError, KnowledgeGraph, NodeClassifier, read_graph, recommend
from headstart.graphs.models.cells import CellSpace
from headstart.knowledge import pack
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.records import Dataset, Direction, Result, Status
from headstart.knowledge.space import Space
from headstart.knowledge.store import FORMAT

DATASET = Dataset(
    name="Mine'; --", fingerprint="abc", family="mine", attributes={"a": [1]}, profile={"n": 3.0}
)


Toy = Space("toy")


def results(*changes):
    template = Result(
        dataset="abc", space="toy", space_version=1, config={"x": 1}, metric="m", run="r", number=0
    )
    return [replace(template, number=number, **change) for number, change in enumerate(changes)]


def scores(knowledge, **options):
    sources = knowledge.sources(Toy, {}, **options)
    return [
        {sources.config(row)["x"]: score for row, score in zip(s.rows, s.scores, strict=True)}
        for s in sources
    ]


def execute(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def test_the_pack_has_every_result_of_the_benchmark():
    sources = Knowledge("none").sources(CellSpace(), {})
    assert (len(sources), len(sources.keys), sum(len(source.rows) for source in sources)) == (
        9,
        26_206,
        211_669,
    )


def test_the_pack_holds_the_papers_example_fact(nas_bench_graph):
    row = {name: column[0] for name, column in nas_bench_graph.read(pack.SCHEMA.names).items()}
    assert row["config"] == '{"op1":"gat","op2":"gat","op3":"gat","op4":"gat","topology":"0000"}'
    assert (row["test"], row["parameters"]) == (0.797, 1_736_711)
    assert (row["validation"], row["cost"]) == pytest.approx((0.773333, 0.005922), abs=1e-6)


def test_records_packs_and_the_store_have_the_same_columns(tmp_path):
    Knowledge(tmp_path / "s").record(DATASET, [])
    columns = [row[1] for row in execute(tmp_path / "s", "PRAGMA table_info(results)")]
    assert [field.name for field in fields(Result)] == pack.SCHEMA.names == columns[1:]
    migrations = ScriptDirectory(str(pack.FOLDER.parent / "migrations"))
    assert migrations.get_current_head() == str(FORMAT)


def test_reading_creates_no_store_and_none_writes_nothing(home):
    assert scores(Knowledge()) == []
    Knowledge("none").record(DATASET, results({"validation": 1}))
    assert list(home.iterdir()) == []


def test_results_come_back_once_however_often_they_are_added(store):
    for _ in range(2):
        Knowledge(store).record(
            DATASET, results({"validation": 0.5}, {"validation": 0.7, "config": {"x": 2}})
        )
    assert Knowledge(store).datasets()[-1] == DATASET
    assert scores(Knowledge(store)) == [{1: 0.5, 2: 0.7}]
    assert Knowledge(store).latest() == 2


def test_only_complete_full_size_results_of_the_same_version_are_pooled(store):
    others = [{"status": s} for s in Status if s is not Status.COMPLETE] + [
        {"fidelity": 0.1},
        {"space_version": 2},
    ]
    knowledge = Knowledge(store)
    knowledge.record(
        DATASET, results({"validation": 0.5}, *({"validation": 0.9} | other for other in others))
    )
    assert scores(knowledge) == [{1: 0.5}]


@pytest.mark.parametrize(("direction", "score", "settings"), [("maximize", 0.6, "b"), ("minimize", 0.5, "a")])
def test_a_config_scores_its_mean_under_its_best_settings(store, direction, score, settings):
    runs = [("a", 0.1), ("a", 0.9), ("b", 0.6)]
    changes = ({"settings": {"s": s}, "validation": v, "direction": Direction(direction)} for s, v in runs)
    knowledge = Knowledge(store)
    knowledge.record(DATASET, results(*changes))
    (source,) = knowledge.sources(Toy, {})
    assert (source.scores.tolist(), source.settings) == ([score], {"s": settings})


def test_a_name_from_a_file_in_another_encoding_is_remembered(store):
    Knowledge(store).record(replace(DATASET, name="caf\udce9"), results({"validation": 1}))
    assert KnowledgeGraph(store).forget("caf?").results == 1


def test_metrics_and_label_budgets_are_separate_sources(store):
    knowledge = Knowledge(store)
    changes = {"validation": 1}, {"validation": 2, "metric": "other"}, {"validation": 3, "label_budget": 9}
    knowledge.record(DATASET, results(*changes))
    assert sorted(found[1] for found in scores(knowledge)) == [1, 2, 3]


def test_the_knowledge_can_be_seen_as_it_was(store):
    knowledge, (first, second) = Knowledge(store), results({"validation": 0.2}, {"validation": 0.4})
    knowledge.record(DATASET, [first])
    mark = knowledge.latest()
    knowledge.record(DATASET, [second])
    assert (scores(knowledge, as_of=mark), scores(knowledge)) == ([{1: 0.2}], [{1: pytest.approx(0.3)}])


def test_a_snapshot_follows_the_store(store, home, monkeypatch):
    monkeypatch.setattr("headstart.knowledge.graph.FEWEST_RESULTS", 1)
    knowledge, (first, second) = Knowledge(store), results({"validation": 0.2}, {"validation": 0.4})
    knowledge.record(DATASET, [first])
    assert scores(knowledge) == scores(knowledge) == [{1: 0.2}]
    knowledge.record(DATASET, [second])
    assert (scores(knowledge), scores(knowledge, as_of=1)) == ([{1: pytest.approx(0.3)}], [{1: 0.2}])
    assert len(list(home.glob("cache/*"))) == 1
    KnowledgeGraph(store).forget(space="toy")
    assert (scores(knowledge), list(home.glob("cache/*"))) == ([], [])


def test_excluding_a_dataset_excludes_its_family():
    names = {s.dataset.name for s in Knowledge().sources(CellSpace(), {}, exclude=["Photo", "coauthor_cs"])}
    assert names == {"cora", "citeseer", "pubmed", "ogbn_arxiv", "ogbn_proteins"}
    with pytest.raises(InputError, match="Did you mean citeseer"):
        Knowledge().families(["citseer"])


def test_a_known_graph_is_recognised_in_any_order(shared):
    graph = read_graph(shared / "graphs/cora.npz")
    order = graph.ids.argsort()
    found = recommend(read_graph(graph.edges[order][:, order]), top=2, space="nas-bench-graph")
    assert (found.known_as, found.similar[0].dataset, len(found.designs)) == ("cora", "cora", 2)
    assert not [other for other in recommend(graph, exclude="cora").similar if "cora" in other.dataset]


def test_evidence_is_the_validation_score_and_rank_on_each_dataset():
    sources, (first,) = (
        Knowledge().sources(CellSpace(), {}),
        recommend(top=1, space="nas-bench-graph").designs,
    )
    row = next(row for row in range(len(sources.keys)) if sources.config(row) == first.design.config)
    for source, fact in zip(sources.items[:8], first.evidence, strict=False):
        (score,) = source.scores[source.rows == row]
        place = sorted(source.scores, reverse=True).index(score) + 1
        assert (fact.source.dataset, fact.score, fact.rank) == (source.dataset.name, score, place)
    assert len(first.evidence) >= 8


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: execute(path, "UPDATE headstart_format SET version_num = '99'"), "has format 99"),
        (lambda path: execute(path, "DROP TABLE headstart_format"), "another program's database"),
        (lambda path: path.write_text("my notes, not a database" * 9), "cannot be used.*or none"),
    ],
)
def test_a_store_that_is_not_ours_to_read_is_refused_and_left_alone(tmp_path, damage, message):
    path = tmp_path / "store.sqlite"
    Knowledge(path).record(DATASET, [])
    damage(path)
    before = path.read_bytes()
    with pytest.raises(InputError, match=message):
        Knowledge(path).record(DATASET, results({}))
    assert path.read_bytes() == before


def test_eight_processes_that_create_a_store_together_lose_nothing(store):
    script = """
import sys
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.records import Dataset, Result
knowledge = Knowledge(sys.argv[2])
for n in range(10):
    result = Result(dataset="d", space="s", space_version=1, config={}, metric="m", run=sys.argv[1], number=n)
    knowledge.record(Dataset(name="d", fingerprint="d", family="d"), [result])
"""
    writers = [subprocess.Popen([sys.executable, "-c", script, name, store]) for name in "abcdefgh"]
    assert [writer.wait() for writer in writers] == [0] * 8
    ((_, table),) = Knowledge(store).tables(["s"])
    assert len(table) == 80


@pytest.mark.parametrize(
    "url", ["me:s3cret@db/x", "db/x?user=me@corp&password=s3cret", "me:s3?cret@db/x?a=b"]
)
def test_an_address_is_shown_without_its_password(url):
    assert "s3" not in f"{Knowledge(f'postgresql://{url}').address}"


@pytest.mark.slow
def test_a_password_reaches_no_message_and_no_run_folder(postgres, communities, tmp_path):
    url = postgres()
    for wrong in url.replace("s3cret", "s3cret-not"), url + "_absent", url.replace("-word", "@word"):
        with pytest.raises(InputError) as error:
            Knowledge(wrong).datasets()
        assert "s3cret" not in str(error.value)
        assert "word@" not in str(error.value)
    edges, nodes, _ = communities()
    NodeClassifier(trials=1, store=url).fit(read_graph(edges, nodes=nodes, label="topic"), out=tmp_path)
    assert Knowledge(url).latest() == 1
    assert not [file for file in tmp_path.rglob("*.*") if b"s3cret" in file.read_bytes()]
