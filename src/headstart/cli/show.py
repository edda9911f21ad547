"""Results for people: on standard output, with progress on standard error."""

import re
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.table import Table
from rich.text import Text

from headstart.tables.names import readable

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


@contextmanager
def progress() -> Iterator[Callable[[str, bool], None]]:
    """Finished steps scroll by. On a terminal, the one under way shows beneath them."""
    console = Console(stderr=True)
    with console.status("") as status:

        def update(line: str, finished: bool) -> None:
            if finished:
                console.print(plain(line, "dim"), soft_wrap=True)
            else:
                status.update(plain(line))

        yield update


@contextmanager
def warned() -> Iterator[list[str]]:
    """The library's warnings are printed as notes at the end, and then stand in the list."""
    notes: list[str] = []
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        yield notes
    notes += [str(warning.message) for warning in caught or ()]
    for note in notes:
        Console(stderr=True).print(plain(note, "dim"), soft_wrap=True)


def ending(cautions: Iterable[str], *last: str) -> None:
    for caution in cautions:
        Console().print(plain(f"Warning: {caution}", "yellow"), soft_wrap=True)
    Console().print(*map(plain, last), sep="\n", soft_wrap=True)


def profile(numbers: Mapping[str, float]) -> None:
    table(("Statistic", "value"), ((name, readable(value)) for name, value in numbers.items()))


def plain(line: str, style: str = "") -> Text:
    """Users' names stay text: neither Rich's markup nor a terminal's control codes."""
    return Text(_CONTROL.sub(" ", line), style)


def paragraph(first: str, *rest: str) -> None:
    console = Console()
    console.print(
        plain(first, "bold"), *(plain(f"  {line}") for line in rest), sep="\n", end="\n\n", soft_wrap=True
    )


def table(heading: Sequence[str], rows: Iterable[Sequence[str]], *, prose: Sequence[bool] = ()) -> None:
    """The first column, and those marked as `prose`, are set to the left."""
    grid = Table(box=None, pad_edge=False)
    for position, name in enumerate(heading):
        left = not position or any(prose[position : position + 1])
        grid.add_column(
            plain(name), justify="left" if left else "right", overflow="fold", no_wrap=not position
        )
    for row in rows:
        grid.add_row(*map(plain, row))
    # Only a terminal has a width to fit.
    console = Console() if sys.stdout.isatty() else Console(width=500)
    with console.capture() as captured:
        console.print(grid)
    print(re.sub(r" +$", "", captured.get(), flags=re.MULTILINE))
