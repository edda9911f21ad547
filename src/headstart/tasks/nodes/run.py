"""A finished fit, and its folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from headstart.knowledge.records import Dataset
from headstart.report.runs import fit_page
from headstart.runs.folder import claim, write_results
from headstart.runs.output import write_table
from headstart.tasks.nodes.metrics import Metric
from headstart.tasks.nodes.model import Model
from headstart.tasks.nodes.options import Options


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

    `held_out` is the table of test predictions that were scored, made before any test label was seen.
    """

    job: Mapping[str, Any]
    model: Model
    summary: dict[str, Any]
    ids: np.ndarray
    probabilities: np.ndarray
    parts: np.ndarray
    held_out: Mapping[str, np.ndarray]

    def table(self) -> dict[str, np.ndarray]:
        return self.model.table(self.ids, self.probabilities, self.parts)

    def save(self, folder: Path) -> None:
        claim(folder, self.job)
        write_results(folder, self._write_model, "predictions", self.table(), self.summary, fit_page)

    def _write_model(self, folder: Path) -> None:
        self.model.save(folder)
        write_table(folder / "test_predictions.csv", self.held_out)
