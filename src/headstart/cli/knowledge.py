"""The commands that work on the knowledge graph itself."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import headstart
from headstart.cli.options import DryRun, Given, Json, Spaces, print_json, with_options
from headstart.errors import InputError
from headstart.extras import require
from headstart.options import ImportOptions, StoreOptions, options_of

_STORE = options_of(StoreOptions)


@with_options(options=options_of(ImportOptions), store=_STORE)
def import_(
    source: Annotated[
        str,
        Argument(
            metavar="SOURCE", help="A table of results, an Optuna storage, an export, or NATS-Bench's folder."
        ),
    ],
    options: Given,
    store: Given,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Add results to your store, all or none. Those that it has are not added again."""
    from headstart.cli import show_knowledge

    change = headstart.KnowledgeGraph(**store).import_results(source, dry_run=dry_run, **options)
    print_json(asdict(change)) if as_json else show_knowledge.change(
        change, "Would add" if dry_run else "Added"
    )


@with_options(store=_STORE)
def export(
    store: Given,
    out: Annotated[Path, Option(metavar="PATH", help="A .parquet file, a .ttl file, or a folder for Neo4j.")],
    format: Annotated[
        str | None, Option(metavar="NAME", help="parquet (your results), rdf or neo4j (everything).")
    ] = None,
    space: Spaces = None,
    as_json: Json = False,
) -> None:
    """Write your results for a colleague to import, or the whole graph for another database."""
    from headstart.cli import show

    with show.warned():
        counts = headstart.KnowledgeGraph(**store).export(out, format=format, space=space or ())
    written = " and ".join(f"{count:,} {what}" for what, count in counts.items())
    print_json({"out": str(out), **counts}) if as_json else print(f"Wrote {written} to {out}")


@with_options(store=_STORE)
def query(
    store: Given,
    cypher: Annotated[str | None, Argument(metavar="[CYPHER]", help="One statement that only reads.")] = None,
    schema: Annotated[bool, Option("--schema", help="Show the kinds of entity and relation.")] = False,
    limit: Annotated[int, Option(metavar="N", help="The most rows to give.")] = 1000,
    time: Annotated[float, Option(metavar="SECONDS", help="The longest that the query may run.")] = 30,
    as_json: Json = False,
) -> None:
    """Ask the knowledge graph a question in Cypher."""
    from headstart.cli import show_knowledge
    from headstart.knowledge import cypher as queries
    from headstart.knowledge.graph import Knowledge

    if bool(cypher) == schema:
        raise InputError("Give either a query, or --schema to see what can be asked.")
    knowledge = Knowledge(**store)
    answer = queries.query(knowledge, cypher, None, limit, time) if cypher else queries.schema(knowledge)
    print_json(vars(answer)) if as_json else show_knowledge.answer(answer)


@with_options(store=_STORE)
def forget(
    store: Given,
    dataset: Annotated[
        str | None, Argument(metavar="[DATASET]", help="The name of one of your datasets.")
    ] = None,
    run: Annotated[str | None, Option(metavar="FOLDER|ID", help="A run's folder, or its id.")] = None,
    space: Annotated[str | None, Option(metavar="NAME", help="A space.")] = None,
    every: Annotated[bool, Option("--all", help="All the datasets that share the name.")] = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Delete from your store the results that meet all the given conditions."""
    from headstart.cli import show_knowledge

    change = headstart.KnowledgeGraph(**store).forget(
        dataset, run=run, space=space, all=every, dry_run=dry_run
    )
    print_json(asdict(change)) if as_json else show_knowledge.change(
        change, "Would forget" if dry_run else "Forgot"
    )


@with_options(store=_STORE)
def explore(
    store: Given,
    out: Annotated[Path, Option(metavar="FILE", help="The page to write.")] = Path("atlas.html"),
    space: Spaces = None,
    as_json: Json = False,
) -> None:
    """Draw the knowledge graph as an interactive page, which works offline."""
    counts = headstart.KnowledgeGraph(**store).explore(out, space=space or ())
    print_json({"out": str(out), "datasets": counts}) if as_json else print(
        f"Wrote {out}. Open it in a browser."
    )


@with_options(store=_STORE)
def mcp(
    store: Given,
    root: Annotated[
        Path, Option(metavar="FOLDER", help="The only folder whose files the tools use.")
    ] = Path(),
    as_json: Annotated[bool, Option("--json", help="The protocol is JSON in any case.")] = False,
) -> None:
    """Serve headstart's tools to an agent, over the Model Context Protocol on standard input and output."""
    require("mcp", "mcp", "The MCP server")
    from headstart.mcp import serve

    serve(root, store.get("store"))
