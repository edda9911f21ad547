"""Stores of other people's making, and what their failures may cost."""

import copy
import pickle
import sqlite3
from contextlib import closing

import numpy as np
import optuna
import pytest
from sklearn.datasets import make_blobs

from headstart import AutoClusterer, KnowledgeGraph, TransferSampler
from headstart.errors import StoreError
from headstart.knowledge.address import Address, without_password
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.store import Store

POINTS = make_blobs(60, random_state=0)[0]
FACT = {"space": "svm", "config": {"kernel": "größe"}, "metric": "f1", "direction": "maximize", "score": 0.9}


def objective(trial):
    return trial.suggest_float("x", 0, 1)


@pytest.fixture
def database(postgres):
    """Makes an empty database with an encoding."""
    import psycopg

    def create(encoding):
        url = postgres()
        name = f"{url.rpartition('/')[2]}_{encoding}"
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} ENCODING {encoding} LOCALE 'C' TEMPLATE template0")
        return f"{url}_{encoding}"

    return create


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["sql_ascii", "latin1"])
def test_a_database_in_another_encoding_gives_its_text_back(database, encoding):
    store = database(encoding)
    KnowledgeGraph(store).add_result(dataset="café", **FACT)
    assert KnowledgeGraph(store).best_models("café")[0].config == FACT["config"]
    assert not any("store" in text for text in AutoClusterer(store=store).fit(POINTS).summary_["warnings"])


@pytest.mark.slow
def test_text_that_the_database_cannot_hold_is_the_stores_error(database):
    with pytest.raises(StoreError, match="LATIN1"):
        KnowledgeGraph(database("latin1")).add_result(dataset="心脏", **FACT)


@pytest.mark.slow
@pytest.mark.parametrize(("scheme", "encoding"), [("postgres", "utf8"), ("postgresql", "sql_ascii")])
def test_studies_are_imported_from_postgres(database, scheme, encoding):
    url = database(encoding)
    options = {"connect_args": {"client_encoding": "utf8"}}
    storage = optuna.storages.RDBStorage(url.replace("postgresql", "postgresql+psycopg"), options)
    optuna.create_study(study_name="café", storage=storage).optimize(objective, n_trials=3)
    change = KnowledgeGraph().import_results(url.replace("postgresql", scheme), space="toy")
    assert change.datasets == {"café": 3}


@pytest.mark.parametrize("method", ["__init__", "read", "add"])
def test_no_error_of_the_store_costs_the_model(monkeypatch, home, method):
    def fail(*arguments, **options):
        raise TypeError("cannot use a string pattern on a bytes-like object")

    KnowledgeGraph().add_result(dataset="iris", **FACT)
    monkeypatch.setattr(Store, method, fail)
    model = AutoClusterer(k=3, store=home / "store.sqlite").fit(POINTS)
    assert np.bincount(model.labels_).size == 3
    assert any("bytes-like object" in text for text in model.summary_["warnings"])


def test_a_damaged_row_is_the_stores_error(home):
    KnowledgeGraph().add_result(dataset="iris", **FACT)
    with closing(sqlite3.connect(home / "store.sqlite")) as connection, connection:
        connection.execute("UPDATE datasets SET profile = '{oops'")
    with pytest.raises(StoreError, match="cannot be used"):
        Knowledge().own_datasets()


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("postgresql://me:p:w?/d@db:5432/x", "postgresql://me@db:5432/x"),
        ("postgresql://me@db:5432/x?password=w&sslmode=require", "postgresql://me@db:5432/x?sslmode=require"),
        ("postgresql://db:5432/x?sslpassword=w", "postgresql://db:5432/x"),
    ],
)
def test_an_address_is_pickled_without_its_password_but_copied_with_it(url, expected):
    assert without_password(url) == expected
    address = Address(url=url)
    assert pickle.loads(pickle.dumps(address)).url == expected
    assert copy.deepcopy(address).url == url


@pytest.mark.slow
def test_a_pickled_sampler_has_no_password_and_goes_on_with_the_environments(postgres, monkeypatch):
    store = postgres()
    study = optuna.create_study(sampler=TransferSampler(store, space="toy", dataset="d"))
    study.optimize(objective, n_trials=2)
    saved = pickle.dumps(study)
    assert b"s3cret-word" not in saved
    monkeypatch.setenv("PGPASSWORD", "s3cret-word")
    pickle.loads(saved).optimize(objective, n_trials=1)
    assert Knowledge(store).own_results() == 3
