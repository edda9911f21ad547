"""Run folders of format 2 in today's terms, so that their models read and predict as they always did."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

type Arrays = Mapping[str, np.ndarray]


def node_model(about: Mapping[str, Any], arrays: Arrays) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The contents of a node classifier's `model.json` and `model.safetensors`."""
    members = [*about["recipe"]["members"], *([about["spare"] | {"share": 1.0}] if about["spare"] else [])]
    new: dict[str, np.ndarray] = {}
    for position in range(len(members)):
        old = {name.partition("/")[2]: x for name, x in arrays.items() if name.startswith(f"{position}/")}
        new |= {f"{position}/{name}": x for name, x in _by_fold(old).items()}
        new |= {f"{position}/labels": old["labels"]} if "labels" in old else {}
    decision = {"positive": about["metric"]["positive"], "threshold": about["threshold"]}
    return {
        "members": members,
        "calibration": None,
        "spares": int(bool(about["spare"])),
        "target": {"kind": "category", "names": about["classes"], **decision},
        "metric": about["metric"]["name"],
        "edges": about["edges"],
        "layout": about["layout"] and _graph_layout(about["layout"]),
        "nodes": about["roster"],
    }, new


def trial_arrays(old: Arrays) -> dict[str, np.ndarray]:
    """What a search kept of a trial."""
    weights = {name.removeprefix("weights/"): x for name, x in old.items() if name.startswith("weights/")}
    return _by_fold(weights) | {"predictions": old["probabilities"], "validation": old["validation"]}


def _by_fold(old: Arrays) -> dict[str, np.ndarray]:
    """One set of weights held the known labels, and the networks or forests of all folds."""
    own, shared = {}, {}
    for name, x in old.items():
        match name.split(".", 2):
            case ["members", fold, rest]:
                own[fold, f"state.{rest}"] = x
            case ["forests", fold]:
                own[fold, "forests.0"] = x
            case _ if name not in ("labels", "prior"):
                shared[name] = x[1:] if name == "shape" else x
    own |= {(fold, name): x for fold in {fold for fold, _ in own} or {"0"} for name, x in shared.items()}
    return {f"weights/{fold}/{name}": x for (fold, name), x in own.items()}


def _graph_layout(old: Mapping[str, Any]) -> dict[str, Any]:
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
        "target": {"kind": "category", "names": old["classes"]},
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
