"""Matrix Market and MATLAB files, by SciPy's readers."""

import io
import math
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from headstart.errors import InputError
from headstart.graphs.reading.arrays import checked, from_adjacency, from_arrays
from headstart.graphs.reading.listing import Listing, Log
from headstart.machine import check_memory
from headstart.tables.content import check_unpacked_size
from headstart.tables.names import listed

_BYTES_PER_ENTRY = 60
_MATLAB_NAMES = {
    "adj": ("a", "adj", "adjacency", "net", "network", "w", "g", "homo"),
    "x": ("x", "features", "feature", "fea", "attributes", "attrb"),
    "y": ("y", "label", "labels", "group", "gnd"),
}


def from_matrix_market(data: bytes, path: Path, log: Log) -> Listing:
    from scipy.io import mminfo, mmread

    # Network Repository's files begin with one per cent sign.
    data = re.sub(rb"^\W*MatrixMarket", b"%%MatrixMarket", data, count=1)
    failure = f"{path} is not valid Matrix Market"
    entries = checked(partial(mminfo, io.BytesIO(data)), failure)[2]
    check_memory(f"{path}, with {entries:,} entries,", _BYTES_PER_ENTRY * entries, "Check its size line.")
    log.notes.append(f"{path}: nodes are numbered from 1, as in the file, unless a table has a node 0.")
    return from_adjacency(
        str(path), checked(partial(mmread, io.BytesIO(data), spmatrix=False), failure), first_id=1
    )


def from_matlab(data: bytes, path: Path, log: Log) -> Listing:
    from scipy.io import loadmat, whosmat

    failure = f"{path} cannot be read as a MATLAB file up to version 7, as `save -v7` writes"
    held = checked(partial(whosmat, io.BytesIO(data)), failure)
    check_unpacked_size(path, sum(8 * math.prod(shape) for _, shape, kind in held if kind != "sparse"))
    stored = checked(partial(loadmat, io.BytesIO(data), simplify_cells=True, spmatrix=False), failure)
    # The SuiteSparse collection keeps its matrices in a struct.
    structs = [stored, *(value for value in stored.values() if isinstance(value, dict))]
    arrays = {name: x for struct in structs for name, x in struct.items() if getattr(x, "shape", ())}
    square = [name for name, x in arrays.items() if x.shape == x.shape[:1] * 2]
    used = {"adj": square[0]} if len(square) == 1 else {}
    used |= {role: name for role, names in _MATLAB_NAMES.items() for name in arrays if name.lower() in names}
    if "adj" not in used:
        raise InputError(f"{path} holds {listed(list(arrays))}. Save it with the adjacency matrix called A.")
    log.notes.append(f"{path}: read {listed(list(used.values()))} of {listed(list(arrays))}.")
    found = {role: checked(partial(arrays.get, name), failure) for role, name in used.items()}
    return replace(from_arrays(str(path), lambda *names: found.get(names[0])), first_id=0)
