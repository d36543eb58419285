"""Holds a step's report against what git saw. Nothing that the report says about itself is believed."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass
from typing import Any

from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import Address, TreeId
from specflow_ls.engine.evidence import HEAD, Evidence, changed_paths
from specflow_ls.engine.replies import read_output
from specflow_ls.text import one_line
from specflow_ls.workflow.nodes import Audit

NO_EVIDENCE = "There is no evidence for the files, because this is not a git repository."
_MOST_NAMED = 50


def _list_of(required: list[str], *optional: str) -> dict[str, Any]:
    fields: dict[str, Any] = {key: {"type": "string"} for key in required} | {key: {} for key in optional}
    fields |= {"taskId": {"type": ["string", "number"]}} if "taskId" in fields else {}
    return {"type": "array", "items": {"type": "object", "required": required, "properties": fields}}


REPORT_SCHEMA: dict[str, Any] = {
    "type": "object",
    "required": ["completed", "filesChanged"],
    "properties": {
        "completed": _list_of(["taskId"], "task"),
        "incomplete": _list_of(["taskId"], "task", "reason"),
        "filesChanged": _list_of(["path"], "summary"),
        "issues": _list_of([], "kind", "detail", "relatedTaskId"),
    },
}


@dataclass(frozen=True)
class ObservedChanges:
    """A tree now, against the step's baseline. `locate` gives the paths that a declared one may mean."""

    tree: TreeId
    now: ev.Snapshot
    changes: list[ev.FileChange]
    locate: Callable[[str], list[str]]
    excused: Sequence[str] = ()  # paths that a person is expected to edit, unless they are protected
    by_other_runs: Set[str] = frozenset()


def audit(
    name: Address, node: Audit, step: Address, reply: str, evidence: Evidence, observed: ObservedChanges | None
) -> ev.Checked:
    found = read_output(reply, REPORT_SCHEMA, lambda one: {str(task["taskId"]) for task in one["completed"]})
    faults = found.faults
    report: dict[str, Any] = {key: [] for key in REPORT_SCHEMA["properties"]} | (
        {} if faults else json.loads(found.text, parse_float=str)  # task 1.10 is not task 1.1
    )
    for task in (*report["completed"], *report["incomplete"]):
        task["taskId"] = str(task["taskId"]).strip()
    problems = (
        [f"The reply has no report of the form {_FORM}: {'; '.join(faults)}."] if faults else list(_tasks(node, report))
    )
    files = _Files(node, step, evidence, observed, report) if observed else None
    problems += files.problems() if files and not faults else []
    attention = [
        f"{len(report[key])} {words}"
        for key, words in (("incomplete", "incomplete"), ("issues", "reported as issues"))
        if report[key]
    ]
    finding = {
        "passed": not problems,
        "needsAttention": bool(problems or attention or not files),
        "problems": problems,
        "evidence": "git" if files else NO_EVIDENCE,
        "tree": observed.now.tree if observed else None,
        "changed": sorted(files.changed - {HEAD}) if files else [],
        **{key: report[key] for key in ("completed", "incomplete", "issues")},
    }
    fine = ", ".join([f"{len(report['completed'])} completed", *attention]) + "."
    return ev.Checked(
        node=name,
        branch=node.BAD if problems else node.GOOD,
        reason=_storable(" ".join([*(problems or [fine]), *([] if files else [NO_EVIDENCE])])),
        output=_storable(json.dumps(finding, indent=2, ensure_ascii=False)),
        step=step,
        undeclared=sorted(files.undeclared) if files and not faults else [],
        foreign=sorted(files.undeclared - files.own) if files and not faults else [],
    )


_FORM = (
    "{completed: [{taskId, task}], incomplete: [{taskId, task, reason}], filesChanged: [{path, summary}], issues: []}"
)


def _storable(text: str) -> str:
    return text.encode("utf-8", "replace").decode()  # a file's name may not be UTF-8


def _named(what: str, names: set[str] | list[str]) -> Iterator[str]:
    if names:
        more = f", and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
        yield f"{what}: {', '.join(one_line(name, 300) for name in sorted(names)[:_MOST_NAMED])}{more}."


def _tasks(node: Audit, report: dict[str, Any]) -> Iterator[str]:
    reported = Counter(task["taskId"] for task in (*report["completed"], *report["incomplete"]))
    yield from _named("Tasks that are neither completed nor incomplete", set(node.tasks) - set(reported))
    yield from _named("Tasks that were not assigned", set(reported) - set(node.tasks))
    yield from _named("Tasks that are reported twice", [task for task in reported if reported[task] > 1])


class _Files:
    def __init__(
        self, node: Audit, step: Address, evidence: Evidence, observed: ObservedChanges, report: dict[str, Any]
    ) -> None:
        def under(folders: list[str], paths: set[str]) -> set[str]:
            starts = tuple(observed.locate(folder)[0] + "/" for folder in folders)
            return {path for path in paths if f"{path}/".startswith(starts)}

        self.own, others = evidence.touched(step, observed.tree)
        baseline = evidence.baselines[step][0]
        net = changed_paths(observed.changes, baseline, observed.now)
        # What only other nodes changed is theirs. What no node changed stays, until a person accepts it.
        self.changed = net - ((others | observed.by_other_runs) - self.own)
        meanings = [observed.locate(file["path"]) for file in report["filesChanged"]]
        declared = {next((path for path in paths if path in self.changed), paths[0]) for paths in meanings} - {HEAD}
        self.changed -= {*observed.excused} - declared - under(node.protect, self.changed)
        blamed = self.changed - evidence.accepted[step]
        renamed = {change.old_path for change in observed.changes if change.path in declared}
        self.undeclared = blamed - declared - renamed
        self._unchanged = declared - self.changed
        self._idle = (
            [] if blamed - {HEAD} or node.allow_no_changes else [task["taskId"] for task in report["completed"]]
        )
        self._trespass = under(node.protect, blamed)
        unknown = {*(observed.now.unreadable or ())}
        needed = [*declared, *(observed.locate(path)[0] for path in node.protect)]
        self._unknown = (unknown - {*(baseline.unreadable or ())}) | under(node.protect, unknown)
        self._unknown |= {path for path in unknown if any(f"{one}/".startswith(f"{path}/") for one in needed)}
        replaced, guarded = evidence.approved_work(step), blamed - under(node.may_revert, blamed)
        self._undone = {
            one.path for one in observed.changes if one.path in guarded and replaced.get(one.path, "") == one.after
        }

    def problems(self) -> Iterator[str]:
        if HEAD in self.undeclared:
            yield "HEAD has moved. The work is to stay uncommitted, on the commit that it began on."
        yield from _named("Cannot be read, so there is no evidence", self._unknown)
        yield from _named("Changed, but not declared", self.undeclared - {HEAD})
        yield from _named("Declared, but git sees no change", self._unchanged)
        yield from _named("Completed, although no file has changed", self._idle)
        yield from _named("Changed, although protected", self._trespass)
        yield from _named("Put back, which undoes approved work of an earlier step", self._undone)
