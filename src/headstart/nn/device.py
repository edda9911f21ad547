"""Where networks run."""

from functools import cache

import torch

from headstart.errors import warn

CPU = torch.device("cpu")


@cache
def device() -> torch.device:
    """The GPU, if it can run this PyTorch's kernels, and else the CPU.

    CUDA is called available also on a card that is too old for the kernels, or that has no memory left.
    """
    if not torch.cuda.is_available():
        return CPU
    try:
        # One kernel of PyTorch's and one of cuBLAS's. Their errors surface when the result is fetched.
        ones = torch.ones((2, 2), device="cuda")
        (ones @ ones).sum().item()
    except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        cause = str(error).strip().partition("\n")[0]
        warn(f"The GPU cannot be used ({cause}), so networks run on the CPU.")
        return CPU
    return torch.device("cuda")


def gpu_name(place: torch.device) -> str | None:
    return torch.cuda.get_device_name(place) if place.type == "cuda" else None


def is_out_of_memory(error: RuntimeError) -> bool:
    """PyTorch's allocator has an error type for it. The driver, cuBLAS and cuSPARSE have only their words."""
    words = "out of memory", "_STATUS_ALLOC_FAILED"
    return isinstance(error, torch.OutOfMemoryError) or any(word in str(error) for word in words)
