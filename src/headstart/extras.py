"""Optional dependencies."""

from importlib.util import find_spec

from headstart.errors import InputError


def require(module: str, extra: str, purpose: str) -> None:
    """Refuse, with the command that installs it, if an extra's module is absent. Nothing is imported."""
    if find_spec(module) is None:
        raise InputError(
            f'{purpose} needs the extra {extra}. In a clone of headstart, run: pip install ".[{extra}]"'
        )
