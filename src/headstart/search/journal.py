"""The record of a search, kept so that a kill at any moment loses no finished trial."""

import json
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from operator import index
from pathlib import Path
from typing import Any

import numpy as np

from headstart.errors import InputError
from headstart.knowledge.records import Status
from headstart.runs.integrity import read_arrays, read_json
from headstart.runs.output import write_arrays, write_json
from headstart.runs.writing import PARTIAL
from headstart.search.jobs import Arrays
from headstart.transfer.strategy import Proposal, Trial, by_score

_HEAD = "journal.json"


class Journal:
    """A search's trials, and the arrays of the `keep` best, in a folder. Opening it again resumes.

    If the disk fails, the search goes on in memory, and `warnings` says so.

    Args:
        history: The mark of the knowledge as it is now. A resumed search keeps the one that it began with.

    Attributes:
        begun: By number, the proposals that were made and have no trial yet.
        kept: The trials whose arrays are kept, best first.
    """

    def __init__(self, folder: Path, history: int, keep: int = 10) -> None:
        self._folder = folder
        self._log = folder / "trials.jsonl"
        self._keep = keep
        self._unwritten: dict[int, Arrays] = {}
        self.warnings: list[str] = []
        self.trials: list[Trial] = []
        self.begun: dict[int, Proposal] = {}
        if not (folder / _HEAD).exists() and not self._log.exists():
            write_json(folder / _HEAD, {"run": uuid.uuid4().hex, "history": history})
        self.run, self.history = _read_head(folder)
        try:
            self._read_log()
        except (AttributeError, LookupError, OSError, RecursionError, TypeError, ValueError) as error:
            raise _damaged(folder, f"{self._log.name}: {error}") from None
        self.kept = _by_worth(self.trials)[:keep]
        for leftover in folder.glob(PARTIAL.format("*")):
            with suppress(OSError):
                leftover.unlink()

    @staticmethod
    def history_of(folder: Path, wanted: int | None) -> int | None:
        """The mark that a search began with, if it has begun. It cannot go on with another."""
        if not (folder / _HEAD).exists():
            return wanted
        _, found = _read_head(folder)
        if wanted not in (None, found):
            raise InputError(
                f"{folder.parent} holds a run that began with --as-of={found}. Choose another --out."
            )
        return found

    def begin(self, number: int, proposal: Proposal) -> None:
        if number not in self.begun:
            self.begun[number] = proposal
            self._append({"number": number, "proposal": asdict(proposal)})

    def commit(self, trial: Trial, arrays: Arrays) -> None:
        self.begin(trial.number, trial.proposal)
        ranked = _by_worth([*self.kept, trial])
        if trial in ranked[: self._keep]:
            self._unwritten[trial.number] = arrays
            if self._store(self._file(trial.number), arrays):
                del self._unwritten[trial.number]
        self._append(asdict(trial))
        self.trials, self.kept = [*self.trials, trial], ranked[: self._keep]
        self.begun.pop(trial.number, None)
        for dropped in ranked[self._keep :]:
            self._unwritten.pop(dropped.number, None)
            # After a failed write, the trials on disk still need their arrays.
            for file in () if self.warnings else self._folder.glob(f"trial-{dropped.number}.*"):
                file.unlink()

    def arrays(self, trial: Trial) -> Arrays:
        return self._unwritten.get(trial.number) or read_arrays(self._file(trial.number))

    def derived(self, number: int, make: Callable[[], tuple[Arrays, bool]], name: str = "derived") -> Arrays:
        """Arrays made from a trial. If `make` says that they are whole, they are kept with its own."""
        file = self._folder / f"trial-{number}.{name}.safetensors"
        if file.exists():
            return read_arrays(file)
        arrays, whole = make()
        if whole:
            self._store(file, arrays)
        return arrays

    def most_seconds(self, seconds: float) -> float:
        """The most that any sitting has allowed the models before the search, given what this one allows."""
        file = self._folder / "seconds.safetensors"
        earlier = read_arrays(file)["seconds"].item() if file.exists() else 0
        if seconds > earlier:
            self._store(file, {"seconds": np.array([seconds], float)})
        return max(seconds, earlier)

    def _file(self, number: int) -> Path:
        return self._folder / f"trial-{number}.safetensors"

    def _read_log(self) -> None:
        """A last line without its end was cut off by a kill, and is removed."""
        content = self._log.read_bytes() if self._log.exists() else b""
        *lines, torn = content.split(b"\n")
        entries = [json.loads(line) for line in lines]
        self.trials = [_trial(entry) for entry in entries if "status" in entry]
        self.begun = {index(entry["number"]): _proposal(entry["proposal"]) for entry in entries}
        # A trial is logged as begun before its arrays are written.
        logged = {f"trial-{number}" for number in self.begun}
        for file in self._folder.glob("trial-*.safetensors"):
            if file.name.partition(".")[0] not in logged:
                raise ValueError(f"it has lost the trial of {file.name}")
        for trial in self.trials:
            self.begun.pop(trial.number, None)
        if torn:
            with self._writing():
                os.truncate(self._log, len(content) - len(torn))

    def _store(self, file: Path, arrays: Arrays) -> bool:
        """Whether they were written. After one failure nothing is, so the folder agrees with its log."""
        if not self.warnings:
            with self._writing():
                write_arrays(file, arrays)
        return not self.warnings

    def _append(self, entry: dict[str, Any]) -> None:
        if self.warnings:
            return
        with self._writing(), self._log.open("ab") as file:
            file.write(json.dumps(entry).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (InputError, OSError) as error:
            cause = getattr(error.__cause__ or error, "strerror", error)
            self.warnings[:] = [
                f"Some trials were not kept in {self._folder} ({cause}), and would be run again."
            ]


def _by_worth(trials: list[Trial]) -> list[Trial]:
    """The best score, and then the greatest contributions to the stack, or without those the other scores."""
    ranked = by_score(trials)
    return ranked[:1] + sorted(ranked[1:], key=lambda trial: -(trial.contribution or 0))


def _read_head(folder: Path) -> tuple[str, int]:
    """The run's id, and the mark of the knowledge that it began with."""
    try:
        head = read_json(folder / _HEAD)
    except InputError:
        head = None
    match head:
        case {"run": str(run), "history": int(history)}:
            return run, history
    raise _damaged(folder, f"{_HEAD} does not name its run")


def _damaged(folder: Path, cause: str) -> InputError:
    return InputError(
        f"The journal in {folder} is damaged ({cause}). Delete that folder to search anew, "
        "or choose another --out."
    )


def _proposal(saved: dict[str, Any]) -> Proposal:
    proposal = replace(Proposal(**saved), faults=tuple(saved.get("faults", ())))
    if not (isinstance(proposal.config, dict) and isinstance(proposal.settings, dict)):
        raise TypeError("a trial has no config")
    return proposal


def _trial(saved: dict[str, Any]) -> Trial:
    trial = replace(Trial(**saved), proposal=_proposal(saved["proposal"]), status=Status(saved["status"]))
    if not all(isinstance(value, int | float | None) for value in (trial.score, trial.cost)):
        raise TypeError(f"trial {trial.number} has a score or a cost that is not a number")
    return trial
