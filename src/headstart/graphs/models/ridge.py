"""Models in closed form: ridge regressions on several channels, a second stage over the edges, and a stack.

They need no torch, and one fit gives a prediction for every labelled node that was made without its label.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from operator import add
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from headstart.graphs.graph import Content
from headstart.graphs.models import channels, descriptors, regressions, second_stage
from headstart.graphs.models.regressions import ADJACENCY, CURVES, FEATURES
from headstart.graphs.models.second_stage import Rows
from headstart.graphs.view import View
from headstart.knowledge.records import Config
from headstart.supervised.family import Family, Input, own_parameters
from headstart.supervised.learner import Fitted, TrainBudget, Validation, Weights
from headstart.supervised.least_squares import regress
from headstart.supervised.stack import Stack, stacked
from headstart.supervised.target import Known, Target

type ByChannel = Mapping[str, np.ndarray]

_OWN, _STRUCTURE, _HOPS, _EMBEDDING, _EVERYTHING = channels.KERNELS
_TRUST, _PENALTY, _PENALTY_BY_DEGREE = 0.7, 35, 250
_HOPS_BELIEVED = 3
_CONSTANTS = 2
# A prediction or a mean of a few labels is no probability until it is drawn towards the mean label.
_CAUTION, _MOST_CERTAIN = 1.1, 5


class LinearRidgeFamily(Family):
    """One regression on the features. With hops, its predictions are also smoothed over the edges."""

    name = "ridge"
    exportable = closed_form = True
    parameters = {"hops": (0, 2)}  # noqa: RUF012

    def learner(self, config: Config, settings: Any) -> LinearRidge:
        return LinearRidge(smooths=bool(config["hops"]))

    def inputs(self, config: Config) -> Input:
        return Input.FEATURES | Input.EDGES if config["hops"] else Input.FEATURES

    def describe(self, config: Config) -> str:
        return f"ridge regression on the features{', smoothed' if config['hops'] else ' alone'}"

    def drawing(self, config: Config, settings: Any) -> list:
        return ["features", "ridge regression", *(["smoothed over 2 hops"] if config["hops"] else [])]


class StackedRidgeFamily(Family):
    """Without `labels` it takes neither those nor ids, and so applies to any graph."""

    name = "stacked-ridge"
    closed_form = True
    parameters = {"labels": (True, False), "landmarks": (384, 0, 1024), "steps": (6, 0, 12)}  # noqa: RUF012

    def learner(self, config: Config, settings: Any) -> Ridge:
        return Ridge(**own_parameters(config), smooths=not config["labels"])

    def inputs(self, config: Config) -> Input:
        if not config["labels"]:
            return Input.FEATURES | Input.EDGES
        return Input.FEATURES | Input.EDGES | Input.LABELS | (Input.IDS if config["landmarks"] else Input(0))

    def describe(self, config: Config) -> str:
        regressions = "kernel ridge regressions" if config["landmarks"] else "ridge regression"
        return f"{regressions} {'+ labels' if config['labels'] else 'on features and structure'}"

    def training(self, config: Config, settings: Any) -> str:
        return f"up to {config['landmarks']} landmarks" if config["landmarks"] else ""

    def drawing(self, config: Config, settings: Any) -> list:
        names = self.learner(config, settings).channels(table=False, own=True, edges=True)
        first = [[name, "kernel ridge" if name in channels.KERNELS else "ridge"] for name in names]
        second = "nearby labels, predictions and errors" if config["labels"] else "smoothed over 2 hops"
        return [first, second, "stack"]


@dataclass(frozen=True, kw_only=True)
class Ridge:
    """A stack of the channels' predictions and of the second stage's signals.

    Each signal has a second weight, which counts by the node's degree.

    Attributes:
        labels: Use the channels that know nodes by their ids, and pass labels over the edges.
        landmarks: The most for each kernel. With none, only the features have a channel.
        steps: Of PageRank, for the labels and the residuals.
        smooths: The predictions from the features are also smoothed over the edges.
    """

    labels: bool = False
    landmarks: int = 0
    steps: int = 0
    smooths: bool = False
    by_degree: ClassVar[bool] = True

    def channels(self, *, table: bool, own: bool, edges: bool) -> list[str]:
        """For a graph that has, or lacks, columns of a table, features of its own, and edges."""
        is_smallest = self.labels and not (self.landmarks or self.steps)
        names = [FEATURES, CURVES] if table and self.by_degree and not is_smallest else [FEATURES]
        if self.landmarks and not (edges or self.labels):
            names += [_OWN if own else _STRUCTURE]
        elif self.landmarks:
            names += [_OWN, _STRUCTURE, _HOPS] if own else [_STRUCTURE]
            names += [_EMBEDDING, _EVERYTHING, ADJACENCY] if self.labels else []
        return names

    def fit(self, view: View, validation: Validation, budget: TrainBudget) -> Fitted:
        """Without folds, a refit solves the regressions again and keeps the stack."""
        fold_of = np.full(len(view.known.rows), -1) if budget.folds is None else budget.folds
        weights = dict(budget.start or {})
        table, edges = bool(view.runs(Content.TABLE)), bool(view.adjacency.nnz)
        for name in _channels_in(weights) or self.channels(
            table=table, own=not view.featureless, edges=edges
        ):
            weights |= regressions.fit(name, view, fold_of, self.landmarks, budget.start or {})
        last = {name: array[-1:] for name, array in weights.items() if name.endswith("/coefficients")}
        if budget.folds is None:
            return Fitted(weights | {"prior": view.known.prior})
        weights |= {"prior": view.known.prior, "unit": view.known.target.unit(view.known.encoded)}
        if self.by_degree:
            sizes = _sizes(view)[view.known.rows]
            weights["sizes"] = np.float32([sizes.mean(), sizes.std() + 0.1])
        weights["stack"], weights["offsets"], out_of_fold = self._stack(weights, view, fold_of).calibrated()
        return Fitted(weights | last, out_of_fold=out_of_fold)

    def predict(self, weights: Weights, view: View) -> np.ndarray:
        known = view.known
        view = view.knowing(Known(known.target, known.labels, weights["prior"]))
        first = {
            name: regress(regressions.table(name, weights, view), weights[f"{name}/coefficients"])[0]
            for name in _channels_in(weights)
        }
        if _EVERYTHING in first and (weights["anchors"] < 0).all():  # It knows none of these nodes.
            first[_EVERYTHING] = first[_STRUCTURE if view.featureless else _HOPS]
            first[_EMBEDDING] = first[ADJACENCY] = np.zeros_like(first[FEATURES])
        start = _start(view, len(view.examples)) + weights["offsets"]
        signals = self._signals(weights, view, first, first, None)
        return known.target.link(stacked(start, signals, weights["stack"]))

    def _stack(self, weights: Weights, view: View, fold_of: np.ndarray) -> Stack:
        """Each labelled example's signals come from the regressions and the labels of the other folds."""
        known, target = view.known, view.known.target
        passed_over_edges = (
            {*self._unaided(view), _EVERYTHING if self.landmarks else CURVES} if self.labels else {FEATURES}
        )
        labelled, everywhere = {}, {}
        for name in _channels_in(weights):
            table, coefficients = regressions.table(name, weights, view), weights[f"{name}/coefficients"][:-1]
            if name in passed_over_edges:
                everywhere[name] = regress(table, coefficients)
                labelled[name] = everywhere[name].take(known.rows, axis=1)
            else:
                labelled[name] = regress(table[known.rows], coefficients)
        signals = np.empty(0, np.float32)
        for fold in np.unique(fold_of):
            held_out = fold_of == fold
            own = {name: each[fold][held_out] for name, each in labelled.items()}
            first = {name: each[fold] for name, each in everywhere.items()}
            seeing = view.knowing(
                Known(target, target.only(known.labels, known.rows[~held_out]), known.prior)
            )
            found = list(self._signals(weights, seeing, own, first, known.rows[held_out]))
            if not len(signals):
                signals = np.empty((len(found), *known.encoded.shape), np.float32)
            for position, signal in enumerate(found):
                signals[position, held_out] = signal
        expected, penalties = self._prior(len(signals))
        return Stack(
            target=target,
            start=_start(view, len(fold_of)),
            signals=signals,
            encoded=known.encoded,
            fold_of=fold_of,
            telling=known.recurs(fold_of),
            expected=expected,
            penalties=penalties,
        )

    def _prior(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The expected weight and the penalty of so many signals.

        With nothing to learn from, all the evidence counts alike, and the rest not at all.
        """
        # A row for each signal, and a column for its product with the degree.
        expected = np.zeros(count).reshape(-1, 2 if self.by_degree else 1)
        expected[_CONSTANTS:, 0] = _TRUST / (len(expected) - _CONSTANTS)
        penalties = np.full(expected.shape, _PENALTY_BY_DEGREE)
        penalties[:, 0] = _PENALTY
        return expected.ravel(), penalties.ravel()

    def _unaided(self, view: View) -> list[str]:
        """The channels that see only the node itself. Their errors are what neighbours have in common."""
        return [FEATURES, _STRUCTURE if view.featureless else _OWN] if self.landmarks else [FEATURES]

    def _signals(
        self, weights: Weights, view: View, own: ByChannel, everywhere: ByChannel, rows: Rows
    ) -> Iterator[np.ndarray]:
        """Two constants and then the evidence, each followed by its product with the degree if that counts.

        `own` has each channel's predictions for the rows, and `everywhere` some channels' for all examples.
        """
        start = _start(view, len(own[FEATURES]))
        signals = chain(
            [start, np.ones_like(start)], self._evidence(weights["unit"], view, own, everywhere, rows)
        )
        if not self.by_degree:
            yield from signals
            return
        mean, deviation = weights["sizes"]
        sizes = _sizes(view) if rows is None else _sizes(view)[rows]
        sizes = ((sizes - mean) / deviation).clip(-3, 3)
        for signal in signals:
            yield signal
            yield signal * sizes[:, None]

    def _evidence(
        self, unit: np.ndarray, view: View, own: ByChannel, everywhere: ByChannel, rows: Rows
    ) -> Iterator[np.ndarray]:
        yield from (each / unit for each in own.values())
        if self.smooths:
            yield second_stage.smoothed(view, everywhere[FEATURES], rows) / unit
        best = next(name for name in (_EVERYTHING, _HOPS, _STRUCTURE, _OWN, CURVES, FEATURES) if name in own)
        if self.landmarks or self.labels:
            yield _as_scores(view, own[best])
        if not self.labels:
            return
        unaided = np.mean([everywhere[name] for name in self._unaided(view)], axis=0)
        yield _as_scores(view, unaided if rows is None else unaided[rows])
        yield from (_as_scores(view, each) for each in second_stage.labels(view, self.steps, rows))
        yield from (
            each / unit for each in second_stage.beliefs(view, everywhere[best], _HOPS_BELIEVED, rows)
        )
        yield from (each / unit for each in second_stage.residuals(view, unaided, self.steps, rows))


@dataclass(frozen=True, kw_only=True)
class LinearRidge(Ridge):
    """The part of `Ridge` that PyG has layers for."""

    by_degree: ClassVar[bool] = False

    def pyg_module(self, folds: Sequence[Weights], target: Target, prior: np.ndarray) -> Any:
        import torch

        from headstart.graphs.models import pyg

        (weights,) = folds
        coefficients = weights[f"{FEATURES}/coefficients"][0] / weights["unit"]
        by_start, constant, own, *smoothed = weights["stack"].tolist()
        bias = (1 + by_start) * target.unlink(weights["prior"][None])[0] + constant + weights["offsets"]
        steps = [(pyg.linear(coefficients, np.zeros(target.width)), "x -> x")]
        steps.append((pyg.linear(own * np.eye(target.width), bias), "x -> own"))
        if not smoothed:
            return pyg.sequence(steps)
        scale = partial(torch.mul, other=smoothed[0])
        return pyg.sequence([*steps, pyg.pagerank(2, restart=0), (scale, "x -> x"), (add, "x, own -> x")])

    def pyg_inputs(self, weights: Weights, view: View) -> tuple[list, Any]:
        """The last column is for the intercept. Nodes that are not predicted have zeros throughout."""
        predicted = view.examples.spread(np.ones((len(view.examples), 1), np.float32))
        features = sparse.diags_array(predicted[:, 0]) @ descriptors.features(weights, view)
        return [features, predicted], view.adjacency


def _channels_in(weights: Weights) -> list[str]:
    every = FEATURES, CURVES, *channels.KERNELS, ADJACENCY
    return [name for name in every if f"{name}/coefficients" in weights]


def _as_scores(view: View, departures: np.ndarray) -> np.ndarray:
    """Departures from the mean label, as departures from its scores."""
    target, prior = view.known.target, view.known.prior[None]
    scores = target.unlink(prior + departures / _CAUTION) - target.unlink(prior)
    return scores.clip(-_MOST_CERTAIN, _MOST_CERTAIN)


def _start(view: View, count: int) -> np.ndarray:
    """The scores of the mean label."""
    return view.known.target.unlink(view.known.prior[None]).repeat(count, axis=0)


def _sizes(view: View) -> np.ndarray:
    return view.examples.readout(np.log1p(np.diff(view.adjacency.indptr), dtype=np.float32))
