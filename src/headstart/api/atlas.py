"""The knowledge graph as a page: a map of each space's datasets, and which choices matter on each."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import stats

from headstart.api.catalogue import Subject, subject
from headstart.errors import InputError
from headstart.knowledge.domains import is_number
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.namesakes import distinct_names
from headstart.knowledge.sources import HISTORY, Source
from headstart.report.pages import render
from headstart.runs.earlier import check_replaceable, is_page
from headstart.runs.output import write_text
from headstart.runs.writing import is_stream
from headstart.tables.names import readable
from headstart.transfer.measures import by_distance, rank_scaled, unmeasured

_BEST, _NEIGHBOURS, _MOST_CHOICES = 5, 5, 24
_FEW_VALUES, _BINS = 12, 4
_CANVAS = np.array([100, 80])
_ABSENT: Any = object()


def write_atlas(knowledge: Knowledge, out: Path, spaces: Sequence[str]) -> dict[str, int]:
    """Returns how many datasets each space has on the page. Those with the user's own come first."""
    check_replaceable(out, partial(is_page, title="<title>Atlas"), "an earlier atlas")
    if out.suffix.casefold() not in (".html", ".htm") and not is_stream(out):
        raise InputError(f"{out}: the atlas is a web page. Name an .html file with --out.")
    subjects = [subject(knowledge, name) for name in spaces]
    for name in () if spaces else knowledge.spaces():
        with suppress(InputError):  # It has no scores.
            subjects.append(subject(knowledge, name))
    pages: list[dict[str, Any]] = []
    for each in subjects:
        for position, task in enumerate(each.tasks or [""]):
            known = each.of_task(task)
            name = f"{each.space.name}, {task}" if position else each.space.name
            pages.append(_space(known, _targets(known, knowledge)) | {"name": name})
    pages.sort(
        key=lambda page: (not any(dataset["own"] for dataset in page["datasets"]), page["name"] != "gnn")
    )
    write_text(out, render("atlas.html", spaces=pages))
    return {page["name"]: len(page["datasets"]) for page in pages}


def _targets(known: Subject, knowledge: Knowledge) -> list[Source]:
    """Each dataset's largest source, and the user's datasets of the same task that have no scores here."""
    by_size = sorted(known.sources, key=lambda source: len(source.rows))
    found = {source.dataset.fingerprint: source for source in by_size}
    tasks = {source.dataset.attributes.get("task") for source in by_size} - {None}
    own = {dataset.fingerprint: dataset for dataset in knowledge.own_datasets()}
    for dataset in own.values():
        if dataset.attributes.get("task") in tasks:
            found.setdefault(dataset.fingerprint, replace(unmeasured({}), dataset=dataset, origin=HISTORY))
    shown = (own[fingerprint] for fingerprint in found if fingerprint in own)
    for fingerprint, name in distinct_names(shown).items():
        found[fingerprint] = replace(found[fingerprint], dataset=replace(own[fingerprint], name=name))
    return sorted(found.values(), key=lambda source: source.dataset.name)


@dataclass(frozen=True)
class _Choice:
    """A parameter, with each config's position among its `levels`, or -1."""

    name: str
    codes: np.ndarray
    levels: list[str]

    @classmethod
    def from_values(cls, name: str, values: Sequence[Any]) -> Self:
        """Many numbers are taken in quartiles."""
        distinct = [value for value in dict.fromkeys(values) if value is not _ABSENT]
        if len(distinct) <= _FEW_VALUES or not all(map(is_number, distinct)):
            codes = {value: code for code, value in enumerate(distinct)}
            return cls(name, np.array([codes.get(value, -1) for value in values]), list(map(str, distinct)))
        numbers = np.array([np.nan if value is _ABSENT else value for value in values])
        edges = np.nanquantile(numbers, np.linspace(0, 1, _BINS + 1))
        levels = [f"{readable(edges[level])} to {readable(edges[level + 1])}" for level in range(_BINS)]
        return cls(name, np.where(np.isnan(numbers), -1, edges[1:-1].searchsorted(numbers)), levels)

    def effect(self, rows: np.ndarray, ranks: np.ndarray) -> tuple[float, str] | None:
        """The share of the ranks' variance that it explains beyond chance, and its best level."""
        has = self.codes[rows] >= 0
        levels, codes, sizes = np.unique(self.codes[rows][has], return_inverse=True, return_counts=True)
        if not 1 < len(levels) < len(codes) or not ranks.var():
            return None
        means = np.bincount(codes, ranks[has]) / sizes
        between = sizes @ (means - ranks[has].mean()) ** 2
        by_chance = (
            (len(levels) - 1) * np.square(ranks[has] - means[codes]).sum() / (len(codes) - len(levels))
        )
        return round(max(between - by_chance, 0) / (len(ranks) * ranks.var()), 3), self.levels[
            levels[means.argmax()]
        ]


def _space(known: Subject, targets: Sequence[Source]) -> dict[str, Any]:
    configs = known.sources.configs()
    names = list(dict.fromkeys(name for config in configs for name in config))[: 4 * _MOST_CHOICES]
    choices = [_Choice.from_values(name, [config.get(name, _ABSENT) for config in configs]) for name in names]
    ranked = ((target.rows, stats.rankdata(target.gains)) for target in targets)
    effects = [[choice.effect(rows, ranks) for choice in choices] for rows, ranks in ranked]
    shares = np.array([[effect[0] if effect else 0 for effect in row] for row in effects])
    overall = shares[[len(target.rows) > 0 for target in targets]].mean(axis=0)
    order = np.argsort(-overall, kind="stable")[:_MOST_CHOICES].tolist()

    traits = rank_scaled([target.dataset.profile for target in targets], known.focused)
    profiled = np.isfinite(traits).any(axis=1).mean() >= 0.5
    traits = traits if profiled else shares / (shares.max() or 1)
    datasets = []
    for position, (target, (x, y)) in enumerate(zip(targets, _places(traits).tolist(), strict=True)):
        alike, best = (
            by_distance(traits - traits[position], 1),
            np.argsort(-target.gains, kind="stable")[:_BEST],
        )
        nearest = [other for other in np.argsort(-alike)[: _NEIGHBOURS + 1].tolist() if other != position]
        datasets.append(
            {
                "name": target.dataset.name,
                "description": target.dataset.description,
                "own": target.origin == HISTORY,
                "x": x,
                "y": y,
                "metric": target.metric,
                "designs": len(target.rows),
                "best": [
                    [known.space.describe(configs[target.rows[i]]), float(target.scores[i])] for i in best
                ],
                "neighbours": [
                    [other, round(alike[other], 3)] for other in nearest[:_NEIGHBOURS] if alike[other] > 0
                ],
                "matters": [effects[position][choice] for choice in order],
                "profile": {name: float(f"{value:.6g}") for name, value in target.dataset.profile.items()},
            }
        )
    return {
        "name": known.space.name,
        "basis": "their profiles" if profiled else "which choices matter",
        "results": sum(len(target.rows) for target in targets),
        "choices": [names[choice] for choice in order],
        "overall": overall[order].round(3).tolist(),
        "datasets": datasets,
    }


def _places(traits: np.ndarray) -> np.ndarray:
    """(k, 2) the first two principal components, on the canvas. What is missing counts as middling."""
    filled = np.column_stack([np.nan_to_num(traits, nan=0.5), np.zeros((len(traits), 2))])
    centred = filled - filled.mean(axis=0)
    plane = centred @ np.linalg.eigh(centred.T @ centred).eigenvectors[:, :-3:-1]
    spread = np.where(np.ptp(plane, axis=0) > 1e-9, np.ptp(plane, axis=0), np.inf)
    middle = (plane.min(axis=0) + plane.max(axis=0)) / 2
    return (_CANVAS * (0.5 + 0.92 * (plane - middle) / spread)).round(2)
