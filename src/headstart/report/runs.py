"""`report.html`, from a run's summary."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from headstart.report.pages import Axis, render
from headstart.tables.names import counted, readable


def fit_page(summary: Mapping[str, Any]) -> str:
    trials, rows = summary["trials"], score_rows(summary)
    ends = [end for row in rows.values() for end in row["interval"] or ()]
    spent = list(accumulate(trial["cost"] for trial in trials))
    scored = [
        (seconds, trial)
        for seconds, trial in zip(spent, trials, strict=True)
        if trial["validation"] is not None
    ]
    simple = max(other["validation"] for other in summary["simple"])
    scores = [simple, *(trial["validation"] for _, trial in scored)]
    # A few collapsed trials must not flatten the rest.
    floor = min(simple, max(scores) - 4 * (max(scores) - float(np.median(scores))))
    return render(
        "fit.html",
        **summary,
        rows=rows,
        score_notes=score_notes(summary),
        prediction_note=prediction_note(summary),
        score_axis=Axis.over(ends or [0, 1]),
        scored=scored,
        simple_score=simple,
        bests=list(accumulate(scores, max)),
        time_axis=Axis.over([0, *spent]),
        trial_axis=Axis.over([max(score, floor) for score in scores]),
    )


def cluster_page(
    summary: Mapping[str, Any], points: np.ndarray, variance: float, labels: Sequence[np.ndarray]
) -> str:
    # Far outliers sit on the edge. Both axes have one scale, so that shapes are true.
    low, high = np.percentile(points, [0.2, 99.8], axis=0)
    scale = max((high - low) / (92, 58)) or 1
    places = (50, 33) + (points.clip(low, high) - (low + high) / 2) / scale
    return render(
        "cluster.html",
        **summary,
        places=places.round(2).tolist(),
        variance=variance,
        labels=[found.tolist() for found in labels],
        left_out=left_out_by_reason(summary),
        trait=trait_text,
    )


def score_rows(summary: Mapping[str, Any]) -> dict[str, Any]:
    """The test scores of the model and of its baselines, by their names for people."""
    own = "features only" if summary["dataset"]["features"] else "structural features only"
    baselines = summary["baselines"]
    return {
        "this model": summary["test"],
        own: baselines["features_only"],
        "majority class": baselines["majority"],
    }


def score_notes(summary: Mapping[str, Any]) -> list[str]:
    """How the test nodes were chosen, if not by their ids alone, and whether a plain model does as well."""
    notes = list(summary["split"].get("notes", ()))
    score = summary["test"]["score"]
    if score is not None and summary["dataset"]["features"]:
        baseline = summary["baselines"]["features_only"]["score"]
        if score <= baseline < 1:
            notes.append(
                "The model is no better than logistic regression on the features, without the edges."
            )
    return notes


def prediction_note(summary: Mapping[str, Any]) -> str:
    """Where the labelled rows of `predictions.csv` come from."""
    note = "No row of predictions.csv is from a model that saw its label."
    cross_fitted = summary["split"].get("cross_fitted")
    if not (cross_fitted and cross_fitted["nodes"]):
        return note
    rows = counted(cross_fitted["nodes"], "training row")
    score = cross_fitted["validation"]
    return f"{note} For {rows}, simple models stood in; they score {score:.3f} on validation."


def left_out_by_reason(summary: Mapping[str, Any]) -> dict[str, list[str]]:
    reasons = defaultdict(list)
    for name, reason in summary["dataset"]["left_out"].items():
        reasons[reason].append(name)
    return reasons


def trait_text(trait: Mapping[str, Any]) -> tuple[str, str, str]:
    """A column, what it is in a cluster, and what it is in the other rows."""
    name = f"column {trait['column']}" if trait["column"].isdecimal() else trait["column"]
    if "category" in trait:
        return name, f"{trait['category'] or 'blank'} in {trait['share']:.0%}", f"{trait['others']:.0%}"
    typical = f"mean {readable(trait['mean'])}" if "mean" in trait else readable(trait["median"])
    return name, typical, readable(trait["others"])
