"""Continue: a new run that inherits a finished one's work, sessions and loop counts, wholly or up to a node."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import NamedTuple, TypedDict

from filelock import FileLock

from specflow_ls.checks.analysis import Analysis
from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import Address, SessionId
from specflow_ls.engine.continuation import unended, without_activations
from specflow_ls.engine.rewinding import Moment, find_moment, without_idle_starts
from specflow_ls.refusal import Refusal
from specflow_ls.runs.checkout import check_may_restore, check_vacant
from specflow_ls.runs.choices import overridden, speakers
from specflow_ls.runs.deltas import work_of
from specflow_ls.runs.earlier_files import add_attempts_log, copy_log, copy_run_dir, copy_whole
from specflow_ls.runs.family import family_of
from specflow_ls.runs.observe import Run
from specflow_ls.runs.restore_report import Clash, RestoreReport
from specflow_ls.runs.restoring import holding_main_tree
from specflow_ls.runs.runnable import check_agents
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.runs.store.origin import claim
from specflow_ls.runs.store.snapshot import differs, present_text, read_state
from specflow_ls.runs.texts import is_edited, last_taken
from specflow_ls.runs.trees import trees_of
from specflow_ls.runs.undone import check_work_is_there, has_undo_log, settled_log
from specflow_ls.service import control
from specflow_ls.service.adopting import Adoption
from specflow_ls.service.breakpoints import with_breakpoints, with_debugger
from specflow_ls.service.inheriting import Inheritance
from specflow_ls.service.options import ContinueOptions
from specflow_ls.service.rewinding import Rewind, first_edited, repeating_steps
from specflow_ls.service.start import storing_run
from specflow_ls.service.undoing import change_trees
from specflow_ls.text import listed
from specflow_ls.workflow.restores import restores_main_tree
from specflow_ls.workspace.agent_files import read_agents


class ContinuePreview(TypedDict):
    nodeId: Address | None  # None if it goes back to no node
    activation: int | None
    activations: int | None  # that the node has had
    takesEdits: bool
    stopsRun: bool
    restore: RestoreReport | None  # what going back with the files would do
    whyNoRestore: str | None
    newConversations: list[SessionId]  # if the files go back
    notes: list[str]  # on the workflow that it goes on with


class Continuation(NamedTuple):
    folder: RunFolder
    restored: RestoreReport | None = None
    notes: Sequence[str] = ()


def preview_continue(run: Run, options: ContinueOptions, present: Analysis | None = None) -> ContinuePreview:
    """Changes nothing, and refuses what `continue_run` would. A front asks whether to restore if there are files."""
    request = _Request(run, options, present)
    request.earlier_answer()  # which refuses while a relative is unfinished
    moment, report, why, sessions = request.moment, None, None, []
    try:
        if moment:
            report, sessions = request.preview_restore(), request.rewind.sessions
    except Refusal as refusal:
        if request.must_restore:
            raise
        why = str(refusal)
    inheritance = request.inheritance(restores=report is not None and options.restore is not False)
    return {
        "nodeId": moment.node if moment else None,
        "activation": moment.activation if moment else None,
        "activations": run.record.nodes[moment.node].activations
        if moment and moment.node in run.record.nodes
        else None,
        "takesEdits": request.edited is not None,
        "stopsRun": not run.finished,
        "restore": report,
        "whyNoRestore": why,
        "newConversations": sessions,
        "notes": request.notes(inheritance),
    }


def continue_run(
    run: Run, options: ContinueOptions, present: Analysis | None = None, debugger: ev.BreakpointsSet | None = None
) -> Continuation:
    """Asking twice gives the same new run, since two would share their sessions and do the work twice.

    `present` is the workflow as it is now, for `with_edits` and `from_edit`. Raises Clash before anything has changed.
    """
    if options.stop and not run.finished:
        _Request(run, options, present).check_before_stopping()
        control.stop(run)
        run.refresh(quietly=True)
    request = _Request(run, options, present)
    with FileLock(run.folder.workspace.runs / ".continue.lock"):
        return Continuation(same) if (same := request.earlier_answer()) else request.begin(debugger)


class _Request:
    def __init__(self, run: Run, options: ContinueOptions, present: Analysis | None) -> None:
        claim(run.folder)
        run.check_undamaged()
        run.check_no_attempt()
        _check_options(options)
        if not run.finished and not (options.stop and options.goes_back and run.status != "running"):
            how = "Stop it first." if options.goes_back or run.status == "running" else "Play goes on with it."
            raise Refusal(f"Run {run.id} has not ended: it is {run.status}. {how}", "wrong-state")
        self._run, self._options = run, options
        self._events, self._state = unended(run.events()), read_state(run.folder)
        self._adoption = Adoption(run, options.attempt) if options.attempt else None
        self.must_restore = bool(options.restore or options.attempt)
        self.edited = self._edits(present)
        self.moment = self._moment(present)
        if self.moment:
            self._events = without_idle_starts(self._events, self.moment)
        if not options.goes_back and not run.record.can_continue:
            raise Refusal(
                f"Run {run.id} left nothing unfinished. Name a node to run again from, with --from.", "wrong-state"
            )

    def _edits(self, present: Analysis | None) -> Analysis | None:
        run, options = self._run, self._options
        if not (present and (options.with_edits or options.from_edit)):
            return self._adoption.workflow() if self._adoption else None
        text, files = last_taken(run)
        if run.was_edited and not differs(present.text, text) and present.files == files:
            if options.goes_back and not options.from_edit:
                return None
            raise Refusal(
                f"The workflow is as run {run.id} began with it. Taking it would only undo the run's own edits.",
                "wrong-state",
            )
        is_same = (present.text, present.files) == (present_text(run.folder, run.record), run.header.files)
        return None if is_same and not (run.header.skills or options.from_edit) else present

    def _moment(self, present: Analysis | None) -> Moment | None:
        run, options = self._run, self._options
        if options.from_edit and present:
            return first_edited(run, self._events, present)
        if self._adoption:
            return find_moment(run.header, self._events, self._adoption.of.node, self._adoption.of.activation)
        if options.node is None:
            return None
        return find_moment(run.header, self._events, options.node, options.activation, self._state.ready())

    @cached_property
    def rewind(self) -> Rewind:
        assert self.moment
        return Rewind(self._run, self._events, self.moment)

    @cached_property
    def _restores(self) -> bool:
        """After an undo, the agents should forget what the files have."""
        if self.moment is None or self.must_restore or self._options.restore is False:
            return self.moment is not None and self.must_restore
        if not has_undo_log(trees_of(self._run)) or not self.rewind.has_happened(log := settled_log(self.rewind.trees)):
            return False
        return not any(plan.edits or plan.conflicts for plan in self.rewind.plans(log, force=False))

    def preview_restore(self) -> RestoreReport:
        adding = (self._adoption.of.tree, self._adoption.changes) if self._adoption else None
        return self.rewind.report(
            self.rewind.plans(settled_log(self.rewind.trees), force=self._options.force, adding=adding)
        )

    def inheritance(self, *, restores: bool) -> Inheritance:
        run, options, moment, events, rewound = self._run, self._options, self.moment, self._events, ev.Rewound()
        if moment and self.edited:  # which takes the place of the later edits
            events = [
                one for place, one in enumerate(events) if place < moment.place or not isinstance(one, ev.Revised)
            ]
        if moment and restores:
            events = [
                *self.rewind.division.before,
                *(one for one in self.rewind.division.beside if not (self.edited and isinstance(one, ev.Revised))),
            ]
            rewound = ev.Rewound(sessions=self.rewind.sessions)
        elif moment:
            log = settled_log(trees) if has_undo_log(trees := trees_of(run)) else None
            undone = {one.began.key for one in work_of(run) if log.undoer(one.began, "")} if log else set()
            rewound = ev.Rewound(repeating=repeating_steps(run, self._state, events, moment, undone))
            events = without_activations(self._state, events, moment, undone)
        inheritance = Inheritance(run, events, options.agents, options.models)
        inheritance.go_on(self.edited, may_reshape=options.goes_back, alone=moment.node if moment else None)
        if self._adoption:
            self._adoption.add_to(inheritance, force=options.force)
            own = inheritance.state.node(self._adoption.of.node).session
            rewound = ev.Rewound(sessions=sorted({*rewound.sessions, *filter(None, [own])}))
        if rewound.sessions or rewound.repeating:
            inheritance.add(rewound)
        breaks = with_breakpoints(with_debugger(run.record.breaks, None), inheritance.state.graph, options.breakpoints)
        if breaks != inheritance.state.record.breaks:
            inheritance.add(breaks)
        if not restores:
            check_work_is_there(run, inheritance.state.record)
        return inheritance

    def notes(self, inheritance: Inheritance) -> list[str]:
        run, notes = self._run, list[str]()
        if self.edited and run.was_edited:
            notes.append(f"The workflow takes the place of the edits that were made to run {run.id}.")
        if outdated := [name for name in inheritance.outdated if not (self.moment and name == self.moment.node)]:
            notes.append(f"These have been edited too, but what they did before that node stays: {listed(outdated)}.")
        return notes

    def earlier_answer(self) -> RunFolder | None:
        run, options, edited, moment = self._run, self._options, self.edited, self.moment
        for relative in family_of(run.folder):
            taken, went_on = relative.header, f"Run {run.id} was continued as {relative.id}"
            repeated = (taken.continued_from, taken.again_from, taken.rewind) == (run.id, *self._way_back)
            if repeated and not moment and relative.record.can_continue and not options.from_edit:
                raise Refusal(f"{went_on}, which has ended. Continue that one.", "wrong-state")
            if repeated and not (options.goes_back and relative.finished):
                if edited and is_edited(relative, edited.text, edited.files):
                    raise Refusal(f"{went_on}, without these edits. Go on from that.", "wrong-state")
                wanted = overridden(run.header.agents, options.agents), overridden(run.header.models, options.models)
                if (options.agents or options.models) and (taken.agents, taken.models) != wanted:
                    raise Refusal(f"{went_on}, with other agents or models. Go on from that.", "wrong-state")
                return relative.folder
            if not relative.finished:
                raise Refusal(
                    f"Run {relative.id} uses the same sessions, and is {relative.status}. Finish or stop it.", "busy"
                )
        return None

    @property
    def _way_back(self) -> tuple[Address | None, ev.Rewind | None]:
        if self.moment is None:
            return None, None
        return self.moment.node, ev.Rewind(
            activation=self.moment.activation, restored=self._restores, attempt=self._options.attempt
        )

    def check_before_stopping(self) -> None:
        """A stopped run cannot be played again, so whatever would refuse the new one has to do so first."""
        self.earlier_answer()
        self._checked_inheritance()
        if self._restores:
            self._checked_restore()
            with holding_main_tree(self.rewind.trees):  # which refuses while another run works there
                pass

    def _checked_restore(self) -> RestoreReport:
        if (report := self.preview_restore())["conflicts"]:
            raise Clash(report["conflicts"], forced=self._options.force)
        return report

    def _checked_inheritance(self) -> Inheritance:
        run, workspace = self._run, self._run.folder.workspace
        if run.header.checkout:
            check_vacant(workspace, run.header.checkout, leaving=run.id)
        state = (inheritance := self.inheritance(restores=self._restores)).state
        if run.header.checkout and restores_main_tree(state.graph):
            check_may_restore(workspace, run.header.checkout)
        if not run.header.rehearsal:
            agents = {str(name): agent for name, agent in state.record.header.sessions.items()}
            check_agents(
                speakers(state.graph.workflow, state.record.header.agents, agents), read_agents(workspace), workspace
            )
        return inheritance

    def begin(self, debugger: ev.BreakpointsSet | None) -> Continuation:
        run, options, workspace = self._run, self._options, self._run.folder.workspace
        state = (inheritance := self._checked_inheritance()).state
        if debugger:
            inheritance.add(with_debugger(state.record.breaks, debugger))
        report = self._checked_restore() if self._adoption else None
        again_from, rewind = self._way_back
        with storing_run(workspace, inheritance.text.encode()) as folder:
            if self._restores:
                copy_log(run, folder, self.rewind.division, with_beside=True)
                if self._adoption:
                    add_attempts_log(self._adoption.attempt, folder)
                copy_run_dir(run, folder, state.record.evidence.run_dir, with_persons_edits=True)
                plan = partial(self.rewind.plans, force=options.force)
                done = change_trees(self.rewind.trees, "rewind", plan, self.rewind.report, forced=options.force)
                report = {**done, "files": report["files"]} if report else done
            else:
                copy_whole(run.folder, folder)
            permissions = options.permissions or run.header.permissions
            inheritance.launch(
                folder, continued_from=run.id, again_from=again_from, rewind=rewind, permissions=permissions
            )
        return Continuation(folder, report, self.notes(inheritance))


def _check_options(options: ContinueOptions) -> None:
    if (options.node is not None) + options.from_edit + (options.attempt is not None) > 1:
        raise Refusal("Go back to a node, to the first edit, or to an attempt, and not to several.", "invalid-input")
    if options.activation is not None and options.node is None:
        raise Refusal("An activation needs its node. Name that with --from.", "invalid-input")
    if (options.restore or options.force) and not options.goes_back:
        raise Refusal(
            "The files can go back only to a node. Name one with --from, or use --from-edit.", "invalid-input"
        )
    if options.attempt and options.restore is False:
        raise Refusal(
            "An attempt takes the place of the node's changes, so the files have to go back.", "invalid-input"
        )
