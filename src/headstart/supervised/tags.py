"""Any number of tags for each example. A label is a row of 0 and 1 with a place for each name, or of NaN."""

import math
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, compress
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import special

from headstart.errors import InputError
from headstart.report.summaries import ClassScores, Table, recall_table
from headstart.supervised import metrics
from headstart.supervised.classes import MOST_CLASSES
from headstart.supervised.metrics import Metric
from headstart.supervised.numbers import Numbers
from headstart.supervised.target import LEAST_PROBABILITY, UNLABELLED, InTorch, Remarks, Target
from headstart.tables.column import TEXT, Column
from headstart.tables.encoders import positions_in, spellings
from headstart.tables.labels import natural_order, plain_labels
from headstart.tables.names import listed, score_text
from headstart.tables.schema import Kind

_SEPARATORS = ";|,"
_BIN = r"^[\[(]\s*-?([\d.]+|inf)\s*,\s*-?([\d.]+|inf)\s*[\])]$"
_QUOTED = re.compile("'([^']*)'|\"([^\"]*)\"")
_NO_TAGS = "none"
_MOST_STRATA = 12
_FEWEST_REPEATED, _SHARE_REPEATED = 3, 0.03
_FEWEST_TO_TUNE, _LOWEST_GUESS = 10, 0.05


@dataclass(frozen=True)
class TagDetails:
    """The means of F1 over tags and over decisions, and the mean average precision."""

    template: ClassVar[str] = "tags.html"
    average_precision: float | None
    macro_f1: float
    micro_f1: float
    tags: dict[str, ClassScores]

    def tables(self) -> Iterator[Table]:
        scores = self.average_precision, self.macro_f1, self.micro_f1
        yield Table(("Average precision", "macro F1", "micro F1"), [list(map(score_text, scores))])
        yield recall_table("Tag", "tags", self.tags)

    def warnings(self, *, scored: bool) -> Iterator[str]:
        if untested := [name for name, scores in self.tags.items() if not scores.nodes]:
            yield f"No test node has the tag {listed(untested, 5)}, so the score says nothing of it."


@dataclass(frozen=True)
class Tags(Target):
    """Each tag's probability is the logistic function of its score plus the log odds of its share.

    Attributes:
        separator: Between the tags in a cell of text.
        shares: Of the training examples that have each tag.
        always: They all have a tag, so every prediction gets one.
        thresholds: Each tag's cut-off.
    """

    kind = Kind.TAGS
    task = "tagging"
    constant = "frequency", "tags' frequencies"
    separator: str = ";"
    shares: Sequence[float] = ()
    always: bool = False
    thresholds: Sequence[float] = ()

    @classmethod
    def suits(cls, column: Column, examples: np.ndarray) -> bool:
        """Lists, cells whose parts recur in other cells, or examples that have several different rows."""
        if pa.types.is_nested(column.cells.type):
            return True
        if _is_long(column, examples):
            return not Numbers.suits(column, examples)
        texts = column.distinct()[0]
        if not pc.match_substring_regex(texts, rf"[{_SEPARATORS}]|^\[.*\]$").true_count:
            return False
        if column.is_doubtful() or not column.parsed()[1].any():  # Their commas are parts of numbers.
            _refuse_numbered_tags(column)
            return False
        if not pc.match_substring_regex(texts.filter(~column.is_missing(texts)), _BIN).false_count:
            return False
        separator = _separator(column)
        cells = [cell for cell in _cells(column, separator)[0] if cell]
        uses = Counter(chain(*cells))
        if separator == "," and not pc.starts_with(texts, "[").true_count:  # As in "Paris, France".
            return len(cells) > len(uses) or any(uses[cell[0]] > 1 for cell in cells if len(cell) == 1)
        return max(uses.values(), default=0) > 1

    @classmethod
    def declare(cls, column: Column, remarks: Remarks, *, partial: bool, default: str | None) -> Column:
        if not pa.types.is_nested(column.cells.type):
            remedy = f"pass --column {shlex.quote(column.name)}=category"
            remarks.notes.append(f"{column.title}: nodes have several tags. For one class each, {remedy}.")
        return column.declared(kind=cls.kind)

    @classmethod
    def from_column(cls, column: Column, remarks: Remarks, *, default: str | None) -> Self:
        cells, separator = column.cells, _separator(column)
        if pa.types.is_nested(cells.type) and pa.types.is_dictionary(cells.type.value_type):
            names = cells.values.dictionary.to_pylist()  # Yes/no columns, in their own order.
        else:
            distinct, rows = _cells(column, separator)
            counts: Counter[str] = Counter()
            for cell, count in zip(distinct, np.bincount(rows).tolist(), strict=True):
                counts.update(dict.fromkeys(cell or (), count))
            usual = spellings({name: count for name, count in counts.items() if len(name) > 1})
            names = natural_order({usual.get(name, name) for name in counts})
        if default is not None and default.casefold() != _NO_TAGS and positions_in(names, [default])[0] < 0:
            names = [*names, default]
        if not 0 < len(names) <= MOST_CLASSES:
            raise InputError(
                f"{column.title} has {len(names):,} different tags, and must have 1 to {MOST_CLASSES:,}. "
                "Keep the commonest, or name another column with --label COL."
            )
        return cls(tuple(names), column.stored_as_text, separator)

    def read(self, column: Column, remarks: Remarks) -> np.ndarray:
        """Tags that it does not know are left out."""
        cells, rows = _cells(column, self.separator)
        given = list(dict.fromkeys(chain.from_iterable(filter(None, cells))))
        position = dict(zip(given, positions_in(self.names, given).tolist(), strict=True))
        if unknown := [name for name in given if position[name] < 0]:
            remarks.notes.append(f"{column.title}: the model has no tag {listed(unknown, 5)}; left out.")
        labels = self.blank(len(cells))
        for label, cell in zip(labels, cells, strict=True):
            if cell is not None:
                label[:] = 0
                label[[position[name] for name in cell if position[name] >= 0]] = 1
        return labels[rows]

    def blank(self, count: int) -> np.ndarray:
        return np.full((count, self.width), np.nan, np.float32)

    def merged(self, labels: np.ndarray, examples: np.ndarray, count: int) -> np.ndarray:
        merged = self.blank(count)
        np.fmax.at(merged, examples, labels)
        return merged

    def is_known(self, labels: np.ndarray) -> np.ndarray:
        return ~np.isnan(labels[:, 0])

    def strata(self, labels: np.ndarray) -> np.ndarray:
        """An example's rarest tag among the common ones, or a last stratum if it has none of those."""
        known = self.is_known(labels)
        counts = np.array(self.shares) if self.shares else labels[known].sum(axis=0)
        common = np.argsort(-counts, kind="stable")[:_MOST_STRATA][::-1]
        has = np.column_stack([labels[:, common] == 1, known])
        return np.where(known, has.argmax(axis=1), UNLABELLED)

    def learn(self, labels: np.ndarray) -> Self:
        shares = (labels.sum(axis=0, dtype=float) + 0.5) / (len(labels) + 1)
        return replace(self, shares=shares.tolist(), always=bool(labels.any(axis=1).all()))

    def recode(self, labels: np.ndarray, other: Self) -> np.ndarray:
        if tuple(other.names) == tuple(self.names):
            return labels
        return labels @ (np.array(other.names)[:, None] == np.array(self.names))

    def values(self, labels: np.ndarray) -> np.ndarray:
        return labels.astype(np.int8)

    def encode(self, labels: np.ndarray) -> np.ndarray:
        return labels

    def link(self, scores: np.ndarray) -> np.ndarray:
        return special.expit(scores + self._offsets)

    def unlink(self, predictions: np.ndarray) -> np.ndarray:
        yes, no = (np.log(each.clip(0, 1) + LEAST_PROBABILITY) for each in (predictions, 1 - predictions))
        return yes - no - self._offsets

    def derivative(self, predictions: np.ndarray, directions: np.ndarray) -> np.ndarray:
        return directions * (predictions * (1 - predictions))

    def loss(self, scores: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        logits = scores + self._offsets
        return (np.logaddexp(0, logits) - encoded * logits).sum(axis=1)

    def in_torch(self) -> InTorch:
        import torch

        offsets = torch.from_numpy(self._offsets)
        loss, link, unlink = (partial(each, offsets) for each in (_torch_loss, _torch_link, _torch_unlink))
        return InTorch(loss, link, unlink, [partial(torch.add, other=offsets)])

    def boosting(self, labels: np.ndarray) -> Iterator[tuple[dict[str, Any], np.ndarray]]:
        return (({"objective": "binary"}, np.ascontiguousarray(tag)) for tag in labels.T)

    def hints(self, means: np.ndarray, prior: np.ndarray) -> np.ndarray:
        return means - prior

    def metrics(self) -> Mapping[str, Metric]:
        by_tag = partial(
            Metric, best=1, sample_size=lambda labels: metrics.size_of_a_mean(labels.sum(axis=0))
        )
        every = (
            by_tag("average-precision", partial(_ranking, metrics.average_precision), probabilities=True),
            by_tag("roc-auc", partial(_ranking, metrics.roc_auc), probabilities=True),
            by_tag("macro-f1", _macro_f1),
            Metric("micro-f1", _micro_f1, best=1, sample_size=len),
            Metric("log-loss", _log_loss, direction="minimize", probabilities=True, best=0),
        )
        return {metric.name: metric for metric in every}

    def default_metric(self, labels: np.ndarray) -> str:
        return "average-precision"

    def tuned(self, metric: Metric, labels: np.ndarray, predictions: np.ndarray) -> Self:
        """Each tag's cut-off with the best F1. For micro-F1, one for all."""
        if metric.name == "micro-f1":
            cut = _threshold(labels.ravel() == 1, predictions.ravel(), float(np.mean(self.shares)))
            return replace(self, thresholds=[cut] * self.width)
        return replace(
            self, thresholds=list(map(_threshold, labels.T == 1, predictions.T, self.shares, strict=True))
        )

    def carried(self, before: np.ndarray, after: np.ndarray, *, wary: bool) -> Self:
        """The cut-offs that flag as many as before. Where those were few, only a flood moves one."""
        flagged = np.count_nonzero(before > np.array(self.thresholds), axis=0).tolist()
        moved = []
        for cut, count, scores in zip(self.thresholds, flagged, after.T, strict=True):
            if _FEWEST_TO_TUNE <= count < len(scores):
                moved.append(_flagging(count, scores))
            elif count < _FEWEST_TO_TUNE < len(scores):
                moved.append(max(cut, _flagging(min(2 * count + 2, len(scores)), scores)))
            else:
                moved.append(cut)
        return replace(self, thresholds=moved)

    def decide(self, predictions: np.ndarray) -> np.ndarray:
        decided = predictions > np.array(self.thresholds or 0.5)
        if self.always:
            bare = np.flatnonzero(~decided.any(axis=1))
            decided[bare, predictions[bare].argmax(axis=1)] = True
        return decided.astype(np.float32)

    def errors(self, labels: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return np.abs(labels - self.decide(predictions)).sum(axis=1)

    def columns(self, predictions: np.ndarray) -> dict[str, np.ndarray]:
        cells = [
            ";".join(compress(self.names, row)) for row in self.decide(predictions).astype(bool).tolist()
        ]
        each = zip(self.names, predictions.T, strict=True)
        return {"prediction": np.array(cells, object)} | {f"p_{name}": column for name, column in each}

    def details(self, labels: np.ndarray, predictions: np.ndarray) -> TagDetails:
        decided = self.decide(predictions)
        totals = np.column_stack([each.sum(axis=0) for each in (labels, decided, labels * decided)]).tolist()
        precision = _ranking(metrics.average_precision, labels, predictions)
        return TagDetails(
            average_precision=None if math.isnan(precision) else precision,
            macro_f1=float(np.nan_to_num(_macro_f1(labels, decided))),
            micro_f1=float(np.nan_to_num(_micro_f1(labels, decided))),
            tags={
                name: ClassScores.from_counts(*each) for name, each in zip(self.names, totals, strict=True)
            },
        )

    def decision(self, metric: Metric) -> tuple[dict[str, Any], str | None]:
        low, high = min(self.thresholds), max(self.thresholds)
        cuts = f"{low:.2g}" if low == high else f"its own cut-off, from {low:.2g} to {high:.2g}"
        sentence = f"A tag is predicted if its probability is above {cuts}."
        sentence += " A node that would get none gets its likeliest." if self.always else ""
        return {"thresholds": dict(zip(self.names, self.thresholds, strict=True))}, sentence

    def __str__(self) -> str:
        return f"{self.width:,} tags"

    @property
    def _offsets(self) -> np.ndarray:
        return special.logit(np.array(self.shares, np.float32))


def _is_long(column: Column, examples: np.ndarray) -> bool:
    """Whether many examples have rows that differ. A few such would be mistakes."""
    if len(examples) != len(column.cells) or np.bincount(examples).max(initial=0) < 2:
        return False
    texts, rows = column.distinct()
    filled = ~column.is_missing(texts)[rows]
    different = np.bincount(np.unique(examples[filled] * len(texts) + rows[filled]) // len(texts))
    enough = max(_FEWEST_REPEATED, _SHARE_REPEATED * np.count_nonzero(different))
    return bool(np.sum(different > 1) >= enough)


def _refuse_numbered_tags(column: Column) -> None:
    """`1,2` is a number, unless nothing else in the file has decimal commas and it could be two tags."""
    conventions, cells = column.origin.conventions, [cell for cell in _cells(column, ",")[0] if cell]
    pairs = [cell for cell in cells if len(cell) == 2]
    firsts = {cell[0] for cell in cells}
    known = [second in firsts for _, second in pairs]
    repeats = pc.match_substring_regex(column.distinct()[0], ",").true_count > len(pairs)  # As in 2,2.
    if conventions.separator in (None, ",") and len(pairs) > 2 and np.mean(known) >= 0.5 and not repeats:
        name = shlex.quote(column.name)
        raise InputError(
            f"{column.title}: {','.join(pairs[0])!r} could be two tags, or a number with a decimal comma. "
            f"Pass --column {name}=tags, or --column {name}=number."
        )


def _separator(column: Column) -> str:
    if pa.types.is_nested(column.cells.type):
        return _SEPARATORS[0]
    texts = column.distinct()[0]
    found = (mark for mark in _SEPARATORS if pc.match_substring(texts, mark).true_count)
    return next(found, " " if column.lists_numbers() else _SEPARATORS[0])


def _cells(column: Column, separator: str) -> tuple[list[tuple[str, ...] | None], np.ndarray]:
    """The different lists of tags, and each row's index into them. None is a blank, and `none` is empty."""
    if pa.types.is_nested(column.cells.type):
        separator = "\x1f"
        joined = pc.binary_join(column.cells.cast(pa.large_list(TEXT)), pa.scalar(separator, TEXT))
        column = replace(column, cells=pc.if_else(pc.equal(joined, ""), "[]", joined))
    texts, rows = column.distinct()
    cells: list[tuple[str, ...] | None] = []
    for text, blank in zip(texts.to_pylist(), column.is_missing(texts).tolist(), strict=True):
        if text[:1] + text[-1:] in ("[]", "{}"):
            parts = list(map("".join, _QUOTED.findall(text))) or text[1:-1].split(separator)
        else:
            parts = [] if text.casefold() == _NO_TAGS else text.split(separator)
        cells.append(None if blank else tuple(dict.fromkeys(filter(None, plain_labels(parts)))))
    return cells, rows


def _threshold(truth: np.ndarray, scores: np.ndarray, share: float) -> float:
    """The cut-off with the best F1. With few positives that is noise, so as many are flagged as are usual."""
    if truth.sum() < _FEWEST_TO_TUNE:
        return max(_flagging(min(round(share * len(scores)), len(scores) - 1), scores), _LOWEST_GUESS)
    _, hits, false_alarms = metrics.counts_above(truth, scores)
    best = np.argmax(hits / (hits + false_alarms + hits[-1]))
    return _flagging(int(hits[best] + false_alarms[best]), scores)


def _flagging(count: int, scores: np.ndarray) -> float:
    """A cut-off that so many scores exceed."""
    ordered = np.concatenate([[1.0], np.sort(scores)[::-1], [0.0]])
    return float(ordered[count : count + 2].mean())


def _ranking(area: Any, labels: np.ndarray, probabilities: np.ndarray) -> float:
    return metrics.mean_over_columns(area, labels == 1, probabilities)


def _macro_f1(labels: np.ndarray, decided: np.ndarray) -> float:
    """The mean F1 of the tags that occur."""
    occurs = labels.any(axis=0)
    hits, mentions = (each.sum(axis=0)[occurs] for each in (labels * decided, labels + decided))
    return float(np.mean(2 * hits / mentions)) if occurs.any() else math.nan


def _log_loss(labels: np.ndarray, probabilities: np.ndarray) -> float:
    of_truth = np.where(labels == 1, probabilities, 1 - probabilities.astype(float))
    return float(-np.log(of_truth.clip(LEAST_PROBABILITY)).mean())


def _micro_f1(labels: np.ndarray, decided: np.ndarray) -> float:
    return _macro_f1(labels.reshape(-1, 1), decided.reshape(-1, 1))


def _torch_loss(offsets: Any, scores: Any, labels: Any) -> Any:
    logits = scores + offsets.to(scores.device)
    return (logits.logaddexp(logits.new_zeros(())) - labels * logits).sum(dim=1)


def _torch_link(offsets: Any, scores: Any) -> Any:
    return (scores + offsets).sigmoid()


def _torch_unlink(offsets: Any, probabilities: Any) -> Any:
    return probabilities.logit(1e-7) - offsets
