"""The packs and the user's store, shown as one."""

import difflib
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from hashlib import blake2b
from typing import TYPE_CHECKING, Any, Literal, Protocol, runtime_checkable

import pyarrow as pa

from headstart.errors import InputError
from headstart.knowledge import namesakes, pack
from headstart.knowledge.address import Address, cache_folder
from headstart.knowledge.columns import Column
from headstart.knowledge.records import Dataset, Profile, Result, Status
from headstart.knowledge.snapshots import FEWEST_RESULTS, snapshot
from headstart.knowledge.sources import COLUMNS, HISTORY, Sources, gather
from headstart.knowledge.space import Space

if TYPE_CHECKING:
    from headstart.knowledge.store import Store

_PATIENCE = 60.0


@runtime_checkable
class HasStore(Protocol):
    """What stands for its store, as a `KnowledgeGraph` does."""

    @property
    def address(self) -> Address | None: ...


class Knowledge:
    """The storage layer, which is not public. Users have `KnowledgeGraph`, which says what `store` may be.

    Attributes:
        patience: Seconds to wait while another process has locked the store.
    """

    def __init__(self, store: HasStore | str | os.PathLike[str] | None = None) -> None:
        self.packs = pack.shipped()
        self.address = store.address if isinstance(store, HasStore) else Address.parse(store)
        self.patience = _PATIENCE
        self._opened: Store | None = None

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_opened": None}

    def datasets(self) -> list[Dataset]:
        """The packs' datasets, then the user's."""
        return [*self._shipped_datasets(), *self.own_datasets()]

    def own_datasets(self) -> list[Dataset]:
        return self._store.datasets() if self._has_history() else []

    def spaces(self) -> list[str]:
        """The names of the packs' spaces, then of the user's."""
        return list(dict.fromkeys([*(shipped.space for shipped in self.packs), *self.own_spaces()]))

    def own_spaces(self) -> list[str]:
        return self._store.spaces() if self._has_history() else []

    def own_results(self) -> int:
        return self._store.extent()[0] if self._has_history() else 0

    def runs(self, space: str) -> dict[str, tuple[str, int]]:
        """The direction of each of the user's runs in a space, and how many results it has."""
        return self._store.runs(space) if self._has_history() else {}

    def recognise(self, invariants: str) -> Dataset | None:
        """The dataset of a pack that has these invariants, if there is one."""
        return next((known for known in self._shipped_datasets() if known.invariants == invariants), None)

    def families(self, names: str | Iterable[str]) -> set[str]:
        """The families that these dataset or family names belong to, in any letter case.

        An unknown name has no family, unless it is close to a shipped one: a slip of the pen would then
        leave in what was meant to be left out, so it is refused.
        """
        families = set()
        for name in [names] if isinstance(names, str) else names:
            datasets = self.datasets()
            found = {known.family for known in datasets if name.casefold() in known.names}
            found |= {known.family for known in namesakes.named(datasets, name)}
            shipped = {spelling for known in self._shipped_datasets() for spelling in known.names}
            if not found and (close := difflib.get_close_matches(name.casefold(), shipped, 1, 0.7)):
                raise InputError(
                    f"--exclude={name}: no dataset has that name. Did you mean {close[0]}? "
                    "Repeat the option to name several."
                )
            families |= found
        return families

    def named(self, name: str, space: str) -> Dataset:
        """The record of a dataset that is known by name alone, as in imported results.

        It joins the family of a shipped namesake, and takes its profile if that is of the same space.
        """
        name, folded = name.strip(), name.strip().casefold()
        shipped = [
            (p.space == space, known) for p in self.packs for known in p.datasets if folded in known.names
        ]
        same, namesake = max(shipped, key=lambda pair: pair[0], default=(False, None))
        return Dataset(
            name=name,
            fingerprint=f"named/{folded}",
            family=namesake.family if namesake else folded,
            **{part: getattr(namesake, part) for part in ("profile", "description", "attributes") if same},
        )

    def latest(self) -> int:
        """A mark of the history as it is now, for `sources(as_of=...)`."""
        return self._store.latest() if self._has_history() else 0

    def sources(
        self,
        space: Space,
        profile: Profile,
        *,
        exclude: str | Iterable[str] = (),
        as_of: int | None = None,
        scores: Literal["validation", "test"] = "validation",
    ) -> Sources:
        """A space's complete, full-size results, without the families of the datasets in `exclude`.

        Test scores are for reproducing papers. No search of ours asks for them.
        """
        columns = [*COLUMNS, scores]
        tables = {
            shipped.name: shipped.read(columns, status=Status.COMPLETE.value, fidelity=1)
            for shipped in self.packs
            if (shipped.space, shipped.space_version) == (space.name, space.version)
        }
        if self._has_history():
            tables[HISTORY] = self._history(space, columns, as_of)
        excluded = self.families(exclude)
        datasets = {known.fingerprint: known for known in self.datasets() if known.family not in excluded}
        return _named_apart(gather(tables, scores, datasets, profile))

    def tables(self, spaces: Collection[str] = (), *, packs: bool = True) -> Iterator[tuple[str, pa.Table]]:
        """Every result of these spaces, or of all: a table for each origin and space, with that origin."""
        for space in (name for name in self.spaces() if name in spaces or not spaces):
            shipped = ((p.name, p.table()) for p in self.packs if packs and p.space == space)
            yield from ((origin, table) for origin, table in shipped if len(table))
            if self._has_history() and len(own := self._store.table(space)):
                yield HISTORY, own

    def record(self, dataset: Dataset, results: Sequence[Result]) -> None:
        """Remember results. Those that are already known are not added again."""
        if self.address:
            self._store.add([_storable(dataset)], pack.table_of(results))

    def add(self, datasets: Sequence[Dataset], results: pa.Table, *, keep: bool = True) -> dict[str, int]:
        """Like `record`, for a table. It counts the new results by dataset, and without `keep` adds none."""
        if not self.address:
            raise InputError("--store=none has nowhere to keep results. Name a store, or leave it out.")
        if keep or self._has_history():
            return self._store.add(datasets, results, keep=keep)
        counts = results.group_by("dataset").aggregate([([], "count_all")]).to_pydict()
        return dict(zip(*counts.values(), strict=True))

    def remove(
        self, datasets: Collection[str] | None, space: str | None, run: str | None, *, keep: bool = True
    ) -> dict[str, int]:
        """Delete the user's results that meet all the given conditions, and the copies derived from them."""
        removed = self._store.remove(datasets, space, run, keep=keep) if self._has_history() else {}
        if removed and keep:
            for copy in cache_folder().glob(f"{self._label}*"):
                copy.unlink(missing_ok=True)
        return removed

    def signature(self) -> tuple[str, str]:
        """Names for derived copies: one for the store, and one that changes with all that is known."""
        packs = [(shipped.name, shipped.version, shipped.path.stat().st_size) for shipped in self.packs]
        return self._label, _digest(packs, self.own_datasets(), self._has_history() and self._store.extent())

    @property
    def _label(self) -> str:
        return _digest(
            self.address and (self.address.path.resolve() if self.address.path else str(self.address))
        )

    def _history(self, space: Space, columns: Sequence[str], as_of: int | None) -> dict[str, Column]:
        wanted = {"space": space.name, "space_version": space.version, "status": Status.COMPLETE.value}
        read, extent = (
            partial(self._store.read, columns, as_of, **wanted, fidelity=1),
            self._store.extent(space.name, as_of),
        )
        if extent[0] < FEWEST_RESULTS:
            return read()
        return snapshot(f"{self._label}-{_digest(wanted, columns)}", _digest(extent), read)

    def _shipped_datasets(self) -> list[Dataset]:
        return list(
            {known.fingerprint: known for shipped in self.packs for known in shipped.datasets}.values()
        )

    def _has_history(self) -> bool:
        return self.address is not None and (self.address.path is None or self.address.path.exists())

    @property
    def _store(self) -> Store:
        from headstart.knowledge.store import Store

        assert self.address
        self._opened = self._opened or Store(self.address, self.patience)
        self._opened.patience = self.patience
        return self._opened


def _named_apart(sources: Sources) -> Sources:
    """Different datasets of the user's that share a name get their ids."""
    own = (source.dataset for source in sources if source.origin == HISTORY)
    names = namesakes.distinct_names(own, of_versions=False)
    items = []
    for source in sources:
        name = names.get(source.dataset.fingerprint, source.dataset.name)
        if source.origin == HISTORY and name != source.dataset.name:
            source = replace(source, dataset=replace(source.dataset, name=name))
        items.append(source)
    return replace(sources, items=tuple(items))


def _storable(dataset: Dataset) -> Dataset:
    """A name that comes from a file or an argument may hold bytes of another encoding, or NUL."""
    texts = {"name": dataset.name, "family": dataset.family, "description": dataset.description}
    cleaned: dict[str, Any] = {
        field: text.encode(errors="replace").decode().replace("\0", "?") for field, text in texts.items()
    }
    return replace(dataset, **cleaned)


def _digest(*parts: object) -> str:
    return blake2b(repr(parts).encode(), digest_size=8).hexdigest()
