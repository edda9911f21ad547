"""A user's own PyTorch Geometric module as a family."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from headstart.knowledge.domains import Domain
from headstart.knowledge.records import Config
from headstart.supervised.family import Family, Input, own_parameters
from headstart.supervised.learner import Learner

_TRAINING = {"learning_rate": 0.01, "weight_decay": 5e-4}


class PygFamily(Family):
    """A PyG module, which headstart trains with early stopping as it does its own networks.

    Args:
        name: Its results are remembered under it.
        build: Called with the numbers of features and of outputs, and a config as keywords. The module that
            it returns is called with `x` and `edge_index`, and gives raw scores for all nodes.
        parameters: For each keyword, a list of values with the default first, or a `Range`.
            `learning_rate` and `weight_decay` go to Adam instead.
        version: Raise it when results stop being comparable with earlier ones.

    Example:
        >>> from torch_geometric.nn import GIN
        >>> gin = PygFamily("gin", lambda i, o, width: GIN(i, width, 2, o), {"width": [32, 64]})
    """

    exportable = True
    warm_start = True

    def __init__(
        self,
        name: str,
        build: Callable[..., Any],
        parameters: Mapping[str, Sequence[Any] | Domain] | None = None,
        version: int = 1,
    ) -> None:
        self.name, self.build, self.parameters, self.version = name, build, parameters or {}, version

    def learner(self, config: Config, settings: Any) -> Learner:
        from headstart.graphs.models.networks import NetworkLearner
        from headstart.nn.foreign import WholeGraph

        keywords = own_parameters(config)
        training: dict[str, Any] = {name: keywords.pop(name, usual) for name, usual in _TRAINING.items()}
        build = partial(self.build, **keywords)
        return NetworkLearner(build=lambda *shape: WholeGraph(build(*shape)), **training)

    def inputs(self, config: Config) -> Input:
        return Input.FEATURES | Input.EDGES

    def __repr__(self) -> str:
        return f"PygFamily({self.name!r})"
