"""The mechanical steps of an `apply`. Each reads the run's own journal, and is safe to repeat."""

import json
from typing import Any

from specflow_ls.engine.addresses import TreeId
from specflow_ls.engine.nodes.audit import NO_EVIDENCE
from specflow_ls.recipes.openspec.plan import ApplyPlan, Group
from specflow_ls.recipes.openspec.review import hunks_in, review_problems
from specflow_ls.recipes.openspec.tasks_file import TasksFile
from specflow_ls.recipes.openspec.tool import Change, OpenSpec
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run
from specflow_ls.runs.trees import trees_of
from specflow_ls.text import counted, listed, one_line, tail
from specflow_ls.workflow.nodes import Check

Result = tuple[bool, list[str]]  # whether it passed, and what it prints. The last line sums it up
_TICKED = "Ticked: "  # begins the output of `tick`, where the later steps look it up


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
        self._nodes = {str(name): node for name, node in run.record.nodes.items()}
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
        lines += ["The files in your folder are as they were before this work."]
        numbered = (f"\n=== {name}\n{text.rstrip()}" for name, text in hunks.items())
        return True, [*lines, *numbered, f"\n{counted(len(hunks), 'hunk')}."]

    def check(self, group: Group) -> Result:
        finding, review = self._finding(group), self._nodes[group.node("review")].output
        problems = list(finding["problems"])
        if finding["passed"]:
            problems += review_problems(group, finding, review or '{"tasks": []}', self._hunks(group))
            problems += self._changes_since_audit(group)
        foreign = [key for other in self._plan.groups for key in other.tasks if key not in self._may_be_ticked(other)]
        if stray := self._mark(foreign, done=False):
            problems.append(f"Only Specflow ticks tasks, so these ticks were taken back: {listed(stray)}.")
        if problems:
            return False, [
                *problems,
                *self._caveat,
                f"{counted(len(problems), 'problem')}. {one_line(problems[0], 300)}",
            ]
        return True, [" ".join(["The audit and the review agree with the report.", *self._caveat])]

    def tick(self, group: Group) -> Result:
        """The check has passed, or a person has overruled it. That can stand in for a review, but not for an audit."""
        file, finding, may_be_ticked = TasksFile(self._change()), self._finding(group), self._may_be_ticked(group)
        accepted = {task["taskId"] for task in finding["completed"] if finding["passed"]}
        reasons = {task["taskId"]: one_line(str(task.get("reason", "")), 1000) for task in finding["incomplete"]}
        left = {}
        for key, text in group.tasks.items():
            if (task := file.find(key, text)) is None:
                left[key] = f"is no longer in {file.path.name}. Put this text back: {text}"
            elif key not in accepted and not (task.done and key in may_be_ticked):
                why = reasons.get(key) or "its report did not pass the audit."
                left[key] = f"is not done: {why}\n  If it is, tick it yourself: {text}"
            elif not task.done and file.has_open_twin(task):
                left[key] = f"has several unticked lines. Tick the right one yourself: {text}"
        ticked = [key for key in group.tasks if key not in left]
        self._mark(ticked, done=True)
        self._mark(list(left), done=False)
        lines = [_TICKED + " ".join(ticked)] if ticked else []
        lines += [f"Task {key} {why}" for key, why in left.items()]
        lines += [f"The worker notes: {issue}" for issue in self._issues(group)]
        return not left, [
            *lines,
            " ".join([f"{len(ticked)} of {counted(len(group.tasks), 'task')} ticked.", *self._caveat]),
        ]

    def take_back(self) -> Result:
        """It always fails, since it stands for the gate that has."""
        back, lines = self._mark(list(self._plan.tasks), done=False), []
        if "audit-fix" in self._nodes and self._nodes["audit-fix"].branch == Check.BAD:
            lines += ["The audit of the last fix failed:", self._nodes["audit-fix"].reason or ""]
        checks = {"validate": "validate", **{f"verify-{n}": line for n, line in enumerate(self._plan.verify, 1)}}
        failed = [name for name in checks if name in self._nodes and self._nodes[name].branch == Check.BAD]
        for name in failed[:1]:  # the later ones did not run in this pass
            lines += [f"{checks[name]} failed:", tail(self._nodes[name].output or "", 200)]
        return False, [*lines, "The integration gate failed." + f" Ticks taken back: {listed(back)}." * bool(back)]

    def finish(self) -> Result:
        plan = self._plan
        self._mark(list(plan.tasks), done=True)
        if left := self._change().open:
            return False, [
                f"The gate passed, but OpenSpec still lists open tasks: {listed([task.id for task in left])}."
            ]
        issues = [issue for group in plan.groups for issue in self._issues(group)]
        lacks = [*self._caveat, *([] if plan.verify else ["No build or test command was run."])]
        said = [
            f"{plan.change} is " + ("done, without evidence." if lacks else f"done. Passed: {'; '.join(plan.verify)}."),
            *lacks,
        ]
        if overruled := [str(group.number) for group in plan.groups if self._nodes[group.node("check")].exit_code]:
            said.append(f"A person overruled the check of group {listed(overruled)}.")
        said += [f"The workers noted {counted(len(issues), 'issue')}: see the logs."] if issues else []
        said.append(f"You can archive it: {' '.join(self._tool.line('archive', plan.change))}")
        return True, [*(f"A worker notes: {issue}" for issue in issues), " ".join(said)]

    def _change(self) -> Change:
        return self._tool.ready_change(self._plan.change)

    def _mark(self, keys: list[str], *, done: bool) -> list[str]:
        """Takes and gives ids as the plan has them. Those that it gives were not marked so before."""
        if not keys:
            return []
        file = TasksFile(self._change())
        found = {task.id: key for key in keys if (task := file.find(key, self._plan.tasks[key]))}
        return [found[task_id] for task_id in file.mark(found, done=done)]

    def _may_be_ticked(self, group: Group) -> set[str]:
        """What we have ticked. Right after a person has been asked to see to it, any task of the group."""
        tick, asked = self._nodes[group.node("tick")], self._nodes[group.node("unfinished")]
        finished_ticks = tick.activations - (group.node("tick") in self._run.record.open)
        if asked.branch == "tick-again" and finished_ticks <= asked.activations:
            return set(group.tasks)
        first_line = (tick.output or "").partition("\n")[0]
        return set(first_line.removeprefix(_TICKED).split()) if first_line.startswith(_TICKED) else set()

    def _finding(self, group: Group) -> dict[str, Any]:
        return dict(json.loads(self._nodes[group.node("audit")].output or ""))

    def _issues(self, group: Group) -> list[str]:
        return [one_line(str(issue.get("detail", "")), 1000) for issue in self._finding(group)["issues"]]

    def _hunks(self, group: Group) -> dict[str, str] | None:
        if (tree := self._run.record.evidence.trees.get(TreeId(group.node("worker")))) is None:
            return None
        return hunks_in(trees_of(self._run).history.patch(tree.origin, self._finding(group)["tree"]))

    def _changes_since_audit(self, group: Group) -> list[str]:
        """What is merged must be what was audited and reviewed."""
        session, trees = TreeId(group.node("worker")), trees_of(self._run)
        if session not in self._run.record.evidence.trees or not trees.worktree(session).path.exists():
            return []
        differences = trees.history.differences(self._finding(group)["tree"], trees.look(session)[0].tree)
        changed = trees.named([one.path for one in differences])
        return [f"These changed after the audit: {listed(changed)}."] if changed else []
