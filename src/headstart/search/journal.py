"""The record of a search, kept so that a kill at any moment loses no finished trial."""

import json
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from headstart.errors import InputError
from headstart.knowledge.records import Status
from headstart.runs.folder import read_arrays, read_json
from headstart.runs.output import write_arrays, write_json
from headstart.search.jobs import Arrays
from headstart.transfer.strategy import Proposal, Trial, by_score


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
        self._folder, self._log, self._keep = folder, folder / "trials.jsonl", keep
        self._unwritten: dict[int, Arrays] = {}
        self.warnings: list[str] = []
        if not (file := folder / "journal.json").exists():
            write_json(file, {"run": uuid.uuid4().hex, "history": history})
        try:
            head = read_json(file)
            self.run: str = head["run"]
            self.history: int = head["history"]
            entries = self._entries()
            self.trials = [_trial(entry) for entry in entries if "status" in entry]
            self.begun = {entry["number"]: _proposal(entry["proposal"]) for entry in entries}
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(f"The journal in {folder} is damaged ({error}). Choose another --out.") from None
        for trial in self.trials:
            self.begun.pop(trial.number, None)
        self.kept = by_score(self.trials)[:keep]

    @staticmethod
    def history_of(folder: Path, wanted: int | None) -> int | None:
        """The mark that a search began with, if it has begun. It cannot go on with another."""
        head = read_json(file) if (file := folder / "journal.json").exists() else {}
        found = head.get("history", wanted) if isinstance(head, dict) else wanted
        if wanted not in (None, found):
            raise InputError(
                f"{folder.parent} holds a run that began with --as-of {found}. Choose another --out."
            )
        return found

    def begin(self, number: int, proposal: Proposal) -> None:
        if number not in self.begun:
            self.begun[number] = proposal
            self._append({"number": number, "proposal": asdict(proposal)}, durable=False)

    def commit(self, trial: Trial, arrays: Arrays) -> None:
        ranked = by_score([*self.kept, trial])
        if trial in ranked[: self._keep]:
            self._unwritten[trial.number] = arrays
            with self._writing():
                write_arrays(self._file(trial.number), arrays)
                del self._unwritten[trial.number]
        self._append(asdict(trial), durable=True)
        self.trials, self.kept = [*self.trials, trial], ranked[: self._keep]
        self.begun.pop(trial.number, None)
        for dropped in ranked[self._keep :]:
            self._unwritten.pop(dropped.number, None)
            # After a failed write, the trials on disk still need their arrays.
            for file in () if self.warnings else self._folder.glob(f"trial-{dropped.number}.*"):
                file.unlink()

    def arrays(self, trial: Trial) -> Arrays:
        return self._unwritten.get(trial.number) or read_arrays(self._file(trial.number))

    def derived(self, number: int, make: Callable[[], tuple[Arrays, bool]]) -> Arrays:
        """Arrays made from a trial. If `make` says that they are whole, they are kept with its own."""
        file = self._folder / f"trial-{number}.derived.safetensors"
        if file.exists():
            return read_arrays(file)
        arrays, whole = make()
        if whole:
            with self._writing():
                write_arrays(file, arrays)
        return arrays

    def _file(self, number: int) -> Path:
        return self._folder / f"trial-{number}.safetensors"

    def _entries(self) -> list[dict[str, Any]]:
        """A last line without its end was cut off, and is removed."""
        if not self._log.exists():
            return []
        *lines, torn = (content := self._log.read_bytes()).split(b"\n")
        if torn:
            os.truncate(self._log, len(content) - len(torn))
        return [json.loads(line) for line in lines]

    def _append(self, entry: dict[str, Any], *, durable: bool) -> None:
        if self.warnings:
            return
        with self._writing(), self._log.open("ab") as file:
            file.write(json.dumps(entry).encode() + b"\n")
            file.flush()
            if durable:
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


def _proposal(saved: dict[str, Any]) -> Proposal:
    return replace(Proposal(**saved), faults=tuple(saved.get("faults", ())))


def _trial(saved: dict[str, Any]) -> Trial:
    return replace(Trial(**saved), proposal=_proposal(saved["proposal"]), status=Status(saved["status"]))
