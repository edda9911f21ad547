"""Adding a search's trials to the knowledge graph."""

import time
from collections.abc import Iterable

from headstart.errors import InputError
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.records import Dataset, Result

_MOMENT, _REST = 0.2, 10


class Memory:
    """Results wait here until the store has taken them. One that fails costs the history, never the model."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._dataset: Dataset | None = None
        self._waiting: list[Result] = []
        self._unread: list[str] = []
        self._resting_until = 0.0

    def readable(self, seconds: float) -> tuple[Knowledge, int]:
        """The knowledge and its latest mark: without the store, if that cannot be read within so long."""
        self._knowledge.patience = max(seconds, _MOMENT)
        try:
            self._knowledge.own_datasets()
            return self._knowledge, self._knowledge.latest()
        except InputError as error:
            self._unread = [f"Your earlier runs were not used. {error}"]
            return Knowledge("none"), 0

    def record(self, dataset: Dataset, results: Iterable[Result]) -> None:
        """A locked store is not waited for, and one that has failed is left alone for a while."""
        self._dataset = dataset
        self._waiting += results
        if time.monotonic() > self._resting_until:
            self.flush(_MOMENT)

    def flush(self, seconds: float = 10) -> list[str]:
        """Wait so long for the store. Returns a warning if it has not taken everything."""
        if not (self._dataset and self._waiting):
            return self._unread
        usual, self._knowledge.patience = self._knowledge.patience, max(seconds, _MOMENT)
        try:
            self._knowledge.record(self._dataset, self._waiting)
        except InputError as error:
            self._resting_until = time.monotonic() + _REST
            return [
                f"This run was not remembered{', nor were earlier ones used' * bool(self._unread)}. {error}"
            ]
        finally:
            self._knowledge.patience = usual
        self._waiting = []
        return self._unread
