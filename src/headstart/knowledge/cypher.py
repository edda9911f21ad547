"""Cypher queries, on a derived copy of the knowledge in LadybugDB."""

import json
import re
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import psutil
import pyarrow as pa

from headstart.errors import InputError
from headstart.extras import require
from headstart.knowledge import cypher_worker
from headstart.knowledge.address import cache_folder
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.schema import ENDS, PROPERTIES, view

MOST_CHARACTERS = 100_000
_VIEW_VERSION = 1
_LEAST_BYTES, _BYTES_PER_RESULT, _BYTES_PER_CELL = 800 << 20, 400, 55
_FEW_RESULTS = 100_000
_MOST_BYTES = 2 << 30
_TYPES = {pa.string(): "STRING", pa.int64(): "INT64", pa.float64(): "DOUBLE"}

_QUOTED_OR_COMMENT = re.compile(
    r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`)|//[^\r\n]*|/\*.*?\*/""", re.DOTALL
)
_READING = re.compile(r"\s*(MATCH|OPTIONAL|UNWIND|WITH|RETURN)\b", re.IGNORECASE)
# Within a statement that reads, only these clauses reach files. A number may stand right before a keyword.
_OUTSIDE = re.compile(r"(?<!\w)(\d\w*)?(CALL|LOAD)(?!\w)", re.IGNORECASE | re.ASCII)


@dataclass(frozen=True)
class Answer:
    """`truncated` says that there were more rows than the limit."""

    columns: list[str]
    rows: list[list[Any]]
    truncated: bool = False


def query(
    knowledge: Knowledge, cypher: str, parameters: Mapping[str, Any] | None, limit: int, seconds: float
) -> Answer:
    """One statement that only reads. It runs in a process of its own, which is killed at any limit."""
    if limit < 1 or not seconds > 0:
        raise InputError("--limit and --time must be positive.")
    return _ask(
        knowledge, {"cypher": _checked(cypher), "parameters": dict(parameters or {}), "limit": limit}, seconds
    )


def schema(knowledge: Knowledge) -> Answer:
    """A row for each kind of entity and of relation, with its count and its properties."""
    rows = _ask(knowledge, {"kinds": [[kind, kind in ENDS] for kind in PROPERTIES]}, 60).rows
    for row in rows:
        row.insert(1, ", ".join(f"{start} -> {end}" for start, end in ENDS.get(row[0], ())) or "entity")
    return Answer(["name", "kind", "count", "properties"], rows)


def _checked(cypher: str) -> str:
    """The statement without its comments, so that the database sees just what was checked."""
    if len(cypher) > MOST_CHARACTERS:
        raise InputError(f"A query may have at most {MOST_CHARACTERS:,} characters.")
    statement = _QUOTED_OR_COMMENT.sub(lambda found: found[1] or " ", cypher).strip().removesuffix(";")
    code = _QUOTED_OR_COMMENT.sub(" _ ", statement)
    if re.search(r"""['"`]|/\*""", code):
        raise InputError("The query has a quote or a comment that is never closed.")
    if ";" in code or not _READING.match(code) or _OUTSIDE.search(code):
        raise InputError(
            "A query is one statement that only reads the graph: it begins with MATCH, OPTIONAL MATCH, "
            "UNWIND, WITH or RETURN, and has no CALL or LOAD. Put a name like those in `backticks`."
        )
    return statement


def _ask(knowledge: Knowledge, request: dict[str, Any], seconds: float) -> Answer:
    require("ladybug", "query", "Cypher")
    message = json.dumps({"path": str(_copy(knowledge)), **request}, default=str).encode()
    pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    deadline, output = time.monotonic() + seconds, None
    with psutil.Popen([sys.executable, "-P", cypher_worker.__file__], **pipes) as child:
        try:
            child.stdin.write(message + b"\n")
            child.stdin.flush()
            while output is None:
                if time.monotonic() > deadline:
                    raise InputError(
                        f"The query took more than {seconds:g} s. Narrow it, or allow more --time."
                    )
                with suppress(psutil.Error):
                    if child.memory_info().rss > _MOST_BYTES:
                        raise InputError("The query needs more than 2 GiB of memory. Narrow it.")
                with suppress(subprocess.TimeoutExpired):
                    output = child.communicate(timeout=0.05)[0]
        finally:
            with suppress(psutil.Error):
                child.kill()
    reply = {"error": "the database stopped. Simplify it."} if child.returncode else json.loads(output)
    if "error" in reply:
        raise InputError(f"The query failed: {reply['error']}")
    return Answer(**reply)


def _copy(knowledge: Knowledge) -> Path:
    """The database for what is known now. It is built once, under another name until it is whole."""
    import ladybug

    store, content = knowledge.signature()
    path = cache_folder() / f"{store}-{content}-{_VIEW_VERSION}-{ladybug.__version__}.ladybug"
    if not path.exists():
        partial = path.with_name(f"{store}-{uuid.uuid4().hex}.partial")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            _build(partial, knowledge)
            for stale in path.parent.glob(f"{store}-*.ladybug"):
                stale.unlink(missing_ok=True)
            partial.replace(path)
        except (OSError, RuntimeError) as error:
            raise InputError(f"The graph for queries cannot be built in {path.parent}: {error}") from None
        finally:
            for leftover in path.parent.glob(f"{partial.name}*"):
                leftover.unlink()
    return path


def _build(path: Path, knowledge: Knowledge) -> None:
    """The database is opened anew for each large step, with the memory that this needs and no more.

    Each thread needs memory of its own, so a large store gets one.
    """
    import ladybug

    results = knowledge.own_results()
    least, threads = _LEAST_BYTES + _BYTES_PER_RESULT * results, 2 if results < _FEW_RESULTS else 1

    def bytes_needed(step: tuple[str, dict[str, pa.Table]]) -> int:
        cells = sum(table.num_rows * table.num_columns for table in step[1].values())
        return max(_BYTES_PER_CELL * cells, least)

    for size, steps in groupby(_statements(knowledge), bytes_needed):
        options: dict[str, Any] = cypher_worker.OPTIONS | {
            "buffer_pool_size": size,
            "max_num_threads": threads,
        }
        with ladybug.Database(path, **options) as base, ladybug.Connection(base) as link:
            for step in steps:
                link.execute(*step)


def _statements(knowledge: Knowledge) -> Iterator[tuple[str, dict[str, pa.Table]]]:
    for kind, properties in PROPERTIES.items():
        ends = [f"FROM `{start}` TO `{end}`" for start, end in ENDS.get(kind, ())]
        fields = [*ends, *(f"`{name}` {_TYPES[of]}" for name, of in properties.items())]
        fields += [] if ends else ["PRIMARY KEY (id)"]
        yield f"CREATE {'REL' if ends else 'NODE'} TABLE `{kind}` ({', '.join(fields)})", {}
    present = {kind: set(properties) for kind, properties in PROPERTIES.items()}
    for part in view(knowledge):
        if part.ends:
            yield "COPY `{}` FROM $t (from='{}', to='{}')".format(part.kind, *part.ends), {"t": part.table}
            continue
        for name in (name for name in part.table.column_names if name not in present[part.kind]):
            yield f"ALTER TABLE `{part.kind}` ADD `{name}` DOUBLE", {}
            present[part.kind].add(name)
        names = ", ".join(f"`{name}`" for name in part.table.column_names)
        yield f"COPY `{part.kind}` ({names}) FROM $t", {"t": part.table}
