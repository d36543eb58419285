"""The run that is being debugged. Each change of its state becomes an event."""

from itertools import count
from typing import Any

from specflow_ls.dap.connection import Connection
from specflow_ls.dap.console import Console
from specflow_ls.dap.variables import VariableTree
from specflow_ls.engine.addresses import Address
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run
from specflow_ls.runs.outputs import own_exit_code
from specflow_ls.service.inspecting import Inspection
from specflow_ls.service.stepping import active_nodes

WHOLE_RUN = Address("")  # the only thread while no node works, since a client needs one to pause


class Target:
    def __init__(self, connection: Connection, console: Console, run: Run, *, is_joined: bool) -> None:
        self._connection, self._console = connection, console
        self._ids = dict[Address, int]()
        self._numbers = count(1)
        self.threads = dict[int, Address]()
        self.has_ended = False
        self.take_up(run, is_joined=is_joined)

    def take_up(self, run: Run, *, is_joined: bool = False) -> None:
        """Also the run that a way back has made of this one."""
        self.run = run
        self._console.follow(run, from_end=is_joined)
        self._stopped_at: object = None
        self._seen: object = None
        self.is_behind = True  # there may be more to tell, even if the run has no news
        self.forget_values()

    def forget_values(self) -> None:
        self.tree = VariableTree()
        self._inspection: Inspection | None = None

    @property
    def is_stopped(self) -> bool:
        return self._stopped_at is not None

    @property
    def inspection(self) -> Inspection:
        self._inspection = self._inspection or Inspection(self.run)
        return self._inspection

    def id_of(self, node: Address) -> int:
        """Of its thread, and of its frame in any thread."""
        return self._ids.get(node) or self._ids.setdefault(node, next(self._numbers))

    def node_of(self, number: int | None) -> Address | None:
        """Without a number, the node that the run has stopped at."""
        if not number:
            return next(iter(self.threads.values()), None) or None
        if (node := next((name for name, one in self._ids.items() if one == number), None)) is None:
            raise Refusal(f"There is no thread or frame {number}.", "not-found")
        return node if node in self.run.record.nodes or (node and number in self.threads) else None

    def resumed(self) -> None:
        """By a request, whose response tells the client so."""
        self._stopped_at = None
        self.forget_values()

    def catch_up(self) -> None:
        if self.has_ended:
            return None
        run = self.run
        changes = run.refresh()
        self.is_behind = self._console.tell(run, changes)
        if (seen := (run.events_read, run.status)) == self._seen or (self.is_behind and run.status != "running"):
            return None
        self._seen = seen
        if run.finished or run.damage:
            return self._end()
        if not self.is_stopped:
            self._inspection = None
        stop = self._stop()
        if self.is_stopped and stop != self._stopped_at:
            self._connection.event("continued", threadId=next(iter(self.threads)), allThreadsContinued=True)
            self.resumed()
        self._show_threads(active_nodes(run) or [WHOLE_RUN])
        if stop is not None and not self.is_stopped:
            self._stopped_at = stop
            if run.error:
                self._console.say(run.error, "stderr")
            self.tell_of_stop()
        return None

    def tell_of_stop(self) -> None:
        if self.is_stopped:
            self._connection.event("stopped", threadId=next(iter(self.threads)), allThreadsStopped=True, **self._why())

    def _stop(self) -> object:
        """Differs for each stop, and after an edit. An agent's request is none, since its turn goes on."""
        run, halt = self.run, self.run.record.halt
        if run.status == "running" or (run.record.turns and not run.abandoned):
            return None
        return [one.id for one in run.waiting], halt and halt.n, run.record.revision

    def _why(self) -> dict[str, Any]:
        record = self.run.record
        asked = next((one for one in self.run.waiting if one.node == self.node_of(None)), None)
        if asked is None:
            said = {"text": self.run.error} if self.run.error else {}
            return {"reason": "pause", "description": self.run.status.capitalize(), **said}
        if asked.kind != "breakpoint":
            return {"reason": "pause", "description": "Paused" if asked.ends_with_play else "Waits for your answer"}
        if asked.node in record.failed:
            return {"reason": "exception", "description": "Failed", "text": asked.detail}
        return {"reason": "step" if asked.is_step else "breakpoint"}

    def _show_threads(self, nodes: list[Address]) -> None:
        before, self.threads = self.threads, {self.id_of(node): node for node in nodes}
        # Helix selects the thread of the last such event, even one that has exited.
        for number in before.keys() - self.threads.keys():
            self._connection.event("thread", reason="exited", threadId=number)
        for number in (one for one in reversed(self.threads) if one not in before):
            self._connection.event("thread", reason="started", threadId=number)

    def _end(self) -> None:
        self.has_ended, self.threads = True, {}
        self._console.tell_ending(self.run)
        self._connection.event("exited", exitCode=0 if self.run.status == "success" else own_exit_code(self.run) or 1)
        self._connection.event("terminated")
