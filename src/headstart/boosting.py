"""LightGBM, loaded and run so that it works beside the OpenMP runtimes of other libraries."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from importlib import import_module
from typing import Any

from headstart import machine
from headstart.errors import InputError

_OPTIONAL = "sklearn", "pandas", "matplotlib", "dask"
_REMEDIES = {
    "linux": "Install the system's OpenMP library: `apt install libgomp1` or `dnf install libgomp`.",
    "darwin": "Install the OpenMP library: `brew install libomp`.",
    "win32": "Install Microsoft's Visual C++ Redistributable.",
}


def load_lightgbm() -> Any:
    """The module. Its wheels hold no OpenMP runtime, and a slim container or a Mac may have none."""
    with suppress(OSError):
        return import_module("lightgbm")
    try:
        # On Linux PyTorch's copy serves. It is what a worker trained with, so prediction must find it too.
        import_module("torch")
        return import_module("lightgbm")
    except OSError as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"LightGBM cannot be loaded ({cause}). {_REMEDIES.get(sys.platform, '')}") from None


def load_lightgbm_alone() -> None:
    """Without the optional libraries that it would import, which take ten times as long as it does.

    Its scikit-learn estimators then do not work, so this is for a process that runs no model of the user's.
    """
    absent = [name for name in _OPTIONAL if name not in sys.modules]
    sys.modules.update(dict.fromkeys(absent))  # type: ignore[arg-type]
    try:
        with suppress(InputError):
            load_lightgbm()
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
