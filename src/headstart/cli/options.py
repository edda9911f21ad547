"""The options that several commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Option

GRAPH = (
    "An edge table or adjacency matrix (CSV, TSV, whitespace, Parquet, xlsx), or an .npz, MATLAB, "
    "Matrix Market, GraphML, GML, GEXF, Pajek or node-link JSON file."
)
DATA = "A graph, as for fit, a table, as for cluster, or a folder of class folders of images."

Nodes = Annotated[Path | None, Option(metavar="FILE", help="A table with a row for each node.")]
Labels = Annotated[Path | None, Option(metavar="FILE", help="A table of node ids and their labels.")]
Label = Annotated[str | None, Option(metavar="COL", help="The column to predict.")]
Id = Annotated[str | None, Option("--id", metavar="COL", help="The column of node ids.")]
Source = Annotated[str | None, Option(metavar="COL", help="The column where edges start.")]
Target = Annotated[str | None, Option(metavar="COL", help="The column where edges end.")]
Weight = Annotated[str | None, Option(metavar="COL", help="The column of edge weights.")]
Ignore = Annotated[list[str] | None, Option(metavar="COL", help="A column to leave out. Repeatable.")]
Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="COL=KIND",
        help="number, category, ordered:a,b,c, text, date, tags, vector or id. Repeatable.",
    ),
]
Schema = Annotated[
    Path | None, Option("--schema", metavar="FILE", help="A run's schema.json, edited or not.")
]
Bipartite = Annotated[bool | None, Option(help="Whether the two ends are different kinds of node.")]
Header = Annotated[bool | None, Option(help="Whether the first row of the first file names its columns.")]
Name = Annotated[str | None, Option("--name", metavar="NAME", help="What your store calls the dataset.")]
UnlabelledAs = Annotated[str | None, Option(metavar="CLASS", help="The class of nodes that have no label.")]
Split = Annotated[
    str | None, Option(metavar="COL|FILE[:INDEX]", help="Your own train, validation and test nodes.")
]
Space = Annotated[str | None, Option(metavar="NAME", help="A built-in space, or one that you imported.")]
Spaces = Annotated[list[str] | None, Option("--space", metavar="NAME", help="Only this space. Repeatable.")]
Description = Annotated[str | None, Option(metavar="TEXT", help="The dataset in words.")]
Workers = Annotated[int | None, Option(metavar="N", help="How many processes share the work.")]
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="A Ray cluster to work on.")]
DryRun = Annotated[bool, Option("--dry-run", help="Show what would change, and change nothing.")]
Keep = Annotated[
    list[str] | None, Option(metavar="COL", help="A column to cluster on in any case. Repeatable.")
]
Missing = Annotated[list[str] | None, Option(metavar="VALUE", help="A value that means a blank. Repeatable.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")]
Exclude = Annotated[
    list[str] | None, Option(metavar="DATASET", help="Leave a known dataset's family out. Repeatable.")
]
Store = Annotated[
    str | None,
    Option(
        metavar="PATH|URL",
        help="Your results: a file, postgresql://..., or none. By default in HEADSTART_HOME.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]

_READING = """nodes labels label id source target weight ignore column missing schema bipartite header name
unlabelled_as split keep sheet"""


def reading_of(arguments: dict[str, Any]) -> dict[str, Any]:
    """Those of a command's arguments that say how to read its data."""
    return {name: arguments[name] for name in _READING.split() if arguments.get(name) is not None}


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=1, allow_nan=False))
