"""The mechanical steps of an `apply`. Each reads the run's own journal, and is safe to repeat."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any

from filelock import FileLock

from specflow_ls.engine.nodes.audit import NO_EVIDENCE
from specflow_ls.recipes.openspec.boxes import wording
from specflow_ls.recipes.openspec.later_runs import ticked_by_later_runs
from specflow_ls.recipes.openspec.paths import named_commands
from specflow_ls.recipes.openspec.plan import ApplyPlan, task_name
from specflow_ls.recipes.openspec.progress import TICKED, GroupProgress, issues_in
from specflow_ls.recipes.openspec.review import review_problems, verdicts_in
from specflow_ls.recipes.openspec.tasks_file import TaskFiles, task_files
from specflow_ls.recipes.openspec.ticks import Ticks
from specflow_ls.recipes.openspec.tool import OpenSpec
from specflow_ls.refusal import Refusal
from specflow_ls.runs.environments import places_in
from specflow_ls.runs.family import lineage
from specflow_ls.runs.observe import Run, open_run
from specflow_ls.runs.store.journal import JournalError
from specflow_ls.runs.trees import trees_of
from specflow_ls.text import counted, listed, one_line, tail
from specflow_ls.workflow.nodes import Check
from specflow_ls.workflow.secrets import could_be
from specflow_ls.workspace.environments.leaks import find_leaks
from specflow_ls.workspace.environments.variables import variables_in

Result = tuple[bool, list[str]]  # whether it passed, and what it prints. The last line sums it up


def carry_out(step: str, plan: ApplyPlan, run: Run, number: int | None) -> Result:
    steps = _Steps(plan, run)
    if whole := {"begin": steps.begin, "take-back": steps.take_back, "finish": steps.finish}.get(step):
        return whole()
    if (group := next((group for group in plan.groups if group.number == number), None)) is None:
        raise Refusal(f"The plan has no group {number}.")
    of_group = {"own-code": steps.own_code, "hunks": steps.hunks, "check": steps.check, "tick": steps.tick}
    return of_group[step](GroupProgress(run, group))


class _Steps:
    def __init__(self, plan: ApplyPlan, run: Run) -> None:
        self._plan = plan
        self._run = run
        self._nodes = {str(name): node for name, node in run.record.nodes.items()}
        self._tool = OpenSpec(run.folder.workspace.root, plan.program, plan.store)
        self._caveat = [] if run.header.git else [NO_EVIDENCE]
        self._lock = FileLock(run.folder.path / "ticks.lock")  # a check holds only its worktree

    def begin(self) -> Result:
        plan, files = self._plan, self._listed()
        tasks = [one for one in files.entries if not one.box.done and plan.tasks.get(one.id) == one.box.description]
        are_same = all(plan.details(one.id).text in ("", one.box.text) for one in tasks)
        if len(tasks) < len(plan.tasks) or not are_same or any(one not in tasks for one in files.open_tasks):
            return False, ['The open tasks are no longer those of this plan. "specflow apply" writes a new one.']
        return True, [f"{counted(len(plan.tasks), 'task')} to do."]

    def own_code(self, progress: GroupProgress) -> Result:
        """The reviewer's evidence is worth nothing if a task's command tests other code than the work."""
        lines = [line for text in progress.group.texts.values() for line in named_commands(text)]
        if lines and progress.tree:
            trees = trees_of(self._run)
            places = places_in(trees, trees.top_of(progress.tree))
            if leaks := find_leaks(places, os.environ | variables_in(places, os.environ), lines):
                fault = "The tasks' commands would test the code in your checkout, not the worktree's."
                raise Refusal("\n".join([fault, *leaks]))
        return True, ["No command is seen to load the code of another tree."]

    def hunks(self, progress: GroupProgress) -> Result:
        completed = [task["taskId"] for task in progress.finding["completed"]]
        lines = [f"The worker says that the tasks with these taskIds are completed: {', '.join(completed) or 'none'}."]
        lines += [f"The worker has left taskId {key} incomplete: {why}" for key, why in progress.reasons.items()]
        lines += [f"The worker notes, which is no evidence: {issue}" for issue in progress.issues]
        if (hunks := progress.hunks) is None:
            return True, [*lines, "There is no diff, and so no hunk to name. Read the files themselves.", NO_EVIDENCE]
        if progress.is_tree_shared:
            self.own_code(progress)  # again, since the work may have added or removed a package
        else:
            lines += ["The files in your folder are as they were before this work."]
        numbered = (f"\n=== {name}\n{text.rstrip()}" for name, text in hunks.items())
        return True, [*lines, *numbered, f"\n{counted(len(hunks), 'hunk')}."]

    def check(self, progress: GroupProgress) -> Result:
        problems = list((finding := progress.finding)["problems"])
        if finding["passed"]:
            problems += review_problems(progress.group, finding, progress.review, progress.hunks)
            if changed := progress.changed_since_audit:  # what is merged must be what was audited and reviewed
                problems.append(f"These changed after the audit: {listed(changed)}.")
        if stray := self._take_back_stray_ticks():
            problems.append(f"Only Specflow ticks tasks, so these ticks were taken back: {self._names(stray)}.")
        if problems:
            summary = [f"These are {len(problems)} problems. The first: {one_line(problems[0], 120)}"]
            return False, [*self._caveat, *problems, *(summary if len(problems) > 1 else [])]
        return True, [" ".join(["The audit and the review agree with the report.", *self._caveat])]

    def tick(self, progress: GroupProgress) -> Result:
        """The check has passed, or a person has overruled it. That can stand in for a review, but not for an audit."""
        tasks, name = progress.group.tasks, progress.group.name
        with self._lock:
            left = self._left(progress)
            self._ticks.mark(ticked := [key for key in tasks if key not in left], done=True)
            self._ticks.mark(left, done=False)
        lines = [TICKED + ", ".join(map(name, ticked))] if ticked else []
        seen = progress.evidence if progress.finding["passed"] else {}
        lines += [f"The reviewer saw, for task {name(key)}: {seen[key]}" for key in ticked if key in seen]
        lines += [f"Task {name(key)} {why}" for key, why in left.items()]
        lines += [f"The worker notes: {issue}" for issue in progress.issues]
        summary = f"{len(ticked)} of {counted(len(tasks), 'task')} ticked."
        return not left or progress.is_left_to_a_person, [
            *lines,
            " ".join([summary, *self._caveat]),
        ]

    def take_back(self) -> Result:
        """It always fails, since it stands for the gate that has."""
        back, lines = self._ticks.mark([key for key in self._plan.tasks if key not in self._not_ours], done=False), []
        if "audit-fix" in self._nodes and self._nodes["audit-fix"].branch == Check.BAD:
            lines += ["The audit of the last fix failed:", self._nodes["audit-fix"].reason or ""]
        if left := [key for key in self._plan.tasks if key not in self._accepted]:
            lines.append(f"These tasks were left open: {self._names(left)}.")
        lines += [f"The last fixer notes: {issue}" for issue in issues_in(self._fix)]
        checks = {"validate": "validate", **{f"verify-{n}": line for n, line in enumerate(self._plan.verify, 1)}}
        failed = [name for name in checks if name in self._nodes and self._nodes[name].branch == Check.BAD]
        for name in failed[:1]:  # the later ones did not run in this pass
            lines += [f"{checks[name]} failed:", tail(self._nodes[name].output or "", 200)]
        return False, [*lines, "The final check failed." + f" Ticks taken back: {self._names(back)}." * bool(back)]

    def finish(self) -> Result:
        plan, groups = self._plan, [GroupProgress(self._run, group) for group in self._plan.groups]
        if self._has_taken_back():  # or else it is a person who has unticked a task
            self._ticks.mark(self._accepted, done=True)
        files = self._listed()
        if left := files.open_tasks:
            names = listed([task_name(task.id, task.box.description) for task in left])
            advice = 'Tick what you have done and run "specflow continue", or start a new "specflow apply".'
            lines = [f"Open: {one_line(task.box.text, 200)}" for task in left]
            return False, [*lines, f"The final check passed, but these tasks are open: {names}. {advice}"]
        issues = [*(issue for progress in groups for issue in progress.issues), *issues_in(self._fix)]
        lacks = [*self._caveat, *([] if plan.verify else ["No build or test command was run."])]
        said = [
            f"{plan.change} is " + ("done, without evidence." if lacks else f"done. Passed: {'; '.join(plan.verify)}."),
            *lacks,
        ]
        if overruled := [str(progress.group.number) for progress in groups if progress.node("check").exit_code]:
            said.append(f"A person overruled the check of group {listed(overruled)}.")
        if fixed := self._fix["changed"]:
            said.append(f"Nobody has reviewed the fix that the final check needed, in {listed(fixed)}.")
        said += [f"The workers noted {counted(len(issues), 'issue')}."] if issues else []
        if examples := files.open_examples:
            said.append(f"OpenSpec will count {counted(len(examples), 'example')} in code fences or comments as open.")
        said.append(f"You can archive it: {' '.join(self._tool.line('archive', plan.change))}")
        return True, [*(f"A worker notes: {issue}" for issue in issues), " ".join(said)]

    def _has_taken_back(self) -> bool:
        """A run that goes on from an earlier node has forgotten what came after it, so those before it count too."""
        for folder in lineage(self._run.folder):
            with suppress(JournalError):  # it may have been pruned
                nodes = open_run(folder).record.nodes
                if any(node.activations for name, node in nodes.items() if name.startswith("take-back")):
                    return True
        return False

    @cached_property
    def _accepted(self) -> set[str]:
        """The tasks that their groups have ticked."""
        return {key for group in self._plan.groups for key in GroupProgress(self._run, group).may_be_ticked}

    @cached_property
    def _not_ours(self) -> set[str]:
        return ticked_by_later_runs(self._run, self._plan)

    @property
    def _fix(self) -> dict[str, Any]:
        """What the audit of the last fix found."""
        output = self._nodes["audit-fix"].output if "audit-fix" in self._nodes else None
        return dict(json.loads(output)) if output else {"changed": [], "issues": []}

    def _names(self, keys: Iterable[str]) -> str:
        return listed([task_name(key, self._plan.tasks[key]) for key in keys])

    def _listed(self) -> TaskFiles:
        """By OpenSpec, which is slow to ask."""
        return task_files(self._tool.ready_change(self._plan.change))

    @cached_property
    def _ticks(self) -> Ticks:
        root = self._run.folder.workspace.root
        paths = [root / name for name in self._plan.files] or self._listed().paths
        return Ticks(self._plan, paths, root, self._run.folder.path / "kept")

    def _left(self, progress: GroupProgress) -> dict[str, str]:
        """Why each task that may not be ticked may not."""
        files, finding, left = self._ticks.read(), progress.finding, {}
        accepted = {task["taskId"] for task in finding["completed"] if finding["passed"]}
        verdicts = verdicts_in(progress.review) if finding["passed"] else {}
        for key, text in progress.group.tasks.items():
            planned, by_hand = self._plan.details(key).text, f"\n  A person who finds it done may tick it: {text}"
            if (task := self._ticks.find(files, key)) is None:
                left[key] = f"is no longer in {listed([path.name for path in files.paths])}. Put this text back: {text}"
            elif task.box.done and key in progress.may_be_ticked | self._not_ours:
                continue
            elif key not in accepted:
                why = progress.reasons.get(key, "Its report did not pass the audit.")
                begun = "\n  What was written for it so far is merged." * bool(verdicts.get(key, {}).get("hunks"))
                left[key] = f"is not done: {why}{begun}{by_hand}"
            elif planned and not could_be(wording(planned), wording(task.box.text)):
                left[key] = f"was edited during this run, whose agents know only its earlier text.{by_hand}"
            elif not task.box.done and files.has_open_twin(task, self._plan.details(key)):
                left[key] = f"has several unticked lines. A person must tick the right one: {text}"
        return left

    def _take_back_stray_ticks(self) -> list[str]:
        with self._lock:
            run = open_run(self._run.folder)  # anew, since another group may have been ticked meanwhile
            groups = (GroupProgress(run, group) for group in self._plan.groups)
            # Without git, workers share the person's file, so a tick there may be theirs.
            watched = (one for one in groups if not (one.is_ticking or (one.is_left_to_a_person and self._plan.git)))
            stray = [key for one in watched for key in one.group.tasks if key not in one.may_be_ticked]
            return self._ticks.mark([key for key in stray if key not in self._not_ours], done=False)
