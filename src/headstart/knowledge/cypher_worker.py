"""The process that runs one query. It reads a request from standard input, and answers, both in JSON."""

import json
import math
import sys
from decimal import Decimal
from typing import Any

OPTIONS: dict[str, Any] = {"buffer_pool_size": 768 << 20, "max_db_size": 1 << 36}
_MOST_CHARACTERS = 200_000_000


def answer(link: Any, cypher: str, parameters: dict[str, Any], limit: int) -> dict[str, Any]:
    result = link.execute(cypher, parameters)
    rows = _plain(result.get_n(limit))
    return {"columns": result.get_column_names(), "rows": rows, "truncated": result.has_next()}


def describe(link: Any, kinds: list[tuple[str, bool]]) -> dict[str, Any]:
    rows = []
    for kind, is_relation in kinds:
        pattern = f"()-[:`{kind}`]->()" if is_relation else f"(:`{kind}`)"
        ((count,),) = link.execute(f"MATCH {pattern} RETURN count(*)").get_all()
        names = link.execute(f"CALL table_info('{kind}') RETURN name").get_all()
        rows.append([kind, count, ", ".join(name for (name,) in names)])
    return {"columns": [], "rows": rows}


def _plain(value: Any) -> Any:
    """A value that JSON can hold. An entity keeps the properties that it has, and its label."""
    if isinstance(value, dict):
        hidden = "_ID", "_SRC", "_DST"
        return {
            str(k): _plain(v)
            for k, v in value.items()
            if k not in hidden and (v is not None or "_ID" not in value)
        }
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else float(value)
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if isinstance(value, str | int | float | None) else str(value)


def main() -> None:
    import ladybug

    request = json.loads(sys.stdin.readline())
    try:
        link = ladybug.Connection(ladybug.Database(request.pop("path"), read_only=True, **OPTIONS))
        reply = json.dumps(describe(link, **request) if "kinds" in request else answer(link, **request))
        if len(reply) > _MOST_CHARACTERS:
            raise RuntimeError("its answer is too large. Return less.")
    except RuntimeError as error:
        reply = json.dumps({"error": str(error)[:2000]})
    print(reply, flush=True)


if __name__ == "__main__":
    main()
