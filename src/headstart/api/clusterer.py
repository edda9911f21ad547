"""Clustering from Python."""

from __future__ import annotations  # So that `inspect.signature` needs no lazy import.

import os
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.metrics import silhouette_score
from sklearn.utils.validation import check_is_fitted, validate_data

from headstart.api.estimator import Estimator, Run
from headstart.clustering.assignment import NOISE
from headstart.clustering.cluster import cluster
from headstart.clustering.columns import EncodedTable, read_array, read_columns
from headstart.clustering.dataset import (
    FEWEST_ROWS,
    SAMPLE,
    check_rows,
    fingerprint_of,
    load_table,
    name_of,
    notes_of,
    sample_rows,
)
from headstart.clustering.model import Model
from headstart.clustering.options import Options
from headstart.errors import InputError, spelt, warn
from headstart.knowledge.graph import Knowledge
from headstart.machine import one_thread
from headstart.options import ClusterOptions, File, document
from headstart.report.runs import cluster_page
from headstart.runs.folder import check_free, finished_summary
from headstart.search.jobs import Announce
from headstart.tables.drift import Fault, check_drift
from headstart.tables.formats import is_table, is_workbook
from headstart.tables.names import listed
from headstart.tables.table import Table

if TYPE_CHECKING:
    import pandas as pd

TASK = "clustering"


@dataclass(kw_only=True, eq=False, repr=False)
class AutoClusterer(ClusterOptions, Estimator, ClusterMixin, BaseEstimator):
    """Clusters the rows of a table, choosing the scaling, the algorithm and the number of clusters.

    It takes a data frame with any kinds of columns, the path of a table, or an array of numbers. Algorithms
    run on a sample of 1,500 rows, so time and memory are linear in the number of rows. It runs in this
    process unless it is given workers, and remembers nothing unless it is given a store.

    Args:
        {options}

    Attributes:
        labels_: (n,) each row's cluster, numbered from the largest. -1 is noise.
        n_clusters_: How many there are.
        summary_: What `summary.json` holds.
    """

    store: Any = "none"

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        out: File | None = None,
        progress: Announce | None = None,
        started: float | None = None,
    ) -> Self:
        """Find the clusters. `y` is ignored. The other arguments are those of `NodeClassifier.fit`."""
        self.run(X, out, progress, started)
        return self

    @one_thread()
    def score(self, X: Any, y: Any = None) -> float:
        """The mean silhouette of a sample of these rows, under the chosen scaling. Noise is left out."""
        assignment, cells = self._fitted.assignments[0], self._read_again(X)[1]
        cells = cells[sample_rows(cells, SAMPLE, 0)]
        labels = assignment.labels(cells)
        points, labels = assignment.scaling.points(cells)[labels != NOISE], labels[labels != NOISE]
        return float(silhouette_score(points, labels)) if 1 < len(set(labels)) < len(labels) else 0.0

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
            return pd.DataFrame(self._own_run("Pass the table to assign.").table)
        table, cells, faults = self._read_again(X)
        marks = check_drift(faults, force=force)
        return pd.DataFrame(model.table([each.labels(cells) for each in model.assignments], table) | marks)

    @classmethod
    def restore(cls, folder: Path) -> Self:
        restored = cls()
        restored.summary_, restored._model = finished_summary(folder), Model.load(folder)
        restored.n_clusters_ = restored.summary_["winner"]["clusters"]
        restored.n_features_in_ = len(restored._model.plan.features)
        return restored

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def _fitted(self) -> Model:
        check_is_fitted(self, "summary_")
        return self._model

    def _fit(
        self, data: Any, knowledge: Knowledge, out: Path | None, announce: Announce, started: float
    ) -> Run:
        options = Options.check(self)
        table, reading = self._read_first(data, options)
        job = {
            "task": TASK,
            "data": fingerprint_of(reading),
            "id": reading.plan.id,
            "keep": reading.plan.kept,
            "k": options.k and list(options.k),
            "seed": options.seed,
        }
        if out:
            check_free(out, job)
        found = cluster(name_of(data), reading, options, knowledge, started, announce)
        found.summary.dataset.notes.extend(map(spelt, notes_of(table, reading)))
        self._model, self.labels_, self.n_clusters_ = (
            found.model,
            found.labels[0],
            found.summary.winner.clusters,
        )
        return Run(
            job=job,
            summary=found.summary,
            page=partial(cluster_page, **vars(found.map)),
            write_model=found.model.save,
            stem="clusters",
            table=found.model.table(found.labels, table),
        )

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
                warn(note)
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


document(AutoClusterer, ClusterOptions)
