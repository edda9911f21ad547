"""What all estimators share, and the options from which every front end is made."""

import inspect
import pickle

import nbformat
import pytest
from nbclient import NotebookClient
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from headstart import AutoClusterer, InputError, NodeClassifier, NodeRegressor
from headstart.cli import commands
from headstart.errors import on_command_line, spelt


@pytest.mark.parametrize("estimator", [NodeClassifier, NodeRegressor, AutoClusterer])
def test_scikit_learns_conventions(estimator):
    made = estimator(time=5, store="postgresql://team:s3cret@host/results")
    assert repr(made) == f"{estimator.__name__}(store='postgresql://team@host/results', time=5)"
    assert b"s3cret" not in pickle.dumps(made)
    assert clone(made).set_params(seed=3).get_params() == made.get_params() | {"seed": 3}
    assert list(made.get_params()) == list(inspect.signature(estimator).parameters)
    assert all(f"{name}: " in estimator.__doc__ for name in made.get_params())
    assert "force" in inspect.signature(made.predictions).parameters
    with pytest.raises(InputError, match="no parameter 'sead'"):
        made.set_params(sead=3)
    with pytest.raises(NotFittedError):
        check_is_fitted(made)
    with pytest.raises(InputError, match="not fitted"):
        made.save("folder")


@pytest.mark.parametrize(
    ("estimator", "command", "only_python"),
    [(NodeClassifier, commands.fit, {"llm", "families"}), (AutoClusterer, commands.cluster, set())],
)
def test_the_command_has_the_estimators_options(estimator, command, only_python):
    assert estimator().get_params().keys() - inspect.signature(command).parameters.keys() == only_python


@pytest.mark.parametrize(
    ("message", "in_python"),
    [
        ("Pass --metric=accuracy.", "Pass metric='accuracy'."),
        ("--stop-at=2 is no score", "stop_at=2 is no score"),
        ("Pass --no-header, or --force.", "Pass header=False, or force=True."),
        ("pass --column 'my age'=number.", "pass column={'my age': 'number'}."),
        ("The column '--label' is blank. Run `ray start --head`.",) * 2,
    ],
)
def test_an_option_is_named_as_its_caller_spells_it(message, in_python):
    assert spelt(message) == in_python
    with on_command_line():
        assert spelt(message) == message


@pytest.mark.slow
def test_a_notebook_shows_progress_and_trains_a_family_that_it_defines(communities, tmp_path):
    for name, table in zip(("edges", "nodes"), communities(), strict=False):
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    cell = """
from headstart import NodeClassifier, PygFamily, read_graph
from torch_geometric.nn import GCN
class Mine(GCN): ...
graph = read_graph("edges.csv", nodes="nodes.csv", label="topic")
mine = PygFamily("mine", lambda inputs, outputs: Mine(inputs, 8, 2, outputs))
NodeClassifier(families=[mine], trials=1).fit(graph)
"""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell)])
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    progress, result = (each.data["text/plain"] for each in notebook.cells[0].outputs if "data" in each)
    assert (progress.split()[:2], "mine" in progress) == (["trial", "1"], True)
    assert result == "NodeClassifier(trials=1, families=[PygFamily('mine')])"
