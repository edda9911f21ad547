"""`report.html`, from a run's summary."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from headstart.report.pages import Axis, render
from headstart.report.summaries import ClusterSummary, FitSummary


def fit_page(summary: FitSummary) -> str:
    search = summary.search
    ends = [end for row in summary.scores for end in row.interval or ()]
    spent = list(accumulate(trial.cost for trial in search.trials))
    scored = [
        (at, trial) for at, trial in zip(spent, search.trials, strict=True) if trial.validation is not None
    ]
    sign = 1 if search.direction == "maximize" else -1
    simple = max(sign * other.validation for other in search.simple)
    gains = [simple, *(sign * (trial.validation or 0) for _, trial in scored)]
    # A few collapsed trials must not flatten the rest.
    floor = min(simple, max(gains) - 4 * (max(gains) - float(np.median(gains))))
    return render(
        "fit.html",
        **vars(summary),
        **vars(search),
        summary=summary,
        score_axis=Axis.over(ends or [0, 1]),
        scored=scored,
        bests=[sign * gain for gain in accumulate(gains, max)],
        time_axis=Axis.over([0, *spent]),
        trial_axis=Axis.over([sign * max(gain, floor) for gain in gains]),
    )


def cluster_page(
    summary: ClusterSummary, points: np.ndarray, variance: float, labels: Sequence[np.ndarray]
) -> str:
    # Far outliers sit on the edge. Both axes have one scale, so that shapes are true.
    low, high = np.percentile(points, [0.2, 99.8], axis=0)
    scale = max((high - low) / (92, 58)) or 1
    places = (50, 33) + (points.clip(low, high) - (low + high) / 2) / scale
    return render(
        "cluster.html",
        **vars(summary),
        places=places.round(2).tolist(),
        variance=variance,
        labels=[found.tolist() for found in labels],
    )
