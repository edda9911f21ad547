"""Limiting the thread pools of BLAS, OpenMP and PyTorch for a while.

`threadpoolctl` alone is not enough. It searches the loaded libraries on each use, which takes longer than a
small prediction; it does not know PyTorch's setting; and blocks that overlap in two threads undo each other.
"""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache

from threadpoolctl import LibController, OpenBLASController, ThreadpoolController


@dataclass(frozen=True)
class _Pool:
    """The size of a `shared` pool holds for the whole process, and any other for the thread that set it."""

    name: str
    size: Callable[[], int]
    resize: Callable[[int], object]
    shared: bool


_lock = threading.Lock()
_limits: dict[int, list[int]] = {}
"""For each thread, the limits of its open blocks, the innermost last."""
_original_sizes: dict[str, int] = {}


@contextmanager
def at_most(threads: int) -> Iterator[None]:
    """Within the block, the libraries that are loaded by now use no more threads than this, or than before.

    An inner block takes the place of an outer one. After the last, every pool has its original size.
    """
    caller = threading.get_ident()
    try:
        with _lock:
            _limits.setdefault(caller, []).append(threads)
            _resize_all(caller)
        yield
    finally:
        with _lock:
            _limits[caller].pop()
            if not _limits[caller]:
                del _limits[caller]
            _resize_all(caller)
            if not _limits:
                _original_sizes.clear()


def _resize_all(caller: int) -> None:
    pools = _pools(len(sys.modules))
    _note_original_sizes(pools)
    everyones = [limits[-1] for limits in _limits.values()]
    own = _limits.get(caller, [])[-1:]
    for pool in pools:
        size = min([_original_sizes[pool.name], *(everyones if pool.shared else own)])
        if pool.size() != size:
            pool.resize(size)
    # Or else no other thread could resize OpenBLAS's pool for as long as this one lives.
    OpenBLASController.clear_controlling_thread()


def _note_original_sizes(pools: list[_Pool]) -> None:
    new = [pool for pool in pools if pool.name not in _original_sizes]
    if not new:
        return
    # PyTorch takes its size from an OpenMP runtime, which another library may have loaded before it.
    for pool in pools:
        if pool not in new and not pool.shared:
            pool.resize(_original_sizes[pool.name])
    for pool in new:
        _original_sizes[pool.name] = pool.size()


@lru_cache(1)
def _pools(modules: int) -> list[_Pool]:
    """Libraries arrive with modules, so they are looked for again when the number of those has changed."""
    pools = [
        _Pool(library.filepath, library.get_num_threads, library.set_num_threads, _is_shared(library))
        for library in ThreadpoolController().lib_controllers
        if library.get_num_threads()
    ]
    torch = sys.modules.get("torch")
    if torch is None or not hasattr(torch, "set_num_threads"):
        return pools
    # It comes first, because its first use in a thread resizes its OpenMP runtime.
    return [_Pool("torch", torch.get_num_threads, torch.set_num_threads, shared=False), *pools]


def _is_shared(library: LibController) -> bool:
    return (
        library.internal_api not in ("openmp", "mkl") and getattr(library, "threading_layer", "") != "openmp"
    )
