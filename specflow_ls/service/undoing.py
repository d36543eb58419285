"""Undo takes a run's changes out of the main tree, and Redo puts them back."""

import shlex
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from specflow_ls.engine import events as ev
from specflow_ls.engine.activations import CheckActivation
from specflow_ls.engine.addresses import MAIN_TREE, Address, TreeId, tree_owner
from specflow_ls.engine.evidence import WorkInterval
from specflow_ls.engine.rewinding import divide, find_moment
from specflow_ls.refusal import Refusal
from specflow_ls.runs.deltas import work_of
from specflow_ls.runs.family import sharing_snapshots
from specflow_ls.runs.items import unmerged_trees
from specflow_ls.runs.observe import Run
from specflow_ls.runs.restore_report import Clash, RestoreReport, conflicts_of, kept_notes, report_on
from specflow_ls.runs.restoring import TreePlan, carry_out, holding_main_tree, plan_tree, writing
from specflow_ls.runs.store.origin import claim
from specflow_ls.runs.trees import RunTrees, trees_of
from specflow_ls.runs.undo_log import Kind, UndoLog
from specflow_ls.runs.undone import settled_log
from specflow_ls.service.options import UndoOptions
from specflow_ls.text import listed
from specflow_ls.workspace.git.store import store_path
from specflow_ls.workspace.git.writer import Outdated

Direction = Literal["undo", "redo"]

_TRIES = 3  # a person's save stops a try, and the next one merges it


def preview_undo(run: Run, options: UndoOptions, direction: Direction = "undo") -> RestoreReport:
    """What `undo` would do now. A conflict is in the report."""
    request = _Request(run, options, direction)
    return request.report(request.plans(settled_log(request.trees)))


def undo(run: Run, options: UndoOptions, direction: Direction = "undo") -> RestoreReport:
    """Raises Clash, and nothing has changed then."""
    request = _Request(run, options, direction)
    return change_trees(request.trees, direction, request.plans, request.report, forced=options.force)


def change_trees(
    trees: RunTrees,
    kind: Kind,
    plan: Callable[[UndoLog], list[TreePlan]],
    report: Callable[[list[TreePlan]], RestoreReport],
    *,
    forced: bool,
) -> RestoreReport:
    """Every tree is planned before any is written, and the person's own comes last."""
    done = list[TreePlan]()
    with holding_main_tree(trees), writing(trees, log := UndoLog(trees.store)):
        first = len(log.entries)
        try:
            for tries_left in reversed(range(_TRIES)):
                plans = sorted(plan(log), key=lambda one: one.tree == MAIN_TREE)
                if conflicts := conflicts_of(trees, plans):
                    raise Clash(conflicts, forced=forced, is_partial=any(one.edits for one in done))
                told = report([*done, *plans])
                with suppress(*[Outdated] * bool(tries_left)):
                    for one in (one for one in plans if one.undone or one.redone):
                        carry_out(trees, log, one, kind)
                        done.append(one)
                    break
        except Refusal as refusal:
            refusal.args = ("\n".join([str(refusal), *kept_notes(trees, log, first)]),)
            raise
    told["notes"] += kept_notes(trees, log, first)
    return told


def check_is_at_rest(run: Run) -> None:
    """For all that reads a run's snapshots in order to go back."""
    claim(run.folder)
    run.check_undamaged()
    run.check_no_attempt()
    run.check_has_snapshots()
    if run.record.needs_runner and not run.abandoned:
        raise Refusal(f"Run {run.id} is at work. Pause or stop it first.", "busy")
    if any(isinstance(one, CheckActivation) and one.merging for one in run.record.open.values()):
        raise Refusal(f"A merge of run {run.id} was cut off. Play or stop the run first.", "wrong-state")
    store = store_path(trees_of(run).home, run.header.store or run.id)
    if run.record.evidence.trees and not store.exists() and run.header.reading > 1:
        raise Refusal(f"The snapshots of run {run.id} are gone from {store}.", "not-found")


def check_has_main_tree(trees: RunTrees) -> None:
    if (checkout := trees.record.header.checkout) and not trees.main.top.exists():
        adding = f"git worktree add {shlex.quote(str(trees.main.top))} {shlex.quote(checkout.branch)}"
        raise Refusal(
            f"The run's worktree is gone, so its files cannot go back. This makes it again: {adding}", "wrong-state"
        )


class _Request:
    def __init__(self, run: Run, options: UndoOptions, direction: Direction) -> None:
        check_is_at_rest(run)
        for other in (one for one in sharing_snapshots(run) if one.record.needs_runner and not one.abandoned):
            raise Refusal(f"Run {other.id} builds on run {run.id}, and is at work. Pause or stop it first.", "busy")
        self.trees = trees_of(run)
        self._run, self._options, self._direction = run, options, direction
        self._events, self._work = run.events(), work_of(run)
        if options.node is not None:
            division = divide(
                run.header, self._events, find_moment(run.header, self._events, options.node, options.activation)
            )
            self._events, later = division.dropped, division.dropped_work
            self._work = [one for one in self._work if one.began.key in later]
        elif options.activation is not None:
            raise Refusal("An activation needs its node. Name that too.", "invalid-input")
        check_has_main_tree(self.trees)

    def plans(self, log: UndoLog) -> list[TreePlan]:
        trees, force = self.trees, self._options.force
        if self._direction == "undo":
            work = [one for one in self._work if one.tree == MAIN_TREE and not log.undoer(one.began, "")]
            return [plan_tree(trees, log, MAIN_TREE, work, force=force)] if work else []
        by_tree = dict[TreeId, list[WorkInterval]]()
        for one in self._work:  # a rewind takes worktrees back too
            if log.undoer(one.began, trees.name_of(one.tree)) and trees.top_of(one.tree).exists():
                by_tree.setdefault(one.tree, []).append(one)
        return [plan_tree(trees, log, tree, (), work, force=force) for tree, work in by_tree.items()]

    def report(self, plans: list[TreePlan]) -> RestoreReport:
        if self._direction == "redo" or not (plans or self._is_untouched):
            return report_on(self.trees, plans)
        report = report_on(self.trees, plans, commands_among(self._run, self._events))
        if unmerged := [tree_owner(one).removeprefix("session ") for one in unmerged_trees(self._run.record)]:
            report["notes"].append(f"Work that was never merged stays in the worktree of {listed(unmerged)}.")
        return report

    @property
    def _is_untouched(self) -> bool:
        return all(one.tree != MAIN_TREE for one in self._work)


def commands_among(run: Run, events: list[ev.Event]) -> list[str]:
    begun, held = list[Address](), dict[str, Address]()
    for event in events:
        if isinstance(event, ev.NodeStarted | ev.TreeBefore):
            begun.append(event.node)
        elif isinstance(event, ev.Asked) and event.kind == "breakpoint" and begun[-1:] == [event.node]:
            held[event.id] = begun.pop()  # it has not run yet
        elif isinstance(event, ev.Answered) and event.id in held:
            begun.append(held.pop(event.id))
    return [name for name in begun if (info := run.header.nodes.get(name)) and info.kind == "command"]
