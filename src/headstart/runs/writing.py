"""Writing a file so that it is never seen half written, and stays the link, pipe or private file it was."""

import errno
import os
import stat
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from shutil import copyfileobj
from typing import BinaryIO

from headstart.errors import InputError

PARTIAL = ".headstart-{}.partial"
"""The name of a file or folder that is not yet whole."""

_STANDARD_OUTPUT = 1
_STANDARD_ERROR = 2
_READER_SECONDS = 5


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path`, or of what that links to, once it is whole.

    A pipe or a device has no content to replace, and is written to directly.
    """
    with writing_to(path):
        if is_stream(path):
            with _open_stream(path) as file:
                yield file
            return
        check_writable(path)
        target = Path(os.path.realpath(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = partial_in(target.parent)
        try:
            with partial.open("xb") as file:
                _copy_access(target, partial)
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def move(source: Path, path: Path) -> None:
    """Put a whole file in the place of `path`, as `replacing` would."""
    with writing_to(path):
        if path.is_symlink():  # It may lead to another file system.
            with source.open("rb") as content, replacing(path) as file:
                copyfileobj(content, file)
        else:
            check_writable(path)
            _copy_access(path, source)
            source.replace(path)


def partial_in(folder: Path) -> Path:
    """A name that no other writer has."""
    return folder / PARTIAL.format(uuid.uuid4().hex)


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Turns the system's errors into one that names the path and the remedy."""
    try:
        yield
    except OSError as error:
        remedy = "Choose another --out."
        if isinstance(error, PermissionError) and os.access(path, os.W_OK) and path.is_file():
            remedy = "If another program has it open, close it there. Otherwise choose another --out."
        raise InputError(f"{path} cannot be written: {error.strerror or error}. {remedy}") from error


def check_writable(path: Path) -> None:
    """Refuse a folder, and a file that was made read-only, which renaming would replace all the same."""
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        return
    if stat.S_ISDIR(mode):
        raise InputError(f"{path} is a folder. Name a file with --out.")
    if not (mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        raise InputError(f"{path} is read-only. Choose another --out.")


def is_stream(path: Path) -> bool:
    """Whether it is a pipe, a terminal or the like, or what the shell has already opened for this process."""
    return (
        path.is_fifo()
        or path.is_char_device()
        or is_standard_output(path)
        or _is_open_as(path, _STANDARD_ERROR)
    )


def is_standard_output(path: Path) -> bool:
    return _is_open_as(path, _STANDARD_OUTPUT)


def _is_open_as(path: Path, descriptor: int) -> bool:
    """Only a link such as /dev/stdout counts: `--out data.csv >> data.csv` must not add to the data."""
    try:
        return path.is_symlink() and os.path.samestat(path.stat(), os.fstat(descriptor))
    except OSError:
        return False


def _open_stream(path: Path) -> BinaryIO:
    for descriptor in _STANDARD_OUTPUT, _STANDARD_ERROR:
        if _is_open_as(path, descriptor):
            # Opening it anew would empty a file that the shell appends to.
            return os.fdopen(os.dup(descriptor), "wb")
    if path.is_fifo() and os.name == "posix":
        return _open_pipe(path)
    return path.open("wb")


def _open_pipe(path: Path) -> BinaryIO:
    """A plain `open` would wait for a reader for ever."""
    deadline = time.monotonic() + _READER_SECONDS
    while time.monotonic() < deadline:
        try:
            descriptor = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
        except OSError as error:
            if error.errno != errno.ENXIO:
                raise
            time.sleep(0.05)
        else:
            os.set_blocking(descriptor, True)
            return os.fdopen(descriptor, "wb")
    raise InputError(f"{path} is a pipe that nothing reads. Start its reader first, or choose another --out.")


def _copy_access(old: Path, new: Path) -> None:
    """Give a file the owner, group and mode of the one that it replaces, as far as the system allows."""
    try:
        status = old.stat()
    except FileNotFoundError:
        return
    if os.name == "posix":
        for owner in -1, status.st_uid:  # Only root may change the owner, and others still keep the group.
            with suppress(OSError):
                os.chown(new, owner, status.st_gid)
    with suppress(OSError):
        new.chmod(stat.S_IMODE(status.st_mode))
