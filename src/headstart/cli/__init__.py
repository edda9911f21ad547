"""The `headstart` command. It parses, calls the library and prints."""

import sys

from typer import Typer

from headstart.cli import commands, knowledge
from headstart.errors import InputError

app = Typer(
    help="Give it your dataset; it starts from what worked on datasets like yours.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    *(commands.fit, commands.cluster, commands.predict, commands.recommend, commands.profile),
    *(
        knowledge.import_,
        knowledge.export,
        knowledge.query,
        knowledge.forget,
        knowledge.explore,
        knowledge.mcp,
    ),
):
    app.command(command.__name__.rstrip("_"))(command)


def main() -> None:
    try:
        app(prog_name="headstart")
    except InputError as error:
        print(f"headstart: {error}", file=sys.stderr)
        sys.exit(2)
