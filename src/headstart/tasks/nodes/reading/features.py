"""Node attributes and edge quantities as one feature matrix, under an encoding that can be saved.

The order is: numbers and vectors, flags for those that are missing, index lists, categories, edge sums.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from headstart.errors import InputError
from headstart.tables.names import listed, unpacked
from headstart.tasks.nodes.graph import Matrix
from headstart.tasks.nodes.reading.edges import edge_sums
from headstart.tasks.nodes.reading.listing import Listing, Log, is_table
from headstart.tasks.nodes.reading.matrices import as_float32, side_by_side
from headstart.tasks.nodes.reading.scaling import apply_scaling, learn_scaling


def learn_features(listing: Listing, summed: list[str], log: Log) -> tuple[Matrix, dict[str, Any]]:
    """The features, and their encoding as JSON values. `summed` names the edge values to sum."""
    attributes, plan = listing.attributes, None
    numbers: Matrix
    indicators: list[Matrix] = []
    if attributes is None:
        numbers = np.zeros((0, 0), np.float32)
    elif not is_table(attributes):
        numbers = attributes
    else:
        from headstart.tasks.nodes.reading.columns import learn_columns

        plan, numbers, indicators = learn_columns(attributes, log)
    if summed:
        log.notes.append(f"{listing.origin}: summed over each node's edges, in and out: {listed(summed)}.")
    sums = as_float32(edge_sums(listing, summed))
    encoding = {
        "columns": plan,
        "scaling": learn_scaling(numbers),
        "edge_sums": summed,
        "edge_scaling": learn_scaling(sums),
    }
    return _joined(numbers, indicators, sums, encoding), encoding


def read_features(listing: Listing, encoding: Mapping[str, Any], log: Log) -> Matrix:
    """The features of a new graph under a saved encoding."""
    attributes, plan, width = listing.attributes, encoding["columns"], encoding["scaling"]["width"]
    numbers: Matrix
    indicators: list[Matrix] = []
    only_numbers = not _indicator_names(plan)
    if width == 0 and only_numbers:
        numbers = np.zeros((0, 0), np.float32)
    elif attributes is None or (not is_table(attributes) and not only_numbers):
        raise InputError(
            f"{listing.origin} comes without the node features that the model was trained with "
            f"({listed(list(dict.fromkeys(feature_names(encoding))), 5)}). Pass the node table with --nodes."
        )
    elif not is_table(attributes):
        numbers = attributes
    else:
        from headstart.tasks.nodes.reading.columns import learn_columns, read_columns

        if plan is None:
            numbers = learn_columns(attributes, log)[1]
            log.notes.append("The model was trained on a matrix, so numeric columns were taken in order.")
        else:
            numbers, indicators = read_columns(attributes, plan)
    if numbers.shape[1] != width:
        raise InputError(
            f"{listing.origin} has {numbers.shape[1]:,} numeric features, but the model was trained with "
            f"{width:,}. Pass the same features in the same order."
        )
    return _joined(numbers, indicators, as_float32(edge_sums(listing, encoding["edge_sums"])), encoding)


def feature_names(encoding: Mapping[str, Any]) -> tuple[str, ...]:
    """The input column behind each feature. A matrix has the columns `x[0]`, `x[1]`, ..."""
    plan, scaling = encoding["columns"], encoding["scaling"]
    if plan is None:
        numbers = [f"x[{column}]" for column in range(scaling["width"])]
    else:
        numbers = unpacked(plan["numbers"]) + [name for name, width in plan["vectors"] for _ in range(width)]
    sums = [name for name in encoding["edge_sums"] for _ in ("in", "out")]
    return (
        *numbers,
        *(numbers[column] for column in scaling["flagged"]),
        *_indicator_names(plan),
        *sums,
        *(sums[column] for column in encoding["edge_scaling"]["flagged"]),
    )


def _indicator_names(plan: Mapping[str, Any] | None) -> list[str]:
    if plan is None:
        return []
    lists = [name for name, width in plan["index_lists"] for _ in range(width)]
    return lists + [name for name, values in plan["categories"] for _ in values]


def _joined(numbers: Matrix, indicators: list[Matrix], sums: Matrix, encoding: Mapping[str, Any]) -> Matrix:
    blocks = [
        *apply_scaling(numbers, encoding["scaling"]),
        *indicators,
        *apply_scaling(sums, encoding["edge_scaling"]),
    ]
    return side_by_side(blocks, len(sums))
