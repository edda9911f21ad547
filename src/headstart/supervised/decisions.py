"""Where to draw the line between two classes, and what each line would give."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from headstart.errors import InputError
from headstart.report.summaries import Flagged, Reliability

_CUTOFFS = 0.9, 0.7, 0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01
_TOPS = 10, 25, 50, 100, 250, 500, 1000
_BINS = 0, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97, 1


@dataclass(frozen=True)
class Cutoff:
    """The user's rule: a `probability`, or else a `share` or a `count` of the examples to flag."""

    probability: float | None = None
    share: float | None = None
    count: int | None = None

    @classmethod
    def parse(cls, given: str | float) -> Self:
        """If a miss costs c false alarms, flagging pays above a probability of 1 / (1 + c)."""
        found = re.fullmatch(r"(top:|cost:|)(\d*\.?\d+(?:e-\d+)?)(%?)", str(given).replace(" ", "").lower())
        match found and (found[1], float(found[2]), found[3]):
            case "", value, "" if 0 < value < 1:
                return cls(probability=value)
            case "cost:", value, "" if value > 0:
                return cls(probability=1 / (1 + value))
            case "top:", value, "%" if 0 < value < 100:
                return cls(share=value / 100)
            case "top:", value, "" if value >= 1 and value.is_integer():
                return cls(count=int(value))
        raise InputError(
            f"--cutoff={given} is not known. Give a probability such as 0.3, how many to flag as top:100 or "
            "top:5%, or as cost:20 how many false alarms cost as much as one miss."
        )

    def threshold(self, probabilities: np.ndarray, wanted: int) -> float:
        """Among some examples that stand for the `wanted` ones. Those above it are flagged."""
        if self.probability is not None:
            return self.probability
        share = self.share or (self.count or 0) / wanted
        ranked = np.concatenate([[1], np.sort(probabilities)[::-1], [0]], dtype=float)
        flagged = min(round(share * len(probabilities)), len(probabilities))
        return float(ranked[flagged : flagged + 2].mean())


def along_the_cutoff(truth: np.ndarray, probabilities: np.ndarray) -> list[Flagged]:
    rows = (_flagged(cutoff, truth, probabilities > cutoff) for cutoff in _CUTOFFS)
    return [row for row in rows if row.nodes]


def among_the_top(truth: np.ndarray, probabilities: np.ndarray) -> list[Flagged]:
    order = np.argsort(-probabilities, kind="stable")
    return [
        _flagged(float(probabilities[order[top - 1]]), truth, order[:top])
        for top in _TOPS
        if 2 * top <= len(order)
    ]


def calibration(happened: np.ndarray, probabilities: np.ndarray) -> list[Reliability]:
    """How often the thing happened, in each range of its predicted probability."""
    bins = np.digitize(probabilities, _BINS[1:-1])
    inside = (bins == each for each in np.unique(bins))
    return [
        Reliability(int(own.sum()), float(probabilities[own].mean()), float(happened[own].mean()))
        for own in inside
    ]


def _flagged(cutoff: float, truth: np.ndarray, chosen: np.ndarray) -> Flagged:
    hits, count = int(truth[chosen].sum()), len(truth[chosen])
    return Flagged(cutoff, count, hits / max(count, 1), hits / max(int(truth.sum()), 1))
