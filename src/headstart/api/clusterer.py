"""Clustering from Python."""

import os
import time as clock
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from headstart.clustering.cluster import cluster
from headstart.clustering.columns import EncodedTable, read_array, read_columns
from headstart.clustering.dataset import (
    FEWEST_ROWS,
    check_rows,
    fingerprint_of,
    load_table,
    name_of,
    notes_of,
)
from headstart.clustering.model import Model
from headstart.clustering.options import Options
from headstart.errors import InputError
from headstart.knowledge.address import for_pickling
from headstart.knowledge.graph import Knowledge
from headstart.machine import one_thread
from headstart.report.runs import cluster_page
from headstart.runs.folder import check_free, claim, deliver, finished_summary, write_results
from headstart.tables.drift import Fault, check_drift
from headstart.tables.formats import is_table, is_workbook
from headstart.tables.names import listed
from headstart.tables.table import Table

if TYPE_CHECKING:
    import pandas as pd

TASK = "clustering"


class AutoClusterer(ClusterMixin, BaseEstimator):
    """Clusters the rows of a table, choosing the scaling, the algorithm and the number of clusters.

    It takes a data frame with any kinds of columns, the path of a table, or an array of numbers. Algorithms
    run on a sample of 1,500 rows, so time and memory are linear in the number of rows.

    Args:
        k: The number of clusters, or its least and greatest.
        time: Seconds, after which the less promising methods are not tried. By default all are.
        seed: For the sample.
        id: The column that names the rows. By default the first that looks like ids.
        ignore: Columns to leave out.
        keep: Columns to use although they look like ids, are mostly blank, or are unrelated to the others.
        column: What columns hold, where the guess is wrong: `{"zip": "category", "size": "ordered:S,M,L"}`.
        missing: Further values that stand for a blank, such as -999.
        schema: A run's `schema.json` or its contents, edited or not. The other options go before it.
        header: Whether a file's first row names its columns.
        name: What the knowledge graph calls the dataset. The default comes from the file's name.
        sheet: The sheet of a workbook.
        workers, ray: Run the methods in so many processes, or on a Ray cluster, and not in this one.
        store: A SQLite file or a PostgreSQL URL in which to remember the run. By default there is none.

    Attributes:
        labels_: (n,) each row's cluster, numbered from the largest. -1 is noise.
        n_clusters_: How many there are.
        summary_: What `summary.json` holds.
    """

    def __init__(
        self,
        *,
        k: int | tuple[int, int] | str | None = None,
        time: float | None = None,
        seed: int = 0,
        id: str | None = None,
        ignore: str | Iterable[str] = (),
        keep: str | Iterable[str] = (),
        missing: str | float | Iterable[str | float] = (),
        column: Mapping[str, str] | Iterable[str] = (),
        schema: str | os.PathLike[str] | Mapping[str, Any] | None = None,
        header: bool | None = None,
        name: str | None = None,
        sheet: str | None = None,
        workers: int | None = None,
        ray: str | None = None,
        store: str | os.PathLike[str] | None = "none",
    ) -> None:
        self.k, self.time, self.seed, self.store = k, time, seed, store
        self.id, self.ignore, self.keep, self.missing, self.sheet = id, ignore, keep, missing, sheet
        self.column, self.schema, self.header, self.name = column, schema, header, name
        self.workers, self.ray = workers, ray

    @one_thread()
    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        out: str | os.PathLike[str] | None = None,
        progress: Callable[[str, bool], None] = lambda text, finished: None,
        started: float | None = None,
    ) -> Self:
        """Find the clusters. `y` is ignored. The other arguments are those of `NodeClassifier.fit`."""
        started, knowledge = started or clock.time(), Knowledge(self.store)
        options = Options.of(**{name: value for name, value in self.get_params().items() if name != "store"})
        table, reading = self._read_first(X, options)
        job = {
            "task": TASK,
            "data": fingerprint_of(reading),
            "id": reading.plan.id,
            "keep": reading.plan.kept,
            "k": options.k and list(options.k),
            "seed": options.seed,
        }
        if out is not None:
            check_free(Path(out), job)
        found = cluster(name_of(X), reading, options, knowledge, started, progress)
        found.summary["dataset"]["notes"] = notes_of(table, reading)
        self._adopt(found.model, found.summary)
        self.labels_, self._job, self._table = found.labels[0], job, found.model.table(found.labels, table)
        self._map = found.map
        if out is not None:
            deliver(self.save, Path(out))
        for warning in self.summary_["warnings"]:
            warnings.warn(warning, stacklevel=3)
        return self

    @one_thread()
    def predict(self, X: Any, *, force: bool = False) -> np.ndarray:
        """(n,) the cluster of each row. The fitted rows get their `labels_`.

        A column that is newly blank, unseen or out of range is named in a warning. If most rows are
        affected, that is an error unless `force` is set.
        """
        _, cells, faults = self._read_again(X)
        check_drift(faults, force=force)
        return self._fitted.assignments[0].labels(cells)

    @one_thread()
    def predictions(self, X: Any = None, *, force: bool = False) -> pd.DataFrame:
        """The table of `clusters.csv`, with the runners-up; by default for the rows that were fitted.

        If any rows are unusual, as `predict` tells, a column `warning` says how.
        """
        import pandas as pd

        model = self._fitted
        if X is None:
            return pd.DataFrame(self._own_table("Pass the table to assign."))
        table, cells, faults = self._read_again(X)
        marks = check_drift(faults, force=force)
        return pd.DataFrame(model.table([each.labels(cells) for each in model.assignments], table) | marks)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a run folder, for `load` and `headstart predict`."""
        model, table = (
            self._fitted,
            self._own_table("This model was loaded from a run folder. Copy that folder instead."),
        )
        claim(Path(folder), self._job)
        write_results(
            Path(folder),
            model.save,
            "clusters",
            table,
            self.summary_,
            partial(cluster_page, **vars(self._map)),
        )

    @classmethod
    def restore(cls, folder: Path) -> Self:
        restored, summary = cls(), finished_summary(folder)
        restored._adopt(model := Model.load(folder), summary)
        restored.n_features_in_ = len(model.plan.features)
        return restored

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"store": for_pickling(self.store)}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def _fitted(self) -> Model:
        check_is_fitted(self, "summary_")
        return self._model

    def _own_table(self, otherwise: str) -> dict[str, np.ndarray]:
        if not hasattr(self, "_table"):
            raise InputError(otherwise)
        return self._table

    def _adopt(self, model: Model, summary: dict[str, Any]) -> None:
        self._model, self.summary_, self.n_clusters_ = model, summary, summary["winner"]["clusters"]

    def _read_first(self, X: Any, options: Options) -> tuple[Table | None, EncodedTable]:
        if not is_table(X):
            if options.names or self.schema:
                raise InputError(
                    "An array has no names for id=, ignore=, keep= and column=. Pass a data frame."
                )
            cells = validate_data(
                self, X, dtype=np.float64, ensure_all_finite="allow-nan", ensure_min_samples=FEWEST_ROWS
            )
            return None, read_array(cells, options.missing)
        table = load_table(X, options.schema["table"], options.names)
        check_rows(table.origin.name, table.rows)
        self.n_features_in_, self.feature_names_in_ = len(table.columns), np.array(table.names, dtype=object)
        return table, read_columns(table, options)

    def _read_again(self, X: Any) -> tuple[Table | None, np.ndarray, list[Fault]]:
        plan, is_path = self._fitted.plan, isinstance(X, str | os.PathLike)
        names = [feature.name for feature in plan.features]
        if plan.schema and not is_table(X):
            import pandas as pd

            # An array may have all the fitted table's columns, or just those that were used.
            layouts = getattr(self, "feature_names_in_", ()), names
            columns = next((each for each in layouts if np.shape(X)[1:] == (len(each),)), None)
            if columns is None:
                raise InputError(f"The array must have a column for each of {listed(names)}.")
            X = pd.DataFrame(X, columns=columns).infer_objects()
        # An array has no names, so those of a data frame say nothing.
        if not plan.schema and hasattr(X, "to_numpy"):
            X = X.to_numpy()
        if is_table(X):
            schema = plan.schema and plan.schema.for_new_file()
            if schema and not (is_path and is_workbook(Path(X))):
                schema = replace(schema, sheet=None)
            table = load_table(X, schema)
            for note in table.notes:
                warnings.warn(note, stacklevel=4)
            if plan.schema:
                return table, *plan.read(table)
            if len(table.columns) != len(names):
                raise InputError(
                    f"{table.origin.name} has {len(table.columns)} columns, and the fitted array had "
                    f"{len(names)}."
                )
            X = np.column_stack([column.numbers() for column in table.columns])
        return None, *plan.read(
            validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False)
        )
