"""headstart starts from what worked on datasets like yours."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from headstart.errors import InputError
    from headstart.search.llm.client import LanguageModel
    from headstart.search.sampler import TransferSampler
    from headstart.tasks.clusters.clusterer import AutoClusterer
    from headstart.tasks.entries import load, profile, recommend
    from headstart.tasks.images.network import build_network
    from headstart.tasks.knowledge_graph import KnowledgeGraph
    from headstart.tasks.nodes.classifier import NodeClassifier
    from headstart.tasks.nodes.graph import Graph
    from headstart.tasks.nodes.reading import read_graph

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
    "AutoClusterer": "tasks.clusters.clusterer",
    "Graph": "tasks.nodes.graph",
    "InputError": "errors",
    "KnowledgeGraph": "tasks.knowledge_graph",
    "LanguageModel": "search.llm.client",
    "NodeClassifier": "tasks.nodes.classifier",
    "TransferSampler": "search.sampler",
    "build_network": "tasks.images.network",
    "load": "tasks.entries",
    "profile": "tasks.entries",
    "read_graph": "tasks.nodes.reading",
    "recommend": "tasks.entries",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'headstart' has no attribute {name!r}")
    return getattr(import_module(f"headstart.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
