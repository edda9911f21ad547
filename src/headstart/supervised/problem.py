"""All that a search may see. Test labels are not in it, so nothing can leak them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from headstart.errors import InputError
from headstart.supervised.family import Family
from headstart.supervised.learner import Validation, View
from headstart.supervised.metrics import Metric
from headstart.supervised.target import Known, Target
from headstart.supervised.targets import TARGETS

type Fold = tuple[np.ndarray, np.ndarray]
"""The ascending positions of training examples and of validation examples."""


@dataclass(frozen=True, eq=False)
class Problem[V: View]:
    """Data with its folds and its metric. Only training and validation examples have `labels`.

    Attributes:
        folds: Those of a trial, which trains once for each.
        fold_of: (m,) for a model in closed form, the fold of each example that it learns from, or -1.
            Validation examples are among them, unless they are the user's or were chosen to lie apart.
    """

    view: V
    target: Target
    labels: np.ndarray
    folds: tuple[Fold, ...]
    fold_of: np.ndarray
    metric: Metric

    def knowing(self, labels: np.ndarray) -> V:
        """The view in which these labels are known."""
        return self.view.knowing(Known.from_labels(self.target, labels))

    def continued(self, view: V) -> Self:
        """With a view that has further examples after these. They have no labels."""
        more = len(view.known.labels) - len(self.labels)
        labels = np.concatenate([self.labels, self.target.blank(more)])
        return replace(
            self, view=view, labels=labels, fold_of=np.pad(self.fold_of, (0, more), constant_values=-1)
        )

    def validating(self, rows: np.ndarray, labels: np.ndarray) -> Validation:
        return Validation(rows, labels[rows], self.target, self.metric)

    @cached_property
    def training_labels(self) -> np.ndarray:
        """Those that train a model in any fold."""
        return self.target.only(self.labels, np.concatenate([train for train, _ in self.folds]))

    @cached_property
    def folded_labels(self) -> np.ndarray:
        """Those that a model in closed form learns from."""
        return self.target.only(self.labels, self.fold_of >= 0)

    def labels_for(self, family: Family) -> np.ndarray:
        """Those that a model of this family learns from."""
        return self.folded_labels if family.closed_form else self.training_labels

    @cached_property
    def never_validated(self) -> np.ndarray:
        """The positions of the examples that train a trial in every fold."""
        return np.setdiff1d(np.flatnonzero(self.fold_of >= 0), self.validation.rows)

    @cached_property
    def validation(self) -> Validation:
        """The validation examples of each fold in turn."""
        return self.validating(np.concatenate([rows for _, rows in self.folds]), self.labels)

    def tuned(self, predictions: np.ndarray) -> Target:
        """The target with the decisions that suit these predictions of the validation examples."""
        return self.target.tuned(self.metric, self.validation.labels, predictions)


def choose_metric(
    target: Target, asked: str | Metric | None, labels: np.ndarray, validated: np.ndarray, *, strict: bool
) -> Metric:
    """The user's, or else the target's default for these known labels. Unless `strict`, that may give way."""
    metric = metric_named(target, asked or target.default_metric(labels))
    instead = None if isinstance(asked, Metric) else target.check_validation(metric, validated)
    if instead and (asked or strict):
        raise InputError(
            f"The validation labels are all the same, so {metric.name} cannot choose among models. Give them "
            f"another label, or pass --metric={instead}."
        )
    return metric_named(target, instead) if instead else metric


def metric_named(target: Target, name: str | Metric) -> Metric:
    if isinstance(name, Metric):
        return name.in_terms_of(target)
    if name not in (choices := target.metrics()):
        kinds = [kind for kind, other in TARGETS.items() if name in other().metrics()]
        hint = f" If the label is of another kind, pass --column COL={kinds[0]}." if kinds else ""
        raise InputError(
            f"--metric={name} is not known for {target}. Choose one of {', '.join(choices)}.{hint}"
        )
    return choices[name]
