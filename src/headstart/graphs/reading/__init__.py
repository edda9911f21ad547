"""Graphs from users' files and objects. `docs/input.md` states the rules."""

from headstart.graphs.reading.assembly import read_graph, with_label_kind, without_columns
from headstart.graphs.reading.prediction import read_like, read_listed

__all__ = ["read_graph", "read_like", "read_listed", "with_label_kind", "without_columns"]
