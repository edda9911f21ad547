import os
import shutil
import signal
import socket
import subprocess
import tempfile
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

from headstart.errors import on_command_line
from headstart.knowledge.pack import shipped

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
# A shell starts its background jobs deaf to Ctrl-C, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared():
    """The folder of real data beside the checkout. It is not ours to ship."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared/data is absent")
    return folder


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """No test touches the developer's own store."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HEADSTART_HOME", str(folder))
    return folder


@pytest.fixture
def flags():
    """Messages name options as the command line does."""
    with on_command_line():
        yield


@pytest.fixture(scope="session")
def communities():
    """Makes the edge and node tables of a graph in which both links and features tell the class."""

    def make(sizes=(100, 100, 100), *, signal=1.0, homophily=0.9, labelled=1.0, seed=0):
        rng = np.random.default_rng(seed)
        classes = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
        ids = np.array([f"n{node}" for node in range(len(classes))])
        starts = np.repeat(np.arange(len(classes)), 3)
        alike = [rng.choice(np.flatnonzero(classes == classes[start])) for start in starts]
        ends = np.where(rng.random(len(starts)) < homophily, alike, rng.integers(len(ids), size=len(starts)))
        values = rng.normal(size=(len(ids), 6)) + signal * (classes[:, None] == np.arange(6))
        nodes = pd.DataFrame(values.round(4), columns=[f"f{column}" for column in range(6)])
        nodes.insert(0, "id", ids)
        topics = pd.Series(np.array(["ant", "bee", "cat", "dog", "elk", "fox"])[classes])
        nodes["topic"] = topics.where(rng.random(len(ids)) < labelled)
        return pd.DataFrame({"source": ids[starts], "target": ids[ends]}), nodes, topics.to_numpy()

    return make


@pytest.fixture(scope="session")
def labelled_as(communities):
    """Like `communities`, with a `topic` of the given kind. The truth is as `predict` gives it."""

    def make(kind, sizes=(100, 100, 100), *, labelled=1.0, seed=0):
        edges, nodes, truth = communities(sizes, labelled=labelled, seed=seed)
        cells, large = truth, nodes["f4"].to_numpy() > 0.5
        if kind == "number":
            noise = np.random.default_rng(seed).normal(size=len(truth))
            cells = truth = (
                50 + 10 * np.unique(truth, return_inverse=True)[1] + nodes["f4"].to_numpy() + noise
            )
        elif kind == "tags":
            cells = np.where(large, truth + ";large", truth)
            truth = np.column_stack([truth[:, None] == np.unique(truth), large]).astype(int)
        return edges, nodes.assign(topic=pd.Series(cells).where(nodes["topic"].notna())), truth

    return make


@pytest.fixture(scope="session")
def small_design():
    """A network that trains in a moment."""
    config = {"topology": "0123", "op1": "skip", "op2": "skip", "op3": "gcn", "op4": "sage"}
    return {"space": "nas-bench-graph", "config": config, "settings": {"width": 16, "epochs": 60}}


@pytest.fixture(scope="session")
def nas_bench_graph():
    return next(pack for pack in shipped() if pack.name == "nas-bench-graph")


@pytest.fixture(scope="session")
def program():
    """Finds a program. Without it a test is skipped, but in CI, which installs them all, it fails."""

    def find(name, *patterns):
        found = shutil.which(name) or next((path for each in patterns for path in Path("/").glob(each)), None)
        return found or (pytest.fail if os.environ.get("HEADSTART_CI") else pytest.skip)(
            f"{name} is not installed"
        )

    return find


@pytest.fixture(scope="session")
def free_port():
    def find():
        with socket.create_server(("127.0.0.1", 0)) as probe:
            return probe.getsockname()[1]

    return find


@pytest.fixture(scope="session")
def postgres(program, free_port):
    """Makes an empty database on a real server, and gives its URL."""
    import psycopg

    tools, port = Path(program("initdb", "usr/lib/postgresql/*/bin/initdb")).resolve().parent, free_port()
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text("s3cret-word")
        if user:
            shutil.chown(folder, user)
        run = partial(subprocess.run, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        run(
            [
                tools / "initdb",
                "-D",
                "data",
                "-U",
                "team",
                "--pwfile=password",
                "-A",
                "scram-sha-256",
                "-E",
                "UTF8",
                "-N",
            ]
        )
        run([tools / "pg_ctl", "-D", "data", "-o", f"-p {port} -h 127.0.0.1 -k {folder} -F", "-w", "start"])
        server, numbers = f"postgresql://team:s3cret-word@127.0.0.1:{port}", count()

        def create():
            with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {(name := f'store_{next(numbers)}')}")
            return f"{server}/{name}"

        yield create
        run([tools / "pg_ctl", "-D", "data", "-m", "immediate", "stop"])


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def store(request, tmp_path):
    """An empty store of each kind."""
    return (
        str(tmp_path / "store.sqlite") if request.param == "sqlite" else request.getfixturevalue("postgres")()
    )


@pytest.fixture(scope="session")
def runs():
    """A small table of results, in which a deeper tree is better on `heart` and worse on `wine`."""
    rows = [
        (task, depth, kind, round(0.3 + sign * depth / 50 + (kind == "dart") / 100, 3))
        for task, sign in (("heart", -1), ("liver", -0.9), ("wine", 1))
        for depth in (2, 4, 8)
        for kind in ("gbtree", "dart")
    ]
    layout = {"space": "xgb", "dataset": "task", "metric": "error", "direction": "minimize"}
    return pd.DataFrame(rows, columns=["task", "depth", "booster", "error"]), layout | {
        "config": ["depth", "booster"]
    }
