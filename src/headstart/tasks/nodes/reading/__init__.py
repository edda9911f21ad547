"""Graphs from users' files and objects. `docs/input.md` states the rules."""

from headstart.tasks.nodes.reading.assembly import read_graph, without_columns
from headstart.tasks.nodes.reading.prediction import read_like

__all__ = ["read_graph", "read_like", "without_columns"]
