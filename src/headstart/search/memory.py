"""A search's use of the user's store. A store that fails costs the history, never the model."""

import time
from collections.abc import Callable, Iterable
from copy import copy

from headstart.errors import InputError, StoreError
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.records import Dataset, Result

_MOMENT, _REST, _LONGEST = 0.2, 10, 30


class Memory:
    """Results wait here until the store has taken them.

    Attributes:
        warnings: What the user should be told of the store's faults, as they stand.
    """

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = copy(knowledge)
        self._dataset: Dataset | None = None
        self._waiting: list[Result] = []
        self._unread = self._unwritten = ""
        self._resting_until = 0.0

    @property
    def warnings(self) -> list[str]:
        if self._unwritten:
            also = ", nor were earlier ones used" if self._unread else ""
            return [f"This run was not remembered{also}. {self._unwritten}"]
        return [f"Your earlier runs were not used. {self._unread}"] if self._unread else []

    def recall[T](self, read: Callable[[Knowledge], T], seconds: float) -> T:
        """What `read` finds in the knowledge, or in the packs if the store fails or is locked so long."""
        self._knowledge.patience = min(max(seconds, _MOMENT), _LONGEST)
        try:
            return read(self._knowledge)
        except Exception as error:
            if isinstance(error, InputError) and not isinstance(error, StoreError):
                raise
            self._unread = self._cause(error)
            return read(Knowledge("none"))

    def record(self, dataset: Dataset, results: Iterable[Result], seconds: float = _MOMENT) -> None:
        """A store that has just failed is left alone for a while."""
        self._dataset = dataset
        self._waiting += results
        if time.monotonic() > self._resting_until:
            self.flush(seconds)

    def flush(self, seconds: float) -> None:
        """Offer the store what is waiting, and wait so long for a lock."""
        if not (self._dataset and self._waiting):
            return
        self._knowledge.patience = min(max(seconds, _MOMENT), _LONGEST)
        try:
            self._knowledge.record(self._dataset, self._waiting)
            self._waiting, self._unwritten = [], ""
        except Exception as error:
            self._unwritten = self._cause(error)
            self._resting_until = time.monotonic() + _REST

    def _cause(self, error: Exception) -> str:
        """Damaged rows can make whatever reads them raise anything."""
        if isinstance(error, InputError):
            return str(error)
        return f"The store {self._knowledge.address} cannot be used: {type(error).__name__}: {error}."
