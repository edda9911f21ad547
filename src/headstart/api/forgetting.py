"""Deleting the user's results, and no more than were meant."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from headstart.api.importing import Change
from headstart.errors import InputError
from headstart.knowledge import namesakes
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.records import Dataset
from headstart.runs.folder import read_summary
from headstart.tables.names import counted, listed

_MOST_LISTED = 20


def forget(
    knowledge: Knowledge,
    name: str | None,
    run: str | os.PathLike[str] | None,
    space: str | None,
    *,
    every_namesake: bool,
    dry_run: bool,
) -> Change:
    """See `KnowledgeGraph.forget`."""
    conditions = {"The dataset's name": name, "--run": run, "--space": space}
    for what, value in conditions.items():
        # A script's variable that was not set must not widen what is deleted.
        if value is not None and not str(value).strip():
            raise InputError(f"{what} is empty. Give one, or leave it out.")
    if all(value is None for value in conditions.values()):
        raise InputError("Name a dataset, a --run or a --space to forget.")

    own = knowledge.own_datasets()
    run_id = None if run is None else _run_id(run)
    chosen = None
    notes = []
    if name is not None:
        candidates = namesakes.named(own, name)
        counts = knowledge.remove([known.fingerprint for known in candidates], space, run_id, keep=False)
        groups = namesakes.versions(known for known in candidates if known.fingerprint in counts)
        if len(groups) > 1 and not every_namesake:
            raise InputError(_shared_name(name, groups, counts))
        chosen = list(counts)
        notes = [
            f"{group[0].name} has {len(group):,} versions. Each name with an @ stands for one of them."
            for group in groups.values()
            if len(group) > 1
        ]
    removed = knowledge.remove(chosen, space, run_id, keep=not dry_run)
    if not removed:
        held = listed(sorted(set(namesakes.distinct_names(own, of_versions=False).values()))) or "nothing"
        raise InputError(f"Your store has no such results. It holds {held}. For the packs, use --exclude.")
    return replace(Change.from_counts(removed, own, dry_run), notes=tuple(notes))


def _run_id(run: str | os.PathLike[str]) -> str:
    if not os.path.isdir(run):  # noqa: PTH112 (pathlib raises for an id that is too long for a name)
        return os.fspath(run)
    found = read_summary(Path(run))["knowledge"].get("run")
    if not (isinstance(found, str) and found):
        raise InputError(f"The summary in {run} is damaged: it names no run. Forget its dataset instead.")
    return found


def _shared_name(name: str, groups: Mapping[str, Sequence[Dataset]], counts: Mapping[str, int]) -> str:
    lines = [f"{len(groups):,} different datasets are called {name!r}:"]
    for qualified, group in list(groups.items())[:_MOST_LISTED]:
        facts = [_size(group[0]), counted(sum(counts[known.fingerprint] for known in group), "result")]
        if len(group) > 1:
            facts.append(counted(len(group), "version"))
        lines.append(f"  {qualified}  {', '.join(facts)}")
    lines.append(f"Name one, as in {next(iter(groups))!r}, or pass --all. Nothing was forgotten.")
    return "\n".join(lines)


def _size(dataset: Dataset) -> str:
    if "node_count" in dataset.profile:
        return counted(round(dataset.profile["node_count"]), "node")
    if dataset.attributes.get("task") == "clustering" and 0 <= dataset.profile.get("log_rows", -1) < 20:
        return counted(round(10 ** dataset.profile["log_rows"]), "row")
    return "size unknown"
