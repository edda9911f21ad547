"""The kinds of target. A new one is a file beside these, and an entry here."""

from collections.abc import Mapping
from typing import Any

from headstart.supervised.classes import Classes
from headstart.supervised.numbers import Numbers
from headstart.supervised.tags import Tags
from headstart.supervised.target import Target
from headstart.tables.schema import Kind

TARGETS: dict[Kind, type[Target]] = {target.kind: target for target in (Tags, Numbers, Classes)}
"""A label column is of the first kind that suits it."""


def load_target(saved: Mapping[str, Any]) -> Target:
    fields = dict(saved)
    return TARGETS[fields.pop("kind")](**fields)
