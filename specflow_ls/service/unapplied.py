"""An edit that a run lacks when it is about to go on: in its draft, or in its workflow's files."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import unified_diff
from functools import cached_property
from typing import NamedTuple

from specflow_ls.checks.analysis import Analysis
from specflow_ls.engine import events as ev
from specflow_ls.engine.revisions.constraints import EditConstraints
from specflow_ls.engine.state import State
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run
from specflow_ls.runs.revising import REFUSED, by_line, checked_edit, why_not_editable
from specflow_ls.runs.secrets import masked_workflow
from specflow_ls.runs.store.origin import claim
from specflow_ls.runs.store.snapshot import analyse_snapshot, differs, present_text, read_state
from specflow_ls.runs.texts import is_edited, last_taken
from specflow_ls.service.confirmed import new_to_run
from specflow_ls.service.drafts import base_of_draft, draft_path, revision_texts, unmarked, with_marked_lines
from specflow_ls.service.editing import propose
from specflow_ls.syntax.three_way import merged
from specflow_ls.syntax.tree import Mapping, Span
from specflow_ls.text import BOM, inert, listed
from specflow_ls.workflow.calls import called_texts
from specflow_ls.workflow.nodes import Step
from specflow_ls.workspace.agent_files import read_agents
from specflow_ls.workspace.local_files import write_private
from specflow_ls.workspace.reading import read_text
from specflow_ls.workspace.workflow_files import analyse_file, read_workflow_text


class Buffers(NamedTuple):
    """What an editor has. The rest is read from disk."""

    workflow: Analysis | None = None
    draft: str | None = None
    draft_base: int | None = None


@dataclass(frozen=True)
class Unapplied:
    run: Run
    proposal: ev.Proposal
    written: str  # as the person has it
    fault: str | None = None  # why it cannot be applied
    kept: list[str] = field(default_factory=list)  # edited nodes that have run for the last time

    @cached_property
    def id(self) -> str:
        """It changes with the edit, and once that can be applied."""
        return self._digest(can_apply=self.fault is None)

    def is_among(self, declined: list[str]) -> bool:
        return self.id in declined or self._digest(can_apply=True) in declined

    def _digest(self, *, can_apply: bool) -> str:
        about = (self.written, sorted((self.proposal.files or {}).items()), can_apply)
        return hashlib.sha256(ascii(about).encode()).hexdigest()

    @property
    def text(self) -> str:
        if self.proposal.from_draft:
            return f"Run {self.run.id[:6]} lacks an edit that was made in its Edit run text."
        kept, is_own = self.run.header.files, differs(self.proposal.file_text or "", last_taken(self.run)[0])
        others = [_called(name, one) for name, one in (self.proposal.files or {}).items() if kept.get(name) != one]
        names = [self.run.path.name] * (is_own or not others) + others
        return f"Run {self.run.id[:6]} lacks an edit that was made in {listed(names)}."

    @cached_property
    def notes(self) -> list[str]:
        if self.fault:
            return ["It cannot be applied.", *inert(self.fault).split("\n")]
        graph = analyse_snapshot(self.proposal.text, self.run.header.files | (self.proposal.files or {})).graph
        gained = new_to_run(self.run, graph.workflow).values() if graph else ()
        agents = [line for entry in gained if entry[0].startswith("Agent ") for line in entry]  # no diff shows these
        return [*[f"What has already run stays as it was: {listed(self.kept)}."] * bool(self.kept), *agents]

    def diff(self) -> list[str]:
        """Of the run's workflow and each of its files, with masks."""
        run, state = self.run, read_state(self.run.folder)
        old, new = (masked_workflow(run.folder, state, text) for text in (None, self.proposal.text))
        lines = _differences(run.path.name, old.shown, new.shown)
        for name, text in (self.proposal.files or {}).items():
            if (before := run.header.files.get(name, "")) != text:
                is_called = bool(called_texts({name: text}))
                sides = (masked_workflow(run.folder, state, one).shown if is_called else one for one in (before, text))
                lines += _differences(_called(name, text), *(old.secrets.mask(new.secrets.mask(one)) for one in sides))
        return lines

    def apply(self) -> None:
        if self.fault:
            raise Refusal("\n".join([self.text, *self.notes]), "invalid-workflow")
        propose(self.run.folder, self.proposal)
        self.run.refresh(quietly=True)

    def decline(self) -> None:
        """The person is not asked about the same edit again."""
        _remember(self.run, self.id)


def unapplied_edits(
    run: Run, buffers: Buffers | None = None, question: ev.Asked | None = None, *, with_declined: bool = False
) -> list[Unapplied]:
    """Before Play, or before the answer to `question`. Once one is applied, the others have to be found again."""
    if run.damage or run.finished or run.header.attempt:
        return []
    why_not = why_not_editable(run.record, abandoned=run.abandoned)
    if (why_not or question.kind == "consent") if question else not (run.abandoned or run.record.can_play):
        return []  # the run has not stood still, or will not go on
    claim(run.folder)  # before the file that its journal names is read
    buffers, declined = buffers or Buffers(), [] if with_declined else _declined(run)
    found = (_checked(one, why_not) for one in (_in_draft(run, buffers), _in_file(run, buffers.workflow)) if one)
    return [one for one in found if one and not one.is_among(declined)]


def is_at_work(run: Run) -> bool:
    return run.record.needs_runner and not run.abandoned


def note_while_at_work(run: Run, buffers: Buffers | None = None) -> str | None:
    """For an answer in the middle of a turn, or beside other items, when no edit can be applied. It is said once."""
    if run.damage or run.header.attempt or not is_at_work(run):
        return None
    claim(run.folder)
    try:
        edit, known = _in_file(run, buffers.workflow if buffers else None), _declined(run)
    except Refusal:  # a file that cannot be read must not keep an agent waiting
        return None
    if edit is None or edit.is_among(known) or (mark := f"told-{edit.id}") in known:
        return None
    _remember(run, mark)
    return f"{edit.text} It cannot take one while it is at work. Pause it, and Play then offers the edit."


def check_still_asked(run: Run, question: ev.Asked) -> None:
    """An edit withdraws a question that it has changed."""
    if all(one.id != question.id for one in run.waiting):
        raise Refusal("The edit is applied, and has changed what the run waits for. Look at it again.", "outdated")


def _checked(edit: Unapplied, why_not: str | None) -> Unapplied | None:
    if edit.fault or why_not:
        return replace(edit, fault=edit.fault or why_not)
    state = read_state(edit.run.folder)
    if state.record.needs_runner:  # which has died
        state.apply(ev.Interrupted())
    try:
        return edit if checked_edit(edit.run.folder, state, edit.proposal) else None
    except Refusal as refusal:
        return replace(edit, fault=with_marked_lines(str(refusal), edit.written).removeprefix(f"{REFUSED}\n"))


def _in_draft(run: Run, buffers: Buffers) -> Unapplied | None:
    try:
        written = read_workflow_text(draft_path(run)) if buffers.draft is None else buffers.draft
        text, named = unmarked(run, written)
    except Refusal:  # there is none, or it is not this run's
        return None
    base, applied = max(named or 0, buffers.draft_base or base_of_draft(run, named)), revision_texts(run)
    # A buffer may have been applied without being saved, which leaves an earlier revision on disk.
    if text in (applied if buffers.draft is None else [applied[-1], *applied[base - 1 : base]]):
        return None
    return Unapplied(run, ev.Proposal(text=text, base=base, by="person", from_draft=True), written)


def _in_file(run: Run, present: Analysis | None) -> Unapplied | None:
    if present is None and run.path.is_file():
        present = analyse_file(run.path, run.folder.workspace.root, read_agents(run.folder.workspace))
    if present is None or not present.text or not is_edited(run, present.text, present.files):
        return None

    def edit(text: str, file_text: str, files: dict[str, str]) -> Unapplied:
        proposal = ev.Proposal(text=text, base=run.record.revision, by="person", file_text=file_text, files=files)
        return Unapplied(run, proposal, present.text)

    if errors := present.own_errors:
        return replace(edit(present.text, present.text, present.files), fault="\n".join(by_line(present.text, errors)))
    taken_text, taken_files = last_taken(run)
    taken = analyse_snapshot(taken_text, dict(taken_files))
    text, files, kept = _without_the_past(read_state(run.folder), taken, present)
    if (graph := analyse_snapshot(text, files).graph) and taken.graph and graph.workflow == taken.graph.workflow:
        return None
    if (
        whole := merged(*(one.lstrip(BOM) for one in (taken_text, present_text(run.folder, run.record), text)))
    ) is None:
        fault = "The run has an edit of its own in the same lines. Make this one with Edit run."
        return replace(edit(text, text, files), fault=fault)
    return replace(edit(whole, text.lstrip(BOM), files), kept=kept)


def _without_the_past(state: State, taken: Analysis, present: Analysis) -> tuple[str, dict[str, str], list[str]]:
    """The file without its edits to nodes that cannot run again. Those are for the next run, and block nothing."""
    text, files = present.text, dict(present.files)
    if not (taken.graph and present.graph):
        return text, files, []
    old, new, fixed = taken.graph.nodes, present.graph.nodes, EditConstraints(state).fixed
    before, now = _node_spans(taken), _node_spans(present)
    kept = [name for name in now if name in fixed and name in before and old.get(name) != new.get(name)]
    for name in sorted(kept, key=now.__getitem__, reverse=True):
        text = text[: now[name].start] + taken.text[slice(*before[name])] + text[now[name].end :]
    ahead = {file for name, node in new.items() if name not in fixed for file in _prompt_files(node)}
    past = {file for name in kept for file in _prompt_files(old.get(name))}
    return text, taken.files | {name: one for name, one in files.items() if name not in past - ahead}, kept


def _prompt_files(node: object) -> list[str]:
    return [*node.prompt_file] if isinstance(node, Step) else []


def _node_spans(analysis: Analysis) -> dict[str, Span]:
    """From each node's key to the end of its value. One that is an alias has none."""
    root = analysis.tree.root
    if not (isinstance(root, Mapping) and isinstance(nodes := root.values.get("nodes"), Mapping)):
        return {}
    return {
        name: Span(key.start, key.start + len(analysis.text[key.start : nodes.values[name].end].rstrip()))
        for name, key in nodes.keys.items()
        if nodes.start <= key.start < nodes.values[name].start
    }


def _called(stored: str, text: str) -> str:
    """A run's file, as the workflow names it."""
    return next(iter(called_texts({stored: text})), stored)


def _differences(name: str, old: str, new: str) -> list[str]:
    sides = (inert(text.lstrip(BOM)).split("\n") for text in (old, new))
    lines = [*unified_diff(next(sides), next(sides), n=2, lineterm="")][2:]
    return [inert(name).replace("\n", "\\n"), *lines] if lines else []


def _remember(run: Run, mark: str) -> None:
    with suppress(OSError):
        write_private(run.folder.declined_edits, "\n".join([*_declined(run), mark]).encode())


def _declined(run: Run) -> list[str]:
    with suppress(OSError):
        return read_text(run.folder.declined_edits, errors="replace").split()
    return []
