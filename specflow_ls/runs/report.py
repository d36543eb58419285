"""A run as Markdown, for a pull request or a job's summary.

Each section has a size of its own. Together they stay under the 65,536 characters that a pull request's text may have.
"""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import tree_owner
from specflow_ls.engine.usage import Usage
from specflow_ls.runs.conditions import Evaluated
from specflow_ls.runs.course import Course, Visit, change_name, course_of
from specflow_ls.runs.handled import other_notices, with_failures
from specflow_ls.runs.items import FailedItem, failed_items, items_around, tally, without_item_notices
from specflow_ls.runs.observe import Run
from specflow_ls.runs.outputs import declared_outputs, own_exit_code
from specflow_ls.runs.publishing import Publisher
from specflow_ls.runs.secrets import secrets_of_run
from specflow_ls.runs.status import item_counts
from specflow_ls.runs.store.snapshot import read_state
from specflow_ls.runs.undone import undone_nodes
from specflow_ls.runs.work_branches import where_work_is
from specflow_ls.text import counted, dollars, duration, listed
from specflow_ls.workflow.nodes import NODE_KINDS, Check
from specflow_ls.workflow.value_types import as_text

Item = TypeVar("Item")

_UNFINISHED = ("running", "paused", "interrupted", "cancelled")
_LIST_BYTES = 6_000
_SHORT_LIST_BYTES = 3_000
_RESULT_BYTES = 10_000
_OUTPUT_BYTES = 2_000
_MOST_OUTPUTS = 2
_MOST_DECLARED = 20
_MOST_WORKTREES = 2


def report_of(run: Run) -> str:
    run.check_undamaged()
    root = run.folder.workspace.root
    trees = [root / tree.made.path for tree in run.record.evidence.trees.values() if tree.made]
    places = {Path.home(): "~"} | dict.fromkeys([root, run.checkout or root, *trees], ".")
    publisher = Publisher(secrets_of_run(run.folder.workspace, read_state(run.folder)), places)
    return "\n\n".join(filter(None, _Report(run, course_of(run), publisher).blocks())) + "\n"


class _Report:
    def __init__(self, run: Run, course: Course, publisher: Publisher) -> None:
        self._run = run
        self._course = course
        self._span = publisher.span
        self._block = publisher.block

    def blocks(self) -> Iterator[str]:
        yield from self._standing()
        sections = {
            "Outputs" if self._run.header.outputs else "Result": self._result(),
            "Items": self._items(),
            "Handled failures": self._handled(),
            "Path": self._path(),
            "Verdicts": self._verdicts(),
            "Checks": self._checks(),
            "Changes": self._changes(),
            "Cost": self._cost(),
        }
        for title, section in sections.items():
            if blocks := list(filter(None, section)):
                yield from [f"### {title}", *blocks]

    def _node(self, name: str) -> str:
        return self._span(self._run.shown(name))

    def _standing(self) -> Iterator[str]:
        run, span = self._run, self._span
        kind = "Rehearsal" if run.header.rehearsal else "Run"
        code = f" (exit code {own_exit_code(run)})" if own_exit_code(run) else ""
        status = f"{run.status}{code}{with_failures([one.node for one in run.record.handled])}"
        yield f"## {kind} {span(run.id)} of {span(run.header.name)}: {status}"
        if run.header.rehearsal:
            yield "This was a rehearsal. Its replies, verdicts and checks are scripted, and no file was changed."
        if run.header.continued_from:
            yield f"It continues run {span(run.header.continued_from)}, whose finished work is included."
        if edits := sum(not one.from_file for one in run.record.revisions):
            yield f"Its workflow was edited {counted(edits, 'time')} during the run."
        if run.error:
            yield self._block(run.error, _OUTPUT_BYTES)
        notes = [f"It waits for an answer: {span(question.text, 500)}" for question in run.waiting]
        notes += [
            f"Note: {span(notice, 500)}" for notice in without_item_notices(run.record, other_notices(run.record))
        ]
        yield _bullets(notes, str, _SHORT_LIST_BYTES)

    def _result(self) -> Iterator[str]:
        if self._run.header.outputs:
            yield from self._outputs()
        elif self._run.status == "success" and (result := self._run.result) and result.text.strip():
            yield f"From the step {self._node(result.node)}:"
            yield self._block(result.text, _RESULT_BYTES)

    def _outputs(self) -> Iterator[str]:
        outputs = [(name, as_text(value).strip()) for name, value in declared_outputs(self._run).items()]
        shown = outputs[:_MOST_DECLARED]
        long = {name: text for name, text in shown if "\n" in text or len(text.encode()) > 100}
        yield "\n".join(f"- {self._span(name, 40)}: {self._span(text)}" for name, text in shown if name not in long)
        for name, text in long.items():
            yield f"{self._span(name, 40)}:"
            yield self._block(text, (_RESULT_BYTES - _OUTPUT_BYTES) // len(long))
        if more := len(outputs) - len(shown):
            yield f"And {counted(more, 'more output')}."

    def _items(self) -> Iterator[str]:
        def failure(one: FailedItem) -> str:
            return f"{self._span(one.address)} ({self._span(one.value)}) failed: {self._span(one.error, 300)}"

        run, record = self._run, self._run.record
        outer = (
            name for name, info in record.header.nodes.items() if info.each and not any(items_around(record, name))
        )
        lists = [f"{self._node(name)}: {tally(counts)}" for name in outer if (counts := item_counts(record, name))]
        yield _bullets(lists, str, _OUTPUT_BYTES // 4)
        yield _bullets(failed := failed_items(record), failure, _OUTPUT_BYTES)
        if failed and run.finished:
            again = f"specflow continue {run.id} --from {failed[0].address}"
            yield f"This runs an item again: {self._span(again, 300)}"

    def _handled(self) -> Iterator[str]:
        def failure(one: ev.FailureCaught) -> str:
            return f"{self._node(one.node)} took its error edge: {self._span(one.error, 300)}"

        record = self._run.record
        caught = [one for one in record.handled if not record.is_item(one.node)]
        yield _bullets(caught, failure, _OUTPUT_BYTES, keep_end=True)

    def _path(self) -> Iterator[str]:
        def stop(visit: Visit) -> str:
            ending = f" ({self._span(visit.branch)})" if visit.branch else " (error)" * visit.is_bad
            return self._node(visit.node) + ending

        outer = [visit for visit in self._course.visits if not any(items_around(self._run.record, visit.node))]
        stops, omitted = _fitting(outer[::-1], stop, _SHORT_LIST_BYTES)
        unfinished = [name for name in self._run.record.nodes if self._run.node_status(name) in _UNFINISHED][:8]
        yield " → ".join(
            [
                *[f"({omitted} earlier)"] * bool(omitted),
                *reversed(stops),
                *(f"{self._node(name)} ({self._run.node_status(name)})" for name in unfinished),
            ]
        )

    def _verdicts(self) -> Iterator[str]:
        gates = [visit for visit in self._course.visits if visit.kind == "gate"]
        yield _bullets(gates, self._judgement, _LIST_BYTES, keep_end=True)
        yield _bullets(self._course.conditions, self._condition, _OUTPUT_BYTES, keep_end=True)
        decisions = [made for node in self._run.record.nodes.values() for made in node.decisions]
        yield _bullets(decisions, self._decision, _SHORT_LIST_BYTES, keep_end=True)

    def _checks(self) -> Iterator[str]:
        checks = [visit for visit in self._course.visits if issubclass(NODE_KINDS[visit.kind], Check)]
        checks = [visit for visit in checks if visit.kind != "wait" or visit.is_bad]
        checks = [visit for visit in checks if not self._run.record.is_item(visit.node)]  # their node sums them up
        yield _bullets(checks, self._judgement, _LIST_BYTES, keep_end=True)
        latest = {visit.node: visit for visit in checks}.values()
        for visit in [visit for visit in latest if visit.is_bad and visit.output.strip()][-_MOST_OUTPUTS:]:
            yield f"The last output of {self._node(visit.node)}:"
            yield self._block(visit.output, _OUTPUT_BYTES, keep_end=True)

    def _judgement(self, visit: Visit) -> str:
        again = f", activation {visit.activation}" if visit.activation > 1 else ""
        outcome = self._span(visit.branch) if visit.branch else "error"
        return f"{self._node(visit.node)}{again}: **{outcome}** {self._span(visit.reason, 600)}".rstrip()

    def _condition(self, evaluation: tuple[str, Evaluated]) -> str:
        node, one = evaluation
        taken = "taken" if one.holds else "not taken"
        read = f", with {self._span(one.why, 300)}" if one.why else ""
        return f"{self._node(node)}, {self._span(one.subject)}: **{taken}** by {self._span(one.when, 200)}{read}"

    def _decision(self, made: ev.Decided) -> str:
        who = "the run" if made.why else "a person"
        return f"{self._node(made.node)}, decided by {who}: {self._span(str(made), 600)}"

    def _changes(self) -> Iterator[str]:
        run, course = self._run, self._course
        if not run.header.git:
            yield "" if run.header.rehearsal else "Changes were not recorded, because there is no git repository."
            return
        where = f", on the branch {self._span(where_work_is(run.record, run.checkout))}" if run.checkout else ""
        yield f"{counted(len(course.changes), 'file')} changed{where}."
        if undone := undone_nodes(run):
            yield f"The changes of {self._span(listed(undone), 300)} have since been taken back."
        yield _bullets(course.changes, self._change, _LIST_BYTES)
        for tree, changes in list(course.unmerged.items())[:_MOST_WORKTREES]:
            kind, _, name = tree_owner(tree).partition(" ")
            yield f"Not merged, in the worktree of {kind} {self._node(name)}:"
            yield _bullets(changes, self._change, _OUTPUT_BYTES)
        if (more := len(course.unmerged) - _MOST_WORKTREES) > 0:
            yield f"The work in {counted(more, 'more worktree')} is not merged either."

    def _change(self, change: ev.FileChange) -> str:
        return f"{self._span(change_name(change), 300)} ({change.status})"

    def _cost(self) -> Iterator[str]:
        record = self._run.record
        if self._run.header.rehearsal:
            return
        used = [(name, node.usage) for name, node in record.nodes.items() if node.usage.turns or node.usage.seconds]
        lacks_cost = any(usage.turns and usage.cost_usd is None for _, usage in used)
        used = [pair for pair in used if "/" not in pair[0]]  # which include what is inside them
        used.sort(key=lambda pair: (pair[1].cost_usd or 0, pair[1].seconds), reverse=True)
        rows, omitted = _fitting(
            used, lambda pair: _row(self._span(pair[0]).replace("|", r"\|"), pair[1]), _SHORT_LIST_BYTES
        )
        head = ["| node | turns | time | tokens | cost |", "|---|--:|--:|--:|--:|"]
        more = [f"| {omitted} more | | | | |"] * bool(omitted)
        yield "\n".join([*head, *rows, *more, _row("**all agents**", record.usage)])
        if lacks_cost:
            yield "A dash stands for what an agent did not report, which the total lacks."


def _row(name: str, usage: Usage) -> str:
    tokens = "-" if usage.tokens is None else f"{usage.tokens:,}"
    cost = "-" if usage.cost_usd is None else dollars(usage.cost_usd)
    return f"| {name} | {usage.turns} | {duration(usage.seconds)} | {tokens} | {cost} |"


def _bullets(items: Sequence[Item], word: Callable[[Item], str], room: int, *, keep_end: bool = False) -> str:
    lines, omitted = _fitting(items[::-1] if keep_end else items, word, room)
    lines += [f"and {omitted} {'earlier' if keep_end else 'more'}"] * bool(omitted)
    return "\n".join(f"- {line}" for line in (lines[::-1] if keep_end else lines))


def _fitting(items: Sequence[Item], word: Callable[[Item], str], room: int) -> tuple[list[str], int]:
    """The first items in words, and how many had no room."""
    lines = []
    for line in map(word, items):
        if (room := room - len(line.encode()) - len(" → ".encode())) < 0:
            break
        lines.append(line)
    return lines, len(items) - len(lines)
