"""Graphs whose nodes are numbered: `.npz` files, PyG data and SciPy matrices."""

import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from headstart.errors import InputError
from headstart.graphs.reading.labels import label_column
from headstart.graphs.reading.listing import Listing, numbered
from headstart.graphs.reading.matrices import as_matrix
from headstart.graphs.reading.splits import splits_from_masks
from headstart.machine import check_memory
from headstart.tables.column import TEXT
from headstart.tables.content import check_file, check_unpacked_size
from headstart.tables.names import listed
from headstart.tables.schema import Kind
from headstart.tables.table import Table, table_of

MOST_NODES = 100_000_000

_BYTES_PER_NODE = 600
# The first array that exists under any of the names, or None.
Lookup = Callable[..., Any]


def from_npz(path: Path) -> Listing:
    with opened_npz(path) as get:
        stored = {name: _stored_csr(get, name, path) for name in ("adj", "x", "attr")}
        if get("format") is not None:
            stored["adj"] = checked(lambda: sparse.load_npz(path), f"{path} is not a sparse matrix")
        return from_arrays(str(path), lambda *names: _first([*map(stored.get, names), get(*names)]))


def from_pyg(data: Any) -> Listing:
    def get(*names: str) -> Any:
        if names == ("adj",) and getattr(data, "adj_t", None) is not None:
            return _from_tensor(data.adj_t).T
        found = _first([getattr(data, name, None) for name in names])
        return None if found is None else _from_tensor(found)

    if hasattr(data, "edge_types"):
        raise InputError("PyG's HeteroData is not read. Pass data.to_homogeneous(), or its edges as a table.")
    return from_arrays("the PyG data", get, data.num_nodes if get("x", "y") is None else None)


def from_adjacency(origin: str, matrix: Any, first_id: int | None = None) -> Listing:
    """An oblong matrix joins two kinds of node."""
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"{origin} holds {matrix.dtype} values of shape {matrix.shape}, and is no adjacency matrix."
        )
    entries = sparse.coo_array(matrix)
    present = entries.data != 0
    ends, weights = np.stack(entries.coords)[:, present], entries.data[present]
    edges = table_of(origin, [("weight", weights)], len(weights))
    ids, (rows, columns) = numbered(checked_count(max(matrix.shape), origin), first_id or 0), matrix.shape
    sides = None if rows == columns else (ids[:rows], ids[:columns])
    return Listing(origin, ids, ends, edges, positional=True, first_id=first_id, sides=sides)


def from_arrays(origin: str, get: Lookup, count: int | None = None) -> Listing:
    features, labels = get("x", "attr", "node_features", "attr_matrix"), get("y", "labels", "node_labels")
    if labels is None and get("labels_data") is not None:
        raise InputError(f"{origin} has several labels for a node. Save one class for each node as 'labels'.")
    matrix = None if features is None else as_matrix(features, f"{origin}: the feature matrix")
    column = (
        None
        if labels is None
        else label_column(labels, f"The labels in {origin}", _optional(get, "class_names"))
    )
    if (adjacency := get("adj")) is None:
        ends = _checked_ends(get, origin)
        edges = _edge_columns(get("edge_weight"), get("edge_attr"), ends.shape[1], origin)
    elif not (found := from_adjacency(origin, adjacency)).sides:
        ends, edges, count = found.ends, found.edges, len(found.ids)
    elif matrix is None and column is None:
        return found
    else:
        raise InputError(f"{origin} has an adjacency matrix of shape {adjacency.shape}. Make it square.")

    sizes = {"the graph": count, "the features": None if matrix is None else matrix.shape[0]}
    sizes["the labels"] = None if column is None else len(column.cells)
    known = {what: size for what, size in sizes.items() if size is not None}
    if len(set(known.values())) > 1:
        told = ", ".join(f"{size:,} in {what}" for what, size in known.items())
        raise InputError(f"{origin} disagrees on the number of nodes: {told}. Give each node one row.")
    last = int(ends.max(initial=-1))
    if last >= (count := checked_count(next(iter(known.values()), last + 1), origin)):
        raise InputError(f"{origin}: an edge names node {last:,} of {count:,}. Number the nodes from 0.")
    names = _optional(get, "node_names")
    named = names is not None and names.shape == (count,) and len(np.unique(names)) == count
    listing = Listing(origin, pa.array(names.astype(str), TEXT) if named else numbered(count), ends, edges)
    listing = replace(
        listing,
        matrix=matrix,
        splits=splits_from_masks(get, listing.ids, origin),
        positional=not named,
        text_ids=named and names.dtype.kind in "US",
    )
    return replace(listing, labels=column, labelled=np.arange(count)) if column else listing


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
                f"{path}: {name!r} is pickled or damaged. Save it as numbers or text."
            ) from error

    try:
        with path.open("rb") as file:
            packed = [member for member in zipfile.ZipFile(file).infolist() if member.compress_type]
            check_unpacked_size(path, sum(member.file_size for member in packed))
            archive = np.lib.npyio.NpzFile(file, allow_pickle=False)
            yield get
    except (OSError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} cannot be read as .npz: {error}. Save it with numpy.savez.") from error


def _first(values: list[Any]) -> Any:
    return next((value for value in values if value is not None), None)


def _optional(get: Lookup, name: str) -> Any:
    """Names are a nicety, so a pickled array of them is passed over."""
    with suppress(InputError):
        return get(name)


def checked(read: Callable[[], Any], failure: str) -> Any:
    """SciPy's readers raise all kinds of errors, and do not check that a matrix's indices are in bounds."""
    try:
        found = read()
        if hasattr(found, "check_format"):
            found.check_format(full_check=True)
    except Exception as error:
        raise InputError(f"{failure}: {error}.") from error
    return found


def checked_count(count: int, origin: str) -> int:
    if count > MOST_NODES:
        raise InputError(f"{origin} has {count:,} nodes; the limit is {MOST_NODES:,}. Number them from 0.")
    check_memory(
        f"{origin}, with {count:,} nodes,", _BYTES_PER_NODE * count, "Number them from 0, without gaps."
    )
    return count


def _checked_ends(get: Lookup, origin: str) -> np.ndarray:
    edges, pairs = get("edge_index"), get("edges")
    if edges is None and pairs is not None:
        edges = pairs.T if pairs.shape[-1:] == (2,) else pairs
    if edges is None:
        raise InputError(
            f"{origin} holds no edges: it needs 'edge_index', 'edges' or an adjacency matrix. "
            "If it holds masks, pass it as --split."
        )
    if edges.size == 0:
        return np.zeros((2, 0), np.int64)
    edges = edges if edges.shape[:1] == (2,) else edges.T
    whole = edges.dtype.kind in "iu" or (edges.dtype.kind == "f" and (edges % 1 == 0).all())
    if edges.ndim != 2 or edges.shape[0] != 2 or not whole or edges.min() < 0:
        raise InputError(f"{origin}: the edges must be two rows of node numbers, counted from 0.")
    return edges if edges.dtype.kind == "i" else edges.astype(np.int64)


def _edge_columns(weights: Any, attributes: Any, count: int, origin: str) -> Table:
    values = {} if weights is None else {"weight": weights.ravel()}
    if attributes is not None:
        values |= {f"edge_attr[{index}]": column for index, column in enumerate(np.atleast_2d(attributes.T))}
    if wrong := [name for name, v in values.items() if v.shape != (count,) or v.dtype.kind not in "biuf"]:
        raise InputError(f"{origin}: {listed(wrong)} must hold a number for each of {count:,} edges.")
    table = table_of(origin, values.items(), count)
    return table.updated(column.declared(kind=Kind.NUMBER) for column in table.columns)


def _stored_csr(get: Lookup, prefix: str, path: Path) -> sparse.csr_array | None:
    names = ("data", "indices", "indptr", "shape")
    *arrays, shape = (get(f"{prefix}_{name}", f"{prefix}_matrix.{name}") for name in names)
    if arrays[0] is None:
        return None
    failure = f"{path}: the '{prefix}_*' arrays are not a CSR matrix"
    return checked(lambda: sparse.csr_array(tuple(arrays), shape=tuple(shape)), failure)


def _from_tensor(value: Any) -> Any:
    if hasattr(value, "to_scipy"):
        return value.to_scipy()
    if not hasattr(value, "detach"):
        return np.asarray(value)
    tensor = value.detach().cpu()
    tensor = tensor.float() if tensor.is_floating_point() else tensor
    if "sparse" not in str(tensor.layout):
        return tensor.numpy()
    tensor = tensor.to_sparse_coo().coalesce()
    return sparse.coo_array((tensor.values().numpy(), tuple(tensor.indices().numpy())), tuple(tensor.shape))
