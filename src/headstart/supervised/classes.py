"""One class for each example. A label is an index into the names, or -1."""

import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any, Self

import numpy as np
import pyarrow as pa
from scipy import special

from headstart.errors import InputError
from headstart.report.summaries import ClassDetails, ClassScores, Ranking
from headstart.supervised import decisions, metrics
from headstart.supervised.metrics import Metric
from headstart.supervised.target import LEAST_PROBABILITY, UNLABELLED, InTorch, Remarks, Target
from headstart.tables.column import TEXT, Column
from headstart.tables.encoders import positions_in, spellings
from headstart.tables.kinds import holds_dates
from headstart.tables.labels import label_counts, natural_order, number_in, plain_labels, typed_names
from headstart.tables.names import counted, listed
from headstart.tables.numerals import MISSING, MISSING_NUMBER
from headstart.tables.schema import Kind

FEW_CLASSES, MOST_CLASSES = 20, 1000
MOST_COLUMNS = 50
"""With more classes there is no column of probabilities for each, and no confusion matrix."""

_FEWEST_FLAGGED = 5
_FAR_IN_LOG_ODDS = 2.0


@dataclass(frozen=True)
class Classes(Target):
    """Its names are in their natural order.

    Attributes:
        unseen: Classes that a model cannot learn, since only test examples have them. They follow the names.
        positive: Of two classes the rarer, which ranking metrics score alone.
        threshold: Its cut-off. Without one the likeliest class is predicted.
    """

    kind = Kind.CATEGORY
    task = "classification"
    constant = "majority", "majority class"
    has_confidence = True
    unseen: Sequence[str] = ()
    positive: int | None = None
    threshold: float | None = None

    @classmethod
    def suits(cls, column: Column, examples: np.ndarray) -> bool:
        return True

    @classmethod
    def declare(cls, column: Column, remarks: Remarks, *, partial: bool, default: str | None) -> Column:
        counts, own = label_counts(column), column.schema.missing
        signs = {text for text in counts if text.lower() in (*MISSING_NUMBER, *own)}
        others = counts.keys() - signs - {"-1"}
        numeric = all(number_in(text) is not None for text in others)
        words = [] if numeric else sorted(text for text in signs if text.lower() not in (*MISSING, *own))
        if words:
            remarks.notes.append(
                f"{column.title}: {listed(words)} is a class. If it means no label, pass "
                f"--missing={words[0]}."
            )
        remedy = f"pass --column {shlex.quote(column.name)}=category"
        if "-1" in counts.keys() - signs and not any(text.startswith("-") for text in others):
            if signs.difference(words) or partial or (others == {"1"} and default is None):
                remarks.notes.append(
                    f"{column.title}: -1 is a class. If it means no label, pass --missing=-1."
                )
            else:
                told = f"-1 means no label, in {counted(counts['-1'], 'row')}"
                remarks.notes.append(f"{column.title}: {told}. If it is a class, {remedy}.")
                signs.add("-1")
        classes, labelled = len(counts.keys() - signs), sum(counts[text] for text in counts.keys() - signs)
        fractions = numeric and any((number_in(text) or 0) % 1 for text in others)
        if (classes > FEW_CLASSES) + (2 * classes > labelled) + fractions >= 2 or classes > MOST_CLASSES:
            what = "a quantity, which NodeRegressor predicts" if numeric else "names or free text"
            raise InputError(
                f"{column.title}: {classes:,} different values in {labelled:,} rows look like {what}. Group "
                f"them, or name another column with --label COL. If they are classes, {remedy}."
            )
        if classes > FEW_CLASSES and not numeric and holds_dates(column):
            raise InputError(
                f"{column.title} holds dates or times. Convert them to numbers, such as days or seconds. "
                f"If they are classes, {remedy}."
            )
        blanks = sorted(text for text in signs.difference(words) if text.lower() not in MISSING)
        return column.declared(kind=cls.kind, missing=tuple(dict.fromkeys([*own, *blanks])))

    @classmethod
    def from_column(cls, column: Column, remarks: Remarks, *, default: str | None) -> Self:
        counts = label_counts(column)
        blanks = set(compress(counts, column.is_missing(pa.array(list(counts), TEXT))))
        counts = Counter({text: counts[text] for text in counts.keys() - blanks})
        if len(counts) > MOST_CLASSES:
            raise InputError(
                f"{column.title} has {len(counts):,} classes; the limit is {MOST_CLASSES:,}. Merge some."
            )
        # Single letters in two cases are usually two classes.
        usual = spellings({text: count for text, count in counts.items() if len(text) > 1})
        if merged := sorted(usual.keys() - usual.values()):
            remarks.notes.append(
                f"{column.title}: {listed(merged, 5)} joined the class that differs only in case."
            )
        names = natural_order({usual.get(text, text) for text in counts})
        if default is not None and positions_in(names, [default])[0] < 0:
            names = natural_order([*names, default])
        if len(names) == 1:
            signs = sorted(blanks - {""})
            reason = f", since {listed(signs)} was read as no label" if signs else ""
            raise InputError(
                f"{column.title}: every label is the class {names[0]!r}{reason}. If those without one are "
                "the negatives, name their class with --unlabelled-as LABEL, or label a second class."
            )
        words = [name for name in names if number_in(name) is None]
        if len(names) - len(words) > 1 and (odd := [name for name in words if counts.get(name) == 1]):
            remarks.notes.append(
                f"{column.title}: among numbered classes, {listed(odd, 5)} may be a typing error."
            )
        return cls(names, column.stored_as_text)

    def read(self, column: Column, remarks: Remarks) -> np.ndarray:
        """A class that it does not know counts as no label."""
        distinct, rows = column.distinct()
        texts = plain_labels(distinct.to_pylist())
        blank = column.is_missing(pa.array(texts, distinct.type))
        blank &= np.array([text not in self.names for text in texts], bool)
        indices = np.where(blank, UNLABELLED, positions_in(self.names, texts))
        if unknown := {texts[place] for place in np.flatnonzero((indices < 0) & ~blank)} - {
            "-1",
            "NA",
            "None",
        }:
            remarks.notes.append(
                f"{column.title}: the model has no class {listed(sorted(unknown), 5)}; read as unlabelled."
            )
        return indices[rows]

    def blank(self, count: int) -> np.ndarray:
        return np.full(count, UNLABELLED)

    def is_known(self, labels: np.ndarray) -> np.ndarray:
        return (labels != UNLABELLED) & (labels < self.width)

    def strata(self, labels: np.ndarray) -> np.ndarray:
        return labels

    def learn(self, labels: np.ndarray) -> Self:
        counts = np.bincount(labels, minlength=self.width)
        seen, unseen = (tuple(compress(self.names, mask)) for mask in (counts > 0, counts == 0))
        sizes = counts[counts > 0]
        positive = int(sizes[1] <= sizes[0]) if len(sizes) == 2 else None
        return replace(self, names=seen, unseen=unseen, positive=positive)

    def recode(self, labels: np.ndarray, other: Self) -> np.ndarray:
        index = {name: position for position, name in enumerate([*self.names, *self.unseen])}
        return np.array([*(index.get(name, UNLABELLED) for name in other.names), UNLABELLED])[labels]

    def values(self, labels: np.ndarray) -> np.ndarray:
        return typed_names([*self.names, *self.unseen], text=self.text)[labels]

    def encode(self, labels: np.ndarray) -> np.ndarray:
        return (labels[:, None] == np.arange(self.width)).astype(np.float32)

    def link(self, scores: np.ndarray) -> np.ndarray:
        return special.softmax(scores, axis=1)

    def unlink(self, predictions: np.ndarray) -> np.ndarray:
        logs = np.log(predictions.clip(0) + LEAST_PROBABILITY)
        return logs - logs.mean(axis=1, keepdims=True)

    def derivative(self, predictions: np.ndarray, directions: np.ndarray) -> np.ndarray:
        means = np.einsum("jmk,mk->jm", directions, predictions)
        return (directions - means[..., None]) * predictions

    def unit(self, encoded: np.ndarray) -> np.ndarray:
        return np.full(self.width, encoded.std() / 2, np.float32)

    def loss(self, scores: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        return -(special.log_softmax(scores, axis=1) * encoded).sum(axis=1)

    def in_torch(self) -> InTorch:
        import torch

        loss = partial(torch.nn.functional.cross_entropy, reduction="none")
        return InTorch(loss, partial(torch.softmax, dim=1), torch.log)

    def boosting(self, labels: np.ndarray) -> Iterator[tuple[dict[str, Any], np.ndarray]]:
        many = {"objective": "multiclass", "num_class": self.width}
        yield {"objective": "binary"} if self.width == 2 else many, labels

    def balance(self, encoded: np.ndarray, prior: np.ndarray) -> np.ndarray:
        """The inverse root of each class's share."""
        return encoded @ np.where(prior > 0, prior, prior[prior > 0].min(initial=1)) ** -0.5

    def hints(self, means: np.ndarray, prior: np.ndarray) -> np.ndarray:
        return means - 1 / self.width

    def metrics(self) -> Mapping[str, Metric]:
        by_class = partial(
            Metric, best=1, sample_size=lambda labels: metrics.size_of_a_mean(np.bincount(labels))
        )
        ranking = partial(Metric, best=1, probabilities=True, sample_size=self._ranked_size)
        every = (
            Metric(
                "accuracy", lambda labels, decided: float(np.mean(labels == decided)), best=1, sample_size=len
            ),
            by_class("macro-f1", _macro_f1),
            ranking("roc-auc", partial(self._ranking, metrics.roc_auc)),
            ranking("average-precision", partial(self._ranking, metrics.average_precision)),
            Metric("log-loss", self._log_loss, direction="minimize", probabilities=True, best=0),
        )
        return {metric.name: metric for metric in every}

    def default_metric(self, labels: np.ndarray) -> str:
        """Accuracy hides rare classes."""
        counts = np.bincount(labels)
        if self.positive is not None and counts.min() <= 0.1 * len(labels):
            return "average-precision"
        # A class of one or two, perhaps a slip of the pen, is not tested and decides nothing.
        lopsided = counts.max() >= 0.7 * len(labels) or (counts.max() >= 50 * counts[counts > 2]).any()
        return "macro-f1" if lopsided else "accuracy"

    def check_validation(self, metric: Metric, labels: np.ndarray) -> str | None:
        return "accuracy" if metric.name != "accuracy" and len(np.unique(labels)) < 2 else None

    def tuned(self, metric: Metric, labels: np.ndarray, predictions: np.ndarray) -> Self:
        """The positive class's cut-off with the best macro-F1, where the likelier class will not do."""
        if self.positive is None or metric.name == "accuracy":
            return self
        cuts, hits, false_alarms = metrics.counts_above(
            labels == self.positive, predictions[:, self.positive]
        )
        if len(cuts) == 1 or not hits[-1] or not false_alarms[-1]:
            return replace(self, threshold=None)
        errors, rejections = false_alarms + hits[-1] - hits, false_alarms[-1] - false_alarms
        f1 = hits / (2 * hits + errors) + rejections / (2 * rejections + errors)
        best = f1[:-1].argmax()
        return replace(self, threshold=(float(cuts[best]) + float(cuts[best + 1])) / 2)

    def carried(self, before: np.ndarray, after: np.ndarray, *, wary: bool) -> Self:
        """The cut-off that flags as many as before.

        If labels were hidden and it must move far, the new labels changed the model's mind, not its scale.
        """
        if self.threshold is None:
            return self
        flagged = np.count_nonzero(self.decide(before) == self.positive)
        if min(flagged, len(before) - flagged) < _FEWEST_FLAGGED:
            return self
        moved = float(np.sort(after[:, self.positive])[::-1][flagged - 1 : flagged + 1].mean(dtype=float))
        far = not abs(special.logit(moved) - special.logit(self.threshold)) < _FAR_IN_LOG_ODDS
        return self if wary and far else replace(self, threshold=moved)

    @property
    def takes_cutoff(self) -> bool:
        return self.positive is not None

    def cut_off(self, cutoff: decisions.Cutoff, predictions: np.ndarray, wanted: int) -> Self:
        return replace(self, threshold=cutoff.threshold(predictions[:, self.positive], wanted))

    def decide(self, predictions: np.ndarray) -> np.ndarray:
        if self.threshold is None or self.positive is None:
            return predictions.argmax(axis=1)
        flagged = predictions[:, self.positive] > np.float64(self.threshold)
        return np.where(flagged, self.positive, 1 - self.positive)

    def errors(self, labels: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return (labels != self.decide(predictions)).astype(float)

    def columns(self, predictions: np.ndarray) -> dict[str, np.ndarray]:
        decided, names = self.decide(predictions), self.values(np.arange(self.width))
        columns = {
            "prediction": (names.astype(object) if names.dtype.kind == "U" else names)[decided],
            "confidence": predictions[np.arange(len(decided)), decided],
        }
        each = zip(self.names, predictions.T, strict=True) if self.width <= MOST_COLUMNS else ()
        return columns | {f"p_{name}": column for name, column in each}

    def spellings(self) -> dict[Any, str]:
        """Booleans and floats have several."""
        values = self.values(np.arange(self.width))
        return dict(zip(values.tolist(), self.names, strict=True)) if values.dtype.kind in "bf" else {}

    def details(self, labels: np.ndarray, predictions: np.ndarray) -> ClassDetails:
        names, decided = [*self.names, *self.unseen], self.decide(predictions)
        count = len(names)
        confusion = np.bincount(labels * count + decided, minlength=count**2).reshape(count, count)
        totals = np.column_stack(
            [confusion.sum(axis=1), confusion.sum(axis=0), confusion.diagonal()]
        ).tolist()
        classes = {name: ClassScores.from_counts(*each) for name, each in zip(names, totals, strict=True)}
        matrix = confusion.tolist() if count <= MOST_COLUMNS else None
        if self.positive is None:
            right = predictions.argmax(axis=1) == labels
            return ClassDetails(classes, matrix, decisions.calibration(right, predictions.max(axis=1)))
        both = labels == self.positive, predictions[:, self.positive]
        ranking = Ranking(
            names[self.positive], decisions.along_the_cutoff(*both), decisions.among_the_top(*both)
        )
        return ClassDetails(classes, matrix, decisions.calibration(*both), ranking)

    def decision(self, metric: Metric) -> tuple[dict[str, Any], str | None]:
        is_plain = metric.name == "accuracy" and self.threshold is None
        flagged = None if self.positive is None or is_plain else self.names[self.positive]
        sentence = self.threshold and f"It predicts {flagged} above a probability of {self.threshold:.3g}."
        return {"positive_class": flagged, "threshold": self.threshold}, sentence or None

    def __str__(self) -> str:
        return f"{self.width + len(self.unseen):,} classes"

    def _ranking(self, area: Any, labels: np.ndarray, probabilities: np.ndarray) -> float:
        """Of the positive class, or the mean over classes of one against the rest."""
        ranked = np.arange(self.width) if self.positive is None else np.array([self.positive])
        return metrics.mean_over_columns(area, labels[:, None] == ranked, probabilities[:, ranked])

    def _log_loss(self, labels: np.ndarray, probabilities: np.ndarray) -> float:
        of_truth = (probabilities * self.encode(labels)).sum(axis=1, dtype=float)
        return float(-np.log(of_truth.clip(LEAST_PROBABILITY)).mean())

    def _ranked_size(self, labels: np.ndarray) -> float:
        sizes = np.bincount(labels, minlength=2)
        return metrics.size_of_a_mean(sizes if self.positive is None else sizes[[self.positive]])


def _macro_f1(labels: np.ndarray, decided: np.ndarray) -> float:
    """The mean F1 of the classes that occur or are predicted."""
    mentions = np.bincount(np.concatenate([labels, decided]))
    hits = np.bincount(labels[labels == decided], minlength=len(mentions))
    return float(np.mean(2 * hits[mentions > 0] / mentions[mentions > 0]))
