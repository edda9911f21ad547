"""A finished clustering: how it reads a table and assigns its rows, and how it is saved."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from headstart.clustering.assignment import Assignment
from headstart.clustering.columns import Plan
from headstart.errors import InputError
from headstart.runs.folder import part, read_arrays, read_json
from headstart.runs.format_2 import cluster_plan
from headstart.runs.output import write_arrays, write_json
from headstart.tables.names import distinct_names
from headstart.tables.schema import Schema, as_json
from headstart.tables.table import Table


@dataclass(frozen=True, eq=False)
class Model:
    """The first of `assignments` is the winner, and the rest are the runners-up."""

    plan: Plan
    assignments: Sequence[Assignment]

    def table(self, labels: Sequence[np.ndarray], source: Table | None) -> dict[str, np.ndarray]:
        """The columns of `clusters.csv`, from each assignment's labels."""
        ids = source.named(self.plan.id) if source and self.plan.id else None
        names = ["row", "cluster", *(f"runner_up_{place}" for place in range(1, len(labels)))]
        columns = list(zip(names, [np.arange(1, len(labels[0]) + 1), *labels], strict=True))
        if ids:
            # `predict` may add a column that is called "warning".
            name = distinct_names([*names, "warning", "id" if ids.name.isdecimal() else ids.name])[-1]
            columns.insert(1, (name, ids.text().to_numpy(zero_copy_only=False)))
        return dict(columns)

    def save(self, folder: Path) -> None:
        arrays = {
            f"{i}/{name}": x for i, each in enumerate(self.assignments) for name, x in each.arrays().items()
        }
        write_arrays(folder / "model.safetensors", arrays)
        write_json(
            folder / "model.json",
            {"plan": as_json(self.plan), "configs": [a.config for a in self.assignments]},
        )
        write_json(
            folder / "schema.json", Schema({"table": self.plan.schema} if self.plan.schema else {}).to_json()
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        about, arrays = read_json(folder / "model.json"), read_arrays(folder / "model.safetensors")
        try:
            plan = Plan.from_json(about["plan"] if "plan" in about else cluster_plan(about))
            return cls(
                plan, [Assignment.restore(c, part(arrays, f"{i}/")) for i, c in enumerate(about["configs"])]
            )
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{folder / 'model.json'} is damaged ({error!r}). Cluster again.") from error
