"""Run folders of format 2 had no schema. These give theirs, so that such models read as they always did."""

from collections.abc import Iterable, Mapping
from typing import Any


def graph_layout(old: Mapping[str, Any]) -> dict[str, Any]:
    """The layout of a node classifier."""
    encoding, plan = old["encoding"], old["encoding"]["columns"]
    edges = [{"name": name, "kind": "number"} for name in encoding["edge_sums"]]
    new = {"scaling": encoding["scaling"], "edge_scaling": encoding["edge_scaling"], "edges": edges}
    if plan is not None:
        new["nodes"] = [
            *({"name": name, "kind": "number"} for name in _unpacked(plan["numbers"])),
            *({"name": name, "kind": "vector", "width": width} for name, width in plan["vectors"]),
            *({"name": name, "kind": "tags", "width": width} for name, width in plan["index_lists"]),
            *(
                {"name": name, "kind": "category", "categories": values}
                for name, values in plan["categories"]
            ),
        ]
    roles = {"nodes": ("id", "label"), "edges": ("source", "target")}
    tables = {
        part: {"columns": {old[role]: {"role": role} for role in names if old[role]}}
        for part, names in roles.items()
    }
    return {
        "schema": {"tables": tables, "bipartite": False},
        "encoding": new | {"weight": old["weight"]},
        "classes": old["classes"],
    }


def cluster_plan(old: Mapping[str, Any]) -> dict[str, Any]:
    """The plan of a clustering. It took `NA` for a blank category, and sentinels for blank numbers."""
    features, columns = [], dict[str, Any]()
    for feature in old["features"]:
        name, categories = feature["name"], feature["categories"] or ()
        features.append(
            {"name": name, "kind": "category" if categories else "number", "categories": categories}
        )
        columns[name] = {"missing": ["na", *old["missing"], *feature["blanks"]]}
    if old["id"]:
        columns[old["id"]] = {"role": "id"}
    schema = {"schema": {"sheet": old["sheet"], "columns": columns}} if old["named"] else {}
    return {"features": features, "missing": old["missing"], **schema}


def _unpacked(runs: Iterable[Any]) -> list[str]:
    """Names, of which `["w", 0, 1000]` stands for `w0`, `w1`, ... `w999`."""
    names = []
    for run in runs:
        names += [run] if isinstance(run, str) else [f"{run[0]}{number}" for number in range(*run[1:])]
    return names
