"""Node classification from Python."""

import os
import time as clock
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from headstart.errors import InputError
from headstart.extras import require
from headstart.graphs.fit import fit
from headstart.graphs.graph import Graph
from headstart.graphs.model import Model
from headstart.graphs.reading import read_graph, read_like
from headstart.graphs.run import Run
from headstart.graphs.view import View
from headstart.knowledge.address import for_pickling
from headstart.knowledge.graph import Knowledge
from headstart.machine import one_thread
from headstart.runs.folder import deliver, finished_summary
from headstart.search.executors import Placement
from headstart.search.llm.client import LanguageModel
from headstart.supervised.designs import Recipe
from headstart.supervised.options import Options
from headstart.supervised.predictions import Predictions, typed_classes
from headstart.supervised.stages import Announce
from headstart.tables.drift import check_drift

if TYPE_CHECKING:
    import pandas as pd
    from torch import nn
    from torch_geometric.data import Data


class NodeClassifier:
    """Finds, trains and scores a model for the nodes of a graph, starting from what worked on similar ones.

    Args:
        time: Seconds for the whole fit. 60 unless `trials`, `patience` or `config` is given.
        trials: How many models to train at most.
        metric: accuracy, macro-f1, roc-auc or average-precision. By default one that suits the class sizes.
        patience: Stop after so many trials in a row that do not beat the best.
        stop_at: Stop once a trial has this validation score.
        seed: For training. The split does not depend on it.
        space: gnn, nas-bench-graph, graphsage or precomputed. By default gnn, unless the graph is large.
        strategy: pooled, the default, kbg, cross-rf, grid, random, gp, sobol, tpe, llm-select or llm-infer.
        exclude: Known datasets whose families are left out of the knowledge.
        as_of: See the store as an earlier run did: that run's `summary_["knowledge"]["history"]`.
        config: A run's `config.json`, or its contents, to train without a search.
        description: The dataset in words, for the store and for a language model.
        llm: The model that the strategies llm-select and llm-infer ask.
        workers: How many trials run at once. By default as suits the machine, or one under `trials`.
        ray: The address of a Ray cluster to run them on.
        store: Where runs are remembered: a SQLite file, a PostgreSQL URL, or "none".

    Attributes:
        summary_: What `summary.json` holds.
    """

    summary_: dict[str, Any]

    def __init__(
        self,
        *,
        time: float | None = None,
        trials: int | None = None,
        patience: int | None = None,
        stop_at: float | None = None,
        metric: str | None = None,
        seed: int = 0,
        space: str | None = None,
        strategy: str | None = None,
        exclude: str | Iterable[str] = (),
        as_of: int | None = None,
        config: str | os.PathLike[str] | Mapping[str, Any] | None = None,
        description: str | None = None,
        llm: LanguageModel | None = None,
        workers: int | None = None,
        ray: str | None = None,
        store: str | os.PathLike[str] | None = None,
    ) -> None:
        self._options = Options(
            time=time,
            trials=trials,
            metric=metric,
            seed=int(seed),
            space=space,
            patience=patience,
            stop_at=stop_at,
            strategy=strategy or Options.strategy,
            as_of=as_of,
            description=description or "",
            llm=llm,
            placement=Placement(workers, ray),
            exclude=(exclude,) if isinstance(exclude, str) else tuple(exclude),
            config=None if config is None else Recipe.read(config),
        )
        self._store = store
        self._model: Model | None = None
        self._run: Run | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_store": for_pickling(self._store)}

    @one_thread()
    def fit(
        self,
        graph: Any,
        *,
        out: str | os.PathLike[str] | None = None,
        progress: Announce = lambda text, finished: None,
        started: float | None = None,
    ) -> Self:
        """Fit on a graph, or on anything that `read_graph` reads without options.

        The summary's warnings are also given as Python's.

        Args:
            out: A run folder. Each trial is kept there, and the same call goes on from them.
            progress: Called with a line of text, and whether it reports something finished.
            started: The `time.time()` from which `time` counts, if that is before this call.
        """
        started, folder = started or clock.time(), None if out is None else Path(out)
        knowledge = Knowledge(self._store)
        run = fit(read_graph(graph), self._options, knowledge, out=folder, started=started, progress=progress)
        self._run, self._model, self.summary_ = run, run.model, run.summary
        if folder:
            deliver(run.save, folder)
        for warning in self.summary_["warnings"]:
            warnings.warn(warning, stacklevel=3)
        return self

    @property
    def classes_(self) -> np.ndarray:
        """The class of each column of `predict_proba`, in the type that the labels had."""
        return typed_classes(self._fitted.classes, text=self._fitted.layout.get("text_classes", False))

    def predict(
        self, graph: Any = None, *, nodes: Any = None, labels: Any = None, force: bool = False
    ) -> np.ndarray:
        """(n,) the class of each node of `graph`, in input order; by default of the graph that was fitted.

        The graph may have new nodes and edges. It is read and encoded as the fitted one was. Its labels
        are never used, but a model that takes labels as input adds `labels` to those that it knows.
        Whatever had to be filled in is given as a warning, as is each column that is newly blank, unseen or
        out of range. If most nodes are affected so, that is an error unless `force` is set.

        Without a graph, these are the predictions of `predictions.csv`, where a labelled node's comes from a
        model that did not see its label. With one, all come from the delivered model.
        """
        return self.classes_[self._predict(graph, nodes, labels, force)[0].predicted]

    def predict_proba(
        self, graph: Any = None, *, nodes: Any = None, labels: Any = None, force: bool = False
    ) -> np.ndarray:
        """(n, k) probabilities. The arguments are those of `predict`."""
        return self._predict(graph, nodes, labels, force)[0].probabilities.copy()

    def predictions(
        self, graph: Any = None, *, nodes: Any = None, labels: Any = None, force: bool = False
    ) -> pd.DataFrame:
        """The table of `predictions.csv`. The arguments are those of `predict`.

        If any nodes are unusual, a column `warning` says how.
        `attrs["spellings"]` maps each class to the way that the training data wrote it.
        """
        import pandas as pd

        predictions, marks = self._predict(graph, nodes, labels, force)
        table = pd.DataFrame(predictions.table() | marks)
        table.attrs["spellings"] = dict(zip(self.classes_.tolist(), self._fitted.classes, strict=True))
        return table

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a run folder, for `load` and `headstart predict`."""
        if self._run is None and self._model is not None:
            raise InputError("This model was loaded from a run folder. Copy that folder instead.")
        self._own_run().save(Path(folder))

    @classmethod
    def restore(cls, folder: Path) -> Self:
        restored, summary = cls(), finished_summary(folder)
        restored._model, restored.summary_ = Model.load(folder), summary
        return restored

    def to_pyg(self) -> nn.Module:
        """The model's best neural member as a module of plain PyG layers.

        `module(data.x, data.edge_index, data.edge_weight)` returns logits. `data` comes from `to_pyg_data`.
        """
        model = self._exported()
        from headstart.graphs.models import pyg

        (design,) = model.recipe.designs
        if len(self._fitted.recipe.designs) > 1 and design.config.get("model", "network") != "network":
            warnings.warn(
                f"The model has no network, so the module is its {design.description}.", stacklevel=2
            )
        return pyg.to_module(*model.members()[0][:2])

    def to_pyg_data(self, graph: Any, *, nodes: Any = None, labels: Any = None) -> Data:
        """A graph as the module of `to_pyg` takes it, with its features encoded."""
        model, read = self._exported(), self._read(graph, nodes, labels)
        from headstart.graphs.models import pyg

        ((learner, weights, _),) = model.members(read, use_labels=labels is not None)
        return pyg.to_data(learner, weights, View.from_graph(read, model.edges))

    def _exported(self) -> Model:
        require("torch_geometric", "pyg", "Exporting to PyG")
        from headstart.graphs.models import pyg

        model = self._fitted
        return model.only(
            pyg.best_member([learner for learner, _, _ in model.members()], model.recipe.shares)
        )

    @property
    def _fitted(self) -> Model:
        if self._model is None:
            raise InputError("This NodeClassifier is not fitted. Call fit first, or use headstart.load.")
        return self._model

    def _own_run(self, nodes: Any = None, labels: Any = None) -> Run:
        if (self._fitted and self._run is None) or nodes is not None or labels is not None:
            raise InputError("Pass the graph to predict on.")
        assert self._run
        return self._run

    @one_thread()
    def _predict(
        self, graph: Any, nodes: Any, labels: Any, force: bool
    ) -> tuple[Predictions, dict[str, np.ndarray]]:
        """The predictions, and the column that marks unusual nodes if there are any."""
        if graph is None:
            return self._own_run(nodes, labels).predictions, {}
        read = self._read(graph, nodes, labels)
        marks = check_drift(read.reading.faults, force=force)
        return self._fitted.predict(read, use_labels=labels is not None, force=force), marks

    def _read(self, graph: Any, nodes: Any, labels: Any) -> Graph:
        model = self._fitted
        read = read_like(model.layout, graph, nodes=nodes, labels=labels, features=model.takes_features)
        notes = list(read.reading.notes)
        if labels is not None and not model.takes_labels:
            notes.append("This model takes no labels as input, so those given were not used.")
        for note in notes:
            warnings.warn(note, stacklevel=5)
        return read
