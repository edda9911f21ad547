"""LightGBM, loaded and run so that it works beside the OpenMP runtimes of other libraries."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from importlib import import_module
from typing import Any

from headstart import machine
from headstart.errors import InputError, is_on_command_line

_OPTIONAL = "sklearn", "pandas", "matplotlib", "dask"
_REMEDIES = {
    "linux": "Install the system's OpenMP library: `apt install libgomp1` or `dnf install libgomp`.",
    "darwin": "Install the OpenMP library: `brew install libomp`.",
    "win32": "Install Microsoft's Visual C++ Redistributable.",
}


def load_lightgbm(*, alone: bool = False) -> Any:
    """The module. Its wheels hold no OpenMP runtime, and a slim container or a Mac may have none.

    It loads ten times as quickly `alone`, without its optional libraries. Its scikit-learn estimators then do
    not work, so that is for a process that runs no code of the user's, as on the command line.
    """
    with _hidden(_OPTIONAL if alone or is_on_command_line() else ()):
        with suppress(OSError):
            return import_module("lightgbm")
        try:
            # On Linux PyTorch's copy serves. A worker trained with it, so prediction must find it too.
            import_module("torch")
            return import_module("lightgbm")
        except OSError as error:
            cause, remedy = str(error).partition("\n")[0], _REMEDIES.get(sys.platform, "")
            raise InputError(f"LightGBM cannot be loaded ({cause}). {remedy}") from None


@contextmanager
def _hidden(modules: Sequence[str]) -> Iterator[None]:
    absent = [name for name in modules if name not in sys.modules]
    sys.modules.update(dict.fromkeys(absent))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in absent:
            del sys.modules[name]


@contextmanager
def safe_threads() -> Iterator[None]:
    """Around each use, once it is loaded. On macOS it crashes beside PyTorch unless it has one thread.

    LightGBM takes its number of threads from its OpenMP runtime whenever `num_threads` is not given.
    """
    with machine.one_thread() if sys.platform == "darwin" else nullcontext():
        yield
