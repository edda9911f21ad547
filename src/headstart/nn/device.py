"""Where networks run."""

import warnings
from functools import cache

import torch


@cache
def device() -> torch.device:
    """The GPU, if it can run this PyTorch's kernels, and else the CPU.

    CUDA is called available also on a card that is too old for the kernels, or that has no memory left.
    """
    if not torch.cuda.is_available():
        return torch.device("cpu")
    try:
        # One kernel of PyTorch's and one of cuBLAS's. Their errors surface when the result is fetched.
        ones = torch.ones((2, 2), device="cuda")
        (ones @ ones).sum().item()
    except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        cause = str(error).strip().partition("\n")[0]
        warnings.warn(f"The GPU cannot be used ({cause}), so networks run on the CPU.", stacklevel=2)
        return torch.device("cpu")
    return torch.device("cuda")
