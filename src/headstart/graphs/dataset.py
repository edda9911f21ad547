"""A graph as the knowledge graph sees it."""

import re
from collections.abc import Iterable
from hashlib import blake2b

import numpy as np
from scipy import sparse

from headstart.graphs.graph import Graph, Matrix
from headstart.graphs.profile import describe, structure_key
from headstart.graphs.split import Split, split_nodes
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.records import Dataset
from headstart.knowledge.sources import HISTORY, Source
from headstart.supervised.parts import Part

_MOST_CONVERTED = 100_000_000


def profile_of(graph: Graph, split: Split | None = None) -> dict[str, float]:
    """The profile, from the labels that `fit` would train and validate on."""
    split = split or split_nodes(graph)
    visible = np.isin(split.parts, (Part.TRAIN, Part.VALIDATION))
    if (timing := graph.timing) and graph.labelled.any():
        graph, visible = split.graph, visible[timing.times < timing.test_from]
    strata = graph.target.strata(graph.target.only(graph.labels, visible))
    return describe(graph.adjacency, graph.features, strata)


def task_of(graph: Graph) -> str:
    return f"node {graph.target.task}"


def dataset_of(graph: Graph, split: Split, knowledge: Knowledge) -> Dataset:
    """The record of a graph under a split. It joins the family of a known graph with the same structure.

    Otherwise a family is a name without its digits, with its classes and columns, as weekly exports share.
    """
    invariants = structure_key(graph.adjacency)
    known = knowledge.recognise(invariants)
    classes, columns = "\0".join(graph.classes), "\0".join(dict.fromkeys(graph.feature_names))
    stem = re.sub(r"[\d\W_]+", "-", graph.name.casefold()).strip("-")
    return Dataset(
        name=graph.name,
        fingerprint=fingerprint_of(graph, split),
        family=known.family if known else f"{stem}-{_digest([classes, columns])[:6]}",
        invariants=invariants,
        attributes={
            "task": task_of(graph),
            "modality": "graph",
            "heterogeneity": "homogeneous",
            "test_nodes": _held_out(graph, split),
            "ids": _digest(["\0".join(graph.ids.tolist())]),
        },
        profile=profile_of(graph, split),
    )


def fingerprint_of(graph: Graph, split: Split) -> str:
    names = ["\0".join(each) for each in (graph.ids.tolist(), graph.classes)]
    matrices = *_entries(graph.features), *_entries(graph.edges.sorted_indices())
    return _digest([*names, _held_out(graph, split), split.parts, *matrices, graph.labels])


def _held_out(graph: Graph, split: Split) -> str:
    return "by id" if split.follows_ids else _digest(["\0".join(graph.ids[split.nodes(Part.TEST)].tolist())])


def may_leak(source: Source, dataset: Dataset) -> bool:
    """Whether an earlier run on this data held out other nodes, and so validated on today's test nodes."""
    other = source.dataset
    related = other.family == dataset.family or other.invariants == dataset.invariants
    # Our own split follows the ids, so it holds as a graph grows, but not if its nodes are renamed.
    deciding = ("test_nodes", "ids") if other.invariants == dataset.invariants else ("test_nodes",)
    same_test = all(other.attributes.get(name) == dataset.attributes[name] for name in deciding)
    return source.origin == HISTORY and related and not same_test


def _entries(matrix: Matrix) -> list[np.ndarray]:
    """The same for a matrix's dense and sparse forms, unless the second would take gigabytes to make."""
    if isinstance(matrix, np.ndarray) and matrix.size > _MOST_CONVERTED:
        return [matrix]
    stored = sparse.csr_array(matrix)
    return [stored.indptr.astype(np.int64), stored.indices.astype(np.int64), stored.data]


def _digest(parts: Iterable[str | np.ndarray]) -> str:
    digest = blake2b(digest_size=16)
    for part in parts:
        digest.update(f"{len(part)}:".encode())
        digest.update(part.encode() if isinstance(part, str) else np.ascontiguousarray(part).data)
    return digest.hexdigest()
