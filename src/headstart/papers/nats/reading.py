"""Labelled images, from a folder of class folders, an .npz file or an array."""

import os
import warnings
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from headstart.errors import InputError
from headstart.tables.content import check_unpacked_size
from headstart.tables.names import counted, listed

SAMPLE = 2000
SIDE = 32
"""Images are compared at no more than this many pixels a side, which is the size of the known ones."""
MOST_PIXELS = 80_000_000
_FORMATS = "PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM"
_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".ppm", ".pgm"}


@dataclass(frozen=True)
class Images:
    """A `sample` of small (h, w, 3) images in [0, 1], with the (height, width) that each had."""

    count: int
    classes: int | None
    sample: list[np.ndarray]
    sizes: np.ndarray
    notes: tuple[str, ...] = ()


def holds_images(data: Any) -> bool:
    if not isinstance(data, str | os.PathLike):
        return getattr(data, "ndim", 0) >= 3
    path = Path(data)
    if path.suffix.casefold() == ".npz" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return "images.npy" in archive.namelist()
    # Unlike `Path.is_dir`, this takes any text.
    return os.path.isdir(path) and any(  # noqa: PTH112
        file.suffix.casefold() in _SUFFIXES for file in path.rglob("*")
    )


def read_images(data: Any, labels: Any = None) -> Images:
    if not holds_images(data):
        raise InputError("Images come as a folder of class folders, an .npz file with `images`, or an array.")
    if not isinstance(data, str | os.PathLike):
        return _from_array(np.asarray(data), labels)
    if labels is not None:
        raise InputError(f"The labels of {data} are in it. Leave --labels out.")
    if (path := Path(data)).is_dir():
        return _from_folder(path)
    try:
        with np.load(path, allow_pickle=False) as file:
            check_unpacked_size(path, sum(member.file_size for member in file.zip.infolist()))
            return _from_array(file["images"], file.get("labels"))
    except InputError:
        raise
    except (ValueError, OSError, EOFError, MemoryError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be read: {error}. Save it again, with plain arrays.") from None


def _from_array(images: np.ndarray, labels: Any) -> Images:
    from PIL import Image

    images = images[..., None] if images.ndim == 3 else images
    if images.ndim == 4 and images.shape[-1] not in (1, 3, 4):
        images = np.moveaxis(images, 1, -1)
    if (
        images.ndim != 4
        or images.shape[-1] not in (1, 3, 4)
        or not images.size
        or images.dtype.kind not in "buif"
    ):
        raise InputError(
            "An array of images has numbers in the shape (n, h, w), (n, h, w, c) or (n, c, h, w)."
        )
    if labels is not None and len(labels) != len(images):
        raise InputError(f"There are {len(images):,} images and {len(labels):,} labels. Give each image one.")
    chosen = images[_spread(len(images))]
    if not 0 <= chosen.min() <= chosen.max() <= 255:
        raise InputError(
            "Pixels must be from 0 to 1, or from 0 to 255. Pass the images before any normalising."
        )
    scale = 255 if chosen.max() <= 1 and images.dtype != np.uint8 else 1
    pixels = (np.rint(scale * image.astype(np.float32)).astype(np.uint8) for image in chosen)
    sample = [_small(Image.fromarray(image[..., 0] if image.shape[-1] == 1 else image)) for image in pixels]
    classes = None if labels is None else len(np.unique(np.asarray(labels), axis=0))
    return Images(len(images), classes, sample, np.array([images.shape[1:3]]))


def _from_folder(folder: Path) -> Images:
    """Every file is checked before the sample is decoded. Each folder that holds images is a class."""
    found = (
        file
        for file in folder.rglob("*")
        if not any(p.startswith(".") for p in file.relative_to(folder).parts)
    )
    visible = sorted(file for file in found if file.is_file())
    files = [file for file in visible if file.suffix.casefold() in _SUFFIXES]
    if len(classes := {file.parent.name for file in files if file.parent != folder}) < 2:
        raise InputError(f"{folder} needs a folder of images for each of at least two classes.")
    for file in files:
        _open(file, decode=False)
    decoded = [_open(files[position], decode=True) for position in _spread(len(files))]
    others = [file.name for file in visible if file.suffix.casefold() not in _SUFFIXES]
    notes = [f"Passed over {counted(len(others), 'other file')} in {folder}: {listed(others, 3)}."] * bool(
        others
    )
    return Images(
        len(files),
        len(classes),
        [image for image, _ in decoded],
        np.array([s for _, s in decoded]),
        tuple(notes),
    )


def _open(file: Path, decode: bool) -> Any:
    from PIL import Image

    try:
        with warnings.catch_warnings(action="ignore"), Image.open(file, formats=_FORMATS) as image:
            if image.width * image.height > MOST_PIXELS:
                raise ValueError(f"it has more than {MOST_PIXELS:,} pixels")
            if not decode:
                return image.verify()
            size = image.height, image.width
            image.draft("RGB", (2 * SIDE, 2 * SIDE))
            return _small(image), size
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{file} cannot be read as an image: {error}. Replace it or remove it.") from None


def _small(image: Any) -> np.ndarray:
    from PIL import Image

    if image.mode.startswith("I;16"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    size = min(image.width, SIDE), min(image.height, SIDE)
    return np.asarray(image.convert("RGB").resize(size, Image.Resampling.BOX)) / 255


def _spread(count: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, SAMPLE)).astype(int)
