"""The lenses that go back in a run: Undo, Redo, Run again, and Try with its attempts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from specflow_ls.engine.addresses import MAIN_TREE, Address, outermost
from specflow_ls.engine.events import Attempt
from specflow_ls.engine.evidence import HEAD
from specflow_ls.engine.naming import shown_address
from specflow_ls.ide.insides import again_lenses, can_be_tried
from specflow_ls.ide.lens import MARKS, SHOW_CHANGES, Lens, RunView, answers, is_at_rest, question_text, span_of
from specflow_ls.syntax.tree import Node, Span, keys_at
from specflow_ls.text import counted, one_line

_PROMPT_KEYS = ("prompt", "promptFile", "decisionCriteria")


@dataclass(frozen=True)
class Aftermath:
    """What has become of a run, beyond its journal."""

    undone: Sequence[Address] = ()
    attempts: Sequence[RunView] = ()  # oldest first, with those of the runs that it continues
    has_its_text: bool = True  # the editor has the text that the run ended with
    is_edited: bool = False  # it has neither that, nor the one that the run last took from the file


def working_nodes(run: RunView) -> set[Address]:
    """Those that changed files in the main tree."""
    return {work.node for work in run.record.evidence.intervals if work.tree == MAIN_TREE and work.paths - {HEAD}}


def undo_note(run: RunView, after: Aftermath) -> str:
    return "" if not after.undone else "partly undone" if working_nodes(run) - {*after.undone} else "undone"


def of_run(span: Span, run: RunView, after: Aftermath) -> Iterator[Lens]:
    if not is_at_rest(run):
        return
    argument = {"runId": run.id}
    if working_nodes(run) - {*after.undone}:
        yield Lens(span, "Changes", SHOW_CHANGES, argument)
        yield Lens(span, "Undo", "specflow.undo", argument)
    if after.undone:
        yield Lens(span, "Redo", "specflow.redo", argument)
    if after.is_edited:
        yield _again(span, "Run from first edit", run, fromEdit=True)


def of_node(span: Span, run: RunView, name: Address, *, is_undone: bool, has_worked: bool) -> Iterator[Lens]:
    if not (is_at_rest(run) and run.record.nodes[name].activations) or run.header.nodes[name].kind in ("start", "end"):
        return
    yield from again_lenses(span, run, name)
    yield _again(span, "Run again from here", run, **{"from": name, "withEdits": True})
    if is_undone:
        yield Lens(span, "Redo from here", "specflow.redo", {"runId": run.id, "to": name})
    elif has_worked:
        yield Lens(span, "Undo from here", "specflow.undo", {"runId": run.id, "to": name})


def prompt_span(root: Node | None, name: str) -> Span:
    """Try stands beside what is edited for it, which also keeps the node's own row short."""
    keys = keys_at(root, "nodes", name)
    return span_of(next((keys[key] for key in _PROMPT_KEYS if key in keys), keys_at(root, "nodes")[name]))


def of_prompt(span: Span, run: RunView, name: Address, after: Aftermath, *, named: bool = False) -> Iterator[Lens]:
    """`named` is for a prompt file, where nothing else says which step is meant."""
    argument = {"runId": run.id, "node": name}
    attempts = {
        one: _called(run, of) for one in after.attempts if (of := one.header.attempt) and outermost(of.node) == name
    }
    if _can_be_tried(run, name):
        picks = {"pick": True} if run.record.is_container(name) else {}
        yield Lens(span, (f"Try {name}" if named else "Try") + "…" * bool(picks), "specflow.try", {**argument, **picks})
        yield Lens(span, "Try with…", "specflow.try", {**argument, **picks, "choose": True})
    if ended := [one for one in attempts if one.record.ending]:
        title = f"Compare {counted(len(ended), 'attempt')}" if len(ended) > 1 else "Compare"
        yield Lens(span, title, "specflow.compare", argument)
    if (good := sum(one.status == "success" and not has_adopted(run, one) for one in ended)) and is_at_rest(run):
        yield Lens(span, "Adopt…" if good > 1 else "Adopt", "specflow.adopt", argument)
    for adopted in (one for one in ended if has_adopted(run, one) and name not in after.undone):
        yield Lens(span, f"{MARKS['success']} {attempts[adopted]} adopted")
    if unfinished := {one: called for one, called in attempts.items() if not one.record.ending}:
        yield from _unfinished(span, unfinished, Lens(span, "Stop", "specflow.stopAttempts", argument))
    elif ended and (last := ended[-1]).status == "error":
        yield Lens(span, f"{MARKS['error']} {attempts[last]}: {one_line(last.error or 'error', 100)}", is_last=True)


def _called(run: RunView, attempt: Attempt) -> str:
    """Each run numbers its attempts from 1."""
    inside = f" at {shown_address(run.record, attempt.node)}" * ("/" in attempt.node)
    return f"attempt {attempt.number}{inside}" + f" of run {attempt.of[:6]}" * (attempt.of != run.id)


def has_adopted(run: RunView, attempt: RunView) -> bool:
    rewind, of = run.header.rewind, attempt.header.attempt
    return bool(rewind and of and (of.of, of.number) == (run.header.continued_from, rewind.attempt))


def _can_be_tried(run: RunView, name: Address) -> bool:
    if name not in run.header.nodes or not run.header.git or run.header.rehearsal:
        return False
    node = run.record.nodes[name]
    has_agent = node.usage.turns > 0 if run.record.is_container(name) else can_be_tried(run.record, name)
    return has_agent and node.activations > 0 and is_at_rest(run)


def _unfinished(span: Span, attempts: dict[RunView, str], stop: Lens) -> Iterator[Lens]:
    if running := [called for one, called in attempts.items() if one.status == "running"]:
        which = running[0] if len(running) == 1 else counted(len(running), "attempt")
        yield Lens(span, f"{MARKS['running']} {which} running")
    held = {one: called for one, called in attempts.items() if one.status != "running"}
    for attempt, called in held.items():
        yield Lens(span, f"{MARKS[attempt.status]} {called} {attempt.status}")
        if attempt.status == "interrupted":
            yield Lens(span, "Play", "specflow.play", {"runId": attempt.id})
        for question in attempt.waiting:
            yield from answers(span, attempt, question)
    yield stop
    for attempt, called in held.items():
        for question in attempt.waiting:
            yield from question_text(span, question, f"{called}: " * (len(held) > 1))


def _again(span: Span, title: str, run: RunView, **how: object) -> Lens:
    return Lens(span, title, "specflow.continue", {"runId": run.id, **how, "stop": True, "confirm": True})
