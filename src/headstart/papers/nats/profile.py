"""The profile of a set of images: statistics of each image, summarised over a sample (KBG, appendix A.10)."""

import numpy as np

from headstart.papers.nats.reading import Images

_LUMA = np.array([0.299, 0.587, 0.114])
_COLOURS = "red", "green", "blue"
_BINS = 32


def describe(images: Images) -> dict[str, float]:
    each = [_of_one(image) for image in images.sample]
    numbers = {name: float(np.mean([one[name] for one in each])) for name in each[0]}
    height, width = np.median(images.sizes, axis=0).tolist()
    return {
        "image_count": float(images.count),
        **({"num_classes": float(images.classes)} if images.classes else {}),
        "height": height,
        "width": width,
        **numbers,
        "brightness_spread": float(np.std([one["brightness"] for one in each])),
    }


def _of_one(image: np.ndarray) -> dict[str, float]:
    """For an (h, w, 3) image in [0, 1]."""
    grey = image @ _LUMA
    steps = np.concatenate([np.abs(np.diff(grey, axis=axis)).ravel() for axis in (0, 1)])
    shares = np.bincount((grey * _BINS).astype(int).clip(max=_BINS - 1).ravel()) / grey.size
    return {
        **{f"{name}_mean": value for name, value in zip(_COLOURS, image.mean(axis=(0, 1)), strict=True)},
        **{f"{name}_deviation": value for name, value in zip(_COLOURS, image.std(axis=(0, 1)), strict=True)},
        "brightness": grey.mean(),
        "contrast": grey.std(),
        "saturation": np.ptp(image, axis=2).mean(),
        "edge_strength": steps.sum() / max(len(steps), 1),
        "entropy": -(shares[shares > 0] * np.log2(shares[shares > 0])).sum(),
    }
