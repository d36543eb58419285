"""One debugging session: it starts or joins a run, and steers it."""

from pathlib import Path
from typing import Literal

from specflow_ls.checks.analysis import Analysis
from specflow_ls.dap import arguments as a
from specflow_ls.dap.breakpoints import EditorBreakpoints
from specflow_ls.dap.connection import Body, Connection
from specflow_ls.dap.console import Console
from specflow_ls.dap.sources import Sources
from specflow_ls.dap.target import Target
from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import Address
from specflow_ls.refusal import Refusal
from specflow_ls.runs.family import family_of
from specflow_ls.runs.observe import Run, find_run, open_run
from specflow_ls.runs.store.origin import claim
from specflow_ls.runs.store.snapshot import read_state
from specflow_ls.runs.texts import is_edited
from specflow_ls.service import control, stepping
from specflow_ls.service.breakpoints import with_debugger
from specflow_ls.service.launching import Attach, Launch, plan_launch
from specflow_ls.service.start import Plan, check_values, start_run
from specflow_ls.text import listed
from specflow_ls.workflow.graph import Graph
from specflow_ls.workspace.agent_files import read_agents
from specflow_ls.workspace.layout import absolute
from specflow_ls.workspace.workflow_files import analyse_saved, facts_for, files_read


class Session:
    def __init__(self, connection: Connection) -> None:
        self.client = a.Initialize()
        self.breakpoints = EditorBreakpoints()
        self.console = Console(connection)
        self.target: Target | None = None
        self._connection = connection
        self._sources: Sources | None = None
        self._planned: tuple[Plan, dict[str, str], Launch] | Run | None = None
        self._is_debugging = True
        self._told_of: object = None  # the edits that the run lacks
        self._revision: tuple[str, int] | None = None  # that the breakpoints were placed in

    @property
    def running(self) -> Target:
        if self.target is None or self.target.has_ended:
            raise Refusal("The run has ended." if self.target else "There is no run yet.", "wrong-state")
        return self.target

    @property
    def sources(self) -> Sources:
        assert self._sources, "a target comes after its sources"
        return self._sources

    def launch(self, wanted: Launch) -> None:
        """Only plans. The run starts once the client has sent its breakpoints."""
        self._check_is_new()
        plan, values = plan_launch(wanted)
        if missing := plan.missing(values):
            raise Refusal(f'The run needs a value for {listed(missing)}. Add it to the "variables" of the launch.')
        check_values(plan, values)
        self._planned, self._is_debugging = (plan, values, wanted), not wanted.no_debug
        self._aim_at(plan.path, plan.workspace.root, plan.graph)

    def attach(self, wanted: Attach) -> None:
        self._check_is_new()
        claim(found := find_run(wanted.workspace, wanted.run))
        (run := open_run(found)).check_undamaged()
        run.check_no_attempt()
        if run.finished:  # after a Step Back, an editor still has the earlier id
            run = next((one for one in family_of(found) if not one.finished), run)
        if run.finished:
            again = f"specflow continue {run.id} --from NODE --break NODE"
            raise Refusal(f"Run {run.id} has ended ({run.status}). This pauses it at a node again: {again}")
        self._planned = run
        self._follow_edits(run)

    def begin(self) -> None:
        if self._planned is None or self.target:
            return None
        if isinstance(run := self._planned, Run):
            self.target = Target(self._connection, self.console, run, is_joined=True)
            self.console.say(f"Joined run {run.id} of {run.header.name}.")
            return self.update_breakpoints()
        plan, values, wanted = run
        entry = ev.Stepping(how="into") if wanted.stop_on_entry else None
        debugger = self.breakpoints.for_run().model_copy(update={"stepping": entry}) if self._is_debugging else None
        started = Run(start_run(plan, values, debugger=debugger))
        self.target = Target(self._connection, self.console, started, is_joined=False)
        return self.console.say(f"{'Rehearsal' if wanted.rehearse else 'Run'} {started.id} of {started.header.name}.")

    def catch_up(self) -> None:
        if self.target:
            self.target.catch_up()
            if not self.target.has_ended:
                self._follow_edits(self.target.run)

    def update_breakpoints(self) -> None:
        if self.target and not self.target.has_ended and self._is_debugging:
            run = open_run(self.target.run.folder)
            debugger = self.breakpoints.for_run().model_copy(update={"stepping": run.record.breaks.stepping})
            breaks, stamps = with_debugger(run.record.breaks, debugger), {"n", "at"}
            if breaks.model_dump(exclude=stamps) != run.record.breaks.model_dump(exclude=stamps):
                control.set_breakpoints(run, breaks)

    def go_on(self, how: Literal["over", "into", "out"] | None, thread: a.OfThread) -> Body:
        target = self._stopped()
        present, files = self._present()
        unsaved = [path.name for path in _paths(thread.unsaved) if path in files]
        lacks_edits = unsaved or (present.text and is_edited(target.run, present.text, present.files))
        if lacks_edits and self._told_of != (edits := (present.text, present.files, unsaved)):
            self._told_of = edits
            way = f"Save {listed(unsaved)}, and use Restart Frame" if unsaved else "Use Restart Frame"
            raise Refusal(f"The workflow has edits that this run lacks. {way} to take them, or go on again without.")
        debugger = self.breakpoints.for_run() if self._is_debugging else ev.BreakpointsSet()
        stepping.go_on(target.run, debugger, how, target.node_of(thread.thread_id))
        target.resumed()
        return {} if how else {"allThreadsContinued": True}

    def pause(self) -> None:
        control.pause(self.running.run)
        if not self.running.is_stopped:
            self.console.say("The run pauses when the work that is under way has ended.")

    def step_back(self, thread: a.OfThread, *, to_breakpoint: bool) -> None:
        target = self._stopped()
        find = stepping.last_breakpoint if to_breakpoint else stepping.last_node
        moment = find(target.run, target.node_of(thread.thread_id))
        self._go_back(moment.node, moment.activation, thread.unsaved)

    def restart_frame(self, frame: a.OfFrame) -> None:
        target = self._stopped()
        if (node := target.node_of(frame.frame_id)) is None:
            raise Refusal("The run is at no node.", "wrong-state")
        self._go_back(*stepping.restarted(target.run, node), frame.unsaved)

    def terminate(self) -> None:
        if self.target is None:
            self._connection.event("terminated")
        elif not self.target.has_ended:
            control.stop(self.target.run)

    def disconnect(self, wanted: a.Disconnect) -> None:
        """For Restart, VS Code asks to end even a run that it is about to join again."""
        if wanted.terminate_debuggee and not (wanted.restart and isinstance(self._planned, Run)):
            return self.terminate()
        return self.leave()

    def leave(self) -> None:
        """The run keeps its breakpoints, and calls for a person at them from now on."""
        if self.target and (run := open_run(self.target.run.folder)).record.breaks.has_debugger:
            self.target = None
            control.set_breakpoints(run, run.record.breaks.model_copy(update={"has_debugger": False}))

    def _go_back(self, node: Address, activation: int, unsaved: list[str]) -> None:
        target, (present, files) = self.running, self._present()
        if names := [path.name for path in _paths(unsaved) if path in files]:
            raise Refusal(f"Save {listed(names)} first, since the run takes the workflow as it is saved.")
        debugger = self.breakpoints.for_run()
        run, notes = stepping.go_back(target.run, node, activation, present, debugger, _paths(unsaved))
        target.take_up(run)
        for note in notes:
            self.console.say(note)

    def _stopped(self) -> Target:
        if not self.running.is_stopped:
            raise Refusal("The run is at work. Pause it first.", "busy")
        return self.running

    def _present(self) -> tuple[Analysis, set[Path]]:
        """The workflow as it is saved now, and the files that it is made of."""
        path, workspace = self.running.run.path, self.running.run.folder.workspace
        facts = facts_for(path, workspace.root, read_agents(workspace))
        return analyse_saved(path, workspace.root, facts), {absolute(path), *files_read(facts)}

    def _follow_edits(self, run: Run) -> None:
        if (revision := (run.id, run.record.revision)) != self._revision:
            self._revision = revision
            self._aim_at(run.path, run.folder.workspace.root, read_state(run.folder).graph)
            self.update_breakpoints()

    def _aim_at(self, path: Path, root: Path, graph: Graph) -> None:
        self._sources = Sources(path, root, graph.workflow)
        for changed in self.breakpoints.aim_at(graph, self._sources):
            self._connection.event("breakpoint", reason="changed", breakpoint=changed)

    def _check_is_new(self) -> None:
        if self._planned:
            raise Refusal("This session has its run already.", "wrong-state")


def _paths(names: list[str]) -> list[Path]:
    return [absolute(Path(name)) for name in names]
