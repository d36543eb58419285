"""A session's mode and options."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Settings:
    mode: str = ""
    options: Mapping[str, str | bool] = field(default_factory=dict)

    def __or__(self, later: "Settings") -> "Settings":
        if not (later.mode or later.options):
            return self
        return Settings(later.mode or self.mode, {**self.options, **later.options})

    def described(self) -> list[str]:
        pairs = [("mode", self.mode)] * bool(self.mode) + [*self.options.items()]
        return [f"{key}={str(value).lower() if isinstance(value, bool) else value}" for key, value in pairs]

    def without(self, other: "Settings") -> "Settings":
        """All that `other` does not set."""
        options = {key: value for key, value in self.options.items() if key not in other.options}
        return Settings("" if other.mode else self.mode, options)


NO_SETTINGS = Settings()
