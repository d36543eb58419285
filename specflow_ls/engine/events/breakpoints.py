"""Where a person wants a run to pause."""

from typing import Literal

from specflow_ls.engine.addresses import Address
from specflow_ls.engine.events.base import BaseEvent, Stored


class Breakpoint(Stored):
    node: str  # an address. Where it leaves out an item's number, it means each item
    condition: str = ""
    by_debugger: bool = False


class Stepping(Stored):
    """One pause, at the first node that lies so from `node`. With no node, at the next one anywhere.

    `to` follows a way back, and lets nothing work: it ends at `node`, or else at whichever node has to come first.
    """

    how: Literal["over", "into", "out", "to"]
    node: Address | None = None
    activation: int = 0  # of that node, which is itself passed


class BreakpointsSet(BaseEvent):
    """Takes the place of the one before."""

    type: Literal["breakpoints-set"] = "breakpoints-set"
    breakpoints: list[Breakpoint] = []
    on_error: bool = False
    stepping: Stepping | None = None
    has_debugger: bool = False  # which shows the pauses, so that nobody has to be called

    @property
    def goal(self) -> Address | None:
        """The node that a debugger has gone back to, until the run has paused."""
        return self.stepping.node if self.stepping and self.stepping.how == "to" else None
