"""What is predicted. All that differs between classes, numbers and tags is a method of `Target`.

Three arrays have a row for each example. *Labels* are the truth or a decision, in the target's own form.
*Encoded* labels have k numbers each. *Predictions* are their expected values, such as probabilities.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from hashlib import blake2b
from itertools import compress
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from headstart.report.summaries import Details
from headstart.supervised.decisions import Cutoff
from headstart.supervised.metrics import Metric
from headstart.tables.column import Column
from headstart.tables.labels import typed_names
from headstart.tables.names import readable
from headstart.tables.schema import Kind

UNLABELLED = -1
"""The stratum of an example without a label."""
LEAST_PROBABILITY = 1e-6


class InTorch(NamedTuple):
    """A target's functions on tensors.

    Attributes:
        loss: From (m, k) scores and encoded labels to (m,) losses.
        link, unlink: From scores to predictions, and back.
        output: The steps from scores to what an exported module returns.
    """

    loss: Callable[..., Any]
    link: Callable[..., Any]
    unlink: Callable[..., Any]
    output: Sequence[Callable[..., Any]] = ()


@dataclass
class Remarks:
    """What reading the labels has to tell the user."""

    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Target(ABC):
    """A kind of label, with what has been learnt of it. A model saves its fields as JSON.

    Attributes:
        kind: That of the column which it is read from.
        task: Past results are pooled only within one.
        constant: The key and the name of the baseline that predicts the same for all.
        has_confidence: The greatest of an example's predictions is the probability that it is right.
        names: Of its classes or tags.
        text: They were stored as text, even if they look like numbers.
    """

    kind: ClassVar[Kind]
    task: ClassVar[str]
    constant: ClassVar[tuple[str, str]]
    has_confidence: ClassVar[bool] = False
    names: Sequence[str] = ()
    text: bool = False

    # Reading

    @classmethod
    @abstractmethod
    def suits(cls, column: Column, examples: np.ndarray) -> bool:
        """Whether a column that the user has not declared looks like this. Each row is about an example."""

    @classmethod
    def declare(cls, column: Column, remarks: Remarks, *, partial: bool, default: str | None) -> Column:
        """Such a column with its kind and its signs for a blank, or an error if it cannot be of this kind.

        If `partial`, many examples have no row in it. `default` is the label of those that have none.
        """
        return column.declared(kind=cls.kind)

    @classmethod
    @abstractmethod
    def from_column(cls, column: Column, remarks: Remarks, *, default: str | None) -> Self: ...

    @abstractmethod
    def read(self, column: Column, remarks: Remarks) -> np.ndarray:
        """The label in each row."""

    @abstractmethod
    def blank(self, count: int) -> np.ndarray:
        """So many labels that are not known."""

    def merged(self, labels: np.ndarray, examples: np.ndarray, count: int) -> np.ndarray | None:
        """Each example's label, if one may be given in several rows that differ."""
        return None

    # Labels

    @property
    def width(self) -> int:
        """k, the length of an encoded label."""
        return len(self.names)

    @property
    def typed_names(self) -> np.ndarray:
        return typed_names(self.names, text=self.text)

    @abstractmethod
    def is_known(self, labels: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def strata(self, labels: np.ndarray) -> np.ndarray:
        """(m,) small whole numbers that like labels share, or `UNLABELLED`. Splits balance them."""

    def learn(self, labels: np.ndarray) -> Self:
        """The target for a model that is to learn from these known labels."""
        return self

    def recode(self, labels: np.ndarray, other: Self) -> np.ndarray:
        """Labels of the same kind that were read by another target, as this one has them."""
        return labels

    @abstractmethod
    def values(self, labels: np.ndarray) -> np.ndarray:
        """As the user has them."""

    # Learning

    @abstractmethod
    def encode(self, labels: np.ndarray) -> np.ndarray:
        """(m, k) float32, for known labels."""

    @abstractmethod
    def link(self, scores: np.ndarray) -> np.ndarray:
        """Predictions from a model's (m, k) raw scores."""

    @abstractmethod
    def unlink(self, predictions: np.ndarray) -> np.ndarray:
        """Scores that give these predictions, or the nearest that are possible and not quite certain."""

    @abstractmethod
    def derivative(self, predictions: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """(j, m, k) how the predictions change as the scores move in each of j directions."""

    def dispersion(self, predictions: np.ndarray, encoded: np.ndarray) -> float:
        """What the loss is divided by in order to be a negative log likelihood."""
        return 1.0

    def unit(self, encoded: np.ndarray) -> np.ndarray:
        """(k,) a departure from the mean label that is about as telling as a score of 1."""
        return encoded.std(axis=0).clip(0.05) / 2

    @abstractmethod
    def loss(self, scores: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        """(m,) losses. Their gradient is `link(scores) - encoded`."""

    @abstractmethod
    def in_torch(self) -> InTorch: ...

    @abstractmethod
    def boosting(self, labels: np.ndarray) -> Iterator[tuple[dict[str, Any], np.ndarray]]:
        """LightGBM's objective and labels for each forest. Side by side, their outputs are predictions."""

    def balance(self, encoded: np.ndarray, prior: np.ndarray) -> np.ndarray:
        """(m,) weights that give rare labels more say. `prior` is the mean encoded label."""
        return np.ones(len(encoded), np.float32)

    @abstractmethod
    def hints(self, means: np.ndarray, prior: np.ndarray) -> np.ndarray:
        """Means of nearby encoded labels as input to a model: around 0, and mostly within 1 of it."""

    # Deciding and scoring

    @abstractmethod
    def metrics(self) -> Mapping[str, Metric]: ...

    @abstractmethod
    def default_metric(self, labels: np.ndarray) -> str: ...

    def check_validation(self, metric: Metric, labels: np.ndarray) -> str | None:
        """A metric to use instead, if this one cannot tell models apart on these labels."""
        return None

    @abstractmethod
    def tuned(self, metric: Metric, labels: np.ndarray, predictions: np.ndarray) -> Self:
        """With the cut-offs or the intervals that suit these held-out predictions."""

    def carried(self, before: np.ndarray, after: np.ndarray, *, wary: bool) -> Self:
        """For a refitted model, given the predictions for unlabelled examples before and after the refit."""
        return self

    @property
    def takes_cutoff(self) -> bool:
        return False

    def cut_off(self, cutoff: Cutoff, predictions: np.ndarray, wanted: int) -> Self:
        """With the user's cut-off, given the predictions of examples that stand for the `wanted` ones."""
        return self

    @abstractmethod
    def decide(self, predictions: np.ndarray) -> np.ndarray:
        """The predicted labels."""

    @abstractmethod
    def errors(self, labels: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        """(m,) how wrong each decision is."""

    # Telling

    @abstractmethod
    def columns(self, predictions: np.ndarray) -> dict[str, np.ndarray]:
        """Those of `predictions.csv` but `id` and `split`. The names of probabilities begin with `p_`."""

    def in_words(self, label: np.ndarray) -> str:
        """One known label."""
        if np.ndim(label):
            return ";".join(compress(self.names, label == 1)) or "no tag"
        return self.names[int(label)] if self.names else readable(float(label))

    def spellings(self) -> dict[Any, str]:
        """How the user's file wrote those values of the column `prediction` that Python writes otherwise."""
        return {}

    @abstractmethod
    def details(self, labels: np.ndarray, predictions: np.ndarray) -> Details:
        """What the summary says of the test examples, beside their score."""

    @abstractmethod
    def decision(self, metric: Metric) -> tuple[dict[str, Any], str | None]:
        """What the summary says of how it decides: JSON values, and a sentence."""

    @abstractmethod
    def __str__(self) -> str:
        """Such as `3 classes`."""

    def saved(self) -> dict[str, Any]:
        return {"kind": self.kind.value, **asdict(self)}

    def only(self, labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The labels with all hidden but these rows."""
        kept = self.blank(len(labels))
        kept[rows] = labels[rows]
        return kept


@dataclass(frozen=True, eq=False)
class Known:
    """The labels that a model may see. The other examples have blanks.

    Attributes:
        prior: (k,) the mean encoded label in training.
        kept: What has been derived from these labels, which goes when they go.
    """

    target: Target
    labels: np.ndarray
    prior: np.ndarray
    kept: dict[Hashable, Any] = field(default_factory=dict)

    @classmethod
    def from_labels(cls, target: Target, labels: np.ndarray) -> Self:
        encoded = target.encode(labels[target.is_known(labels)])
        return cls(
            target, labels, (encoded.sum(axis=0, dtype=float) / max(len(encoded), 1)).astype(np.float32)
        )

    @cached_property
    def rows(self) -> np.ndarray:
        """The positions of the examples that have a label, ascending."""
        return np.flatnonzero(self.target.is_known(self.labels))

    @cached_property
    def encoded(self) -> np.ndarray:
        """(len(rows), k)"""
        return self.target.encode(self.labels[self.rows])

    @cached_property
    def key(self) -> bytes:
        return blake2b(self.labels.tobytes() + self.prior.tobytes(), digest_size=16).digest()

    def dealt(self, count: int) -> list[np.ndarray]:
        """Positions among `rows` in so many parts. Each stratum is dealt evenly, so that hiding a part says
        nothing about its labels."""
        order = np.argsort(self.target.strata(self.labels[self.rows]), kind="stable")
        return [order[start::count] for start in range(min(count, len(order)))]

    def recurs(self, fold_of: np.ndarray) -> np.ndarray:
        """(len(rows),) whether a label's stratum is also in another fold than its own."""
        strata = self.target.strata(self.labels[self.rows])
        present = np.zeros((strata.max() + 1, fold_of.max() + 1), bool)
        present[strata, fold_of] = True
        return present.sum(axis=1)[strata] > 1

    def weights(self, encoded: np.ndarray) -> np.ndarray:
        """The target's `balance` for some encoded labels, with a mean of 1."""
        weights = self.target.balance(encoded, self.prior)
        return (weights / weights.mean()).astype(np.float32)
