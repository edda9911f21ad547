"""Predicting the nodes of a graph, from Python."""

from __future__ import annotations  # So that `inspect.signature` needs no lazy import.

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from headstart.api.estimator import Estimator, Run, as_spelt
from headstart.errors import InputError, warn
from headstart.extras import require
from headstart.graphs.catalogue import CATALOGUE
from headstart.graphs.examples import Examples
from headstart.graphs.explanation import Explainer
from headstart.graphs.fit import fit_nodes
from headstart.graphs.graph import Graph
from headstart.graphs.model import Member, NodeModel, NodePredictions
from headstart.graphs.reading import read_graph, read_like, read_listed, with_label_kind
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.records import Direction
from headstart.machine import one_thread
from headstart.options import File, SearchOptions, document
from headstart.report.runs import fit_page
from headstart.runs.folder import finished_summary
from headstart.runs.output import write_table
from headstart.search.jobs import Announce
from headstart.supervised.family import Family, Input
from headstart.supervised.parts import Part
from headstart.supervised.plan import Plan
from headstart.supervised.pooling import Calibration
from headstart.supervised.problem import metric_named
from headstart.supervised.targets import TARGETS
from headstart.tables.drift import check_drift
from headstart.tables.schema import Kind, texts_of

if TYPE_CHECKING:
    import pandas as pd
    from torch import nn
    from torch_geometric.data import Data


class NodeEstimator(SearchOptions, Estimator):
    """Predicts whatever kind of label a graph has, as the command `fit` does."""

    kinds: ClassVar[tuple[Kind, ...]] = tuple(TARGETS)

    def fit(
        self,
        graph: Any,
        *,
        out: File | None = None,
        progress: Announce | None = None,
        started: float | None = None,
    ) -> Self:
        """Fit on a graph, or on anything that `read_graph` reads without options.

        The summary's warnings are also given as Python's.

        Args:
            out: A run folder. Each trial is kept there, and the same call goes on from them.
            progress: Called with a line of text, and whether it reports something finished. In a notebook,
                progress is shown unless this is given.
            started: The `time.time()` from which `time` counts, if that is before this call.
        """
        self.run(graph, out, progress, started)
        return self

    def predict(
        self, graph: Any = None, *, nodes: Any = None, labels: Any = None, force: bool = False
    ) -> np.ndarray:
        """The label of each node of `graph`, in input order; by default of the graph that was fitted.

        The graph may have new nodes and edges. It is read and encoded as the fitted one was. Its labels
        are never used, but a model that takes labels as input adds `labels` to those that it knows.
        Whatever had to be filled in is given as a warning, as is each column that is newly blank, unseen or
        out of range. If most nodes are affected so, that is an error unless `force` is set.

        Without a graph, these are the predictions of `predictions.csv`, where a labelled node's comes from a
        model that did not see its label. With one, all come from the delivered model.

        Returns:
            (n,) classes or numbers, or for tags (n, k) of 0 and 1.
        """
        found = self._predict(graph, nodes, labels, force)[0].predictions
        return found.target.values(found.decided)

    def predictions(
        self, graph: Any = None, *, nodes: Any = None, labels: Any = None, force: bool = False
    ) -> pd.DataFrame:
        """The table of `predictions.csv`. The arguments are those of `predict`.

        If any nodes are unusual, a column `warning` says how.
        """
        import pandas as pd

        found, marks = self._predict(graph, nodes, labels, force)
        table = pd.DataFrame(found.table() | marks)
        table.attrs["spellings"] = found.predictions.target.spellings()
        return table

    @one_thread()
    def explain(self, graph: Any, only: Any, *, nodes: Any = None, labels: Any = None) -> pd.DataFrame:
        """The columns, words and neighbours that moved the prediction of each node in `only`, most first.

        The other arguments are those of `predict`.

        Returns:
            A row for each reason. `about` is the class or tag whose probability is explained, and `value`
            that probability, or the predicted number. `effect` is what `value` would lose without the reason.
        """
        import pandas as pd

        model, listing, encoding = self._fitted, None, None
        if model.layout and not (isinstance(graph, Graph) and graph.raw is None):
            features = model.takes(Input.FEATURES)
            read, listing, encoding = read_listed(
                model.layout, graph, nodes=nodes, labels=labels, features=features
            )
        else:
            read = self._read(graph, nodes, labels)
        examples, rows = Examples.from_graph(read), []
        wanted = examples.rows_with(read, texts_of(only))
        found = model.predict(read, use_labels=labels is not None, force=True)
        for row in wanted:
            prediction = found.predictions.predictions[row]
            explainer = Explainer(
                model, read, listing, encoding, examples.nodes[row], prediction, labels is not None
            )
            about = model.target.names[explainer.output] if model.target.names else ""
            head = {"id": found.ids[row], "about": about, "value": explainer.value(prediction)}
            rows += [head | vars(reason) for reason in explainer.reasons()] or [head]
        return pd.DataFrame(rows, columns=["id", "about", "value", "kind", "name", "detail", "effect"])

    @one_thread()
    def score(self, graph: Any = None, *, nodes: Any = None, labels: Any = None) -> float:
        """The fitted metric, negated if less is better, as in scikit-learn.

        Without a graph, it is the score on the test nodes. With one, it is on those of its labelled nodes
        whose labels the model has not seen. They are not given to the model as input.
        """
        model = self._fitted
        if graph is None:
            score = self.summary_["test"]["score"]
            return (
                np.nan
                if score is None
                else Direction(self.summary_.get("direction", "maximize")).sign * score
            )
        own = self.metric if getattr(self.metric, "name", None) == model.metric else None
        if not (own or model.metric in model.target.metrics()):
            raise InputError(
                f"The metric {model.metric} is your own. Give it again, by set_params(metric=...)."
            )
        metric = metric_named(model.target, own or model.metric)
        read = read_like(model.layout, graph, nodes=nodes, labels=labels, labelled=True)
        truth = model.target.recode(read.labels, read.target)[read.examples]
        found = model.predict(read, force=True)
        unseen = read.labelled[read.examples] & np.isin(found.parts, (Part.NONE, Part.TEST))
        if not unseen.any():
            raise InputError(
                f"{read.name} has no label that the model has not seen. Pass new ones as labels=."
            )
        return metric.sign * metric.score(model.target, truth[unseen], found.predictions.predictions[unseen])

    @classmethod
    def restore(cls, folder: Path, families: Sequence[Family] = ()) -> NodeEstimator:
        """As the estimator for its kind of label."""
        summary, model = finished_summary(folder), NodeModel.load(folder, CATALOGUE.with_families(families))
        restored = _estimator_for(model.target.kind)(families=families)
        restored._model, restored.summary_ = model, summary
        return restored

    def to_pyg(self) -> nn.Module:
        """The model's best neural member as a module of plain PyG layers.

        `module(data.x, data.edge_index, data.edge_weight)` returns logits, or for a regressor numbers.
        `data` comes from `to_pyg_data`.
        """
        member = self._exported()
        from headstart.graphs.models import pyg

        if member in self._fitted.spares:
            warn(
                f"PyG has no layers for the model, so the module is a runner-up: {member.design.description}."
            )
        elif len(self._fitted.members) > 1 and not member.design.family.warm_start:
            warn(f"The model has no network, so the module is its {member.design.description}.")
        learner: Any = member.design.learner()
        prior = member.known.prior if member.known else np.zeros(0)
        calibration = self._fitted.calibration if self._fitted.members == (member,) else None
        return pyg.to_module(learner, member.folds, self._fitted.target, prior, calibration or Calibration())

    def to_pyg_data(self, graph: Any, *, nodes: Any = None, labels: Any = None) -> Data:
        """A graph as the module of `to_pyg` takes it, with its features encoded."""
        model = replace(self._fitted, members=(self._exported(),), spares=())
        from headstart.graphs.models import pyg

        read = self._read(graph, nodes, labels)
        (member,) = model.members_for(read, use_labels=labels is not None)
        learner: Any = member.design.learner()
        return pyg.to_data(learner, member.folds[0], member.seeing(model.view_of(read)))

    def check_options(self) -> None:
        """Refuse bad options now, and not only once a large graph has been read."""
        Plan.from_options(self, CATALOGUE)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))

    def _fit(
        self, data: Any, knowledge: Knowledge, out: Path | None, announce: Announce, started: float
    ) -> Run:
        plan, graph = Plan.from_options(self, CATALOGUE), self._with_own_kind(read_graph(data))
        job, self._model, summary, found = fit_nodes(
            graph, plan, knowledge, out=out, started=started, progress=announce
        )
        self._own_predictions, write = found, partial(_write_model, self._model, found)
        spellings = self._model.target.spellings()
        return Run(
            job=job,
            summary=summary,
            page=fit_page,
            write_model=write,
            stem="predictions",
            table=found.table(),
            spellings=spellings,
        )

    def _with_own_kind(self, graph: Graph) -> Graph:
        """Whole numbers can be classes or a quantity, and the user has chosen by choosing the estimator."""
        if not graph.labelled.any() or graph.target.kind in self.kinds:
            return graph
        other = _estimator_for(graph.target.kind).__name__
        remedy = f"The label of {graph.name} was read as {graph.target}. Use {other} for that."
        try:
            graph = with_label_kind(graph, self.kinds[0]) if graph.raw else graph
        except InputError as error:
            raise InputError(f"{remedy} For {type(self).__name__}: {error}") from None
        if graph.target.kind not in self.kinds:
            raise InputError(remedy)
        return graph

    @property
    def _fitted(self) -> NodeModel:
        self._check_fitted()
        return self._model

    def _exported(self) -> Member:
        """The network with the largest share, or else another member that PyG can hold."""
        require("torch_geometric", "pyg", "Exporting to PyG")
        model = self._fitted
        members = [each for each in (*model.members, *model.spares) if each.design.family.exportable]
        if not members:
            raise InputError(
                "PyG has no layers for this model. Pass a network as --config, or fit with "
                "--space=nas-bench-graph."
            )
        return max(
            members, key=lambda each: (each.design.family.warm_start, each in model.members, each.share)
        )

    @one_thread()
    def _predict(
        self, graph: Any, nodes: Any, labels: Any, force: bool
    ) -> tuple[NodePredictions, dict[str, np.ndarray]]:
        """The predictions, and the column that marks unusual nodes if there are any."""
        if graph is None:
            self._own_run("Pass the graph to predict on.")
            if nodes is not None or labels is not None:
                raise InputError("Pass the graph to predict on.")
            return self._own_predictions, {}
        read = self._read(graph, nodes, labels)
        marks = check_drift(read.reading.faults, force=force)
        return self._fitted.predict(read, use_labels=labels is not None, force=force), marks

    def _read(self, graph: Any, nodes: Any, labels: Any) -> Graph:
        model = self._fitted
        read = read_like(
            model.layout, graph, nodes=nodes, labels=labels, features=model.takes(Input.FEATURES)
        )
        for note in read.reading.notes:
            warn(note)
        if labels is not None and not (model.takes(Input.LABELS) or read.timing):
            warn("This model takes no labels as input, so those given were not used.")
        return read


class NodeClassifier(NodeEstimator):
    """Finds, trains and scores a model of each node's class or tags, starting from what worked elsewhere.

    Args:
        {options}

    Attributes:
        summary_: What `summary.json` holds.
    """

    kinds = Kind.CATEGORY, Kind.TAGS

    @property
    def classes_(self) -> np.ndarray:
        """The class or tag of each column of `predict_proba`, in the type that the labels had."""
        return self._fitted.target.typed_names

    def predict_proba(
        self, graph: Any = None, *, nodes: Any = None, labels: Any = None, force: bool = False
    ) -> np.ndarray:
        """(n, k) probabilities. The arguments are those of `predict`."""
        return self._predict(graph, nodes, labels, force)[0].predictions.predictions.copy()


class NodeRegressor(NodeEstimator):
    """Finds, trains and scores a model of a number for each node, with a 90% interval in `predictions`.

    Args:
        {options}

    Attributes:
        summary_: What `summary.json` holds.
    """

    kinds = (Kind.NUMBER,)


def _estimator_for(kind: Kind) -> type[NodeEstimator]:
    return next((each for each in (NodeClassifier, NodeRegressor) if kind in each.kinds), NodeEstimator)


def _write_model(model: NodeModel, found: NodePredictions, folder: Path) -> None:
    model.save(folder)
    tested = {name: column[found.parts == Part.TEST] for name, column in found.table().items()}
    write_table(folder / "test_predictions.csv", as_spelt(tested, model.target.spellings()))


document(NodeClassifier, SearchOptions)
document(NodeRegressor, SearchOptions)
