"""Standard output and error that cannot end a command, whatever becomes of their readers."""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO, cast

from headstart.errors import InputError

# A reader that has left, as `head` does, wanted no more. Windows reports that as EINVAL.
_UNWANTED = errno.EPIPE, errno.EINVAL, errno.EBADF


class _Tolerant:
    """A text stream that drops its text from the first failure on, and keeps that `error`."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.error: OSError | None = None
        if isinstance(stream, io.TextIOWrapper):
            # Redirected output is cp1252 on Windows, and a file's name need not be in any encoding.
            stream.reconfigure(errors="backslashreplace")

    def write(self, text: str) -> int:
        with self._tolerating():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._tolerating():
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    @contextmanager
    def _tolerating(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.error = self.error or error
            # Python flushes the stream at exit, and workers inherit its descriptor.
            with suppress(OSError), open(os.devnull, "wb") as null:  # noqa: PTH123
                os.dup2(null.fileno(), self._stream.fileno())


@contextmanager
def tolerant_streams() -> Iterator[None]:
    """Within it no write to either stream fails. Bad input ends it with its message and status 2.

    So does a result that was lost, as on a full disk, once the command has done its work.
    """
    _open_closed_descriptors()
    with open(os.devnull, "w") as null:  # noqa: PTH123
        output = _Tolerant(sys.stdout or null)
        errors = _Tolerant(sys.stderr or null)
        with redirect_stdout(cast(TextIO, output)), redirect_stderr(cast(TextIO, errors)):
            try:
                yield
            except InputError as error:
                _fail(str(error))
            finally:
                output.flush()
                errors.flush()
                if output.error and output.error.errno not in _UNWANTED:
                    _fail(f"Standard output cannot be written: {output.error.strerror}.")


def _fail(message: str) -> None:
    print(f"headstart: {message}", file=sys.stderr, flush=True)
    sys.exit(2)


def _open_closed_descriptors() -> None:
    """Otherwise the next file that is opened gets one of their numbers, and with it what libraries print."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
