"""The user's own results, in SQLite or PostgreSQL."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import pyarrow as pa
import sqlalchemy as sql
from sqlalchemy.dialects import postgresql, sqlite

from headstart.errors import InputError
from headstart.knowledge.address import Address
from headstart.knowledge.columns import Column, columns_of
from headstart.knowledge.pack import SCHEMA
from headstart.knowledge.records import Dataset

FORMAT = 1
"""The newest revision in `migrations/versions`, which alone defines the tables."""

_ROWS_AT_ONCE = 20_000
# An import that fits in this cache keeps readers out only while it commits.
_CACHE_KIB = 500_000
_WRITERS_LOCK = int.from_bytes(b"headstar")
_CONNECT_SECONDS = 5


class Store:
    """Opening a store creates or upgrades it. Each call is one transaction, and writers take turns.

    Attributes:
        patience: Seconds to wait for another process's lock.
    """

    def __init__(self, address: Address, patience: float) -> None:
        self._address, self.patience = address, patience
        try:
            url = sql.make_url(address.url or sql.URL.create("sqlite", database=str(address.path)))
        except (ValueError, sql.exc.ArgumentError):
            raise InputError(
                "The store's URL must be like postgresql://user:password@host:port/name."
            ) from None
        options = {"connect_timeout": _CONNECT_SECONDS} if address.url else {"isolation_level": None}
        self._engine = sql.create_engine(url, connect_args=options, poolclass=sql.NullPool)
        self._insert = postgresql.insert if address.url else sqlite.insert
        with self._transaction() as connection:
            found = self._format(connection)
        if found < FORMAT:
            self._upgrade()
        with self._transaction() as connection:
            tables = sql.MetaData()
            tables.reflect(connection, only=["datasets", "results"])
        self._datasets, self._results = tables.tables["datasets"], tables.tables["results"]

    def add(self, datasets: Iterable[Dataset], results: pa.Table, *, keep: bool = True) -> dict[str, int]:
        """Add the results that are not there yet, all or none, and count them by dataset.

        A dataset that is there gains the profile, description and attributes that it is now given.
        Without `keep`, nothing changes.
        """
        field = self._results.c
        with self._transaction(write=True) as connection:
            before = connection.scalar(sql.select(sql.func.max(field.id))) or 0
            for dataset in datasets:
                values = asdict(dataset)
                given = {
                    name: values[name] for name in ("profile", "description", "attributes") if values[name]
                }
                statement = self._insert(self._datasets).values(values)
                update = given or {"fingerprint": dataset.fingerprint}
                connection.execute(
                    statement.on_conflict_do_update(index_elements=["fingerprint"], set_=update)
                )
            # Plain tuples take a third of the time of SQLAlchemy's rows.
            marks = ", ".join(["%s" if self._address.url else "?"] * len(SCHEMA))
            insert = (
                f"INSERT INTO results ({', '.join(SCHEMA.names)}) VALUES ({marks}) ON CONFLICT DO NOTHING"
            )
            for batch in results.select(SCHEMA.names).to_batches(_ROWS_AT_ONCE):
                if rows := list(zip(*batch.cast(SCHEMA).to_pydict().values(), strict=True)):
                    connection.exec_driver_sql(insert, rows)
            added = self._counts(connection, field.id > before)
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

    def latest(self) -> int:
        """The id of the newest result. Ids only grow, so it names the store as it is now."""
        with self._transaction() as connection:
            return connection.scalar(sql.select(sql.func.max(self._results.c.id))) or 0

    def signature(self) -> str:
        """Changes whenever the results do."""
        with self._transaction() as connection:
            newest = connection.execute(
                sql.select(self._results).order_by(self._results.c.id.desc()).limit(1)
            )
            return repr(
                (newest.all(), connection.scalar(sql.select(sql.func.count()).select_from(self._results)))
            )

    def read(self, names: Sequence[str], latest: int | None, **equal: object) -> dict[str, Column]:
        """Some columns of the results that have the given values, up to the id `latest`, oldest first."""
        return columns_of(names, self._rows(names, latest, equal))

    def table(self, space: str) -> pa.Table:
        chunks = (
            pa.array(rows, pa.struct(SCHEMA)) for rows in self._rows(SCHEMA.names, None, {"space": space})
        )
        return pa.Table.from_batches(map(pa.RecordBatch.from_struct_array, chunks), SCHEMA)

    def _rows(
        self, names: Sequence[str], latest: int | None, equal: Mapping[str, object]
    ) -> Iterator[Sequence[Any]]:
        field = self._results.c
        query = sql.select(*(field[name] for name in names)).order_by(field.id)
        query = query.where(*(field[name] == value for name, value in equal.items()))
        with self._transaction() as connection:
            result = connection.execute(query if latest is None else query.where(field.id <= latest))
            while rows := result.cursor.fetchmany(_ROWS_AT_ONCE):
                yield rows

    def _counts(self, connection: sql.Connection, condition: sql.ColumnElement[bool]) -> dict[str, int]:
        return Counter(connection.scalars(sql.select(self._results.c.dataset).where(condition)))

    def _format(self, connection: sql.Connection) -> int:
        tables = sql.inspect(connection).get_table_names()
        if not tables:
            return 0
        if "headstart_format" not in tables:
            raise InputError(f"{self._address} is another program's database. Name a new one with --store.")
        found = int(connection.exec_driver_sql("SELECT version_num FROM headstart_format").scalar_one())
        if found > FORMAT:
            raise InputError(
                f"{self._address} has format {found}, and this headstart reads up to {FORMAT}. "
                "Upgrade headstart, or pass --store none."
            )
        return found

    def _upgrade(self) -> None:
        from alembic import command, config

        settings = config.Config()
        settings.set_main_option("script_location", "headstart.knowledge:migrations")
        with self._transaction(write=True) as connection:
            settings.attributes["connection"] = connection
            command.upgrade(settings, "head")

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
        try:
            if self._address.path:
                self._address.path.parent.mkdir(parents=True, exist_ok=True)
            with self._engine.connect() as connection:
                for statement in opening:
                    connection.exec_driver_sql(statement)
                yield connection
                connection.commit()
        except (sql.exc.SQLAlchemyError, self._engine.dialect.loaded_dbapi.Error, OSError) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0].rstrip(".")
            raise InputError(
                f"The store {self._address} cannot be used: {cause}. "
                "Name another with --store, or pass --store none."
            ) from None
