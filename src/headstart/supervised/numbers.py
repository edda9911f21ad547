"""A number for each example. A label is that number, or NaN."""

import math
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from headstart.errors import InputError
from headstart.report.summaries import PAGE_ONLY, Table
from headstart.supervised.classes import FEW_CLASSES, MOST_CLASSES
from headstart.supervised.metrics import Metric
from headstart.supervised.target import UNLABELLED, InTorch, Remarks, Target
from headstart.tables.column import Column
from headstart.tables.kinds import CODE_WORDS, typed
from headstart.tables.labels import number_in
from headstart.tables.names import counted, names_an_id, readable, score_text, words_of
from headstart.tables.schema import Kind

COVERAGE = 0.9
_STRATA = 4
_FEW_FRACTIONS = 5
_SKEWED = 2
_MOST_DRAWN = 400
_CLASS_WORDS = CODE_WORDS | {"class", "cluster", "community", "department", "genre", "group", "topic"}


@dataclass(frozen=True)
class NumberDetails:
    """`coverage` is the share of the test examples inside their interval. `drawn` are (predicted, true)."""

    template: ClassVar[str] = "numbers.html"
    r2: float | None
    mae: float
    rmse: float
    coverage: float
    drawn: list[list[float]] = field(metadata=PAGE_ONLY)

    def tables(self) -> Iterator[Table]:
        row = *map(score_text, (self.r2, self.mae, self.rmse)), f"{self.coverage:.0%}"
        yield Table(("R2", "MAE", "RMSE", f"inside their {COVERAGE:.0%} interval"), [row])

    def warnings(self, *, scored: bool) -> Iterator[str]:
        if not scored:
            cause = "they all have the same label" if self.r2 is None else "the metric is undefined for them"
            yield f"The test nodes give no score, since {cause}."


@dataclass(frozen=True)
class Numbers(Target):
    """Models learn z = (t(y) - center) / scale. t(y) is y, or if skewed sign(y) log(1 + |y| / knee).

    Attributes:
        lowest, highest: No label is learnt, or predicted, beyond these, so one slip of the pen does no harm.
        cuts: Between the strata.
        shift: Added to a predicted z, which turns a skewed label's typical value into its mean.
        radius: Half the width of an interval, in z.
    """

    kind = Kind.NUMBER
    task = "regression"
    constant = "mean", "mean"
    knee: float | None = None
    center: float = 0.0
    scale: float = 1.0
    lowest: float | None = None
    highest: float | None = None
    cuts: Sequence[float] = ()
    shift: float = 0.0
    radius: float = 0.0

    @classmethod
    def suits(cls, column: Column, examples: np.ndarray) -> bool:
        """Fractions, or many whole numbers that do not look like the codes of classes."""
        if pa.types.is_nested(column.cells.type) or pa.types.is_dictionary(column.cells.type):
            return False
        if column.is_doubtful():
            return len(column.distinct()[0]) > FEW_CLASSES
        values, stray = column.parsed()
        if stray.any() and np.isnan(values).all():  # Each may have a unit.
            values, stray = typed(column).parsed()
        distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
        if 4 * stray.sum() > counts.sum():
            return False
        if (distinct % 1).any():
            return len(distinct) > min(_FEW_FRACTIONS, counts.sum() / 2)
        return len(distinct) > FEW_CLASSES and not _are_codes(column.name, distinct, counts)

    @classmethod
    def declare(cls, column: Column, remarks: Remarks, *, partial: bool, default: str | None) -> Column:
        column = typed(column.declared(kind=cls.kind))
        values, name = column.numbers(), shlex.quote(column.name)
        known = values[np.isfinite(values)]
        if column.name and not (known % 1).any():
            count = len(np.unique(known))
            remarks.notes.append(
                f"{column.title}: its {count:,} different whole numbers are a quantity. If they are classes, "
                f"pass --column {name}=category."
            )
        if (code := _sign_for_blank(known)) is None:
            return column
        rows = counted(int(np.sum(known == code)), "row")
        if code == -1 and len(known) == len(values) and not partial:
            told = f"-1 means no label, in {rows}. If it is a value, pass --column {name}=number"
            remarks.notes.append(f"{column.title}: {told}.")
            return column.declared(missing=(*column.schema.missing, "-1"))
        told = f"{code:.12g} stands apart, in {rows}. If it means no label, pass --missing={code:.12g}"
        remarks.warnings.append(f"{column.title}: {told}.")
        return column

    @classmethod
    def from_column(cls, column: Column, remarks: Remarks, *, default: str | None) -> Self:
        if default is not None and number_in(default) is None:
            raise InputError(
                f"{column.title} is a quantity, and --unlabelled-as={shlex.quote(default)} is no number. If "
                f"they are classes, pass --column {shlex.quote(column.name)}=category."
            )
        values = cls().read(column, remarks)
        if default is None and len(distinct := np.unique(values[np.isfinite(values)])) == 1:
            raise InputError(f"{column.title}: every label is {distinct[0]:g}, so there is nothing to learn.")
        return cls()

    def read(self, column: Column, remarks: Remarks) -> np.ndarray:
        values = typed(column.declared(kind=self.kind)).numbers()
        return np.where(np.isfinite(values), values, np.nan)

    def blank(self, count: int) -> np.ndarray:
        return np.full(count, np.nan)

    @property
    def width(self) -> int:
        return 1

    def is_known(self, labels: np.ndarray) -> np.ndarray:
        return ~np.isnan(labels)

    def strata(self, labels: np.ndarray) -> np.ndarray:
        """Quartiles. A value that fills one, as zero may, has a stratum to itself."""
        known = self.is_known(labels)
        cuts = self.cuts or _cuts(labels[known])
        return np.where(known, np.searchsorted(cuts, labels), UNLABELLED)

    def learn(self, labels: np.ndarray) -> Self:
        if not len(labels):
            return self
        ordered, rare = np.sort(labels), max(len(labels) // 200, int(len(labels) > 20))
        low, high = ordered[[rare, -1 - rare]] if ordered[rare] < ordered[-1 - rare] else ordered[[0, -1]]
        bounded = replace(self, knee=_knee(labels.clip(2 * low - high, 2 * high - low)), center=0, scale=1)
        low, high = bounded._to_z(np.array([low, high]))
        lowest, highest = bounded._from_z(np.array([2 * low - high, 2 * high - low]), bounded=False)
        if bounded.knee:  # A logarithm's limits would be astronomical.
            lowest, highest = np.clip([lowest, highest], min(2 * ordered[0], 0), max(2 * ordered[-1], 0))
        lowest = max(lowest, 0) if ordered[0] >= 0 else lowest
        highest = min(highest, 0) if ordered[-1] <= 0 else highest
        values = bounded._to_z(labels.clip(lowest, highest))
        return replace(
            bounded,
            center=float(values.mean()),
            scale=float(values.std()) or 1.0,
            lowest=float(lowest),
            highest=float(highest),
            cuts=_cuts(labels),
        )

    def values(self, labels: np.ndarray) -> np.ndarray:
        return labels

    def encode(self, labels: np.ndarray) -> np.ndarray:
        return self._to_z(labels.clip(self.lowest, self.highest))[:, None].astype(np.float32)

    def link(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def unlink(self, predictions: np.ndarray) -> np.ndarray:
        return predictions

    def derivative(self, predictions: np.ndarray, directions: np.ndarray) -> np.ndarray:
        return directions

    def dispersion(self, predictions: np.ndarray, encoded: np.ndarray) -> float:
        return float(np.mean((predictions - encoded) ** 2)) + 1e-5

    def unit(self, encoded: np.ndarray) -> np.ndarray:
        return np.ones(1, np.float32)

    def loss(self, scores: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        return (scores - encoded)[:, 0] ** 2 / 2

    def in_torch(self) -> InTorch:
        import torch

        output: list[Any] = [
            partial(torch.mul, other=self.scale),
            partial(torch.add, other=self.center + self.scale * self.shift),
        ]
        if self.knee:
            output += [_signed_expm1, partial(torch.mul, other=self.knee)]
        output.append(partial(torch.clamp, min=self.lowest, max=self.highest))
        return InTorch(self.loss, torch.positive, torch.positive, output)

    def boosting(self, labels: np.ndarray) -> Iterator[tuple[dict[str, Any], np.ndarray]]:
        yield {"objective": "regression"}, self.encode(labels)[:, 0]

    def hints(self, means: np.ndarray, prior: np.ndarray) -> np.ndarray:
        return (means - prior) / 4

    def metrics(self) -> Mapping[str, Metric]:
        def log_r2(labels: np.ndarray, decided: np.ndarray) -> float:
            logarithm = replace(self, knee=self.knee or 1.0)._to_z
            return _r2(logarithm(labels), logarithm(decided))

        error = partial(Metric, direction="minimize", best=0)
        every = (
            Metric("r2", _r2, best=1),
            error("mae", _mae),
            error("rmse", _rmse),
            Metric("log-r2", log_r2, best=1),
        )
        return {metric.name: metric for metric in every}

    def default_metric(self, labels: np.ndarray) -> str:
        """If a hundredth of the labels have most of the variance, R2 would be about those alone."""
        squares = np.sort((labels - labels.mean()) ** 2)
        dominated = squares[-math.ceil(len(labels) / 100) :].sum() > squares.sum() / 2
        return "log-r2" if self.knee and dominated else "r2"

    def check_validation(self, metric: Metric, labels: np.ndarray) -> str | None:
        return "rmse" if metric.is_unitless and np.ptp(labels) == 0 else None

    def tuned(self, metric: Metric, labels: np.ndarray, predictions: np.ndarray) -> Self:
        """The radius is a conformal quantile of the errors. For a squared error, totals come out right."""
        errors = abs(self._to_z(labels) - predictions.ravel())
        rank = min(math.ceil(COVERAGE * (len(errors) + 1)), len(errors)) - 1
        shift = 0.0
        if self.knee and metric.name in ("r2", "rmse"):
            sizes = labels.clip(self.lowest, self.highest), self._from_z(predictions[:, 0])
            true, typical = (np.sum(np.abs(each) + self.knee) for each in sizes)
            shift = math.log(true / typical) / self.scale
        return replace(self, shift=shift, radius=float(np.partition(errors, rank)[rank]))

    def carried(self, before: np.ndarray, after: np.ndarray, *, wary: bool) -> Self:
        """A refit that moves predictions by nearly the radius, or more, may have added errors of its own."""
        moved = float(np.quantile(np.abs(after - before), COVERAGE)) if len(before) else 0.0
        return replace(self, radius=max(self.radius, math.sqrt(moved**2 + self.radius**2 / 2)))

    def decide(self, predictions: np.ndarray) -> np.ndarray:
        return self._from_z(predictions[:, 0] + self.shift)

    def errors(self, labels: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return self.loss(predictions, self.encode(labels))

    def columns(self, predictions: np.ndarray) -> dict[str, np.ndarray]:
        decided = self.decide(predictions)
        lower, upper = (self._from_z(predictions[:, 0] + side * self.radius) for side in (-1, 1))
        return {
            "prediction": decided,
            "lower": np.minimum(lower, decided),
            "upper": np.maximum(upper, decided),
        }

    def details(self, labels: np.ndarray, predictions: np.ndarray) -> NumberDetails:
        decided, lower, upper = self.columns(predictions).values()
        drawn = np.random.default_rng(0).permutation(len(labels))[:_MOST_DRAWN]
        return NumberDetails(
            r2=None if np.ptp(labels) == 0 else _r2(labels, decided),
            mae=_mae(labels, decided),
            rmse=_rmse(labels, decided),
            coverage=float(np.mean((lower <= labels) & (labels <= upper))),
            drawn=np.column_stack([decided, labels])[drawn].tolist(),
        )

    def decision(self, metric: Metric) -> tuple[dict[str, Any], str | None]:
        if not self.knee:
            return {
                "logarithm": False
            }, f"Its {COVERAGE:.0%} intervals are ± {readable(self.radius * self.scale)}."
        value = "the mean" if self.shift else "a typical value, below the mean that --metric=rmse would give"
        down, up = (math.exp(max(self.radius + side * self.shift, 0) * self.scale) for side in (1, -1))
        reach = (
            f"{down:,.2f} towards zero and {up:,.2f} away from it" if self.shift else f"{up:,.2f} each way"
        )
        return {"logarithm": True}, (
            f"The label is skewed, so its logarithm was learnt. A prediction is {value}. Its "
            f"{COVERAGE:.0%} interval reaches a factor of about {reach}."
        )

    def __str__(self) -> str:
        return "a number to predict"

    def _to_z(self, labels: np.ndarray) -> np.ndarray:
        values = np.sign(labels) * np.log1p(np.abs(labels) / self.knee) if self.knee else labels
        return (values - self.center) / self.scale

    def _from_z(self, z: np.ndarray, *, bounded: bool = True) -> np.ndarray:
        values = self.center + self.scale * z.astype(float)
        if self.knee:
            values = self.knee * np.sign(values) * np.expm1(np.abs(values).clip(max=500))
        return values.clip(self.lowest, self.highest) if bounded else values


def _are_codes(name: str, distinct: np.ndarray, counts: np.ndarray) -> bool:
    """Codes have a name that says so, or count from 0 or 1 and belong to groups of unrelated sizes."""
    if len(distinct) > min(MOST_CLASSES, counts.sum() / 2):
        return False
    words = words_of(name)
    if names_an_id(name) or _CLASS_WORDS.intersection(words[-1:]):
        return True
    if distinct[0] > 1 or distinct[0] < -1 or len(distinct) < 0.9 * np.ptp(distinct):
        return False
    # About 0.5 if neighbouring counts differ by chance alone, as those of a quantity do.
    roughness = np.median(np.diff(counts) ** 2 / (counts[1:] + counts[:-1]))
    return bool(roughness > 3 or not name or name.isdecimal() or words[-1:] in (["label"], ["labels"]))


def _sign_for_blank(known: np.ndarray) -> float | None:
    """The only negative value if it is far commoner than the next, or else a far one that recurs."""
    distinct, counts = np.unique(known, return_counts=True)
    if len(distinct) < 4:
        return None
    if distinct[0] < 0 <= distinct[1] and distinct[0] % 1 == 0 and counts[0] > 2 * counts[1] + 2:
        return float(distinct[0])
    for end, neighbour, rest in (0, 1, distinct[1:]), (-1, -2, distinct[:-1]):
        if counts[end] > 2 and abs(distinct[end] - distinct[neighbour]) > 2 * np.ptp(rest):
            return float(distinct[end])
    return None


def _cuts(known: np.ndarray) -> list[float]:
    if not len(known):
        return []
    cuts = np.quantile(known, np.arange(1, _STRATA) / _STRATA, method="lower")
    if cuts[0] == known.max():
        cuts = known[known < known.max()].max(initial=-np.inf, keepdims=True)
    return np.unique(cuts[np.isfinite(cuts) & (cuts < known.max())]).tolist()


def _knee(labels: np.ndarray) -> float | None:
    """Where t turns from a line into a logarithm, if the labels are skewed and t cures half of that."""
    if not abs(skew := _skewness(labels)) > _SKEWED:
        return None
    sizes = np.abs(labels[labels != 0])
    one_sign = labels.min() > 0 or labels.max() < 0
    knee = sizes.min() / 10 if one_sign else np.quantile(sizes, 0.1)
    cured = abs(_skewness(np.sign(labels) * np.log1p(np.abs(labels) / knee))) < abs(skew) / 2
    return float(knee) if cured else None


def _skewness(values: np.ndarray) -> float:
    return float(np.mean(((values - values.mean()) / (values.std() or 1)) ** 3))


def _signed_expm1(tensor: Any) -> Any:
    return tensor.sign() * tensor.abs().expm1()


def _r2(labels: np.ndarray, decided: np.ndarray) -> float:
    return float(1 - np.mean((labels - decided) ** 2) / labels.var()) if np.ptp(labels) else math.nan


def _mae(labels: np.ndarray, decided: np.ndarray) -> float:
    return float(np.mean(np.abs(labels - decided)))


def _rmse(labels: np.ndarray, decided: np.ndarray) -> float:
    return float(np.sqrt(np.mean((labels - decided) ** 2)))
