"""The run folder: claiming one for a job, and reading back what it holds. Nothing in it is a pickle."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from headstart.errors import InputError
from headstart.runs import integrity
from headstart.runs.integrity import CHECKSUMS, MODEL_FILES
from headstart.runs.integrity import read_arrays as read_arrays
from headstart.runs.integrity import read_json as read_json
from headstart.runs.output import JOB, TABLES, write_json, write_table, write_text
from headstart.runs.staging import SUMMARY, move_in, set_aside, staging
from headstart.runs.writing import writing_to

FORMAT = 3
NAMES = SUMMARY, "config.json", *MODEL_FILES, CHECKSUMS, "schema.json", "search", "report.html", *TABLES
"""What a run of any task may write, beside its job."""
ESCAPED = (
    "Ids or classes that a spreadsheet would run as formulas have a leading apostrophe in the CSV; "
    "{remedy} as typed."
)

_OLDEST_FORMAT = 2
_FIRST_WITH_CHECKSUMS = 3
_SUMMARY_PARTS = {"dataset": dict, "winner": dict, "knowledge": dict, "warnings": list}
# Long enough to outwait a process that holds the lock only to find that the folder is taken.
_LOCK_SECONDS = 0.5


def has_job(folder: Path) -> bool:
    return os.path.isfile(folder / JOB)  # noqa: PTH113 (pathlib raises for a name that is too long)


def claim(folder: Path, job: Mapping[str, Any]) -> None:
    """Make `folder` that of `job`. Of two jobs that claim it at once, one is refused."""
    if not has_job(folder):
        check_free(folder, job)  # A folder that is refused gets no lock file.
        with occupied(folder):
            if not has_job(folder):
                write_json(folder / JOB, {"format": FORMAT, **job})
    check_free(folder, job)


def check_free(folder: Path, job: Mapping[str, Any]) -> None:
    """Refuse a folder in which `job` would overwrite other work."""
    remedy = "Choose another --out."
    # A run writes its job first, so one that begins meanwhile is not taken for the user's files.
    taken = [name for name in (JOB, *NAMES) if os.path.lexists(folder / name)]
    if has_job(folder):
        found = read_job(folder)
        if changed := [name for name, value in job.items() if found.get(name) != value]:
            raise InputError(f"{folder} holds a run that differs in its {' and '.join(changed)}. {remedy}")
    elif taken:
        raise InputError(f"{folder} is not a run folder, and its {taken[0]} would be overwritten. {remedy}")
    elif os.path.lexists(folder) and not folder.is_dir():
        raise InputError(f"{folder} cannot be written: it is not a folder. {remedy}")


def read_job(folder: Path) -> dict[str, Any]:
    if not has_job(folder):
        raise InputError(f"{folder} is not a run folder: it has no {JOB} written by `fit` or `cluster`.")
    job = read_json(folder / JOB)
    damaged = InputError(f"{folder / JOB} is damaged, or {folder} is not a run folder of `fit` or `cluster`.")
    if not _has_parts(job, {"format": int}):
        raise damaged
    if job["format"] < _OLDEST_FORMAT:
        raise InputError(
            f"{folder} has format {job['format']}, from before the first release, and cannot be read. "
            "Run fit or cluster again, into another folder."
        )
    if job["format"] > FORMAT:
        raise InputError(
            f"{folder} has format {job['format']}, and this headstart reads up to {FORMAT}. Upgrade it."
        )
    if not _has_parts(job, {"task": str}):
        raise damaged
    return job


@contextmanager
def occupied(folder: Path) -> Iterator[None]:
    """Keep other processes out of a folder. The lock goes with its process, however that ends."""
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(folder / ".headstart.lock").acquire(timeout=_LOCK_SECONDS)
        except Timeout:
            raise InputError(
                f"{folder} is in use by another run. Wait for that one, or choose another --out."
            ) from None
    with lock:
        yield


def write_results(
    folder: Path,
    write_model: Callable[[Path], None],
    stem: str,
    table: Mapping[str, np.ndarray],
    report: Callable[[list[str]], tuple[dict[str, Any], str]],
    for_csv: Mapping[str, np.ndarray] | None = None,
) -> None:
    """Replace the results in a claimed folder, all or none. A folder of an older format gets today's.

    `report` is told if cells were changed or a file was set aside, and gives the summary and its page.
    `for_csv` is the table with its values as the user spelt them, if they have lost that.
    """
    with occupied(folder), staging(folder) as stage:
        write_model(stage)
        notes: list[str | None] = []
        as_typed = f"{stem}.parquet"
        escaped = ESCAPED.format(remedy=f"{as_typed} has them")
        if write_table(stage / f"{stem}.csv", for_csv or table):
            notes.append(escaped)
        # A copy as typed that an earlier sitting wrote must not go stale.
        if notes or _summary_says(folder, escaped):
            write_table(stage / as_typed, table)
        integrity.write_checksums(stage)
        write_json(stage / JOB, read_job(folder) | {"format": FORMAT})
        names = sorted(file.name for file in stage.iterdir())
        notes += [set_aside(folder / name, stage / name) for name in (*names, "report.html", SUMMARY)]
        summary, page = report(list(filter(None, notes)))
        write_text(stage / "report.html", page)
        write_json(stage / SUMMARY, summary)
        move_in(stage, folder)


def deliver(save: Callable[[Path], None], folder: Path) -> None:
    """Save into `folder`. If that fails, save among the temporary files, and say so in the error."""
    try:
        save(folder)
    except InputError as error:
        try:
            refuge = Path(tempfile.mkdtemp(prefix="headstart-"))
            save(refuge)
        except InputError, OSError:
            raise error from None
        raise InputError(f"{error} The model was saved in {refuge} instead.") from None


def finished_summary(folder: Path) -> dict[str, Any]:
    """The summary of a run whose model is whole."""
    has_checksums = read_job(folder)["format"] >= _FIRST_WITH_CHECKSUMS
    summary = read_summary(folder)
    if has_checksums:
        integrity.check_model(folder)
    else:
        integrity.check_model_without_checksums(folder, summary)
    return summary


def read_summary(folder: Path) -> dict[str, Any]:
    path = folder / SUMMARY
    is_clustering = read_job(folder)["task"] == "clustering"
    if not path.exists():
        raise InputError(f"The run in {folder} did not finish. Repeat its command to go on with it.")
    summary = read_json(path)
    of_winner: dict[str, type] = {"clusters": int} if is_clustering else {"members": list}
    if not (_has_parts(summary, _SUMMARY_PARTS) and _has_parts(summary["winner"], of_winner)):
        raise InputError(f"{path} is damaged: parts of it are missing. Repeat the run's command.")
    return summary


def part(arrays: Mapping[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    """The arrays whose names have this prefix, without it."""
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def _summary_says(folder: Path, warning: str) -> bool:
    try:
        return warning in read_summary(folder)["warnings"]
    except InputError:
        return False


def _has_parts(value: Any, types: Mapping[str, type]) -> bool:
    return isinstance(value, dict) and all(isinstance(value.get(name), kind) for name, kind in types.items())
