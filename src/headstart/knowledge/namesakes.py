"""Telling apart datasets that share a name.

Those of one name and one family are versions of one dataset, as when a file is fitted again each week.
`sales@1a2b3c` names all the versions of one dataset, and `sales@1a2b3c.4d5e6f` one of them.
"""

from collections import defaultdict
from collections.abc import Iterable
from hashlib import blake2b

from headstart.knowledge.records import Dataset


def named(datasets: Iterable[Dataset], name: str) -> list[Dataset]:
    """Those that have this name, in any letter case and with or without ids, or this fingerprint."""
    wanted = name.strip().casefold()
    return [
        dataset
        for dataset in datasets
        if wanted in map(str.casefold, (dataset.name, *_qualified_names(dataset), dataset.fingerprint))
    ]


def versions(datasets: Iterable[Dataset]) -> dict[str, list[Dataset]]:
    """The versions of each dataset, under its name with its id."""
    found = defaultdict(list)
    for dataset in datasets:
        found[_qualified_names(dataset)[0].casefold()].append(dataset)
    return {_qualified_names(group[0])[0]: group for group in found.values()}


def distinct_names(datasets: Iterable[Dataset], *, of_versions: bool = True) -> dict[str, str]:
    """By fingerprint, a name that no other dataset has, nor, with `of_versions`, another version."""
    by_name = defaultdict(list)
    for dataset in {dataset.fingerprint: dataset for dataset in datasets}.values():
        by_name[dataset.name.casefold()].append(dataset)
    names = {}
    for namesakes in by_name.values():
        groups = versions(namesakes)
        for name, group in groups.items():
            for dataset in group:
                if of_versions and len(group) > 1:
                    names[dataset.fingerprint] = _qualified_names(dataset)[1]
                else:
                    names[dataset.fingerprint] = name if len(groups) > 1 else dataset.name
    return names


def _qualified_names(dataset: Dataset) -> tuple[str, str]:
    """Of the dataset, and of this version. Neither changes as the store does."""
    name = f"{dataset.name}@{_short_id(dataset.family)}"
    return name, f"{name}.{_short_id(dataset.fingerprint)}"


def _short_id(text: str) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=3).hexdigest()
