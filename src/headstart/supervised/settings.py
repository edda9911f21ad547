"""How a config is trained, where its space leaves that open."""

from dataclasses import dataclass, fields
from typing import Any, Self

from headstart.errors import InputError
from headstart.knowledge.records import Config


@dataclass(frozen=True, kw_only=True)
class Settings:
    """A space's settings are the fields of a subclass."""

    @classmethod
    def of(cls, settings: Config) -> Self:
        """Checked settings. Those that are not given take the defaults."""
        defaults: dict[str, Any] = {field.name: field.default for field in fields(cls)}
        for name, value in settings.items():
            if not defaults:
                raise InputError("This space has no settings. Move them into the config.")
            if name not in defaults:
                raise InputError(f"There is no setting {name!r}. There are {', '.join(defaults)}.")
            kind = type(defaults[name])
            if type(value) not in ((int, float) if kind is float else (kind,)):
                raise InputError(f"The setting {name} is {value!r}, and must be like {defaults[name]!r}.")
        defaults.update(settings)
        return cls(**defaults)

    def __post_init__(self) -> None:
        for rule, holds in self.rules().items():
            if not holds:
                raise InputError(f"In the training settings, {rule}.")

    def rules(self) -> dict[str, bool]:
        """What must hold, in words, and whether it does."""
        return {}
