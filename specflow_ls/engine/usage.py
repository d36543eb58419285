"""What turns have cost."""

from dataclasses import dataclass

from specflow_ls.engine import events as ev
from specflow_ls.text import dollars, duration


@dataclass(slots=True)
class Usage:
    turns: int = 0
    seconds: float = 0
    tokens: int | None = None
    cost_usd: float | None = None
    worked: float = 0  # the run's wall time, without what it spent waiting for a person

    def add(self, used: ev.Used) -> None:
        self.seconds = round(self.seconds + used.seconds, 3)
        if used.tokens is not None:
            self.tokens = (self.tokens or 0) + used.tokens
        if used.cost_usd is not None:
            self.cost_usd = round((self.cost_usd or 0) + used.cost_usd, 9)

    def __str__(self) -> str:
        tokens = f"{self.tokens:,} tokens" if self.tokens is not None else ""
        cost = dollars(self.cost_usd) if self.cost_usd is not None else ""
        return ", ".join(filter(None, [duration(self.seconds) if self.turns or self.seconds else "", tokens, cost]))
