"""Loading a run folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from headstart.options import File
from headstart.runs.folder import read_job


def load(folder: File, *, families: Sequence[Any] = ()) -> Any:
    """The fitted estimator in a run folder. Loading runs no code from it.

    Args:
        families: Those of your own that the model was fitted with. It holds only their weights.
    """
    if read_job(Path(folder)).get("task") == "clustering":
        from headstart.api.clusterer import AutoClusterer

        return AutoClusterer.restore(Path(folder))
    from headstart.api.node_estimators import NodeEstimator

    return NodeEstimator.restore(Path(folder), families)
