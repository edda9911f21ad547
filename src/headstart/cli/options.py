"""The command line's options, derived from the groups in `headstart.options`."""

import json
from collections.abc import Callable, Sequence
from dataclasses import Field
from typing import Annotated, Any, get_origin

from typer import Option

from headstart.options import expanded

type Given = dict[str, Any]
"""The options of a group that the user gave."""

Spaces = Annotated[list[str] | None, Option("--space", metavar="NAME", help="Only this space. Repeatable.")]
DryRun = Annotated[bool, Option("--dry-run", help="Show what would change, and change nothing.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]


def with_options(**groups: Sequence[Field]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Each keyword is a parameter of the command, which stands for these options."""
    return lambda command: expanded(command, groups, _annotation)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=1, allow_nan=False))


def _annotation(option: Field) -> Any:
    form, name = option.metadata["form"], option.name.replace("_", "-")
    help = option.metadata["help"].partition(" In Python")[0] + (
        " Repeatable." if get_origin(form.type) else ""
    )
    flags = f"--{name}/--no-{name}" if form.type is bool else f"--{name}"
    return Annotated[form.type | None, Option(flags, metavar=form.placeholder, help=help)]
