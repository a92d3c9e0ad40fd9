"""Changing a method's settings by name, as `--set` does."""

from dataclasses import dataclass, fields, replace
from math import inf
from typing import Any, Self

from hogpose.settings import SettingError


@dataclass(frozen=True)
class Adjustable:
    name: str

    def check_positive(self) -> None:
        for field in fields(self)[1:]:
            value = getattr(self, field.name)
            if value is not None and not isinstance(value, bool) and not 0 < value < inf:
                raise SettingError(f"{field.name} must be positive, not {value}")

    def changed(self, **settings: Any) -> Self:
        kinds: dict[str, Any] = {field.name: field.type for field in fields(self)[1:]}
        for name, value in settings.items():
            if name not in kinds:
                raise SettingError(f"there is no setting {name}; there are {', '.join(kinds)}")
            fits = isinstance(value, kinds[name]) or (isinstance(value, int) and isinstance(0.0, kinds[name]))
            if not fits or isinstance(value, bool) != (kinds[name] is bool):
                raise SettingError(f"{name} cannot be {value!r}")
        return replace(self, **settings)
