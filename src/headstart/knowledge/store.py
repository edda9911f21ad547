"""The user's own results, in SQLite or PostgreSQL."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import pyarrow as pa
import sqlalchemy as sql

from headstart.errors import InputError, StoreError
from headstart.knowledge.address import Address
from headstart.knowledge.columns import Column, columns_of
from headstart.knowledge.pack import SCHEMA
from headstart.knowledge.records import Dataset

FORMAT = 2
"""The newest revision in `migrations/versions`, which alone defines the tables."""

_ROWS_AT_ONCE = 5000
# An import that fits in this cache keeps readers out only while it commits.
_CACHE_KIB = 500_000
_WRITERS_LOCK = int.from_bytes(b"headstar")
_POSTGRES_OPTIONS = {
    # A database in SQL_ASCII would otherwise answer in bytes.
    "client_encoding": "utf8",
    # A server that cannot be reached is given up after 5 s, and one that drops off the network after 30 s.
    "connect_timeout": 5,
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}


class Store:
    """Each call is one transaction, and writers take turns.

    A store of an earlier format is upgraded when results are added, so one that may only be read still opens.

    Attributes:
        patience: Seconds to wait for another process's lock.
    """

    def __init__(self, address: Address, patience: float) -> None:
        self._address, self.patience = address, patience
        try:
            url = sql.make_url(address.url or sql.URL.create("sqlite", database=str(address.path)))
        except ValueError, sql.exc.ArgumentError:
            raise InputError(
                "The store's URL must be like postgresql://user:password@host:port/name."
            ) from None
        options = _POSTGRES_OPTIONS if address.url else {"isolation_level": None}
        with self._failing_as_store():
            self._engine = sql.create_engine(url, connect_args=options, poolclass=sql.NullPool)
        with self._transaction() as connection:
            found = self._format(connection)
        self._is_outdated = found < FORMAT
        if not found:
            self._upgrade()
        self._reflect()

    def add(self, datasets: Iterable[Dataset], results: pa.Table, *, keep: bool = True) -> dict[str, int]:
        """Add the results that are not there yet, all or none, and count them by dataset.

        A dataset that is there is updated. Without `keep`, nothing changes.
        """
        if self._is_outdated and keep:
            self._upgrade()
            self._reflect()
        field = self._results.c
        names = [name for name in SCHEMA.names if name in field]
        with self._transaction(write=True) as connection:
            before = connection.scalar(sql.select(sql.func.max(field.id))) or 0
            new = [dataset.fingerprint for dataset in datasets if self._describe(connection, dataset)]
            # Plain tuples take a third of the time of SQLAlchemy's rows.
            marks = ", ".join(["%s" if self._address.url else "?"] * len(names))
            insert = f"INSERT INTO results ({', '.join(names)}) VALUES ({marks}) ON CONFLICT DO NOTHING"
            for batch in results.select(SCHEMA.names).to_batches(_ROWS_AT_ONCE):
                if rows := list(zip(*batch.cast(SCHEMA).select(names).to_pydict().values(), strict=True)):
                    connection.exec_driver_sql(insert, rows)
            added = self._counts(connection, field.id > before)
            for unused in (fingerprint for fingerprint in new if fingerprint not in added and len(results)):
                connection.execute(sql.delete(self._datasets).where(self._datasets.c.fingerprint == unused))
            if not keep:
                connection.rollback()
        return added

    def remove(
        self, datasets: Collection[str] | None, space: str | None, run: str | None, *, keep: bool = True
    ) -> dict[str, int]:
        """Delete the results that meet all the given conditions, and count them by dataset.

        A dataset goes with its last result.
        """
        field, described = self._results.c, self._datasets.c.fingerprint
        conditions = [field[name] == value for name, value in {"space": space, "run": run}.items() if value]
        chosen = sql.and_(*conditions, sql.true() if datasets is None else field.dataset.in_(datasets))
        with self._transaction(write=True) as connection:
            removed = self._counts(connection, chosen)
            if keep:
                connection.execute(sql.delete(self._results).where(chosen))
                unused = described.not_in(sql.select(field.dataset))
                connection.execute(sql.delete(self._datasets).where(unused))
        return removed

    def datasets(self) -> list[Dataset]:
        query = sql.select(self._datasets).order_by(self._datasets.c.fingerprint)
        with self._transaction() as connection:
            return [Dataset(**row) for row in connection.execute(query).mappings()]

    def spaces(self) -> list[str]:
        with self._transaction() as connection:
            return sorted(connection.scalars(sql.select(self._results.c.space).distinct()))

    def runs(self, space: str) -> dict[str, tuple[str, int]]:
        """The direction of each run of a space, and how many results it has."""
        field = self._results.c
        query = sql.select(field.run, sql.func.min(field.direction), sql.func.count()).where(
            field.space == space
        )
        with self._transaction() as connection:
            return {run: (way, count) for run, way, count in connection.execute(query.group_by(field.run))}

    def latest(self) -> int:
        """The id of the newest result. Ids only grow, so it names the store as it is now."""
        with self._transaction() as connection:
            return connection.scalar(sql.select(sql.func.max(self._results.c.id))) or 0

    def extent(self, space: str | None = None, latest: int | None = None) -> tuple[int, str]:
        """How many results a space, or the store, has, and the newest. Any change to them changes these."""
        field = self._results.c
        chosen = [field.space == space] * bool(space) + ([] if latest is None else [field.id <= latest])
        with self._transaction() as connection:
            count, newest = connection.execute(
                sql.select(sql.func.count(), sql.func.max(field.id)).where(*chosen)
            ).one()
            return count, repr(connection.execute(sql.select(self._results).where(field.id == newest)).all())

    def read(self, names: Sequence[str], latest: int | None, **equal: object) -> dict[str, Column]:
        """Some columns of the results that have the given values, up to the id `latest`, oldest first."""
        texts = [name for name in names if name == "config"]
        numbers = [name for name in names if SCHEMA.field(name).type == pa.float64()]
        steady = [name for name in names if name not in (*texts, *numbers)]
        return columns_of(steady, texts, numbers, self._rows([*steady, *texts, *numbers], latest, equal))

    def table(self, space: str) -> pa.Table:
        chunks = (
            pa.array(rows, pa.struct(SCHEMA)) for rows in self._rows(SCHEMA.names, None, {"space": space})
        )
        return pa.Table.from_batches(map(pa.RecordBatch.from_struct_array, chunks), SCHEMA)

    def _rows(
        self, names: Sequence[str], latest: int | None, equal: Mapping[str, object]
    ) -> Iterator[Sequence[Any]]:
        field = self._results.c
        query = sql.select(*(field.get(name, sql.null()) for name in names)).order_by(field.id)
        query = query.where(*(field[name] == value for name, value in equal.items()))
        with self._transaction() as connection:
            result = connection.execute(query if latest is None else query.where(field.id <= latest))
            while rows := result.cursor.fetchmany(_ROWS_AT_ONCE):
                yield rows

    def _describe(self, connection: sql.Connection, dataset: Dataset) -> bool:
        """Add or update a dataset, and say whether it is new."""
        own = self._datasets.c.fingerprint == dataset.fingerprint
        if (found := connection.execute(sql.select(self._datasets).where(own)).mappings().first()) is None:
            connection.execute(sql.insert(self._datasets), asdict(dataset))
        elif (updated := Dataset(**found).updated(dataset)) != Dataset(**found):
            connection.execute(sql.update(self._datasets).where(own), asdict(updated))
        return found is None

    def _counts(self, connection: sql.Connection, condition: sql.ColumnElement[bool]) -> dict[str, int]:
        return Counter(connection.scalars(sql.select(self._results.c.dataset).where(condition)))

    def _format(self, connection: sql.Connection) -> int:
        tables = sql.inspect(connection).get_table_names()
        if not tables:
            return 0
        if "headstart_format" not in tables:
            raise StoreError(f"{self._address} is another program's database. Name a new one with --store.")
        found = int(connection.exec_driver_sql("SELECT version_num FROM headstart_format").scalar_one())
        if found > FORMAT:
            raise StoreError(
                f"{self._address} has format {found}, and this headstart reads up to {FORMAT}. "
                "Upgrade headstart, or pass --store=none."
            )
        return found

    def _upgrade(self) -> None:
        from alembic import command, config

        settings = config.Config()
        settings.set_main_option("script_location", "headstart.knowledge:migrations")
        with self._transaction(write=True) as connection:
            settings.attributes["connection"] = connection
            command.upgrade(settings, "head")
        self._is_outdated = False

    def _reflect(self) -> None:
        with self._transaction() as connection:
            tables = sql.MetaData()
            tables.reflect(connection, only=["datasets", "results"])
        self._datasets, self._results = tables.tables["datasets"], tables.tables["results"]

    @contextmanager
    def _transaction(self, *, write: bool = False) -> Iterator[sql.Connection]:
        milliseconds = max(round(1000 * self.patience), 1)
        if self._address.url:
            # With one writer at a time, ids are committed in their order.
            opening = [f"SET LOCAL lock_timeout = {milliseconds}"]
            opening += [f"SELECT pg_advisory_xact_lock({_WRITERS_LOCK})"] * write
        else:
            opening = [f"PRAGMA busy_timeout = {milliseconds}", "PRAGMA secure_delete = ON"]
            # A writer that began as a reader would fail at once instead of waiting its turn.
            opening += [f"PRAGMA cache_size = -{_CACHE_KIB}", "BEGIN IMMEDIATE"] if write else ["BEGIN"]
        with self._failing_as_store():
            if self._address.path:
                self._address.path.parent.mkdir(parents=True, exist_ok=True)
            with self._engine.connect() as connection:
                for statement in opening:
                    connection.exec_driver_sql(statement)
                yield connection
                connection.commit()

    @contextmanager
    def _failing_as_store(self) -> Iterator[None]:
        """Drivers raise more than their own errors, for instance on text that they cannot encode."""
        try:
            yield
        except InputError:
            raise
        except Exception as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0].rstrip(".")
            raise StoreError(
                f"The store {self._address} cannot be used: {cause}. Name another store, or none."
            ) from None
