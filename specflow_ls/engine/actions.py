"""What the engine asks of whoever drives it: to record an event, to take a turn, or to do other work."""

from dataclasses import dataclass
from typing import Literal

from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import Address


@dataclass(frozen=True)
class Turn:
    """Record `started`, send `prompt`, and record the reply as TurnEnded, or else what `after_failure` gives."""

    started: ev.TurnStarted
    prompt: str
    delay: float = 0  # seconds of back-off


@dataclass(frozen=True)
class Work:
    """What is no node's turn. One event records its result, and until then it is safe to begin again."""

    node: Address
    kind: Literal[
        "check", "snapshot", "diff", "save", "supervise", "restore", "adopt", "merge", "mark", "judge", "discard"
    ]
    edge: int = 0


Action = ev.Event | Turn | Work
