"""From the text of each node's label to classes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from headstart.errors import InputError
from headstart.tables.names import counted, listed
from headstart.tasks.nodes.graph import UNLABELLED
from headstart.tasks.nodes.reading.listing import Cells, Log

MOST_CLASSES = 1000
_FEW_CLASSES = 20
_NO_LABEL = {"", "?", "-", "nan", "null", "n/a", "#n/a", "<na>", "\\n", "#div/0!", "#value!", "#ref!"}
# Missing among numbers, but among words they may be North America, or no disease.
_DOUBTFUL = {"na", "none"}
# -100 is the index that PyTorch's losses ignore.
_NO_CLASS = (UNLABELLED, -100)
_HALF_OPEN = re.compile(r"\([^,]+,[^,]+\]|\[[^,]+,[^,]+\)")
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?")


def label_cells(labels: Any, place: str, class_names: np.ndarray | None = None) -> Cells:
    """An array of labels as text. Among numbers, -1, -100 and NaN are blank; one-hot rows are accepted."""
    values = np.atleast_1d(labels)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    elif values.ndim == 2 and np.isin(values, (0, 1)).all() and (values.sum(axis=1) <= 1).all():
        values = np.where(values.any(axis=1), values.argmax(axis=1), UNLABELLED)
    if values.ndim != 1:
        raise InputError(f"{place} have shape {values.shape}: several for a node. Give each node one class.")
    if values.dtype.kind not in "iuf":
        if values.dtype.kind == "O":
            values = np.array(["" if value is None else str(value) for value in values])
        texts, codes = np.unique(values.astype(str), return_inverse=True)
        return Cells(place, texts.tolist(), codes)
    numbers, codes = np.unique(values, return_inverse=True)
    names = {} if class_names is None else dict(enumerate(class_names.astype(str).ravel().tolist()))
    blanked = [x for x in _NO_CLASS if x in numbers.tolist()]
    spelled = ["" if x in blanked or np.isnan(x) else names.get(x, str(x)) for x in numbers]
    return Cells(place, spelled, codes, tuple(map(str, blanked)))


def classify(cells: Cells, unlabelled_as: str | None, log: Log) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each node's index into the sorted classes, and those classes."""
    sizes = np.bincount(cells.codes + 1, minlength=len(cells.texts) + 1).tolist()
    # The first text stands for the nodes that have none.
    texts = ["", *map(_plain, cells.texts)]
    counts: Counter[str] = Counter()
    for text, size in zip(texts, sizes, strict=True):
        counts[text] += size
    blank = _signs_for_no_label(+counts, unlabelled_as is not None, cells.place, log)
    for text in blank:
        del counts[text]
    counts = +counts
    _refuse_non_classes(counts, cells.place)

    spelling = _spellings(counts, cells.place, log)
    if unlabelled_as is not None:
        usual = {_key(name): name for name in spelling.values()}
        spelling |= dict.fromkeys(blank, usual.get(_key(unlabelled_as), unlabelled_as))
    classes = _sorted(
        {spelling[text] for text, size in zip(texts, sizes, strict=True) if size and text in spelling}
    )
    if len(classes) == 1:
        signs = [*cells.blanked, *sorted(blank - {""})]
        reason = f", since {listed(signs)} was read as no label" if signs else ""
        raise InputError(
            f"{cells.place}: every labelled node has the class {classes[0]!r}{reason}. If the other nodes "
            "are the negatives, name their class with --unlabelled-as CLASS; otherwise label a second class."
        )
    words = [name for name in classes if _number(name) is None]
    if len(classes) - len(words) > 1 and (odd := [name for name in words if counts[name] == 1]):
        log.notes.append(f"{cells.place}: among numbered classes, {listed(odd, 5)} may be a typing error.")
    index = {name: position for position, name in enumerate(classes)}
    lookup = np.array([index.get(spelling.get(text, ""), UNLABELLED) for text in texts])
    return lookup[cells.codes + 1], classes


def classify_like(cells: Cells, classes: Sequence[str], log: Log) -> np.ndarray:
    """Each node's index into known classes. Any other label counts as none."""
    index = {_key(name): position for position, name in enumerate(classes)}
    texts = [_plain(text) for text in cells.texts]
    signs = {*_NO_LABEL, *_DOUBTFUL, "-1"}
    if unknown := sorted({t for t in texts if _key(t) not in index and t.casefold() not in signs}):
        log.notes.append(f"{cells.place}: the model has no class {listed(unknown, 5)}; read as unlabelled.")
    return np.array([*(index.get(_key(text), UNLABELLED) for text in texts), UNLABELLED])[cells.codes]


def _plain(text: str) -> str:
    """Without padding, and without the `.0` that a column of integers gains from one blank cell."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", " ".join(text.split()))


def _key(name: str) -> str:
    # Single letters in two cases are usually two classes.
    return unicodedata.normalize("NFKC", name.casefold() if len(name) > 1 else name).removesuffix(".")


def _number(text: str) -> float | None:
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def _sorted(names: set[str]) -> tuple[str, ...]:
    return tuple(sorted(names, key=lambda name: ((x := _number(name)) is None, x or 0, name)))


def _signs_for_no_label(counts: Counter[str], rest_is_a_class: bool, place: str, log: Log) -> set[str]:
    signs = {text for text in counts if text.casefold() in _NO_LABEL}
    doubtful = {text for text in counts if text.casefold() in _DOUBTFUL}
    others = set(counts) - signs - doubtful - {"-1"}
    if all(_number(text) is not None for text in others):
        signs |= doubtful
    elif doubtful:
        log.notes.append(f"{place}: {listed(sorted(doubtful))} is a class. If it means no label, blank it.")
    if "-1" in counts and not any(text.startswith("-") for text in others):
        if others == {"1"} and not rest_is_a_class:
            log.notes.append(f"{place}: -1 and 1 are the two classes.")
        else:
            signs.add("-1")
    if shown := sorted(signs - {""}):
        log.notes.append(
            f"{place}: {listed(shown)} means no label, on {counted(sum(counts[t] for t in shown), 'node')}."
        )
    return signs | {""}


def _spellings(counts: Counter[str], place: str, log: Log) -> dict[str, str]:
    """For each text, the commonest spelling of its class."""
    usual: dict[str, str] = {}
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        usual.setdefault(_key(text), text)
    if merged := sorted(set(counts) - set(usual.values())):
        log.notes.append(f"{place}: {listed(merged, 5)} joined the class that differs only in case or form.")
    return {text: usual[_key(text)] for text in counts}


def _refuse_non_classes(counts: Counter[str], place: str) -> None:
    numbers = [_number(text) for text in counts]
    numeric = None not in numbers
    # Beside `(10, 20]`, the text `[0, 10]` is a bin and not a list.
    bins = any(map(_HALF_OPEN.fullmatch, counts))
    for text in () if numeric or bins else counts:
        # A comma also occurs inside names, so it needs the evidence of a part that is a class itself.
        parts = [part.strip() for part in text.split(",")]
        if re.search(r"[;|]|^\[.*,.*\]$", text) or (len(parts) > 1 and any(p in counts for p in parts)):
            raise InputError(
                f"{place}: {text[:60]!r} holds several labels, but a node can have only one class. "
                "Keep one label a node, or make a yes/no column for each label and pass one as --label."
            )
    classes, labelled = len(counts), counts.total()
    lone = sum(count == 1 for count in counts.values())
    fractions = numeric and any(number % 1 for number in numbers if number is not None)
    if (
        classes > MOST_CLASSES
        or (classes > _FEW_CLASSES and (fractions or 2 * classes > labelled))
        or (fractions and 2 * classes > labelled)
        or (numeric and classes > 10 * _FEW_CLASSES and 4 * lone > classes)
    ):
        raise InputError(
            f"{place}: {classes:,} different values on {labelled:,} nodes look like "
            f"{'a continuous quantity' if numeric else 'names or free text'}, not classes (of which there "
            f"can be {MOST_CLASSES:,}). Group them into classes, or name another column with --label."
        )
