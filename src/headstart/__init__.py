"""headstart starts from what worked on datasets like yours."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from headstart.api.clusterer import AutoClusterer as AutoClusterer
    from headstart.api.knowledge_graph import KnowledgeGraph as KnowledgeGraph
    from headstart.api.loading import load as load
    from headstart.api.node_estimators import NodeClassifier as NodeClassifier
    from headstart.api.node_estimators import NodeRegressor as NodeRegressor
    from headstart.api.recommendation import profile as profile
    from headstart.api.recommendation import recommend as recommend
    from headstart.errors import InputError as InputError
    from headstart.graphs.graph import Graph as Graph
    from headstart.graphs.models.pyg_family import PygFamily as PygFamily
    from headstart.graphs.reading import read_graph as read_graph
    from headstart.knowledge.domains import Range as Range
    from headstart.papers.nats.network import build_network as build_network
    from headstart.search.llm.client import LanguageModel as LanguageModel
    from headstart.search.sampler import TransferSampler as TransferSampler
    from headstart.supervised.family import Family as Family
    from headstart.supervised.learner import Fitted as Fitted
    from headstart.supervised.metrics import Metric as Metric
    from headstart.transfer.strategy import Proposal as Proposal
    from headstart.transfer.strategy import Strategy as Strategy

# Each name is imported on first use, so that `headstart --help` waits for none of them.
_MODULES = {
    "AutoClusterer": "api.clusterer",
    "Family": "supervised.family",
    "Fitted": "supervised.learner",
    "Graph": "graphs.graph",
    "InputError": "errors",
    "KnowledgeGraph": "api.knowledge_graph",
    "LanguageModel": "search.llm.client",
    "Metric": "supervised.metrics",
    "NodeClassifier": "api.node_estimators",
    "NodeRegressor": "api.node_estimators",
    "Proposal": "transfer.strategy",
    "PygFamily": "graphs.models.pyg_family",
    "Range": "knowledge.domains",
    "Strategy": "transfer.strategy",
    "TransferSampler": "search.sampler",
    "build_network": "papers.nats.network",
    "load": "api.loading",
    "profile": "api.recommendation",
    "read_graph": "graphs.reading",
    "recommend": "api.recommendation",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'headstart' has no attribute {name!r}")
    return getattr(import_module(f"headstart.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
