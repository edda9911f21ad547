"""The `headstart` command. It parses, calls the library and prints."""

import gc
import sys
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from typer import Typer
from typer.core import TyperCommand, TyperOption

from headstart.cli import commands, knowledge
from headstart.cli.streams import tolerant_streams
from headstart.errors import InputError, on_command_line
from headstart.runs.writing import is_standard_output

_OBJECTS_BETWEEN_COLLECTIONS = 200_000


class _Command(TyperCommand):
    """What holds for every command."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """An option that takes one value is refused if repeated. The parser would keep only the last."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            if count > 1 and isinstance(option, TyperOption) and not option.multiple and _takes_value(option):
                ctx.fail(f"{option.opts[0]} takes one value, and was given {count} times. Give it once.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        """If `--out` is standard output, that holds the file alone."""
        out = ctx.params.get("out")
        if out is not None and is_standard_output(Path(out)):
            with redirect_stdout(sys.stderr):
                return super().invoke(ctx)
        return super().invoke(ctx)


def _takes_value(option: TyperOption) -> bool:
    """As `--bipartite` and `--no-bipartite` together do."""
    return not option.is_flag or bool(option.secondary_opts)


app = Typer(
    help="Give it your dataset; it starts from what worked on datasets like yours.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    *(
        commands.fit,
        commands.cluster,
        commands.predict,
        commands.explain,
        commands.recommend,
        commands.profile,
    ),
    *(
        knowledge.import_,
        knowledge.export,
        knowledge.query,
        knowledge.forget,
        knowledge.explore,
        knowledge.mcp,
    ),
):
    app.command(command.__name__.rstrip("_"), cls=_Command)(command)


def main() -> None:
    # Most objects are made by imports, and stay. Sifting them for garbage takes a tenth of a short run.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    with on_command_line(), tolerant_streams():
        try:
            app(prog_name="headstart")
        except OSError as error:
            if error.filename is None:
                raise
            raise InputError(f"{error.filename} cannot be used: {error.strerror}.") from None
        except UnicodeEncodeError as error:
            raise InputError(
                f"{error.object[:200]!r} cannot be written as {error.encoding}. "
                "If it is a file's name, rename the file."
            ) from None
