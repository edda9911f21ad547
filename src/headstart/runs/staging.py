"""Moving a run's new files into its folder: all of them, or none."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from headstart.errors import InputError
from headstart.runs.earlier import is_page, is_predictions
from headstart.runs.integrity import MODEL_FILES, is_unchanged
from headstart.runs.output import JOB, TABLES
from headstart.runs.writing import PARTIAL, move, partial_in, writing_to

SUMMARY = "summary.json"
"""It marks a folder as whole, so it goes first and comes last."""


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """A place for the new files of a folder that is locked. Those that killed runs left are removed."""
    for leftover in folder.glob(PARTIAL.format("*")):
        if leftover.is_dir():
            shutil.rmtree(leftover, ignore_errors=True)
    stage = partial_in(folder)
    try:
        with writing_to(folder):
            # The old files may be private. On Windows the new ones would keep this folder's access.
            stage.mkdir(mode=0o700 if os.name == "posix" else 0o777)
            yield stage
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def set_aside(path: Path, new: Path) -> str | None:
    """Rename what is at `path` if it is the user's work, and not a result that `new` may replace.

    Returns a sentence that says so.
    """
    if not os.path.lexists(path) or _is_earlier_result(path, new):
        return None
    names = (path.with_stem(f"{path.stem}.kept-{number}") for number in count(1))
    kept = path.rename(next(name for name in names if not os.path.lexists(name)))
    return f"{path.name} was not as a run had written it, so it was kept as {kept.name}."


def move_in(stage: Path, folder: Path) -> None:
    """If one file cannot be replaced, as on Windows while Excel has it open, the old ones are put back."""
    # The job names the format, so the files that this format needs go before it.
    names = sorted((file.name for file in stage.iterdir()), key=lambda name: (name == SUMMARY, name == JOB))
    backups = stage / "old"
    backups.mkdir()
    for name in names:
        if (folder / name).exists():
            _back_up(folder / name, backups / name)
    moved = []
    try:
        with writing_to(folder / SUMMARY):
            if (folder / SUMMARY).exists():
                shutil.copymode(folder / SUMMARY, stage / SUMMARY)
                (folder / SUMMARY).unlink()
        for name in names:
            move(stage / name, folder / name)
            moved.append(name)
    except BaseException:
        with suppress(InputError, OSError):  # The folder then has no summary, and is known to be unfinished.
            for name in dict.fromkeys([*moved, SUMMARY]):
                if (backups / name).exists():
                    move(backups / name, folder / name)
                else:
                    (folder / name).unlink(missing_ok=True)
        raise


def _back_up(path: Path, backup: Path) -> None:
    try:
        backup.hardlink_to(path.resolve())
    except OSError:
        shutil.copy2(path, backup)


def _is_earlier_result(path: Path, new: Path) -> bool:
    if not path.is_file():
        return False
    # Without a summary the last move was cut short, and the checksums may be those of other files.
    if path.name not in MODEL_FILES and path.with_name(SUMMARY).exists():
        unchanged = is_unchanged(path)
        if unchanged is not None:
            return unchanged or path.stat().st_size == 0
    if path.name in TABLES:
        return path.stat().st_size == 0 or is_predictions(path)
    if path.suffix == ".html":
        return path.stat().st_size == 0 or is_page(path)
    if path.name == "schema.json":
        return path.read_bytes() == new.read_bytes()
    # Nothing in the other files shows whose they are, so a link among them is not followed.
    return not path.is_symlink()
