"""Where a continued run goes back to, and the files that go back with it."""

from bisect import bisect
from functools import cache, cached_property

from specflow_ls.checks.analysis import Analysis, as_revision_of
from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import MAIN_TREE, Address, SessionId, TreeId
from specflow_ls.engine.continuation import Redone
from specflow_ls.engine.differences import changed_nodes
from specflow_ls.engine.evidence import WorkInterval
from specflow_ls.engine.rewinding import Moment, divide, moments, sessions_that_know
from specflow_ls.engine.skills import keep_skills
from specflow_ls.engine.state import State
from specflow_ls.refusal import Refusal
from specflow_ls.runs.conditions import graph_at
from specflow_ls.runs.deltas import Span, work_of
from specflow_ls.runs.observe import Run
from specflow_ls.runs.restore_report import RestoreReport, report_on
from specflow_ls.runs.restoring import TreePlan, plan_tree
from specflow_ls.runs.runnable import runnable
from specflow_ls.runs.store.snapshot import first_text
from specflow_ls.runs.traces import trace_of, traces_of_others
from specflow_ls.runs.trees import trees_of
from specflow_ls.runs.undo_log import UndoLog
from specflow_ls.service.undoing import check_has_main_tree, check_is_at_rest, commands_among
from specflow_ls.text import listed
from specflow_ls.workspace.file_times import changed_since


def first_edited(run: Run, events: list[ev.Event], present: Analysis) -> Moment | None:
    """The first activation that would now go otherwise. None if the edits are all to what has yet to run.

    Each is held against the text that it ran under. A node that has since run under the present one does not count.
    """
    graph = runnable(as_revision_of(first_text(run.folder), present))
    revisions = [place for place, event in enumerate(events) if isinstance(event, ev.Revised)]

    @cache
    def changed_after(revision: int) -> set[str]:
        then = (run.record.revisions[revision - 2] if revision > 1 else run.first_header).skills or {}
        now = {name: skill.body for name, skill in (keep_skills(graph, present.skills) or {}).items()}
        skills = {name for name, skill in then.items() if skill.body and skill.body != now.get(name)}
        return changed_nodes(graph_at(run, revision) or graph, graph, skills)

    is_outdated = {one: one.node in changed_after(1 + bisect(revisions, one.place)) for one in moments(events)}
    last = {one.node: is_outdated[one] for one in is_outdated}
    if moment := next((one for one in is_outdated if is_outdated[one] and last[one.node]), None):
        return moment
    changed, added = changed_after(run.record.revision), graph.nodes.keys() - run.header.nodes.keys()
    if not (changed or added):
        raise Refusal(f"No node of the workflow differs from that of run {run.id}. Edit one first.", "wrong-state")
    if run.finished and not (run.record.can_continue or added):
        raise Refusal(f"Only {listed(sorted(changed))} has changed, which run {run.id} never reached.", "wrong-state")
    return None


class Rewind:
    """The files go back to the moment whichever related run has changed them since."""

    def __init__(self, run: Run, events: list[ev.Event], moment: Moment) -> None:
        check_is_at_rest(run)
        self.trees = trees_of(run)
        self.division = divide(run.header, events, moment)
        self._run, self._others = run, traces_of_others(run)
        self._kept = {event.key for event in self.division.kept if isinstance(event, ev.TreeBefore)}

    @cached_property
    def sessions(self) -> list[SessionId]:
        """Those that get a new conversation."""
        return sessions_that_know(self.division, (turn for other in self._others for turn in other.turns))

    def plans(self, log: UndoLog, *, force: bool, adding: tuple[TreeId, list[Span]] | None = None) -> list[TreePlan]:
        """A worktree that was made later is no part of the new run, and one that is gone comes back as it was then."""
        plans, made = [], [event.tree for event in self.division.kept if isinstance(event, ev.WorktreeMade)]
        if adding and adding[0] not in made:  # it will be a copy of the main tree
            adding = MAIN_TREE, adding[1]
        for tree in (MAIN_TREE, *(tree for tree in made if self.trees.top_of(tree).exists())):
            work = self._work.get(name := self.trees.name_of(tree), [])
            undoers = {one.began.key: log.undoer(one.began, name) for one in work}
            undone = [one for one in work if one.began.key not in self._kept and not undoers[one.began.key]]
            kept = [one for one in work if one.began.key in self._kept]
            # A failed turn that a person has undone, before the step went on, is not wanted back.
            last = [undoers[one.began.key] for one in {(one.node, one.activation): one for one in kept}.values()]
            redone = [one for one in kept if undoers[one.began.key] and undoers[one.began.key] in last]
            added = adding[1] if adding and adding[0] == tree else []
            if undone or redone or added:
                if tree == MAIN_TREE:
                    check_has_main_tree(self.trees)
                plans.append(plan_tree(self.trees, log, tree, undone, redone, added, force=force))
        return plans

    def report(self, plans: list[TreePlan]) -> RestoreReport:
        later = [work.began for plan in plans for work in plan.undone]
        return report_on(self.trees, plans, commands_among(self._run, [*self.division.dropped, *later]))

    def has_happened(self, log: UndoLog) -> bool:
        """Whether Undo has taken the files back already."""
        later = [one for one in self._work.get("", []) if one.began.key not in self._kept and one.paths]
        return bool(later) and all(log.undoer(one.began, "") for one in later)

    @cached_property
    def _work(self) -> dict[str, list[WorkInterval]]:
        """By the tree's name in the store, and in order."""
        found = dict[str, dict[str, WorkInterval]]()
        for trace in (*self._others, trace_of(self._run)):
            for place, (tree, one) in enumerate(trace.work):
                known = found.setdefault(tree, {})
                if place < trace.recorded or one.began.key not in known:  # another run may have taken the owed snapshot
                    known[one.began.key] = one
        return {name: sorted(work.values(), key=lambda one: one.began.at) for name, work in found.items()}


def repeating_steps(run: Run, state: State, events: list[ev.Event], moment: Moment, undone: set[str]) -> list[Address]:
    """For a rewind that leaves the files: the steps that will find their own earlier work there."""
    if moment.place == len(events) or run.header.rehearsal:
        return []
    first, redone = events[moment.place], Redone(state, moment.node)
    if run.header.git:
        later = (one for one in work_of(run) if one.began.n >= first.n and one.began.key not in undone)
        names = [one.node for one in later if one.paths and one.node in redone and not redone.renews(one.tree)]
    else:
        names = [moment.node] * changed_since(run.folder.workspace.root, int(first.at * 1e9))
    return [name for name in dict.fromkeys(names) if name in run.header.nodes and run.header.nodes[name].kind == "step"]
