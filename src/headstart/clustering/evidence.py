"""All that the ranker sees of the candidates: their indices, and how each stands among the others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from headstart.clustering.indices import Partitions
from headstart.clustering.portfolio_run import CandidatePartition, Sample
from headstart.clustering.profile import STATISTICS
from headstart.clustering.space import ALGORITHMS, SCALINGS, Method
from headstart.knowledge.records import Profile

# The indices that are also compared along a method's values of k, and among candidates with equal k.
_COMPARED = "silhouette", "calinski_harabasz", "normalised_cut", "modularity", "bic"


@dataclass(frozen=True, eq=False)
class Evidence:
    """For c candidates, named `columns` (c,), and the adjusted Rand index between each two, (c, c)."""

    columns: dict[str, np.ndarray]
    agreement: np.ndarray


def gather(sample: Sample, candidates: Sequence[CandidatePartition], profile: Profile) -> Evidence:
    """Each partition is judged under every scaling, so that no scaling flatters its own."""
    known: dict[bytes, int] = {}
    labels = [_by_first_appearance(candidate.partition.labels) for candidate in candidates]
    which = np.array([known.setdefault(each.tobytes(), len(known)) for each in labels])
    partitions = Partitions(np.array([np.frombuffer(each, np.uint8) for each in known]))
    methods = [Method.from_config(candidate.config) for candidate in candidates]
    scaling, algorithm = np.array(
        [[list(SCALINGS).index(s), list(ALGORITHMS).index(a)] for s, a in methods]
    ).T

    columns = {name: values[which] for name, values in partitions.balance().items()}
    columns |= {"coverage": np.array([candidate.coverage for candidate in candidates])}
    columns |= {f"is {name}": scaling == position for position, name in enumerate(SCALINGS)}
    columns |= {f"is {name}": algorithm == position for position, name in enumerate(ALGORITHMS)}
    columns |= {name: np.full(len(which), profile.get(name, np.nan)) for name in STATISTICS}
    columns |= {name: values[which] for name, values in _column_shares(sample, partitions).items()}

    same_method = (scaling[:, None] == scaling) & (algorithm[:, None] == algorithm)
    counts, names = partitions.counts[which], list(sample.geometries)
    own = [names.index(method.scaling) for method in methods], np.arange(len(which))
    judged = [
        partitions.compactness(geometry) | partitions.separation(geometry) | partitions.gaps(geometry)
        for geometry in sample.geometries.values()
    ]
    for name in judged[0]:
        values = np.array([indices[name] for indices in judged])
        ranks = (rankdata(np.nan_to_num(values, nan=-1e9), axis=1) / values.shape[1])[:, which]
        values = values[:, which]
        behind = values - np.fmax.reduce(values, axis=1, keepdims=True)
        columns |= {name: values[own], f"{name} rank": ranks[own], f"{name} behind": behind[own]}
        columns |= {f"mean {name} rank": ranks.mean(axis=0), f"mean {name} behind": behind.mean(axis=0)}
        if name in _COMPARED:
            columns |= _comparisons(name, values[own], values.mean(axis=0), counts, same_method)

    agreement = partitions.agreement[which][:, which]
    groups = {
        "all": ~same_method,
        "equal k": (counts[:, None] == counts) & ~same_method,
        "other scalings": (counts[:, None] == counts) & (algorithm[:, None] == algorithm) & ~same_method,
        "other algorithms": (scaling[:, None] == scaling) & ~same_method,
        "own method": same_method & (counts[:, None] != counts),
    }
    for name, among in groups.items():
        columns[f"mean agreement with {name}"] = (agreement * among).sum(axis=1) / np.maximum(
            among.sum(axis=1), 1
        )
        columns[f"best agreement with {name}"] = (agreement * among).max(axis=1)
    columns["support"] = (agreement.clip(0) ** 8).mean(axis=1)
    for name in "mean agreement with all", "mean agreement with equal k", "support":
        columns[f"{name} behind"] = columns[name] - columns[name].max()
    return Evidence(
        {name.replace(" ", "_"): values.astype(np.float32) for name, values in columns.items()}, agreement
    )


def _by_first_appearance(labels: np.ndarray) -> np.ndarray:
    return np.argsort(np.argsort(np.unique(labels, return_index=True)[1])).astype(np.uint8)[labels]


def _column_shares(sample: Sample, partitions: Partitions) -> dict[str, np.ndarray]:
    """Whether one column decides a partition, or many bear it out."""
    points = sample.geometry("standard").points
    shares = -np.sort(-partitions.explained(points) / points.var(axis=0).clip(1e-12), axis=1)
    return {
        "best column": shares[:, 0],
        "third column": shares[:, min(2, shares.shape[1] - 1)],
        "median column": np.median(shares, axis=1),
    }


def _comparisons(
    name: str, own: np.ndarray, mean: np.ndarray, counts: np.ndarray, same_method: np.ndarray
) -> dict[str, np.ndarray]:
    steps = np.where(np.diagonal(same_method, 1), np.diff(own), np.nan)
    return {
        f"{name} over fewer": np.append(np.nan, steps),
        f"{name} over more": np.append(-steps, np.nan),
        f"{name} behind in method": own - np.where(same_method, own, -np.inf).max(axis=1),
        f"{name} behind at equal k": mean - np.where(counts[:, None] == counts, mean, -np.inf).max(axis=1),
    }
