"""Where a paused run stands for a debugger, and the ways forward and back from there."""

from collections.abc import Collection
from pathlib import Path
from typing import Literal, NamedTuple

from specflow_ls.checks.analysis import Analysis
from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import Address, holder, holders, is_at_or_inside
from specflow_ls.engine.breakpoints import is_named
from specflow_ls.engine.claims import next_to_start
from specflow_ls.engine.rewinding import Moment, moments
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run
from specflow_ls.runs.restore_report import changing_paths
from specflow_ls.runs.store.snapshot import read_state
from specflow_ls.service import control
from specflow_ls.service.breakpoints import with_debugger
from specflow_ls.service.continuation_notes import continuation_notes
from specflow_ls.service.continuing import continue_run, preview_continue
from specflow_ls.service.options import ContinueOptions
from specflow_ls.text import listed, quoted


class WayBack(NamedTuple):
    run: Run
    notes: list[str]


def active_nodes(run: Run) -> list[Address]:
    """Those that work or wait, without the calls round them. The one that a person should look at comes first."""
    record = run.record
    asking = sorted(run.waiting, key=lambda question: question.kind != "breakpoint")
    around = {one for name in (*record.open, *(question.node for question in asking)) for one in holders(name)}
    names = [*(question.node for question in asking), *(name for name in record.open if name not in around)]
    if run.status not in ("paused", "interrupted") or run.damage:
        return [*dict.fromkeys(names)]
    if not asking and all(map(record.is_container, names)):  # it has paused between two nodes
        names[:0] = filter(None, [next_to_start(read_state(run.folder), set(), set())])
    return [*dict.fromkeys(names)]


def activation_of(run: Run, node: Address) -> int:
    """The one that a debugger shows. For a node that is only due, that is its next."""
    record = run.record
    known = record.nodes.get(node)
    is_behind = any(one.node == node and one.kind in ("checkpoint", "consent") for one in run.waiting)
    return (known.activations if known else 0) + (not (node in record.open or node in record.failed or is_behind))


def go_on(
    run: Run, debugger: ev.BreakpointsSet, how: Literal["over", "into", "out"] | None, node: Address | None
) -> None:
    """With `how`, it pauses again after one step from `node`."""
    for question in (one for one in run.waiting if not one.ends_with_play and not run.record.can_play):
        command = f"specflow answer {run.id} CHOICE --to {question.id}"
        raise Refusal(f"{question.text} Answer that first: {listed(question.choices)}. In a terminal: {command}")
    stepping = ev.Stepping(how=how, node=node, activation=activation_of(run, node) if node else 0) if how else None
    breaks = with_debugger(run.record.breaks, debugger.model_copy(update={"stepping": stepping}))
    control.set_breakpoints(run, breaks, and_play=True)


def last_node(run: Run, node: Address | None) -> Moment:
    """The latest that has done anything: `node` itself if it is not past that, or else one in the same item."""
    done = _past(run, node)
    if node:
        present = node, activation_of(run, node)
        has_worked = any((one.node, one.activation) == present for one in done)
        for home in [node] * has_worked or filter(run.record.is_item, holders(node)):
            if found := [one for one in done if is_at_or_inside(one.node, home)]:
                return found[-1]
    if not done:
        raise Refusal("No node has run yet, so there is nothing to go back to.", "wrong-state")
    return done[-1]


def restarted(run: Run, node: Address) -> tuple[Address, int]:
    """The node of a frame, with its activation."""
    info = run.record.header.nodes.get(node)
    if info is None or info.kind == "end":
        what = f"{quoted(run.shown(node))} is an end" if info else f"Item {quoted(run.shown(node))} has not begun"
        raise Refusal(f"{what}, so it cannot be restarted. Step Back goes to the node before it.", "wrong-state")
    return node, activation_of(run, node)


def last_breakpoint(run: Run, node: Address | None) -> Moment:
    """Of those with a condition, only one that has paused the run counts."""
    events, breakpoints, paused = run.events(), run.record.breaks.breakpoints, set[tuple[Address, int]]()
    begun = dict[Address, int]()
    for event in events:
        if isinstance(event, ev.NodeStarted):
            begun[event.node] = begun.get(event.node, 0) + 1
        elif isinstance(event, ev.Asked) and event.kind == "breakpoint" and event.detail:
            paused.add((event.node, begun.get(event.node, 0)))
    for moment in reversed(_past(run, node)):
        has_paused = (moment.node, moment.activation) in paused
        names = [moment.node, *[holder(moment.node) or ""] * (has_paused and run.record.is_item(moment.node))]
        if any(is_named(one.node, name) for one in breakpoints if has_paused or not one.condition for name in names):
            return moment
    raise Refusal("The run has passed no breakpoint to go back to.", "wrong-state")


def _past(run: Run, node: Address | None) -> list[Moment]:
    record = run.record

    def has_worked(moment: Moment) -> bool:
        info, around = record.header.nodes.get(moment.node), record.around(moment.node)
        if info is None or info.kind in ("start", "end") or (around and around.merge):
            return False
        is_present = moment.node in record.open and moment.activation == record.nodes[moment.node].activations
        return not is_present or (record.open[moment.node].has_begun and not _is_asked_first(run, moment.node, node))

    return [*filter(has_worked, moments(run.events()))]


def _is_asked_first(run: Run, name: Address, node: Address | None) -> bool:
    """A gate that waits for a person has done nothing that could be taken back."""
    return name == node and any(one.node == name and one.kind == "gate" for one in run.waiting)


def go_back(
    run: Run,
    node: Address,
    activation: int,
    present: Analysis,
    debugger: ev.BreakpointsSet,
    unsaved: Collection[Path] = (),
) -> WayBack:
    """A new run, which pauses before that node. It has the files of that moment and the workflow's present prompts."""
    wish = {"from": node, "activation": activation, "restore": run.header.git, "stop": True, "withEdits": True}
    options = ContinueOptions.model_validate(wish)
    report = preview_continue(run, options, present)["restore"] if unsaved else None
    if report and (names := [name for path, name in changing_paths(run, report).items() if path in unsaved]):
        raise Refusal(f"Nothing was changed, since these files have unsaved edits: {listed(names)}. Save them first.")
    stepping = ev.Stepping(how="to", node=node)
    continuation = continue_run(run, options, present, debugger.model_copy(update={"stepping": stepping}))
    notes = [f"Run {continuation.folder.id} goes on from before {quoted(run.shown(node))}."]
    if not (run.header.git or run.header.rehearsal):
        notes.append("The files are not restored, since the run is not in a git repository.")
    return WayBack(Run(continuation.folder), [*notes, *continuation_notes(run, continuation)])
