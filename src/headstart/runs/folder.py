"""The run folder: claiming one for a job, and reading back what it holds. Nothing in it is a pickle."""

import json
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from safetensors import SafetensorError
from safetensors import numpy as safetensors

from headstart.errors import InputError
from headstart.runs.output import write_json, write_table, write_text

FORMAT = 2
_OLDEST_FORMAT = 2
_JOB = "job.json"
NAMES = (
    *("summary.json", "config.json", "model.json", "model.safetensors", "schema.json"),
    *("search", "report.html"),
    *("predictions.csv", "predictions.parquet", "test_predictions.csv", "clusters.csv", "clusters.parquet"),
)
"""What a run of any task may write."""
ESCAPED = (
    "Ids or classes that a spreadsheet would run as formulas have a leading apostrophe in the CSV; "
    "{remedy} as typed."
)


def has_job(folder: Path) -> bool:
    return (folder / _JOB).is_file()


def claim(folder: Path, job: Mapping[str, Any]) -> None:
    """Make `folder` that of `job`."""
    check_free(folder, job)
    if not has_job(folder):
        write_json(folder / _JOB, {"format": FORMAT, **job})


def check_free(folder: Path, job: Mapping[str, Any]) -> None:
    """Refuse a folder in which `job` would overwrite other work."""
    remedy = "Choose another --out."
    if has_job(folder):
        found = read_job(folder)
        if changed := [name for name, value in job.items() if found.get(name) != value]:
            raise InputError(f"{folder} holds a run that differs in its {' and '.join(changed)}. {remedy}")
    elif taken := [name for name in NAMES if (folder / name).exists()]:
        raise InputError(f"{folder} is not a run folder, and its {taken[0]} would be overwritten. {remedy}")


def read_job(folder: Path) -> dict[str, Any]:
    job = read_json(folder / _JOB) if has_job(folder) else None
    if not isinstance(job, dict) or not isinstance(job.get("format"), int):
        raise InputError(f"{folder} is not a run folder: it has no {_JOB} written by `fit` or `cluster`.")
    if job["format"] < _OLDEST_FORMAT:
        raise InputError(
            f"{folder} has format {job['format']}, from before the first release, and cannot be read. "
            "Run fit or cluster again, into another folder."
        )
    if job["format"] > FORMAT:
        raise InputError(
            f"{folder} has format {job['format']}, and this headstart reads up to {FORMAT}. Upgrade it."
        )
    return job


@contextmanager
def occupied(folder: Path) -> Iterator[None]:
    """Keep other processes out of a claimed folder. The lock goes with its process, however that ends."""
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"{folder} is in use by another run. Wait for that one, or choose another --out."
        ) from None
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}. Choose another --out.") from None
    with lock:
        yield


def write_results(
    folder: Path,
    write_model: Callable[[Path], None],
    stem: str,
    table: Mapping[str, np.ndarray],
    summary: dict[str, Any],
    report: Callable[[dict[str, Any]], str],
) -> None:
    """All files are written aside and then moved in, the summary last, which marks the folder as whole.

    The summary is told if cells were changed, and `report` makes a page of it.
    """
    stage = folder / ".partial"
    with occupied(folder):
        try:
            shutil.rmtree(stage, ignore_errors=True)
            write_model(stage)
            if write_table(stage / f"{stem}.csv", table):
                write_table(stage / f"{stem}.parquet", table)
                warning = ESCAPED.format(remedy=f"{stem}.parquet has them")
                summary["warnings"] = list(dict.fromkeys([*summary["warnings"], warning]))
            write_text(stage / "report.html", report(summary))
            write_json(stage / "summary.json", summary)
            for stale in "summary.json", f"{stem}.parquet":
                (folder / stale).unlink(missing_ok=True)
            for file in sorted(stage.iterdir(), key=lambda file: file.name == "summary.json"):
                file.replace(folder / file.name)
        finally:
            shutil.rmtree(stage, ignore_errors=True)


def deliver(save: Callable[[Path], None], folder: Path) -> None:
    """Save into `folder`. If that fails, save among the temporary files, and say so in the error."""
    try:
        save(folder)
    except InputError as error:
        try:
            save(refuge := Path(tempfile.mkdtemp(prefix="headstart-")))
        except (InputError, OSError):
            raise error from None
        raise InputError(f"{error} The model was saved in {refuge} instead.") from None


def finished_summary(folder: Path) -> Any:
    if not (folder / "summary.json").exists():
        raise InputError(f"The run in {folder} did not finish. Repeat its command to go on with it.")
    return read_json(folder / "summary.json")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from error


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        return safetensors.load_file(path)
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path} is missing or damaged: {error}. Fit again, into another folder.") from error


def part(arrays: Mapping[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    """The arrays whose names have this prefix, without it."""
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
