"""What users are told: the one error that they are meant to see, and warnings.

Messages name options as the command line does, with any value after `=`: "Pass --metric=accuracy."
Callers in Python read that as `metric="accuracy"`.
"""

import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

_ON_COMMAND_LINE = ContextVar("on the command line", default=False)
# Other programs' commands stand in backticks, and users' names in quotes. Both stay as they are.
_MENTION = re.compile(
    r"""`[^`]*`|(?<!\w)'[^']*'|(?<![\w-])--column ('[^']*'|[^\s=]+)=(\w+)"""
    r"""|(?<![\w-])--([a-z][a-z-]*)(?:=('[^']*'|\S*[^\s.,;:](?:\.(?= [a-z]))?)| ([A-Z]{3,}\b|N\b))?"""
)
_FLAGS = {"all", "bipartite", "dry-run", "force", "header"}


class InputError(ValueError):
    """Input that cannot be used. The message gives the file, the place, the cause and the remedy."""

    def __init__(self, message: str) -> None:
        super().__init__(spelt(message))


class StoreError(InputError):
    """The user's store cannot be read or written."""


class WorkersError(InputError):
    """No worker can run any more trials."""


@contextmanager
def on_command_line(holds: bool = True) -> Iterator[None]:
    token = _ON_COMMAND_LINE.set(holds)
    try:
        yield
    finally:
        _ON_COMMAND_LINE.reset(token)


def is_on_command_line() -> bool:
    return _ON_COMMAND_LINE.get()


def spelt(message: str) -> str:
    """The message with its options as the caller spells them."""
    return message if _ON_COMMAND_LINE.get() else _MENTION.sub(_as_keyword, message)


def warn(message: str) -> None:
    """A `UserWarning` that points at the caller's own line."""
    package, frame, level = str(Path(__file__).parent), sys._getframe(), 1
    while frame.f_back and (
        frame.f_code.co_filename.startswith(package) or "contextlib" in frame.f_code.co_filename
    ):
        frame, level = frame.f_back, level + 1
    warnings.warn(spelt(message), stacklevel=level)


def _as_keyword(mention: re.Match[str]) -> str:
    column, kind, name, value, placeholder = mention.groups()
    if column:
        return f"column={{{_literal(column)}: {_literal(kind)}}}"
    if not name:
        return mention[0]
    if (flag := name.removeprefix("no-")) in _FLAGS:
        return f"{flag.replace('-', '_')}={flag == name}"
    return f"{name.replace('-', '_')}={_literal(value) if value else placeholder or ''}"


def _literal(text: str) -> str:
    with suppress(ValueError):
        float(text)
        return text
    return repr(text.strip("'"))
