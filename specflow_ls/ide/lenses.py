"""Code lenses: starting a run, its controls, each node's last status, and Resume."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

from specflow_ls.checks.memory import Design
from specflow_ls.engine.addresses import Address, SessionId, holder, outermost
from specflow_ls.engine.naming import lasting_address
from specflow_ls.engine.record import FINISHED
from specflow_ls.engine.turn_range import turn_range
from specflow_ls.engine.turn_words import in_words
from specflow_ls.engine.usage import Usage
from specflow_ls.ide import going_back
from specflow_ls.ide.going_back import Aftermath
from specflow_ls.ide.insides import failed_items, picking_lenses, question_lenses, questions_of_others
from specflow_ls.ide.lens import (
    MARKS,
    SHOW_CHANGES,
    SHOW_GRAPH,
    Lens,
    RunView,
    answers,
    has_failed_at,
    is_at_rest,
    play_lens,
    question_text,
    span_of,
)
from specflow_ls.ide.source import Source
from specflow_ls.syntax.tree import Node, Span, keys_at, text_at
from specflow_ls.text import counted, one_line
from specflow_ls.workflow.nodes import ERROR

_TURNS = WeakKeyDictionary[Design, str]()  # counting takes longer than a check, and is asked for at every keystroke

EDIT_RUN, SHOW_ACTIVATIONS = "specflow.editRun", "specflow.showActivations"


def lenses(
    root: Node | None,
    uri: str,
    runs: Sequence[RunView],
    agents: Mapping[str, str],
    after: Aftermath,
    progress: Callable[[Address], str],
) -> list[Lens]:
    """`runs` has the run that is in front first, then the last one and any others that are unfinished.

    `agents` has the name of each agent's own program, where that is known to resume sessions.
    `after` is about the run in front, and so is `progress`, which says how far a call or a for-each node is.
    """
    top = next(map(span_of, keys_at(root).values()), Span(0, 0))
    found = [
        Lens(top, "Run", "specflow.run", {"uri": uri, "confirm": True}),
        Lens(top, "Rehearse", "specflow.run", {"uri": uri, "rehearse": True, "confirm": True}),
        Lens(top, "Graph", SHOW_GRAPH, {"uri": uri}),
    ]
    for run in runs:
        found += _controls(top, run, after if run is runs[0] else Aftermath())
        if run.status not in FINISHED and is_at_rest(run):
            found.append(Lens(top, "Edit run", EDIT_RUN, {"runId": run.id}))
        found += going_back.of_run(top, run, after) if run is runs[0] else ()
    if runs and runs[0].status == "success" and runs[0].record.revisions and not after.has_its_text:
        found.append(Lens(top, "Save as workflow", "specflow.saveRun", {"runId": runs[0].id}))
    if runs and after.is_edited and runs[0].record.can_continue:
        found.append(Lens(top, "Continue with edits", "specflow.continue", {"runId": runs[0].id, "withEdits": True}))
    elif runs and runs[0].status in ("success", "error") and not runs[0].record.revisions:
        found.append(Lens(top, "Save as test", "specflow.saveTest", {"runId": runs[0].id}))
    if runs:
        for name, key in keys_at(root, "sessions").items():
            found += _resume(span_of(key), runs[0], SessionId(name), agents)
        working = going_back.working_nodes(run := runs[0])
        undone, standing = ({*map(outermost, names)} for names in (after.undone, working - {*after.undone}))
        for written, key in keys_at(root, "nodes").items():
            name = Address(written)
            if name in run.header.nodes and run.header.nodes[name].kind == text_at(root, "nodes", name, "kind"):
                is_partly = name in standing and name not in after.undone
                how_undone = "" if name not in undone else "partly undone" if is_partly else "undone"
                found += _node(span_of(key), run, name, how_undone, progress(name), has_failed_at(root, run, name))
                found += going_back.of_node(
                    span_of(key), run, name, is_undone=name in undone, has_worked=name in standing
                )
                found += going_back.of_prompt(going_back.prompt_span(root, name), run, name, after)
            found += questions_of_others(span_of(key), runs[1:], name)
    return found


def for_draft(found: list[Lens], uri: str, graph: dict[str, str], *, is_pending: bool) -> list[Lens]:
    """A run's own text starts nothing. While it has an edit that is not applied, that comes before Play."""
    unwanted = ("specflow.run", "specflow.try", EDIT_RUN, *["specflow.play"] * is_pending)
    kept = [replace(lens, argument=graph) if lens.command == SHOW_GRAPH else lens for lens in found]
    applying = [Lens(found[0].span, "Apply edit", "specflow.applyEdit", {"uri": uri})] * is_pending
    return [*applying, *(lens for lens in kept if lens.command not in unwanted and "confirm" not in lens.argument)]


def turn_lens(source: Source) -> list[Lens]:
    """Only for a workflow that can run."""
    analysis = source.analysis
    if analysis.graph is None or analysis.own_errors:
        return []
    if analysis.design not in _TURNS:
        _TURNS[analysis.design] = in_words(turn_range(analysis.graph))
    return [Lens(span_of(keys_at(source.root)["nodes"]), _TURNS[analysis.design])]


def _worth_showing(usage: Usage) -> str:
    return str(usage) if usage.tokens or usage.cost_usd or usage.seconds >= 60 else ""


def _controls(span: Span, run: RunView, after: Aftermath) -> Iterator[Lens]:
    what = "Rehearsal" if run.header.rehearsal else "Run"
    record, argument = run.record, {"runId": run.id}
    handled = len(record.handled) - (failed := len(failed_items(record)))
    notes = [
        "pausing" if run.status == "running" and record.pause_requested else run.status,
        going_back.undo_note(run, after),
        "" if run.header.rehearsal else _worth_showing(record.usage),
        f"{counted(len(run.waiting), 'question')} waiting" if run.status == "running" and run.waiting else "",
        f"{counted(failed, 'item')} failed" if failed else "",
        f"{counted(handled, 'failure')} handled" if handled else "",
    ]
    mark = MARKS[
        run.status if run.status != "success" else "undone" if after.undone else "flawed" if failed else "success"
    ]
    yield Lens(span, f"{mark} {what} {run.id[:6]}: {' · '.join(filter(None, notes))}")
    if run.error:
        reading = _reading(run, record.failure.node) if record.failure else {}
        yield Lens(span, one_line(run.error, 100), SHOW_ACTIVATIONS if reading else "", reading, is_last=True)
    yield from (
        play_lens(span, run) if control == "play" else Lens(span, control.capitalize(), f"specflow.{control}", argument)
        for control in run.record.controls(abandoned=run.abandoned)
    )
    yield from (Lens(span, one_line(asked.text, 80), is_last=True) for asked in run.waiting if asked.kind == "budget")


def _node(span: Span, run: RunView, name: Address, how_undone: str, progress: str, is_failure: bool) -> Iterator[Lens]:
    kind = (info := run.header.nodes[name]).kind
    node, status = run.record.nodes[name], run.node_status(name)
    activation, turned_down = run.record.open.get(name), run.record.turned_down(name)
    is_undone, failed = bool(how_undone), failed_items(run.record, name)
    deeper = sum(holder(one.node) != name for one in failed)  # its own items are in the counts
    is_handled = kind in ("step", "call") and status == "error" and node.branch == ERROR
    result = node.branch if turned_down else f"{status} → {node.branch}" if node.branch else status
    if is_failure:
        status, result = "error", "reached"
    notes = [
        how_undone,
        "" if is_undone and status == "success" else "failed, and took its error edge" if is_handled else result,
        progress,
        f"{counted(deeper, 'item')} failed inside" if deeper else "",
        counted(node.activations, "activation") if node.activations > 1 else "",
        f"waiting, because {activation.blocked}" if activation and activation.blocked else "",
        "rehearsal" if run.header.rehearsal else "",
    ]
    mark = "undone" if is_undone else "error" if turned_down else "flawed" if failed and status == "success" else status
    reading = _reading(run, name)
    command, picks = SHOW_ACTIVATIONS if reading else "", {"pick": True} if node.inside and node.inside.children else {}
    yield Lens(span, f"{MARKS[mark]} {' · '.join(filter(None, notes))}", command, reading | picks)
    if node.error:
        yield Lens(span, one_line(node.error, 100), command, reading, is_last=True)
    questions = [question for question in run.waiting if question.node == name]
    for question in questions:
        yield from answers(span, run, question)
    for question in questions:
        yield from question_text(span, question)
    yield from question_lenses(span, run, name)
    yield from picking_lenses(span, run, name)
    if changes := run.record.evidence.total_of(name):
        title = f"{counted(len(changes), 'file')} {'taken back' if is_undone else 'changed'}"
        total = {"total": True} if node.activations > 1 else {}
        yield Lens(span, title + " in all" * bool(total), SHOW_CHANGES, {"runId": run.id, "node": name, **total})
    if kind == "step" and not info.each and info.session and node.activations:
        yield from _resume(span, run, info.session, {})


def _reading(run: RunView, name: Address) -> dict[str, object]:
    """The argument that shows its activations, if there is anything to read."""
    node = run.record.nodes.get(name)
    if not (node and node.activations) or (run.header.nodes[name].kind in ("start", "end") and not node.error):
        return {}
    return {"runId": run.id, "node": lasting_address(name)}


def _resume(span: Span, run: RunView, name: SessionId, agents: Mapping[str, str]) -> Iterator[Lens]:
    session = run.record.sessions.get(name)
    in_turn = not run.abandoned and any(turn.session == name for turn in run.record.turns)
    if session and (session.acp_session_id or session.lost) and not in_turn:
        yield Lens(span, "Resume", "specflow.resumeSession", {"runId": run.id, "session": name})
        if session.agent in agents and not run.header.rehearsal:
            argument = {"runId": run.id, "session": name, "native": True}
            yield Lens(span, f"Resume in {agents[session.agent]}", "specflow.resumeSession", argument)
