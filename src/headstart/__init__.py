"""headstart starts from what worked on datasets like yours."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from headstart.api.clusterer import AutoClusterer
    from headstart.api.knowledge_graph import KnowledgeGraph
    from headstart.api.node_estimators import NodeClassifier
    from headstart.api.recommendation import load, profile, recommend
    from headstart.errors import InputError
    from headstart.graphs.graph import Graph
    from headstart.graphs.reading import read_graph
    from headstart.papers.nats.network import build_network
    from headstart.search.llm.client import LanguageModel
    from headstart.search.sampler import TransferSampler

__all__ = [
    "AutoClusterer",
    "Graph",
    "InputError",
    "KnowledgeGraph",
    "LanguageModel",
    "NodeClassifier",
    "TransferSampler",
    "build_network",
    "load",
    "profile",
    "read_graph",
    "recommend",
]

# Each name is imported on first use, so that `headstart --help` waits for none of them.
_MODULES = {
    "AutoClusterer": "api.clusterer",
    "Graph": "graphs.graph",
    "InputError": "errors",
    "KnowledgeGraph": "api.knowledge_graph",
    "LanguageModel": "search.llm.client",
    "NodeClassifier": "api.node_estimators",
    "TransferSampler": "search.sampler",
    "build_network": "papers.nats.network",
    "load": "api.recommendation",
    "profile": "api.recommendation",
    "read_graph": "graphs.reading",
    "recommend": "api.recommendation",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'headstart' has no attribute {name!r}")
    return getattr(import_module(f"headstart.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
