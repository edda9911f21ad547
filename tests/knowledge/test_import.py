"""Results in and out of the store."""

import json

import numpy as np
import optuna
import pandas as pd
import pytest
import rdflib
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from headstart import InputError, KnowledgeGraph, TransferSampler, recommend
from headstart.knowledge.graph import Knowledge


def everything(knowledge):
    return [
        table.to_pylist() for _, table in Knowledge(knowledge).tables(packs=False)
    ], knowledge.own_datasets()


def configs(knowledge, space):
    return [
        json.loads(text)
        for _, table in Knowledge(knowledge).tables([space])
        for text in table["config"].to_pylist()
    ]


def test_a_table_is_added_once_and_a_grown_one_adds_its_new_rows(store, runs):
    (table, layout), knowledge = runs, KnowledgeGraph(store)
    assert knowledge.import_results(table[:12], **layout, dry_run=True).results == 12
    assert knowledge.own_datasets() == []
    assert knowledge.import_results(table[:12], **layout).datasets == {"heart": 6, "liver": 6}
    grown = pd.concat([table, table[:1]]).sample(frac=1, random_state=0)
    dry, real = (knowledge.import_results(grown, **layout, dry_run=dry) for dry in (True, False))
    assert (dry.datasets, dry.known) == (real.datasets, real.known) == ({"wine": 6, "heart": 1}, 12)
    assert knowledge.import_results(grown, **layout).results == 0
    best = knowledge.best_models("HEART", top=1)[0]
    assert (best.config, best.value) == ({"booster": "gbtree", "depth": 8}, 0.14)


SAVED = {
    "semicolons and decimal commas": lambda table: table.to_csv(index=False, sep=";", decimal=",").encode(),
    "byte-order mark and Windows lines": lambda t: t.to_csv(index=False, lineterminator="\r\n").encode(
        "utf-8-sig"
    ),
    "utf-16 with tabs": lambda table: table.to_csv(index=False, sep="\t").encode("utf-16"),
    "title and blank rows": lambda t: (
        "Runs of May\n\n" + t.to_csv(index=False).replace("\nw", "\n\nw")
    ).encode(),
    "padded, recased names": lambda t: (
        t.rename(columns=lambda name: f" {name.upper()} ").to_csv(index=False).encode()
    ),
    "recased datasets": lambda table: (
        table.assign(task=table["task"].str.title()).to_csv(index=False).encode()
    ),
    "xlsx": None,
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_saved_another_way_holds_the_same_results(runs, tmp_path, way):
    (table, layout), knowledge, file = (
        runs,
        KnowledgeGraph(),
        tmp_path / f"runs.{'csv' if SAVED[way] else way}",
    )
    file.write_bytes(SAVED[way](table)) if SAVED[way] else table.to_excel(file, index=False)
    knowledge.import_results(table, **layout)
    change = knowledge.import_results(file, **layout)
    assert (change.results, change.known) == (0, 18)


def test_cells_keep_their_kinds(tmp_path):
    (tmp_path / "t.csv").write_text(
        'd,code,depth,norm,bias,s\na,0011,None,none,True,1\na,0120,3,batch,false,\na,1,3.0,"64,32",,2\n'
    )
    knowledge, columns = KnowledgeGraph(), "code,depth,norm,bias"
    knowledge.import_results(
        tmp_path / "t.csv", space="s", dataset="d", metric="s", direction="max", config=columns
    )
    assert configs(knowledge, "s") == [
        {"code": "0011", "depth": None, "norm": "none", "bias": True},
        {"code": "0120", "depth": 3, "norm": "batch", "bias": False},
        {"code": 1, "depth": 3.0, "norm": "64,32"},
    ]
    assert [row["status"] for row in everything(knowledge)[0][0]] == ["complete", "failed", "complete"]


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        ("wine,3,dart,oops", {}, r"line 20, column 'error': 'oops' is not a number"),
        (",3,dart,0.5", {}, r"line 20, column 'task' is blank"),
        ("wine,,,0.5", {}, r"line 20 has no value in any config= column"),
        ("", {"metric": "eror"}, "no column 'eror'"),
        ("", {"direction": "up"}, "maximize or minimize"),
        ("", {"direction": None}, "needs direction="),
        ("", {"space": "gnn"}, "line 2 is not a config of the space gnn"),
    ],
)
def test_a_bad_table_names_its_fault_and_adds_nothing(runs, tmp_path, row, options, message):
    (tmp_path / "runs.csv").write_text(runs[0].to_csv(index=False) + row)
    with pytest.raises(InputError, match=message):
        KnowledgeGraph().import_results(tmp_path / "runs.csv", **runs[1] | options)
    assert KnowledgeGraph().own_datasets() == []


def test_a_direction_is_never_turned_round_and_a_corrected_score_is_noticed(runs):
    (table, layout), knowledge = runs, KnowledgeGraph()
    knowledge.import_results(table, **layout)
    with pytest.raises(InputError, match="with the direction minimize"):
        knowledge.import_results(table, **layout | {"direction": "maximize"})
    corrected = table.assign(error=[0.9, *table["error"][1:]])
    assert "1 earlier result " in knowledge.import_results(corrected, **layout).notes[0]


def test_optunas_own_table_keeps_its_states_and_durations(tmp_path):
    study = optuna.create_study()
    study.optimize(objective, n_trials=4)
    table = study.trials_dataframe().fillna({"value": 0.0}).assign(duration=pd.Timedelta(seconds=2))
    table.to_csv(tmp_path / "trials.csv")
    for name, source in ("frame", table), ("file", tmp_path / "trials.csv"):
        layout = {"metric": "value", "direction": "min", "config": "params_x", "cost": "duration"}
        KnowledgeGraph().import_results(source, space="toy", name=name, **layout)
    found = [(row["status"], row["cost"]) for row in everything(KnowledgeGraph())[0][0]]
    assert found == [("complete", 2), ("pruned", 2), ("failed", 2), ("complete", 2)] * 2


def test_what_is_known_of_a_dataset_grows(runs):
    for space, about in (
        ("xgb", {"rows": 3, "domain": "health"}),
        ("other", {"columns": 5, "family": "organs"}),
    ):
        profiles = pd.DataFrame([{"task": "heart", **about}])
        KnowledgeGraph().import_results(runs[0][:6], **runs[1] | {"space": space}, profiles=profiles)
    (heart,) = KnowledgeGraph().own_datasets()
    assert (heart.profile, heart.family, heart.attributes) == (
        {"rows": 3, "columns": 5},
        "organs",
        {"domain": "health"},
    )


def test_datasets_that_share_no_config_are_pooled_by_a_surrogate():
    table = pd.DataFrame({"set": list("abcd") * 50, "rate": np.random.default_rng(0).random(200)})
    table["loss"] = abs(table["rate"] - np.where(table["set"] == "a", 0.9, 0.1))
    profiles = pd.DataFrame({"set": list("abcd"), "rows": [1, 100, 102, 99]})
    KnowledgeGraph().import_results(
        table, space="x", dataset="set", metric="loss", direction="min", config="rate", profiles=profiles
    )
    for strategy in None, "kbg":
        assert recommend({"rows": 101}, space="x", strategy=strategy).designs[0].design.config["rate"] < 0.2


def test_profiles_steer_the_recommendation(runs):
    profiles = pd.DataFrame(
        {"task": ["heart", "liver", "Wine"], "rows": [300, 500, 9000], "family": ["body", "body", ""]}
    )
    KnowledgeGraph().import_results(runs[0], **runs[1], profiles=profiles)
    depths = [
        recommend({"rows": rows}, space="xgb", sources=1).designs[0].design.config["depth"]
        for rows in (200, 9500)
    ]
    assert depths == [8, 2]
    assert [other.dataset for other in recommend(space="xgb", exclude="heart").similar] == ["wine"]


def objective(trial):
    if (x := trial.suggest_float("x", 0, 1)) is not None and trial.number == 1:
        raise optuna.TrialPruned
    return float("nan") if trial.number == 2 else x


@pytest.mark.parametrize("kind", ["sqlite", "journal"])
def test_studies_keep_their_directions_and_a_grown_one_adds_its_new_trials(tmp_path, kind):
    file, knowledge = tmp_path / "my studies.db", KnowledgeGraph()
    journal = optuna.storages.journal.JournalFileBackend
    storage = f"sqlite:///{file}" if kind == "sqlite" else optuna.storages.JournalStorage(journal(str(file)))
    for name, directions in {
        "a-up": ["maximize"],
        "a-down": ["minimize"],
        "a-both": ["minimize"] * 2,
        "b": ["minimize"],
    }.items():
        study = optuna.create_study(study_name=name, storage=storage, directions=directions)
        study.optimize(
            lambda trial, each=directions: [objective(trial)] * len(each),
            n_trials=4 if len(directions) == 1 else 1,
        )
    before, change = file.read_bytes(), knowledge.import_results(file, space="toy", studies="a-*")
    assert (change.datasets, file.read_bytes()) == ({"a-up": 4, "a-down": 4}, before)
    assert change.notes == ("Skipped the study 'a-both', which has several objectives.",)
    rows = {(row["dataset"], row["number"]): row for row in everything(knowledge)[0][0]}
    assert [rows["named/a-up", number]["status"] for number in range(3)] == ["complete", "pruned", "failed"]
    assert (rows["named/a-up", 0]["direction"], rows["named/a-down", 0]["direction"]) == (
        "maximize",
        "minimize",
    )
    optuna.load_study(study_name="a-up", storage=storage).optimize(objective, n_trials=2)
    assert knowledge.import_results(file, space="toy", studies="a-*").datasets == {"a-up": 2}
    with pytest.raises(InputError, match=r"No study .* matches 'c'"):
        knowledge.import_results(file, space="toy", studies="c")


def test_a_study_that_the_sampler_remembered_is_not_imported_again(tmp_path):
    url = f"sqlite:///{tmp_path}/studies.db"
    optuna.create_study(storage=url, sampler=TransferSampler(space="toy", dataset="d")).optimize(
        objective, n_trials=4
    )
    assert KnowledgeGraph().import_results(url, space="toy").known == 4


def test_another_programs_database_is_refused_and_left_alone(runs, tmp_path):
    KnowledgeGraph(tmp_path / "other").import_results(runs[0], **runs[1])
    before = (tmp_path / "other").read_bytes()
    with pytest.raises(InputError, match="cannot be read as an Optuna storage"):
        KnowledgeGraph().import_results(tmp_path / "other", space="toy")
    assert (tmp_path / "other").read_bytes() == before


def test_an_export_is_read_back_without_loss(store, runs, tmp_path):
    mine, theirs = KnowledgeGraph(store), KnowledgeGraph(tmp_path / "theirs")
    mine.import_results(
        runs[0], **runs[1], profiles=pd.DataFrame({"task": ["wine"], "n": [0.1], "description": ["é"]})
    )
    optuna.create_study(sampler=TransferSampler(mine, space="toy", dataset="d")).optimize(
        objective, n_trials=4
    )
    assert mine.export(tmp_path / "k.parquet") == {"results": 22}
    assert [theirs.import_results(tmp_path / "k.parquet").results for _ in range(2)] == [22, 0]
    assert everything(theirs) == everything(mine)


@pytest.mark.parametrize(
    ("column", "value"), [("config", "[1]"), ("status", "fine"), ("space", "gnn"), ("run", None)]
)
def test_a_damaged_export_is_refused(runs, tmp_path, column, value):
    KnowledgeGraph().import_results(runs[0], **runs[1])
    KnowledgeGraph().export(file := tmp_path / "k.parquet")
    table = parquet.read_table(file)
    place = table.column_names.index(column)
    parquet.write_table(table.set_column(place, column, [[value, *table[column].to_pylist()[1:]]]), file)
    with pytest.raises(InputError, match=r"damaged export|no config of gnn"):
        KnowledgeGraph(tmp_path / "theirs").import_results(file)


def test_an_export_replaces_no_other_file(runs, tmp_path):
    KnowledgeGraph().import_results(runs[0], **runs[1])
    runs[0].to_parquet(tmp_path / "runs.parquet")
    for out in tmp_path / "runs.parquet", tmp_path:
        with pytest.raises(InputError, match="Choose another out="):
            KnowledgeGraph().export(out)


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0")).map(lambda text: f'a"\\\n{text}z'))
def test_an_independent_parser_reads_any_name_back_from_rdf(runs, tmp_path_factory, text):
    folder = tmp_path_factory.mktemp("rdf")
    knowledge, ours = KnowledgeGraph(folder / "store"), rdflib.Namespace("urn:headstart:")
    knowledge.import_results(runs[0][:6].assign(task=text), **runs[1])
    assert knowledge.export(folder / "k.ttl", space="xgb") == {"entities": 9, "facts": 12}
    graph = rdflib.Graph().parse(folder / "k.ttl")
    (data,) = graph.subjects(rdflib.RDF.type, ours.Data)
    assert str(graph.value(data, ours.name)) == knowledge.own_datasets()[0].name
    scores = [
        graph.value(fact, ours.validation).toPython()
        for fact in graph.subjects(ours.relation, ours.hasPerformance)
    ]
    assert sorted(scores) == sorted(runs[0]["error"][:6])
    assert len(list(graph.objects(data, ours.hasPerformance))) == 6


def test_neo4js_files_join_up(tmp_path):
    counts = KnowledgeGraph().export(tmp_path / "neo", space="gnn")
    files = [line.split("=") for line in (tmp_path / "neo/import.args").read_text().splitlines()[2:]]
    tables = {
        kind: [pd.read_csv(tmp_path / "neo" / f[2]) for f in files if f[0] == kind] for kind, *_ in files
    }
    ids = pd.concat(table["id:ID"] for table in tables["--nodes"])
    ends = pd.concat(table[[":START_ID", ":END_ID"]] for table in tables["--relationships"])
    assert (ids.nunique(), len(ids), len(ends)) == (counts["entities"], counts["entities"], counts["facts"])
    assert ends.isin(set(ids)).all(axis=None)


def test_forget_removes_what_it_is_told_and_no_more(store, runs):
    knowledge = KnowledgeGraph(store)
    for space in "xgb", "other":
        knowledge.import_results(runs[0], **runs[1] | {"space": space})
    assert knowledge.forget("Wine", dry_run=True).results == knowledge.forget("Wine").results == 12
    assert knowledge.forget(run="xgb/heart/error").datasets == {"heart": 6}
    assert knowledge.forget(space="other").datasets == {"heart": 6, "liver": 6}
    assert [known.name for known in knowledge.own_datasets()] == ["liver"]
    for nothing in {"dataset": "cora"}, {}:
        with pytest.raises(InputError):
            knowledge.forget(**nothing)
    assert len(configs(knowledge, "xgb")) == 6


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "metric", "columns", "count"),
    [
        (
            "graphgym/round1",
            "valid_acc",
            "batch,l_pre,l_mp,l_post,stage,bn,act,drop,agg,optim,lr,epoch",
            3323,
        ),
        ("graphgym/round2_link", "valid_auc", "l_pre,l_mp,l_post,stage,agg", 1051),
        ("mdesign/node", "valid_acc", "neigh,norm,agg,comb,l_mp,stage", 30800),
        ("deepar/deepar", "metric_CRPS", "hp_num_layers,hp_num_cells,hp_learning_rate_log", 2510),
    ],
)
def test_published_tables_go_in_by_the_general_path(shared, file, metric, columns, count):
    layout = {"dataset": "dataset", "metric": metric, "direction": "min" if "CRPS" in metric else "max"}
    path = shared / f"benchmarks/{file}.parquet"
    assert KnowledgeGraph().import_results(path, space="theirs", config=columns, **layout).results == count
    for strategy in "kbg", "pooled":
        assert set(recommend(space="theirs", strategy=strategy).designs[0].design.config) == set(
            columns.split(",")
        )


def test_declared_columns_and_blanks_are_obeyed(tmp_path):
    (file := tmp_path / "runs.csv").write_text(
        "version,memory,error\n1.10,4 GB,0.2\n1.1,8 GB,0.1\n2,tbd,crash\n"
    )
    layout = {
        "space": "s",
        "name": "d",
        "metric": "error",
        "direction": "min",
        "config": ["version", "memory"],
    }
    knowledge = KnowledgeGraph(tmp_path / "store")
    knowledge.import_results(
        file, column=["version=category", "memory=number"], missing=["tbd", "crash"], **layout
    )
    assert [model.config for model in knowledge.best_models("d")] == [
        {"version": "1.1", "memory": 8},
        {"version": "1.10", "memory": 4},
    ]
