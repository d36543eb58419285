"""What a run's journal says about one group."""

import json
import re
from typing import Any

from specflow_ls.engine.addresses import MAIN_TREE, Address, TreeId
from specflow_ls.engine.record import NodeRecord
from specflow_ls.recipes.openspec.plan import Group, ids_in
from specflow_ls.recipes.openspec.review import hunks_in, verdicts_in
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run
from specflow_ls.runs.trees import trees_of
from specflow_ls.text import one_line, quoted

TICKED = "Ticked: "  # begins the output of `tick`, where the later steps look it up
TICK_AGAIN, LEAVE_OPEN = "tick-again", "leave-open"  # the answers after which a person's own ticks count


def issues_in(finding: dict[str, Any]) -> list[str]:
    return [one_line(str(issue.get("detail", "")), 1000) for issue in finding["issues"]]


class GroupProgress:
    """A node is a group's if the group's number ends its id, or the id of a call around it."""

    def __init__(self, run: Run, group: Group) -> None:
        self.group = group
        self._run = run
        self._addresses: dict[str, Address] = {}  # of the latest activation of each call
        for address in run.record.nodes:
            ids = re.sub("@[0-9]+", "", address).split("/")
            if any(one.endswith(f"-{group.number}") for one in ids):
                self._addresses[ids[-1].removesuffix(f"-{group.number}")] = address

    def node(self, name: str) -> NodeRecord:
        """One that has not begun, if its call has not."""
        return self._run.record.nodes[self._addresses[name]] if name in self._addresses else NodeRecord()

    @property
    def finding(self) -> dict[str, Any]:
        if not (output := self.node("audit").output):
            raise Refusal(f"Group {self.group.number} has no node {quoted('audit')} that has run.")
        return dict(json.loads(output))

    @property
    def review(self) -> str:
        return self.node("review").output or ""

    @property
    def issues(self) -> list[str]:
        return issues_in(self.finding)

    @property
    def reasons(self) -> dict[str, str]:
        """Why the worker has left each incomplete task."""
        left = self.finding["incomplete"]
        return {
            task["taskId"]: one_line(str(task.get("reason") or "The worker gave no reason."), 1000) for task in left
        }

    @property
    def evidence(self) -> dict[str, str]:
        """What the reviewer saw of each task that is done with no change."""
        verdicts = verdicts_in(self.review).items()
        return {
            key: one_line(one["evidence"], 1000)
            for key, one in verdicts
            if one["done"] and not one["hunks"] and one.get("evidence")
        }

    @property
    def may_be_ticked(self) -> set[str]:
        """What we have ticked. Right after a person has been asked to see to it, any task of the group."""
        tick, asked = self.node("tick"), self.node("unfinished")
        if asked.branch in (TICK_AGAIN, LEAVE_OPEN) and tick.activations - self.is_ticking <= asked.activations:
            return set(self.group.tasks)
        first_line = (tick.outcome.output or "").partition("\n")[0]
        return ids_in(first_line.removeprefix(TICKED)) if first_line.startswith(TICKED) else set()

    @property
    def is_left_to_a_person(self) -> bool:
        return self.node("unfinished").branch == LEAVE_OPEN

    @property
    def is_ticking(self) -> bool:
        return self._addresses.get("tick") in self._run.record.open

    @property
    def tree(self) -> TreeId | None:
        """The worktree that has its work."""
        evidence, nodes = self._run.record.evidence, [self._addresses.get(name) for name in ("own-code", "hunks")]
        seen = [*(one.began for one in evidence.intervals), *evidence.working.values()]
        tree = next((one.tree for one in reversed(seen) if one.node in (*nodes, self._addresses.get("work"))), None)
        return None if tree == MAIN_TREE else tree

    @property
    def is_tree_shared(self) -> bool:
        """Whether that is a call's tree, of which the reviewer gets a copy, and not one session's."""
        return self.tree is not None and self.tree not in map(str, self._run.record.sessions)

    @property
    def hunks(self) -> dict[str, str] | None:
        if (tree := self.tree) is None:
            return None
        origin = self._run.record.evidence.trees[tree].origin
        return hunks_in(trees_of(self._run).history.patch(origin, self.finding["tree"]))

    @property
    def changed_since_audit(self) -> list[str]:
        trees = trees_of(self._run)
        if (tree := self.tree) is None or not trees.worktree(tree).path.exists():
            return []
        differences = trees.history.differences(self.finding["tree"], trees.look(tree)[0].tree)
        return trees.named([one.path for one in differences])
