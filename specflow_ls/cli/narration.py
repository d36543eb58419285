"""A run in words: a line for each thing that happens, and how to go on."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from specflow_ls.cli.workspace import current_workspace, shown
from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import MAIN_TREE, Address, holder, scope_of
from specflow_ls.engine.question_view import view_of
from specflow_ls.engine.record import NodeStatus
from specflow_ls.engine.usage import Usage
from specflow_ls.runs.conditions import evaluated_anywhere, file_of, graph_at
from specflow_ls.runs.handled import with_failures
from specflow_ls.runs.items import (
    failed_items,
    is_in_long_list,
    item_value,
    items_around,
    owner,
    tally,
    unmerged_trees,
    with_item,
    without_item_notices,
)
from specflow_ls.runs.observe import Change, Run, lost_session, tell_revision
from specflow_ls.runs.outputs import own_exit_code
from specflow_ls.runs.questions import shown_files
from specflow_ls.runs.status import counts_in
from specflow_ls.runs.work_branches import where_work_is
from specflow_ls.text import counted, duration, inert, listed, one_line, quoted
from specflow_ls.workflow.nodes import ERROR, Check, End, Merge

MARKS: dict[NodeStatus, tuple[str, str]] = {
    "pending": ("·", "dim"),
    "running": ("▸", "cyan"),
    "paused": ("‖", "yellow"),
    "interrupted": ("!", "yellow"),
    "success": ("✓", "green"),
    "error": ("✗", "red"),
    "skipped": ("-", "dim"),
    "cancelled": ("■", "yellow"),
}


_MOST_TOLD = 5  # of a summary's failed items, questions and worktrees
_MOST_POINTS = 30
# All that is told of a long list's items. Its counts stand for the rest.
_TROUBLES = ev.AttemptFailed | ev.FailureCaught | ev.HandedOver | ev.Asked


def label(run: Run) -> str:
    return f"{'Rehearsal' if run.header.rehearsal else 'Attempt' if run.header.attempt else 'Run'} {run.id}"


def heading(run: Run) -> str:
    note = " (scripted replies, no model, no files changed)" if run.header.rehearsal else ""
    link = f", continuing {run.header.continued_from}" if run.header.continued_from else ""
    if rewind := run.header.rewind:
        node = run.header.again_from or ""
        link += f" from {run.shown(node) if run.events_read else node}" + f", activation {rewind.activation}" * (
            rewind.activation > 1
        )
    return f"{label(run)} of {one_line(run.header.name)}{link}{note}"


def place(run: Run) -> str:
    """The workspace may lie far above the folder that the person is in."""
    if run.header.attempt:
        return "It works in a scratch tree"
    return inert(f"It works in {run.checkout or run.folder.workspace.root}")


def is_failure_end(run: Run, name: Address, revision: int) -> bool:
    """The journal gives every end that is reached the status "success"."""
    info = run.header.nodes.get(name)
    may_fail = (run.status != "success" or "/" in name) and info is not None and info.kind == "end"
    graph, own = file_of(graph_at(run, revision) if may_fail else None, name)
    return isinstance(end := graph and graph.nodes.get(own), End) and end.outcome == "failure"


class Narrator:
    """Give it every change, in order."""

    def __init__(self, run: Run, *, with_usage: bool) -> None:
        self._run = run
        self._with_usage = with_usage
        self._changed: dict[str, int] = {}
        self._merged: dict[str, set[str]] = {}
        self._refusals: dict[str, str | None] = {}
        self._restored: set[str] = set()  # whose next snapshot is of that
        self._has_continued = False
        self._usage: defaultdict[str | None, Usage] = defaultdict(lambda: Usage(turns=1))
        self._reasons: dict[str, ev.BranchPicked | ev.Checked] = {}

    def lines(self, change: Change) -> Iterator[tuple[NodeStatus, str]]:
        if self._is_routine(event := change.event):
            return
        points = self._points(event)
        if line := self._line(change):
            yield line[0], _without_repeats(line[1], points)
        yield from (("pending", point) for point in points)
        if isinstance(event, ev.NodeFinished) and event.conditions:
            for one in evaluated_anywhere(graph_at(self._run, change.revision), event):
                yield "pending" if one.holds else "skipped", f"{self._name(event.node)}: {one}"

    def _points(self, event: ev.Event) -> list[str]:
        """The list that a failed command has printed just before its last line, such as a review's findings."""
        checked = self._reasons.get(event.node) if isinstance(event, ev.NodeFinished) else None
        if not isinstance(checked, ev.Checked) or checked.branch != Check.BAD or not checked.exit_code:
            return []
        earlier = reversed(checked.output.rstrip().splitlines()[:-1])
        points = [*takewhile(lambda line: line.lstrip().startswith("- "), earlier)][::-1]
        more = [f"- and {len(points) - _MOST_POINTS:,} more"] * (len(points) > _MOST_POINTS)
        return [f"  {inert(point[:2100])}" for point in (*points[:_MOST_POINTS], *more)]

    def _is_routine(self, event: ev.Event) -> bool:
        node = event.nodes[0] if isinstance(event, ev.NodesSkipped) else getattr(event, "node", None)
        if not node or isinstance(event, _TROUBLES) or not is_in_long_list(self._run.record, node):
            return False
        return not (isinstance(event, ev.NodeFailed) and self._run.record.is_item(node))

    def _name(self, node: Address) -> str:
        return with_item(self._run.record, node)

    def _line(self, change: Change) -> tuple[NodeStatus, str] | None:
        name = self._name(node) if (node := getattr(change.event, "node", None)) else ""
        match event := change.event:
            case ev.ItemsListed():
                return "running", f"{name}: {counted(len(event.items), 'item')}"
            case ev.MergeTried(to_resolve=ev.Snapshot()):
                return "running", f"{name}: a conflict, which an agent is asked to resolve"
            case ev.MergeTried() if not event.merged:
                return "interrupted", f"{name}: {one_line(event.reason, 600)}"
            case ev.NodeStarted():
                again, doing = change.nodes[0].activation, "waiting" if self._kind(event) == "wait" else "running"
                return "running", f"{name}: {doing}" + (f" (activation {again})" if again > 1 else "")
            case ev.BranchPicked() | ev.Checked():
                self._reasons[event.node] = event
            case ev.NodeFinished():
                usage = self._usage.pop(event.node, None)
                self._merged.pop(event.node, None)
                inside = self._run.record.containers.get(scope_of(event.node, change.nodes[0].activation))
                usage = inside.usage if inside and inside.usage.turns else usage
                took = f" [{usage}]" if usage and self._with_usage else ""
                counts = counts_in(self._run.record, inside)
                files = f", {counted(changed, 'file')} changed" if (changed := self._changed.pop(event.node, 0)) else ""
                if (around := self._run.record.around(event.node)) and around.merge:
                    why = self._refusals.pop(event.node, None)
                    said = f"not resolved ({one_line(why, 300)})" if why else "resolved"
                    return "interrupted" if why else "success", f"{name}: {said}{took}"
                if change.nodes[0].status == "error":
                    return "error", f"{name}: error, which its error edge handles{files}{took}"
                if is_failure_end(self._run, event.node, change.revision):
                    return "error", f"{name}: ends in failure"
                if "/" in event.node and self._kind(event) in ("start", "end"):
                    return None  # its call has a line
                if self._kind(event) == "wait":
                    return "success", f"{name}: {self._waited(event)}"
                if isinstance(self._reasons.get(event.node), ev.Checked):  # "success" beside "fail" would mislead
                    mark: NodeStatus = "interrupted" if event.branch in (Check.BAD, Merge.BAD) else "success"
                    return mark, f"{name}: {self._decision(event).removeprefix(', branch ')}{files}"
                if counts:
                    return "interrupted" if counts["failed"] else "success", f"{name}: {tally(counts)}{took}"
                return "success", f"{name}: success{self._decision(event)}{files}{took}"
            case ev.ResolutionJudged():
                self._refusals[event.node] = event.reason
            case ev.TreeAfter() if self._kind(event) == "merge":  # it has one for each item
                (paths := self._merged.setdefault(event.node, set())).update(one.path for one in event.changes)
                self._changed[event.node] = len(paths)
            case ev.TreeAfter():
                self._changed[event.node] = len(event.changes) or self._changed.get(event.node, 0)
                if event.node in self._restored:
                    self._restored.remove(event.node)
                    self._changed[event.node] = 0
            case ev.Restored():
                self._restored.update([event.node] * bool(self._changed.get(event.node)))
                return "interrupted", f"{name}: its changes are taken back"
            case ev.Adopted():
                return "success", f"{name}: attempt {event.attempt} is its result"
            case ev.Rewound() if event.sessions:
                return "pending", f"a new conversation, with its history up to here: {self._listed(event.sessions)}"
            case ev.Used():
                self._usage[event.node].add(event)
            case ev.AttemptFailed():
                return "interrupted", f"{name}: {inert(event.error)} It will be tried again."
            case ev.FailureCaught():
                return "interrupted", f"{name}: failed: {one_line(event.error, 600)}"
            case ev.HandedOver():
                what = f"agent {quoted(event.agent)} takes session {quoted(self._run.shown(event.session))} over"
                return (
                    "interrupted",
                    f"{name}: {what}. {one_line(event.error or '', 600)}" if event.node else what,
                )
            case ev.BudgetSpent():
                return "error", f"budget: {one_line(event.text, 600)}"
            case ev.PauseRequested():
                return "paused", "pausing when the running turn has ended"
            case ev.Continued() if not self._has_continued:
                self._has_continued = True
                reused = [node.node for node in change.nodes if node.status == "success" or node.branch == ERROR]
                whole = set(reused)
                reused = [one for one in reused if holder(one) not in whole]
                return ("success", f"kept from the earlier run: {self._listed(reused)}") if reused else None
            case ev.NodeFailed() if self._run.record.is_item(event.node):
                return "error", f"{name}: failed: {one_line(event.error, 300)}"
            case ev.NodeFailed():
                return "error", f"{name}: error"
            case ev.NodesSkipped():
                return "skipped", f"{self._listed(event.nodes)}: skipped"
            case ev.Asked() if any(items_around(self._run.record, event.node)):
                return "paused", f"{name}: waits for an answer to {event.id}"
            case ev.Asked() if change.nodes:
                return "paused", f"{name}: paused"
            case ev.Answered():
                return "running", f"answered {event.id}: {one_line(event.choice)}"
            case ev.Revised():
                return "paused", tell_revision(change.revision, event)
            case ev.Supervised():
                refused = f" Its edit was refused. {event.refused}" if event.refused else ""
                return "interrupted" if refused else "success", f"supervisor: {one_line(event.reason)}{refused}"
            case ev.Decided() if event.why:
                return "running", f"{name}: decided {one_line(str(event), 600)}"
            case ev.Blocked() if event.reason:
                return "paused", f"{name}: waiting, because {event.reason}"
            case ev.SessionOpened() if event.lost and not event.planned:
                return "interrupted", inert(lost_session(event.session, event.lost))
            case ev.Interrupted() | ev.Played() | ev.RunEnded() if change.nodes:
                status = change.nodes[0].status
                return status, f"{self._listed([node.node for node in change.nodes])}: {status}"
        return None

    def _listed(self, names: Sequence[str]) -> str:
        return listed([*map(self._run.shown, names)])

    def _kind(self, event: ev.NodeStarted | ev.NodeFinished | ev.TreeAfter) -> str:
        info = self._run.header.nodes.get(event.node)  # a later edit may have removed it
        return info.kind if info else ""

    def _waited(self, event: ev.NodeFinished) -> str:
        checked = self._reasons.get(event.node)
        if isinstance(checked, ev.Checked) and checked.branch == event.branch:
            del self._reasons[event.node]
            return f"waited {duration(checked.seconds)}" if checked.seconds else "success"
        return f"success{self._decision(event)}"

    def _decision(self, event: ev.NodeFinished) -> str:
        if not event.branch:
            return ""
        picked = self._reasons.pop(event.node, None)
        if picked and picked.branch != event.branch:
            return f", branch {event.branch} (it picked {picked.branch}, which is spent)"
        return f", branch {event.branch}" + (
            f" ({one_line(picked.reason, 700 if isinstance(picked, ev.Checked) or picked.conditions else 160)})"
            if picked and picked.reason
            else ""
        )


def _without_repeats(line: str, points: list[str]) -> str:
    """A command's last line may go on with the points that are shown under it."""
    texts = (point.strip().removeprefix("- ")[:40] for point in points)
    starts = [start for text in texts if (start := line.find(f". {text}")) > 0]
    return f"{line[: min(starts)]}.)" if starts else line


def question_lines(run: Run, question: ev.Asked) -> list[str]:
    lines = [*(view := view_of(question)).lines("  ")]
    lines += [
        inert(f"Read {shown(file.path)}") + " (there is no such file)" * (not file.exists)
        for file in shown_files(run, question)
    ]
    items = reversed([*items_around(run.record, question.node)])
    about = [
        f"Question {question.id}, of item {run.shown(item)}: {item_value(run.record, item, 300)}" for item in items
    ]
    return [*about, view.text, *(f"    {line}" if line else "" for line in lines)]


def _option_lines(question: ev.Asked) -> list[str]:
    """What the choices mean, where their commands have only their ids."""
    options = (one for one in view_of(question).options if one.words.casefold() != one.id.casefold())
    return [f"    {inert(one.id)}: {one.description if one.title == one.id else one.words}" for one in options]


def outcome_lines(run: Run, work: Sequence[str] = ()) -> list[str]:
    """Where the run stands, and the commands that apply. `work` tells what came of it."""
    usage = run.record.nodes[attempt.node].last_usage if (attempt := run.header.attempt) else run.record.usage
    pausing = ", and pauses when its turn has ended" if run.status == "running" and run.record.pause_requested else ""
    code = f" (exit code {own_exit_code(run)})" if own_exit_code(run) else ""
    standing = f"{label(run)}: {run.status}{code}{with_failures([one.node for one in run.record.handled])}{pausing}"
    lines = [standing, *([inert(run.error)] if run.error else []), *work, *_failure_lines(run)]
    if usage.seconds and not run.header.rehearsal:
        is_partial = any(node.usage.tokens and node.usage.cost_usd is None for node in run.record.nodes.values())
        rest = ", and more for an agent that reports no cost" if usage.cost_usd and is_partial else ""
        lines.append(f"Used: {counted(usage.turns, 'turn')}, {usage}{rest}")
    if run.header.checkout and run.checkout:
        lines.append(inert(f"Branch: {where_work_is(run.record, run.checkout)}, in {shown(run.checkout)}"))
    if run.status != "running" and not run.header.attempt:
        lines += map(inert, _unmerged_lines(run))
    if _has_files(run.folder.artifacts):
        lines.append(inert(f"The run's own files are in {shown(run.folder.artifacts)}"))
    lines += map(inert, without_item_notices(run.record, run.record.evidence.notices))
    for question in run.waiting[:_MOST_TOLD]:
        lines += question_lines(run, question) + _option_lines(question)
    if more := run.waiting[_MOST_TOLD:]:
        lines.append(f"These wait too: {listed([f'{one.id} at {run.shown(one.node)}' for one in more])}.")
    ways = _ways_on(run)
    if ways and (root := run.folder.workspace.root) != current_workspace().root:
        lines.append(f"In {inert(shlex.quote(str(root)))}:")
    width = max((len(purpose) for purpose, _ in ways), default=0) + 1
    return lines + [f"  {purpose + ':':{width}} specflow {command}" for purpose, command in ways]


def _failure_lines(run: Run) -> list[str]:
    """The run's error may have named them already."""
    failed = failed_items(run.record)
    if not failed or (run.error and all(f"{one.address} (" in run.error for one in failed[:_MOST_TOLD])):
        return []
    lines = [f"  {one.address} ({one.value}): {one_line(one.error, 300)}" for one in failed[:_MOST_TOLD]]
    if more := failed[_MOST_TOLD:]:
        lines.append(f"  and {len(more):,} more: specflow status {run.id} {more[0].address.rpartition('/')[0]}")
    return [f"{counted(len(failed), 'item')} failed:", *lines]


def _unmerged_lines(run: Run) -> Iterator[str]:
    names = unmerged_trees(run.record)
    for name in names[: _MOST_TOLD if len(names) <= _MOST_TOLD else 1]:
        path = run.folder.workspace.root / (run.record.evidence.trees[name].path or "")
        where = f"It is kept in {shown(path)}" if path.exists() else f"Its worktree {shown(path)} is gone."
        yield f"The work of {owner(run.record, name)} is not merged. {where}"
    if len(names) > _MOST_TOLD:
        yield f'Nor is that in {len(names) - 1:,} more worktrees. "specflow status {run.id} --json" has their paths.'


def _has_files(folder: Path) -> bool:
    with suppress(OSError):
        return any(folder.iterdir())
    return False


def _ways_on(run: Run) -> list[tuple[str, str]]:
    ways = []
    for question in run.waiting[:_MOST_TOLD]:
        if not question.ends_with_play or run.status == "running":
            to = f" --to {question.id}"  # so that running it twice cannot answer the next question
            form = "".join(f" -D{inert(shlex.quote(field.name))}=…" for field in question.fields)
            for choice in question.choices:
                values = form if choice in question.form_choices else ""
                ways.append(("Answer", f"answer {run.id} {inert(shlex.quote(choice))}{values}{to}"))
        elif session := run.header.paused_session(question):
            ways.append(("Chat", f"resume {run.id} {run.shown(session)}"))
    if run.status != "running" and (run.abandoned or run.record.can_play) and not run.damage:
        ways.append(("Go on", f"play {run.id}"))
    if any(one.kind in ("checkpoint", "breakpoint") for one in run.waiting) and not run.record.failure:
        ways.append(("Edit", f"edit {run.id}"))
    if attempt := run.header.attempt:
        return ways + [("Adopt", f"continue {attempt.of} --attempt {attempt.number}")] * (run.status == "success")
    if run.status == "success" and run.was_edited:
        ways.append(("Keep", f"save {run.id} NAME"))
    if run.record.can_continue:
        ways.append(("Go on", f"continue {run.id}"))
    if run.finished:
        ways += [("Again", f"continue {run.id} --from {one.address}") for one in failed_items(run.record)[:1]]
    if run.status == "running":
        ways.append(("Follow", f"wait {run.id}"))
    if run.finished:
        has_changed = any(work.tree == MAIN_TREE and work.paths for work in run.record.evidence.intervals)
        parts = _changing_activations(run)
        ways += [("Whole diff", f"diff {run.id}")] * (has_changed and len(parts) > 1)
        ways += [
            (f"Diff of {label}" if len(parts) > 1 else "Diff", f"diff {run.id} {what}") for label, what in parts[-3:]
        ]
        ways += [("Undo", f"undo {run.id}")] * has_changed
        ways += [("Report", f"report {run.id}"), ("Read", f"logs {run.id}")]
        used = [name for name, session in run.record.sessions.items() if session.acp_session_id or session.lost]
        ways += [("Chat", f"resume {run.id} {run.shown(name)}") for name in used[:4]]
    return ways


def _changing_activations(run: Run) -> list[tuple[str, str]]:
    """Each with a label, and as `specflow diff` names it.

    The started file's own come last. What a scratch copy got is no change.
    """
    evidence = run.record.evidence
    in_copies = {one.node for one in evidence.intervals if (made := evidence.trees[one.tree].made) and made.is_copy}
    return [
        (
            one_line(run.shown(name), 24) + f" #{number}" * (run.record.nodes[name].activations > 1),
            inert(run.shown(name)) + f" --activation {number}" * (number != run.record.nodes[name].activations),
        )
        for name, activations in sorted(run.record.evidence.changes.items(), key=lambda one: "/" not in one[0])
        for number, changes in activations.items()
        if changes and name in run.record.nodes and name not in in_copies
    ]
