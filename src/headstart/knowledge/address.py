"""Where a store is: a SQLite file, or a PostgreSQL database."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import platformdirs

from headstart.errors import InputError
from headstart.extras import require

POSTGRES_SCHEMES = "postgresql", "postgres"


@dataclass(frozen=True)
class Address:
    """A `path` or a `url`. Neither its text nor its pickle has the password."""

    path: Path | None = None
    url: str | None = field(default=None, repr=False)

    @classmethod
    def parse(cls, store: str | os.PathLike[str] | None) -> Self | None:
        """None for "none"."""
        if store is None:
            return cls((_home() or platformdirs.user_data_path("headstart", False)) / "store.sqlite")
        scheme, is_url, rest = str(store).partition("://")
        if not is_url and "password=" not in scheme:
            return None if scheme.casefold() == "none" else cls(Path(store).expanduser())
        if scheme.casefold().partition("+")[0] not in POSTGRES_SCHEMES:
            raise InputError("--store takes the path of a SQLite file, a postgresql:// URL, or none.")
        if rest.count("@") > 1:
            raise InputError("The store's URL has a second @. Within a password, write it as %40.")
        require("psycopg", "postgres", "A PostgreSQL store")
        return cls(url=f"postgresql+psycopg://{rest}")

    def __str__(self) -> str:
        return without_secrets(self.url.replace("+psycopg", "", 1)) if self.url else str(self.path)

    def __getstate__(self) -> dict[str, object]:
        """Pickles are kept and handed on, as a sampler's is to resume a study."""
        return vars(self) | {"url": self.url and without_password(self.url)}

    def __deepcopy__(self, memo: object) -> Self:
        return self


def without_password(url: str) -> str:
    """A database's URL that still connects, where the password is in `PGPASSWORD` or `~/.pgpass`."""
    url = re.sub(r"^([^:]*://[^:/@]*):[^@]*@", r"\1@", url)
    place, _, query = url.partition("?")
    kept = [option for option in query.split("&") if option and "password" not in option.partition("=")[0]]
    return f"{place}?{'&'.join(kept)}" if kept else place


def for_pickling(store: str | os.PathLike[str] | None) -> str | os.PathLike[str] | None:
    """What an estimator was given as its store, without any password."""
    return without_password(store) if isinstance(store, str) and "://" in store else store


def without_secrets(url: str) -> str:
    """A URL without its user, password and query."""
    scheme, _, rest = url.partition("://")
    # A `?` may be in a password, and an `@` in a query, so what could be either is left out.
    place = "..." if "?" in rest.rpartition("@")[0] else rest.rpartition("@")[2].partition("?")[0]
    return f"{scheme}://{place}"


def cache_folder() -> Path:
    """For what can be derived again at any time."""
    return home / "cache" if (home := _home()) else platformdirs.user_cache_path("headstart", False)


def _home() -> Path | None:
    return Path(home).expanduser() if (home := os.environ.get("HEADSTART_HOME")) else None
