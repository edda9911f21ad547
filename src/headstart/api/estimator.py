"""What every estimator shares: scikit-learn's conventions, the run folder, warnings and progress."""

import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

import numpy as np

from headstart.errors import InputError, spelt, warn
from headstart.knowledge.address import for_pickling
from headstart.knowledge.graph import Knowledge
from headstart.machine import one_thread
from headstart.options import File, RunOptions
from headstart.report.summaries import to_json
from headstart.runs.folder import claim, deliver, write_results
from headstart.search.jobs import Announce

type Columns = Mapping[str, np.ndarray]

_NOTEBOOK_SECONDS = 0.2


@dataclass(frozen=True, eq=False, kw_only=True)
class Run[Summary]:
    """A finished fit, as its folder will hold it.

    Attributes:
        job: What the folder is for. Only the same job may go on in it.
        page: Makes `report.html` of the summary.
        write_model: Writes the model's files into a folder.
        stem, table: The name and the columns of the table of results.
        spellings: How CSV writes those values of the column `prediction` that the user wrote otherwise.
    """

    job: Mapping[str, Any]
    summary: Summary
    page: Callable[[Summary], str]
    write_model: Callable[[Path], None]
    stem: str
    table: Columns
    spellings: Mapping[Any, str] = field(default_factory=dict)


def as_spelt(table: Columns, spellings: Mapping[Any, str]) -> Columns:
    if not spellings:
        return table
    return {**table, "prediction": np.array([spellings[x] for x in table["prediction"].tolist()], object)}


class Estimator(RunOptions, ABC):
    """Its options are checked when it is fitted, as scikit-learn's are.

    Attributes:
        summary_: What `summary.json` holds.
    """

    summary_: dict[str, Any]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def set_params(self, **params: Any) -> Self:
        if unknown := params.keys() - self.get_params().keys():
            raise InputError(f"{type(self).__name__} has no parameter {min(unknown)!r}.")
        vars(self).update(params)
        return self

    def save(self, folder: File) -> None:
        """Write a run folder, for `load` and `headstart predict`."""
        run = self._own_run("This model was loaded from a run folder. Copy that folder instead.")

        def report(notes: list[str]) -> tuple[dict[str, Any], str]:
            run.summary.warnings.extend(
                note for note in map(spelt, notes) if note not in run.summary.warnings
            )
            self.summary_ = to_json(run.summary)
            return self.summary_, run.page(run.summary)

        claim(Path(folder), run.job)
        write_results(
            Path(folder), run.write_model, run.stem, run.table, report, as_spelt(run.table, run.spellings)
        )

    def __repr__(self) -> str:
        shown = (f"{name}={value!r}" for name, value in (self.given() | self._hidden()).items())
        return f"{type(self).__name__}({', '.join(shown)})"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | self._hidden()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "summary_")

    @one_thread()
    def run(self, data: Any, out: File | None, progress: Announce | None, started: float | None) -> Any:
        """Fit, save, warn, and give the typed summary. Front ends call it, and users call `fit`."""
        folder = None if out is None else Path(out)
        announce = progress or _notebook_progress() or (lambda text, finished: None)
        self._run = self._fit(data, Knowledge(self.store), folder, announce, started or time.time())
        self.summary_ = to_json(self._run.summary)
        if folder:
            deliver(self.save, folder)
        announce("", False)
        for warning in self._run.summary.warnings:
            warn(warning)
        return self._run.summary

    @abstractmethod
    def _fit(
        self, data: Any, knowledge: Knowledge, out: Path | None, announce: Announce, started: float
    ) -> Run: ...

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise InputError(
                f"This {type(self).__name__} is not fitted. Call fit first, or use headstart.load."
            )

    def _own_run(self, otherwise: str) -> Run:
        self._check_fitted()
        if not hasattr(self, "_run"):
            raise InputError(otherwise)
        return self._run

    def _hidden(self) -> dict[str, Any]:
        """The store without its password, if it has one."""
        safe = for_pickling(self.store)
        return {} if safe == self.store else {"store": safe}


def _notebook_progress() -> Announce | None:
    """In a notebook, the last finished step and the one under way, in a line that is rewritten."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if not hasattr(shell, "kernel"):
        return None
    from IPython.display import display

    handle, done, shown = display({"text/plain": ""}, raw=True, display_id=True), "", 0.0

    def announce(text: str, finished: bool) -> None:
        nonlocal done, shown
        done = text if finished else done
        if finished or not text or time.time() - shown > _NOTEBOOK_SECONDS:
            shown = time.time()
            handle.update({"text/plain": done if finished else f"{done}\n{text}".strip()}, raw=True)

    return announce
