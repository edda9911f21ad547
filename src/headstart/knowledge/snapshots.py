"""Derived copies of a large space's columns, which load far sooner than a database gives its rows."""

import json
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from headstart.errors import InputError
from headstart.knowledge.address import cache_folder
from headstart.knowledge.columns import Column
from headstart.runs.integrity import read_arrays
from headstart.runs.output import write_arrays

FEWEST_RESULTS = 200_000


def snapshot(subject: str, state: str, read: Callable[[], dict[str, Column]]) -> dict[str, Column]:
    """What `read` gives, kept until the subject has another state. A cache that fails only costs time."""
    path = cache_folder() / f"{subject}-{state}.columns"
    with suppress(InputError):
        arrays = read_arrays(path)
        names = (name for name in arrays if f"{name}/values" in arrays)
        return {name: Column(arrays[name].astype(int), _values(arrays[f"{name}/values"])) for name in names}
    columns, arrays = read(), {}
    for name, column in columns.items():
        is_array = isinstance(column.values, np.ndarray)
        values = column.values if is_array else np.frombuffer(json.dumps(column.values).encode(), np.uint8)
        arrays |= {name: column.codes.astype(np.int32), f"{name}/values": values}
    with suppress(InputError, OSError):
        for stale in path.parent.glob(f"{subject}-*.columns"):
            stale.unlink()
        write_arrays(path, arrays)
    return columns


def _values(array: np.ndarray) -> np.ndarray | list:
    return json.loads(array.tobytes()) if array.dtype == np.uint8 else array
