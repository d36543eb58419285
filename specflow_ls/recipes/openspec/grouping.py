"""Groups the open tasks, and works out which groups must wait for which."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby, takewhile
from pathlib import Path

from specflow_ls.recipes.openspec.paths import is_check, named_paths, overlap
from specflow_ls.recipes.openspec.plan import Group
from specflow_ls.recipes.openspec.tasks_file import Entry, TaskFiles
from specflow_ls.refusal import Refusal
from specflow_ls.text import listed

LARGEST = 8
_LABEL = re.compile(r"(?:\A\W*|\n.*?\[.?\]\W*)(\d+(?:\.\d+)+)")  # of a task, or of a box that is nested in it
_NEEDS = re.compile(
    r"(?:after|depends? on|requires?|needs?|依赖|基于)\W*(?:tasks?\W*)?((?:\d+(?:\.\d+)+(?:\W|and)*)+)", re.IGNORECASE
)
_TESTS = re.compile(r"(^|[/_.-])(tests?|specs?|__tests__|e2e)([/_.-]|$)")
_ON_THE_WHOLE = re.compile(r"\b(test|verif|validat|integrat|wir(e|ing)|clean ?up)|测试|验证|集成", re.IGNORECASE)


@dataclass
class Proposed:
    scope: str
    tasks: list[str]
    after: list[int] = field(default_factory=list)  # numbers of groups, from 1


def group_tasks(files: TaskFiles, root: Path, proposal: list[Proposed] | None, *, parallel: bool) -> list[Group]:
    """An agent's proposal may add to the order that the rules ask for, but takes nothing from it."""
    tasks = {task.id: task for task in files.open_tasks}
    if not tasks:
        return []
    paths = {key: named_paths(task.box.text, root) for key, task in tasks.items()}
    # A check may be about any work before it, or about the state before any work after it.
    unbounded = {key for key, task in tasks.items() if not paths[key] or is_check(task.box.text)}
    if proposal is None:
        has_sections = len({(one.path, one.box.section) for one in files.entries if not one.box.is_example}) > 1
        scopes = _by_section(files) if has_sections else _by_folder(files.open_tasks, paths, unbounded)
        proposal = _needed_first([part for scope in scopes for part in _split(scope)], tasks)
    _check(proposal, tasks)
    groups: list[Group] = []
    before: dict[int, set[int]] = {}  # all that each group waits for, at any remove
    for number, proposed in enumerate(proposal, 1):
        group = Group(
            number=number,
            scope=proposed.scope,
            tasks={task_id: tasks[task_id].box.description for task_id in proposed.tasks},
            details={task_id: files.details(tasks[task_id]) for task_id in proposed.tasks},
            write_set=sorted({path for task_id in proposed.tasks for path in paths[task_id]}),
        )
        needed = {
            *proposed.after,
            *(other.number for other in groups if not parallel or _must_follow(group, other, unbounded)),
        }
        implied = {earlier for other in needed for earlier in before[other]}
        group.after, before[number] = sorted(needed - implied), needed | implied
        groups.append(group)
    return groups


def _by_section(files: TaskFiles) -> list[Proposed]:
    """A scope is named by its file and headings, without those that all tasks share."""

    def titles(task: Entry) -> list[str]:
        return [task.path.stem] * (len(files.paths) > 1) + list(task.box.headings)

    every = [titles(one) for one in files.entries if not one.box.is_example]
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, zip(*every, strict=False))))
    sections = (list(tasks) for _, tasks in groupby(files.open_tasks, lambda task: (task.path, task.box.section)))
    return [
        Proposed(" / ".join(titles(tasks[0])[shared:] or titles(tasks[0])[-1:]), [task.id for task in tasks])
        for tasks in sections
    ]


def _by_folder(tasks: list[Entry], paths: dict[str, list[str]], unbounded: set[str]) -> list[Proposed]:
    """A scope is the top folder of a task's first path. No task gets ahead of an unbounded one, nor that of any."""
    folders = {
        key: [path.split("/")[0] for path in named if "/" in path and not _TESTS.search(path)]
        for key, named in paths.items()
    }
    scope = next((found[0] for found in folders.values() if found), "".join(tasks[0].box.headings[-1:]))
    proposal, joinable = list[Proposed](), dict[str, Proposed]()
    for task in tasks:
        scope = next(iter(folders[task.id]), scope)  # a test goes with the task before it
        if task.id in unbounded:
            joinable = {last.scope: last for last in proposal[-1:] if last.scope == scope}
        if scope not in joinable:
            proposal.append(joinable.setdefault(scope, Proposed(scope, [])))
        joinable[scope].tasks.append(task.id)
    return proposal


def _split(scope: Proposed) -> list[Proposed]:
    ids, parts = scope.tasks, math.ceil(len(scope.tasks) / LARGEST)
    return [Proposed(scope.scope, ids[len(ids) * n // parts : len(ids) * (n + 1) // parts]) for n in range(parts)]


def _names(texts: Iterable[str], others: Iterable[str]) -> bool:
    """Whether one of the first tasks says that it needs one of the others, as in "after 1.2"."""
    named = {label for text in texts for found in _NEEDS.findall(text) for label in re.findall(r"\d+(?:\.\d+)+", found)}
    return any(label in named for text in others for label in _LABEL.findall(text))


def _needed_first(proposal: list[Proposed], tasks: dict[str, Entry]) -> list[Proposed]:
    """In the file's order, unless a group names a later one."""

    def is_waiting(group: Proposed) -> bool:
        others = [tasks[key].box.text for other in left if other is not group for key in other.tasks]
        return _names((tasks[key].box.text for key in group.tasks), others)

    left, ordered = list(proposal), []
    while left:
        ordered.append(next((group for group in left if not is_waiting(group)), left[0]))
        left.remove(ordered[-1])
    return ordered


def _must_follow(group: Group, earlier: Group, unbounded: set[str]) -> bool:
    return (
        not unbounded.isdisjoint([*group.tasks, *earlier.tasks])
        or any(overlap(one, other) for one in group.write_set for other in earlier.write_set)
        or _names(group.texts.values(), earlier.texts.values())
        or group.scope == earlier.scope
        or bool(_ON_THE_WHOLE.search(group.scope))
        or all(map(_TESTS.search, group.write_set))
    )


def _check(proposal: list[Proposed], tasks: dict[str, Entry]) -> None:
    counts = Counter(task_id for group in proposal for task_id in group.tasks)
    numbered = list(enumerate(proposal, 1))
    faults = {
        "leaves out tasks": [task_id for task_id in tasks if task_id not in counts],
        "names tasks that are not open": [task_id for task_id in counts if task_id not in tasks],
        "names tasks twice": [task_id for task_id in counts if counts[task_id] > 1],
        f"has groups that are empty or larger than {LARGEST}": [
            str(n) for n, one in numbered if not 0 < len(one.tasks) <= LARGEST
        ],
        "has groups that wait for no earlier one": [
            str(n) for n, one in numbered if any(not 0 < other < n for other in one.after)
        ],
    }
    if found := [f"It {what}: {listed(names)}." for what, names in faults.items() if names]:
        raise Refusal(
            f"The agent's plan cannot be used. {' '.join(found)} Leave out --plan-with-agent to group by rule."
        )
