"""The mechanical steps of an `apply`. Each reads the run's own journal, and is safe to repeat."""

import json
from typing import Any

from specflow_ls.engine.audit import NO_EVIDENCE
from specflow_ls.recipes.openspec.plan import ApplyPlan, Group
from specflow_ls.recipes.openspec.review import hunks_in, review_problems
from specflow_ls.recipes.openspec.tasks_file import TasksFile
from specflow_ls.recipes.openspec.tool import Change, OpenSpec
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run
from specflow_ls.runs.trees import repository_of
from specflow_ls.wording import counted, listed, one_line, quoted, tail
from specflow_ls.workflow.nodes import Check

Result = tuple[bool, list[str]]  # whether it passed, and what it prints. The last line sums it up


def carry_out(step: str, plan: ApplyPlan, run: Run, number: int | None) -> Result:
    steps = _Steps(plan, run)
    if whole := {"begin": steps.begin, "take-back": steps.take_back, "finish": steps.finish}.get(step):
        return whole()
    group = next((group for group in plan.groups if group.number == number), None)
    if group is None or any(group.node(what) not in run.record.nodes for what in ("audit", "review", "tick")):
        raise Refusal(f"The plan or the workflow has no group {number}.")
    return {"hunks": steps.hunks, "check": steps.check, "tick": steps.tick}[step](group)


class _Steps:
    def __init__(self, plan: ApplyPlan, run: Run) -> None:
        self._plan = plan
        self._run = run
        self._nodes = run.record.nodes
        self._tool = OpenSpec(run.folder.workspace.root, plan.program, plan.store)
        self._caveat = [] if run.header.git else [NO_EVIDENCE]

    def begin(self) -> Result:
        if {task.id: task.description for task in self._change().open} != self._plan.tasks:
            return False, ['The open tasks are no longer those of this plan. "specflow apply" writes a new one.']
        return True, [f"{counted(len(self._plan.tasks), 'task')} to do."]

    def hunks(self, group: Group) -> Result:
        completed = [task["taskId"] for task in self._finding(group)["completed"]]
        lines = [f"The worker says that these tasks are completed: {', '.join(completed) or 'none'}."]
        if (hunks := self._hunks(group)) is None:
            return True, [*lines, "There is no diff, and so no hunk to name. Read the files themselves.", NO_EVIDENCE]
        made = self._run.record.evidence.trees[group.node("worker")].made
        lines += [f"The changed files are in {made.path if made else ''}, and not yet in your folder."]
        return True, [
            *lines,
            *(f"\n=== {name}\n{text.rstrip()}" for name, text in hunks.items()),
            f"\n{counted(len(hunks), 'hunk')}.",
        ]

    def check(self, group: Group) -> Result:
        problems = self._problems(group)
        # Before its tick node has begun, no tick of a group is ours.
        unticked = [other for other in self._plan.groups if not self._nodes[other.node("tick")].activations]
        if stray := self._mark([task_id for other in unticked for task_id in other.tasks], done=False):
            problems.append(f"Only Specflow ticks tasks, so these ticks were taken back: {listed(stray)}.")
        if problems:
            return False, [
                *problems,
                *self._caveat,
                f"{counted(len(problems), 'problem')}. {one_line(problems[0], 300)}",
            ]
        return True, [" ".join(["The audit and the review agree with the report.", *self._caveat])]

    def tick(self, group: Group) -> Result:
        change, finding = self._change(), self._finding(group)
        file, done = TasksFile(change), {task.id for task in change.tasks if task.done}
        accepted = set() if self._problems(group) else {task["taskId"] for task in finding["completed"]}
        reasons = {task["taskId"]: one_line(str(task.get("reason", "")), 1000) for task in finding["incomplete"]}
        left = {}
        for task_id, text in group.tasks.items():
            if doubt := file.doubt_about(task_id, text):
                left[task_id] = doubt
            elif task_id not in accepted | done:
                left[task_id] = (
                    f"Task {task_id}, {quoted(text)}, is not done: {reasons.get(task_id) or 'it was not accepted.'}"
                )
        file.mark(accepted - left.keys(), done=True)
        issues = [f"The worker notes: {one_line(str(issue.get('detail', '')), 1000)}" for issue in finding["issues"]]
        count = f"{len(group.tasks) - len(left)} of {counted(len(group.tasks), 'task')} ticked."
        return not left, [*left.values(), *issues, " ".join([count, *self._caveat])]

    def take_back(self) -> Result:
        """It always fails, since it stands for the gate that has."""
        self._mark(list(self._plan.tasks), done=False)
        lines = []
        for name in ("audit-fix", "validate", *(name for name in self._nodes if name.startswith("verify-"))):
            if name in self._nodes and (node := self._nodes[name]).branch == Check.BAD:
                command = dict(enumerate(self._plan.verify, 1)).get(int(name[7:])) if name[7:].isdecimal() else None
                lines += [
                    f"{command or name} failed:",
                    node.reason or "" if name == "audit-fix" else tail(node.output or "", 200),
                ]
                if name != "audit-fix":
                    break  # the later ones did not run in this pass
        return False, [*lines, "The integration gate failed, so this run's ticks are taken back."]

    def finish(self) -> Result:
        self._mark(list(self._plan.tasks), done=True)
        if left := self._change().open:
            return False, [
                f"The gate passed, but OpenSpec still lists open tasks: {listed([task.id for task in left])}."
            ]
        findings = (self._finding(group) for group in self._plan.groups)
        issues = [one_line(str(issue.get("detail", "")), 1000) for finding in findings for issue in finding["issues"]]
        lacks = [*self._caveat, *([] if self._plan.verify else ["No build or test command was run."])]
        result = "done, without evidence." if lacks else f"done. Passed: {'; '.join(self._plan.verify)}."
        noted = [f"The workers noted {counted(len(issues), 'issue')}: see the logs."] if issues else []
        archive = f"You can archive it: {' '.join(self._tool.line('archive', self._plan.change))}"
        return True, [
            *(f"A worker notes: {issue}" for issue in issues),
            " ".join([f"{self._plan.change} is {result}", *lacks, *noted, archive]),
        ]

    def _change(self) -> Change:
        return self._tool.ready_change(self._plan.change)

    def _mark(self, task_ids: list[str], *, done: bool) -> list[str]:
        """Only tasks that are still what the plan took them for."""
        if not task_ids:
            return []
        change, planned = self._change(), self._plan.tasks
        same = [task.id for task in change.tasks if task.id in task_ids and planned[task.id] == task.description]
        return TasksFile(change).mark(same, done=done)

    def _finding(self, group: Group) -> dict[str, Any]:
        return dict(json.loads(self._nodes[group.node("audit")].output or ""))

    def _hunks(self, group: Group) -> dict[str, str] | None:
        if (tree := self._run.record.evidence.trees.get(group.node("worker"))) is None:
            return None
        return hunks_in(repository_of(self._run.folder.workspace).patch(tree.origin, tree.last))

    def _problems(self, group: Group) -> list[str]:
        finding, review = self._finding(group), self._nodes[group.node("review")].output
        if not finding["passed"] or review is None:
            return list(finding["problems"]) or ["There is no review."]
        return list(review_problems(group, finding, review, self._hunks(group)))
