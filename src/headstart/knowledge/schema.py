"""The knowledge as the KBG paper's property graph (its section 4). It is a view of packs and store."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, starmap
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute

from headstart.knowledge.columns import Column
from headstart.knowledge.domains import is_number
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.records import Dataset

FEATURES = {
    "hasDomain": "Domain",
    "hasHeterogeneity": "Heterogeneity",
    "hasTask": "Task",
    "hasModality": "Modality",
    "hasOptimizer": "Optimizer",
    "hasGPU": "GPU",
    "hasCPU": "CPU",
    "hasOS": "OS",
    "hasArchGraph": "Topology",
    "hasLayerOperator": "Layer",
    "hasOption": "Option",
}
"""Each feature relation, and the kind of entity that it leads to."""

_COMMON = {"task": "hasTask", "modality": "hasModality"}
_OF_DATA = {"domain": "hasDomain", "heterogeneity": "hasHeterogeneity", **_COMMON}
_OF_HARDWARE = {"gpu": "hasGPU", "cpu": "hasCPU", "os": "hasOS"}
# A categorical parameter is known by its name. All others are options.
_OF_PARAMETER = {
    r"optim|optimi[sz]er": "hasOptimizer",
    r"topology": "hasArchGraph",
    r"op[\d_]+|propagation": "hasLayerOperator",
}
ENDS = {
    "hasPerformance": [("Data", "Model")],
    **{
        name: [("Data", kind)] * (name in _OF_DATA.values())
        + [("Model", kind)] * (name in _COMMON.values() or name not in _OF_DATA.values())
        for name, kind in FEATURES.items()
    },
}
"""For each relation, the kinds of entity that it may join."""

_TEXT, _INTEGER, _NUMBER = pa.string(), pa.int64(), pa.float64()
_NAMED = {"id": _INTEGER, "name": _TEXT}
PROPERTIES = {
    "Data": _NAMED | dict.fromkeys(("origin", "family", "description", "fingerprint"), _TEXT),
    "Model": {"id": _INTEGER} | dict.fromkeys(("origin", "space", "config", "settings"), _TEXT),
    **dict.fromkeys(FEATURES.values(), _NAMED),
    "hasPerformance": dict.fromkeys(("metric", "direction", "status", "run"), _TEXT)
    | dict.fromkeys(("validation", "test", "contribution", "fidelity", "cost"), _NUMBER)
    | dict.fromkeys(("label_budget", "steps", "parameters", "seed"), _INTEGER),
    **{name: {"parameter": _TEXT} if name in ("hasLayerOperator", "hasOption") else {} for name in FEATURES},
}
"""What each kind always has. Data also have their profile's numbers, and Models their numeric parameters."""

_MODELS_AT_ONCE = 100_000
_MOST_NUMBERS = 200


@dataclass(frozen=True)
class Part:
    """Some entities of one kind, or, if it has `ends`, some relations, with the columns `start` and `end`.

    Ids are unique across kinds. An entity comes before the relations that name it.
    """

    kind: str
    table: pa.Table
    ends: tuple[str, str] | None = None


def view(knowledge: Knowledge, spaces: Collection[str] = ()) -> Iterator[Part]:
    """The graph of these spaces, or of all. A Model is a config with its settings and hardware."""
    builder = _Builder({dataset.fingerprint: dataset for dataset in knowledge.datasets()})
    # A database takes each kind quickest all at once. Models are too wide for that.
    held: dict[tuple[str, Any], list[pa.Table]] = defaultdict(list)
    for part in chain.from_iterable(starmap(builder.parts, knowledge.tables(spaces))):
        if part.kind == "Model":
            yield part
        else:
            held[part.kind, part.ends].append(part.table)
    for kind, ends in sorted(held, key=lambda key: key[1] is not None):
        pa.default_memory_pool().release_unused()
        yield Part(kind, pa.concat_tables(held.pop((kind, ends)), promote_options="default"), ends)


class _Builder:
    def __init__(self, datasets: Mapping[str, Dataset]) -> None:
        self._datasets, self._next_id = datasets, 0
        self._ids: dict[str, dict[str, int]] = defaultdict(dict)

    def parts(self, origin: str, results: pa.Table) -> Iterator[Part]:
        owners = Column.from_arrow(results["dataset"])
        datasets = [self._datasets[fingerprint] for fingerprint in owners.values]
        yield from self._data(
            origin, [known for known in datasets if known.fingerprint not in self._ids["Data"]]
        )

        configs, settings, hardware = (
            Column.from_arrow(results[name]) for name in ("config", "settings", "hardware")
        )
        setups = np.unique(settings.codes * len(hardware.values) + hardware.codes, return_inverse=True)[1]
        identities = setups * len(configs.values) + configs.codes
        _, firsts, model_of = np.unique(identities, return_index=True, return_inverse=True)
        ids = self._new_ids(len(firsts))
        for start in range(0, len(firsts), _MODELS_AT_ONCE):
            rows, some = firsts[start : start + _MODELS_AT_ONCE], ids[start : start + _MODELS_AT_ONCE]
            yield from self._models(origin, results, rows, some)

        for attribute, relation in _COMMON.items():
            names = Column.from_arrow(
                pa.array([_text(known.attributes.get(attribute)) for known in datasets], _TEXT)
            )
            pairs = np.unique(model_of * len(names.values) + names.codes[owners.codes])
            models, codes = np.divmod(pairs, len(names.values))
            yield from self._features(relation, "Model", ids[models], Column(codes, names.values))
        data = np.array([self._ids["Data"][fingerprint] for fingerprint in owners.values])[owners.codes]
        roles = {name: results[name].cast(kind) for name, kind in PROPERTIES["hasPerformance"].items()}
        yield Part(
            "hasPerformance", pa.table({"start": data, "end": ids[model_of], **roles}), ("Data", "Model")
        )

    def _data(self, origin: str, datasets: Sequence[Dataset]) -> Iterator[Part]:
        if not datasets:
            return
        ids = self._new_ids(len(datasets))
        self._ids["Data"] |= {known.fingerprint: int(id) for known, id in zip(datasets, ids, strict=True)}
        columns = {
            name: [getattr(known, name, origin) for known in datasets]
            for name in list(PROPERTIES["Data"])[1:]
        }
        profiles = _by_name(Column(np.arange(len(datasets)), [known.profile for known in datasets]))
        yield Part("Data", pa.table({"id": ids, **columns, **_numbers(profiles, PROPERTIES["Data"])}))
        for attribute, relation in _OF_DATA.items():
            names = pa.array([_text(known.attributes.get(attribute)) for known in datasets], _TEXT)
            yield from self._features(relation, "Data", ids, Column.from_arrow(names))

    def _models(self, origin: str, results: pa.Table, rows: np.ndarray, ids: np.ndarray) -> Iterator[Part]:
        texts = {
            name: results[name].take(rows).cast(_TEXT) for name in ("space", "config", "settings", "hardware")
        }
        config, settings, hardware = (_by_name(_parsed(texts[name])) for name in list(texts)[1:])
        parameters = settings | config
        columns = {"id": ids, "origin": pa.repeat(origin, len(ids)), **texts}
        del columns["hardware"]
        yield Part("Model", pa.table(columns | _numbers(parameters, PROPERTIES["Model"])))
        for name in _OF_HARDWARE.keys() & hardware.keys():
            yield from self._features(_OF_HARDWARE[name], "Model", ids, _categories(hardware[name]))
        for name, values in parameters.items():
            relations = (
                r for pattern, r in _OF_PARAMETER.items() if re.fullmatch(pattern, name, re.IGNORECASE)
            )
            yield from self._features(next(relations, "hasOption"), "Model", ids, _categories(values), name)

    def _features(
        self, relation: str, source: str, ids: np.ndarray, names: Column, parameter: str = ""
    ) -> Iterator[Part]:
        """A relation from each id to the entity of its name, if it has one, and any new such entities."""
        kind = FEATURES[relation]
        known = self._ids[kind]
        if new := [name for name in dict.fromkeys(names.values) if name is not None and name not in known]:
            known |= dict(zip(new, self._new_ids(len(new)).tolist(), strict=True))
            yield Part(kind, pa.table({"id": [known[name] for name in new], "name": new}))
        ends = np.array([known.get(name, -1) for name in names.values])[names.codes]
        if count := np.count_nonzero(ends >= 0):
            roles = {name: pa.repeat(parameter, count) for name in PROPERTIES[relation]}
            table = pa.table({"start": ids[ends >= 0], "end": ends[ends >= 0], **roles})
            yield Part(relation, table, (source, kind))

    def _new_ids(self, count: int) -> np.ndarray:
        self._next_id += count
        return np.arange(self._next_id - count, self._next_id)


def _parsed(texts: pa.ChunkedArray) -> Column:
    column = Column.from_arrow(texts)
    return Column(column.codes, json.loads(f"[{','.join(column.values)}]"))


def _by_name(records: Column) -> dict[str, Column]:
    """From a column of mappings, one for each of the commonest keys, with None where that is absent."""
    counts = Counter(name for record in records.values for name in record)
    names = (name for name, _ in counts.most_common(_MOST_NUMBERS))
    return {name: Column(records.codes, [record.get(name) for record in records.values]) for name in names}


def _numbers(columns: Mapping[str, Column], taken: Iterable[str]) -> dict[str, pa.Array]:
    """The columns that have numbers, under names that are plain identifiers in Cypher, CSV and Turtle."""
    numbers, taken = {}, set(taken)
    for name, column in columns.items():
        values = pa.array([float(value) if _is_quantity(value) else None for value in column.values], _NUMBER)
        if compute.count(values).as_py():
            identifier = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")
            identifier = identifier if identifier[:1].isalpha() else f"n_{identifier}"
            while identifier in taken or identifier in numbers:
                identifier += "_"
            numbers[identifier] = values.take(column.codes)
    return numbers


def _categories(column: Column) -> Column:
    return Column(column.codes, [None if _is_quantity(value) else _text(value) for value in column.values])


def _is_quantity(value: Any) -> bool:
    """A flag is 1 or 0."""
    return is_number(value) or isinstance(value, bool)


def _text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)
