"""Graphs whose nodes are numbered: `.npz` files, PyG data and SciPy matrices."""

import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from headstart.errors import InputError
from headstart.machine import check_memory
from headstart.tables.content import check_file, check_unpacked_size
from headstart.tables.names import listed
from headstart.tasks.nodes.graph import Matrix, Part
from headstart.tasks.nodes.reading.labels import label_cells
from headstart.tasks.nodes.reading.listing import Listing, numbered
from headstart.tasks.nodes.reading.matrices import as_matrix

MOST_NODES = 100_000_000
_BYTES_PER_NODE = 600
MASK_NAMES = {
    Part.TRAIN: ("train_mask", "train_masks"),
    Part.VALIDATION: ("val_mask", "val_masks", "valid_mask", "validation_mask"),
    Part.TEST: ("test_mask", "test_masks"),
}
# The first array that exists under any of the names, or None.
Lookup = Callable[..., Any]


def from_npz(path: Path) -> Listing:
    with opened_npz(path) as get:
        adjacency = _stored_csr(get, "adj", path)
        if adjacency is None and get("format") is not None:
            adjacency = _saved_by_scipy(path)
        edges, rows = get("edge_index"), get("edges")
        weights = get("edge_weight")
        if adjacency is not None:
            edges, weights = _entries(adjacency, str(path))
        elif edges is None and rows is not None:
            edges = rows.T if rows.shape[-1:] == (2,) else rows
        if edges is None:
            raise InputError(
                f"{path} holds no edges: it needs 'edge_index', 'edges', or 'adj_data' and its companions. "
                "If it holds masks, pass it as --split."
            )
        stored = (_stored_csr(get, prefix, path) for prefix in ("x", "attr"))
        features = next((matrix for matrix in stored if matrix is not None), None)
        if features is None:
            features = get("x", "node_features", "attr_matrix")
        count = None if adjacency is None else adjacency.shape[0]
        return _listing(str(path), get, edges, weights, features, count)


def from_pyg(data: Any) -> Listing:
    def get(*names: str) -> Any:
        found = (getattr(data, name, None) for name in names)
        return next((_from_tensor(value) for value in found if value is not None), None)

    edges = get("edge_index")
    if edges is None:
        raise InputError("The PyG data has no edge_index. Pass a homogeneous Data object that has one.")
    features = get("x")
    count = getattr(data, "num_nodes", None) if features is None and get("y") is None else None
    return _listing("the PyG data", get, edges, get("edge_weight"), features, count)


def from_scipy(adjacency: Any) -> Listing:
    origin = "the adjacency matrix"
    edges, weights = _entries(adjacency, origin)
    return _listing(origin, lambda *_: None, edges, weights, None, adjacency.shape[0])


@contextmanager
def opened_npz(path: Path) -> Iterator[Lookup]:
    """Arrays are loaded only when asked for, and pickled ones never."""
    check_file(path)

    def get(*names: str) -> np.ndarray | None:
        name = next((name for name in names if name in archive.files), None)
        try:
            return None if name is None else archive[name]
        except ValueError as error:
            raise InputError(
                f"{path}: {name!r} is pickled or damaged. Save it as an array of numbers or of text."
            ) from error

    try:
        with path.open("rb") as file:
            packed = [member for member in zipfile.ZipFile(file).infolist() if member.compress_type]
            check_unpacked_size(path, sum(member.file_size for member in packed))
            archive = np.lib.npyio.NpzFile(file, allow_pickle=False)
            yield get
    except (OSError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} cannot be read as .npz: {error}. Save it with numpy.savez.") from error


def masks_of(get: Lookup, count: int, origin: str) -> dict[Part, np.ndarray]:
    """The masks that exist, each as (splits, n) booleans."""
    masks = {}
    for part, names in MASK_NAMES.items():
        if (mask := get(*names)) is None:
            continue
        mask = np.atleast_2d(mask)
        mask = mask if mask.shape[-1] == count else mask.T
        if mask.ndim != 2 or mask.shape[1] != count or not np.isin(mask, (0, 1)).all():
            raise InputError(f"{origin}: {names[0]!r} must hold true or false for each of {count:,} nodes.")
        masks[part] = mask.astype(bool)
    return masks


def _listing(origin: str, get: Lookup, edges: Any, weights: Any, features: Any, count: int | None) -> Listing:
    matrix: Matrix | None = None if features is None else as_matrix(features, f"{origin}: the feature matrix")
    labels = get("y", "labels", "node_labels")
    if labels is None and get("labels_data") is not None:
        raise InputError(f"{origin} has several labels for a node. Save one class for each node as 'labels'.")
    ends = _checked_ends(edges, origin)

    sizes = {"the graph": count, "the features": None if matrix is None else matrix.shape[0]}
    sizes["the labels"] = None if labels is None else len(np.atleast_1d(labels))
    known = {what: size for what, size in sizes.items() if size is not None}
    if len(set(known.values())) > 1:
        told = ", ".join(f"{size:,} in {what}" for what, size in known.items())
        raise InputError(f"{origin} disagrees on the number of nodes: {told}. Give each node one row.")
    last = int(ends.max(initial=-1))
    count = next(iter(known.values()), last + 1)
    if count > MOST_NODES:
        raise InputError(f"{origin} has {count:,} nodes; the limit is {MOST_NODES:,}. Number them from 0.")
    check_memory(
        f"{origin}, with {count:,} nodes,", _BYTES_PER_NODE * count, "Number the nodes from 0, without gaps."
    )
    if last >= count:
        raise InputError(f"{origin}: an edge names node {last:,} of {count:,}. Number the nodes from 0.")

    names = _optional(get, "node_names")
    named = names is not None and names.shape == (count,) and len(np.unique(names)) == count
    return Listing(
        origin,
        names.astype(str) if named else numbered(count),
        ends,
        edge_values=_edge_values(weights, get("edge_attr"), ends.shape[1], origin),
        attributes=matrix,
        labels=None
        if labels is None
        else label_cells(labels, f"The labels in {origin}", _optional(get, "class_names")),
        masks=masks_of(get, count, origin),
        positional=not named,
    )


def _optional(get: Lookup, name: str) -> Any:
    """Names are a nicety, so a pickled array of them is passed over."""
    try:
        return get(name)
    except InputError:
        return None


def _checked_ends(edges: np.ndarray, origin: str) -> np.ndarray:
    if edges.size == 0:
        return np.zeros((2, 0), np.int64)
    if edges.ndim == 2 and edges.shape[0] != 2:
        edges = edges.T
    whole = edges.dtype.kind in "iu" or (edges.dtype.kind == "f" and (edges % 1 == 0).all())
    if edges.ndim != 2 or edges.shape[0] != 2 or not whole or edges.min() < 0:
        raise InputError(f"{origin}: the edges must be two rows of node numbers, counted from 0.")
    return edges if edges.dtype.kind == "i" else edges.astype(np.int64)


def _edge_values(weights: Any, attributes: Any, count: int, origin: str) -> dict[str, np.ndarray]:
    values = {} if weights is None else {"weight": weights.ravel()}
    if attributes is not None:
        columns = np.atleast_2d(attributes.T)
        values |= {f"edge_attr[{index}]": column for index, column in enumerate(columns)}
    if wrong := [name for name, v in values.items() if v.shape != (count,) or v.dtype.kind not in "biuf"]:
        raise InputError(f"{origin}: {listed(wrong)} must hold a number for each of {count:,} edges.")
    return values


def _entries(adjacency: Any, origin: str) -> tuple[np.ndarray, np.ndarray]:
    if adjacency.ndim != 2 or adjacency.shape[0] != adjacency.shape[1]:
        raise InputError(f"{origin} has shape {adjacency.shape}. Pass a square adjacency matrix.")
    entries = sparse.coo_array(adjacency)
    present = entries.data != 0
    return np.stack([entries.row, entries.col])[:, present], entries.data[present]


def _stored_csr(get: Lookup, prefix: str, path: Path) -> sparse.csr_array | None:
    names = ("data", "indices", "indptr", "shape")
    data, indices, indptr, shape = (get(f"{prefix}_{name}", f"{prefix}_matrix.{name}") for name in names)
    if data is None:
        return None
    try:
        matrix = sparse.csr_array((data, indices, indptr), shape=tuple(shape))
        matrix.check_format(full_check=True)
    except (TypeError, ValueError) as error:
        raise InputError(f"{path}: the '{prefix}_*' arrays are not a CSR matrix: {error}.") from error
    return matrix


def _saved_by_scipy(path: Path) -> Any:
    try:
        matrix = sparse.load_npz(path)
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
    except (KeyError, NotImplementedError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a sparse matrix: {error}. Save it with save_npz.") from error
    return matrix


def _from_tensor(value: Any) -> Any:
    if not hasattr(value, "detach"):
        return np.asarray(value)
    tensor = value.detach().cpu()
    tensor = tensor.float() if tensor.is_floating_point() else tensor
    if "sparse" not in str(tensor.layout):
        return tensor.numpy()
    tensor = tensor.to_sparse_coo().coalesce()
    return sparse.coo_array((tensor.values().numpy(), tuple(tensor.indices().numpy())), tuple(tensor.shape))
