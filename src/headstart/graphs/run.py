"""A finished fit, and its folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from headstart.graphs.graph import Part
from headstart.graphs.model import Model
from headstart.knowledge.records import Dataset
from headstart.report.runs import fit_page
from headstart.runs.folder import claim, write_results
from headstart.runs.output import write_table
from headstart.supervised.metrics import Metric
from headstart.supervised.options import Options
from headstart.supervised.predictions import Predictions, typed_classes


def job_of(dataset: Dataset, metric: Metric, options: Options) -> dict[str, Any]:
    """What a run folder is for. Only the same job may go on in it."""
    return {
        "task": "node classification",
        "data or split": dataset.fingerprint,
        "metric": metric.name,
        **options.identity(),
    }


@dataclass(frozen=True, eq=False)
class Run:
    """A model with its summary and its predictions, in input order, for the graph that it was fitted on.

    No prediction comes from a model that saw that node's label.
    """

    job: Mapping[str, Any]
    model: Model
    summary: dict[str, Any]
    predictions: Predictions

    def save(self, folder: Path) -> None:
        claim(folder, self.job)
        table, for_csv = self.predictions.table(), _for_csv(self.predictions)
        write_results(folder, self._write_model, "predictions", table, self.summary, fit_page, for_csv)

    def _write_model(self, folder: Path) -> None:
        self.model.save(folder)
        tested = self.predictions.rows(self.predictions.parts == Part.TEST)
        write_table(folder / "test_predictions.csv", _for_csv(tested))


def _for_csv(predictions: Predictions) -> dict[str, np.ndarray]:
    """Integers are written as they were read. Booleans and floats have several spellings, so go as text."""
    return predictions.table(as_spelt=typed_classes(predictions.classes).dtype.kind != "i")
