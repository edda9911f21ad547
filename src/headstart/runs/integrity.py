"""Reading a run's files, and noticing when they are not what was written."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from headstart.errors import InputError, warn
from headstart.runs.output import crc32, write_json

CHECKSUMS = "checksums.json"
MODEL_FILES = "model.json", "model.safetensors"

_REMEDY = "Restore it from a copy, or repeat the run's command."
_DISK_BLOCK = 4096


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not valid JSON: {error}.") from error


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    remedy = "Fit again, into another folder."
    try:
        with safe_open(path, "numpy") as file:
            names = file.keys()
            arrays = {name: file.get_tensor(name) for name in names}
            expected = (file.metadata() or {}).get("crc32")
    except (OSError, SafetensorError, TypeError) as error:
        raise InputError(f"{path} is missing or damaged: {error}. {remedy}") from error
    if expected is not None and expected != crc32(arrays):
        raise InputError(f"{path} is damaged: it does not match its checksum. {remedy}")
    return arrays


def write_checksums(folder: Path) -> None:
    write_json(folder / CHECKSUMS, {file.name: _sha256(file) for file in sorted(folder.iterdir())})


def is_unchanged(path: Path) -> bool | None:
    """Whether a run's file matches its checksum. None if it has none."""
    try:
        expected = read_json(path.with_name(CHECKSUMS))[path.name]
    except InputError, KeyError, TypeError:
        return None
    return _sha256(path) == expected


def check_model(folder: Path) -> None:
    """Refuse a model whose files have changed since their checksums were written."""
    for name in CHECKSUMS, *MODEL_FILES:
        if not (folder / name).is_file():
            raise InputError(f"The run in {folder} is damaged: {name} is missing. {_REMEDY}")
    expected = read_json(folder / CHECKSUMS)
    if not isinstance(expected, dict) or not expected.keys() >= set(MODEL_FILES):
        raise InputError(f"{folder / CHECKSUMS} is damaged. {_REMEDY}")
    for name in MODEL_FILES:
        if _sha256(folder / name) != expected[name]:
            raise InputError(f"{folder / name} is damaged: it does not match its checksum. {_REMEDY}")


def check_model_without_checksums(folder: Path, summary: Mapping[str, Any]) -> None:
    """Format 2 has none. But its search keeps a copy of each trial's weights, and a broken copy shows."""
    path = folder / "model.safetensors"
    arrays = read_arrays(path)
    for position, copy in _copies_of_members(folder, summary).items():
        for name, original in read_arrays(copy).items():
            if not name.startswith("weights/"):
                continue
            found = arrays.get(f"{position}/{name.removeprefix('weights/')}")
            if found is None or found.tobytes() != original.tobytes():
                raise InputError(f"{path} is damaged, or its copy {copy} is: they differ. {_REMEDY}")
    content = path.read_bytes()
    zeros = len(content) - len(content.rstrip(b"\0"))
    # True weights can end in zeros too, so this proves nothing.
    if zeros >= max(_DISK_BLOCK, len(content) // 10):
        warn(f"{path} ends in {zeros:,} zero bytes, and may be damaged. Its format has no checksum to tell.")


def _copies_of_members(folder: Path, summary: Mapping[str, Any]) -> dict[int, Path]:
    """By a member's position in the model, the search's file of the same weights, if there is one."""
    copies = {}
    try:
        for position, member in enumerate(summary["winner"].get("members", ())):
            suffix = ".derived.safetensors" if member["refitted"] else ".safetensors"
            copies[position] = folder / "search" / f"trial-{member['trial']}{suffix}"
    except (KeyError, TypeError) as error:
        raise InputError(f"{folder / 'summary.json'} is damaged ({error!r}). {_REMEDY}") from None
    return {position: copy for position, copy in copies.items() if copy.is_file()}


def _sha256(path: Path) -> str:
    try:
        if path.suffix == ".json":  # Git may change line ends on Windows, which does no harm.
            return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
