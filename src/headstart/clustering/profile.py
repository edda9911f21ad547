"""The numbers by which tables are compared."""

import numpy as np

STATISTICS = (
    "log_rows",
    "log_columns",
    "categorical_share",
    "discrete_share",
    "missing_share",
    "skewness",
    "kurtosis",
    "scale_spread",
    "correlation",
    "log_effective_dimension",
    "log_intrinsic_dimension",
    "distance_contrast",
    "density_spread",
    "repeated_share",
)


def profile_of(cells: np.ndarray, categorical: np.ndarray, rows: int) -> dict[str, float]:
    """For a sample of the cells of a table with this many rows. O(n^2 d), on at most 500 of them."""
    cells = cells[:500]
    varies = np.fmax.reduce(cells) > np.fmin.reduce(cells)
    counts = {"log_rows": np.log10(rows), "log_columns": np.log10(cells.shape[1])}
    shares = {"categorical_share": categorical.mean(), "missing_share": np.isnan(cells).mean()}
    measures: dict[str, float] = {}
    if varies.any():
        centred = np.nan_to_num(cells[:, varies] - np.nanmean(cells[:, varies], axis=0))
        standard, numeric = centred / centred.std(axis=0), ~categorical[varies]
        measures = _shape(standard) | (_marginals(centred[:, numeric]) if numeric.any() else {})
    found = counts | shares | measures
    return {name: float(found[name]) for name in STATISTICS if np.isfinite(found.get(name, np.nan))}


def _marginals(centred: np.ndarray) -> dict[str, float]:
    standard = centred / centred.std(axis=0)
    squares = np.square(standard)
    distinct = (np.diff(np.sort(centred, axis=0), axis=0) > 0).sum(axis=0) + 1
    return {
        "discrete_share": np.mean(distinct <= 10),
        "skewness": np.log1p(np.abs((squares * standard).mean(axis=0))).mean(),
        "kurtosis": np.log(np.square(squares).mean(axis=0)).mean(),
        "scale_spread": np.log10(centred.std(axis=0)).std(),
    }


def _shape(standard: np.ndarray) -> dict[str, float]:
    (rows, columns), gram = standard.shape, standard @ standard.T
    # The sum of squared correlations, which the rows' Gram matrix shares with the columns'.
    squared = np.square(gram / rows).sum()
    distances = np.sqrt((gram.diagonal()[:, None] + gram.diagonal() - 2 * gram).clip(0).round(9))
    nearest = np.sort(distances, axis=1)[:, 1:11]
    found = {
        "correlation": np.sqrt(max(squared - columns, 0) / max(columns**2 - columns, 1)),
        "log_effective_dimension": np.log10(columns**2 / squared),
        "distance_contrast": distances.std() / distances.mean(),
        "repeated_share": np.mean(nearest[:, 0] == 0),
    }
    if len(apart := nearest[nearest[:, 0] > 0]) > 1 and (ratios := np.log(apart[:, -1:] / apart).mean()) > 0:
        # Levina and Bickel's estimate.
        found |= {"log_intrinsic_dimension": -np.log10(ratios), "density_spread": np.log(apart[:, -1]).std()}
    return found
