"""Which device a network uses on a graph, and what follows when the GPU's memory runs out."""

import gc
import os
from collections.abc import Callable, Hashable
from typing import Any

import torch

from headstart.errors import warn
from headstart.graphs.view import View
from headstart.nn.device import CPU, device, is_out_of_memory

# Below both, an epoch on a GPU is mostly the launching of kernels, for which workers must take turns.
_FEW_NODES = 10_000
_FEW_VALUES = 500_000


def device_for(view: View) -> torch.device:
    """The GPU, if there is one and the graph is large enough to gain from it."""
    values = view.adjacency.nnz + view.features.size  # Of a sparse matrix, those that are stored.
    small = len(view) < _FEW_NODES and values < _FEW_VALUES
    return CPU if small and os.environ.get("HEADSTART_ALWAYS_GPU") != "1" else device()


def kept_on(place: torch.device, view: View) -> dict[Hashable, Any]:
    """What later trials on this graph reuse on a device. It goes when that device runs out of memory."""
    return view.keep(place, dict)


def run_placed[T](work: Callable[[torch.device], T], view: View) -> T:
    """Run `work` on the device for this graph, and again on the CPU if the GPU has too little memory."""
    place = device_for(view)
    if place == CPU:
        return work(CPU)
    try:
        return work(place)
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
    finally:
        # PyTorch would keep all that its largest network took, and other workers share the card.
        torch.cuda.empty_cache()
    # Only here has the error's traceback let go of the failed attempt's tensors.
    kept_on(place, view).clear()
    gc.collect()
    torch.cuda.empty_cache()
    warn("The GPU has too little free memory for a network, so it runs on the CPU.")
    return work(CPU)
