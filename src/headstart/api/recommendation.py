"""`profile` and `recommend`, for whichever kind of data they are given."""

from __future__ import annotations  # So that `inspect.signature` needs no lazy import.

import os
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from headstart.api.catalogue import BUILT_IN, DEFAULT_SPACE, IMAGE_SPACE, TABLE_SPACES, subject
from headstart.api.retrieval import Recommendation, Retrieval, retrieve
from headstart.errors import InputError, warn
from headstart.graphs.graph import Graph, in_id_order
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.records import Profile
from headstart.options import ClusterOptions, GraphOptions, RecommendOptions, TableOptions, document
from headstart.papers.nats.reading import holds_images, read_images
from headstart.tables.formats import is_table
from headstart.tables.schema import Schema

if TYPE_CHECKING:
    from headstart.api.cluster_advice import Advice
    from headstart.clustering.columns import EncodedTable

_GRAPH_OPTIONS, _TABLE_OPTIONS = (
    {each.name for each in fields(group)} for group in (GraphOptions, TableOptions)
)
_SHARED_OPTIONS = _GRAPH_OPTIONS & _TABLE_OPTIONS


def profile(data: Any, *, space: str | None = None, **reading: Any) -> dict[str, float]:
    """Named numbers for a graph, a table or images. No test label is used. Arguments as for `recommend`."""
    return dict(profile_and_space(data, space, reading)[0])


def profile_and_space(
    data: Any, space: str | None, reading: dict[str, Any]
) -> tuple[Profile, str, str | None]:
    """The profile, the given space or else the one that suits the data, and the task if it is a graph."""
    return _profiled(_read(data, space, reading), space)


def recommend(data: Any = None, **options: Any) -> Recommendation | Advice:
    """The best designs for a graph or images, or clustering algorithms for a table, from what is known.

    It also takes the options of `read_graph`, those with which `AutoClusterer` reads a table, or the
    `labels` of an array of images.

    Args:
        data: A graph, a table, images or a profile. A table lists edges if its columns name their two ends.
        {options}
    """
    reading = {name: options.pop(name) for name in options.keys() & (_GRAPH_OPTIONS | _TABLE_OPTIONS)}
    asked = RecommendOptions(**options)
    if asked.top < 1:
        raise InputError(f"--top={asked.top} is too few. It must be at least 1.")
    retrieval = Retrieval(**{each.name: getattr(asked, each.name) for each in fields(Retrieval)})
    named = asked.space or ("dataset2graph" if asked.strategy == "dataset2graph" else None)
    read = {} if data is None else _read(data, named, reading)
    if named in TABLE_SPACES or (isinstance(read, tuple) and not named):
        from headstart.api.cluster_advice import recommend as for_table

        if retrieval != Retrieval() or (read and not isinstance(read, tuple)):
            raise InputError(
                "Clustering algorithms are ranked for a table, and by the default measure alone."
            )
        table: Any = read or ("", None)
        return for_table(
            *table,
            space=asked.space,
            strategy=asked.strategy,
            top=asked.top,
            exclude=asked.exclude,
            store=asked.store,
        )
    knowledge, (numbers, name, task) = Knowledge(asked.store), _profiled(read, asked.space)
    known = subject(knowledge, name, asked.exclude).of_task(task).for_profile(numbers)
    found = retrieve(known, retrieval, asked.strategy, asked.top)
    if not isinstance(read, Graph):
        return found
    from headstart.graphs.profile import structure_key

    same = knowledge.recognise(structure_key(read.adjacency))
    return replace(found, known_as=same.name if same else None)


document(recommend, RecommendOptions)


def _read(data: Any, space: str | None, reading: dict[str, Any]) -> Any:
    """A profile, `Images`, a table's name and columns, or a `Graph`."""
    if isinstance(data, Mapping) and all(
        isinstance(value, int | float | np.number) for value in data.values()
    ):
        return data
    if space == IMAGE_SPACE.name or (space not in BUILT_IN and holds_images(data)):
        if unfit := reading.keys() - {"labels"}:
            raise InputError(f"--{min(unfit).replace('_', '-')} does not apply to images.")
        images = read_images(data, reading.get("labels"))
        _tell(images.notes)
        return images
    return _as_table(data, space if space in BUILT_IN else None, reading) or _as_graph(data, reading)


def _profiled(read: Any, space: str | None) -> tuple[Profile, str, str | None]:
    if isinstance(read, Mapping):
        return {name: float(value) for name, value in read.items()}, space or DEFAULT_SPACE, None
    if isinstance(read, Graph):
        from headstart.graphs.dataset import profile_of, task_of

        return profile_of(in_id_order(read)[0]), space or DEFAULT_SPACE, task_of(read)
    if isinstance(read, tuple):
        from headstart.api.cluster_advice import profile as of_table

        return of_table(*read), space or next(iter(TABLE_SPACES)), None
    from headstart.papers.nats.profile import describe

    return describe(read), space or IMAGE_SPACE.name, None


def _as_graph(data: Any, reading: dict[str, Any]) -> Any:
    from headstart.graphs.reading import read_graph

    if unfit := reading.keys() & (_TABLE_OPTIONS - _SHARED_OPTIONS):
        raise InputError(f"--{min(unfit)} is for tables to cluster, and the other options are for graphs.")
    graph = read_graph(data, **reading)
    _tell((*graph.reading.notes, *graph.reading.warnings) if graph is not data else ())
    return graph


def _as_table(data: Any, space: str | None, reading: dict[str, Any]) -> tuple[str, EncodedTable] | None:
    """Its name and its columns, unless it is a graph."""
    for_graph, for_table = reading.keys() - _TABLE_OPTIONS, space in TABLE_SPACES
    if for_table and for_graph:
        raise InputError(f"--{min(for_graph).replace('_', '-')} is for graphs, and {space} is for tables.")
    for_table |= not space and not for_graph and bool(reading.keys() - _SHARED_OPTIONS)
    if not for_table and (space or for_graph or not _may_be_table(data, reading.get("schema"))):
        return None
    from headstart.clustering.columns import read_array, read_columns
    from headstart.clustering.dataset import load_table, notes_of
    from headstart.clustering.options import Options
    from headstart.graphs.reading.edge_table import lists_edges

    options = Options.check(ClusterOptions(**reading))
    if isinstance(data, np.ndarray):
        if data.ndim != 2 or data.dtype.kind not in "biuf":
            raise InputError("An array must hold numbers, in rows and columns. Pass a data frame otherwise.")
        return "the array", read_array(data.astype(float), options.missing)
    table = load_table(data, options.schema["table"], options.names)
    if not table.rows:
        raise InputError(f"{table.origin.name} has no rows. Check the file.")
    if not for_table and lists_edges(table):
        _tell([f"{table.origin.name} was read as a graph's edges; --space=clusters makes it a table."])
        return None
    found = read_columns(table, options)
    guess = (
        []
        if for_table
        else [f"{table.origin.name} was read as a table to cluster; --source and --target make it a graph."]
    )
    _tell([*guess, *notes_of(table, found), *found.warnings])
    return table.origin.name, found


def _may_be_table(data: Any, schema: Any) -> bool:
    from headstart.graphs.reading.inputs import PARTS, layout_of

    if Schema.read(schema, [*PARTS, "table"]).tables.keys() & set(PARTS):
        return False
    if isinstance(data, str | os.PathLike):
        return layout_of(Path(data)) is None
    return isinstance(data, np.ndarray) or is_table(data)


def _tell(notes: Iterable[str]) -> None:
    for note in notes:
        warn(note)
