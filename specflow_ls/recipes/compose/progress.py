"""What a Compose run's journal and git say about it. The steps believe nothing else."""

import json
import os
import posixpath
from contextlib import suppress
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import Any

from specflow_ls.agents.masking import Secrets
from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import MAIN_TREE, Address
from specflow_ls.engine.evidence import WorkInterval
from specflow_ls.engine.state import State
from specflow_ls.recipes.compose.workflow import APPROVAL, GOAL, SPEC, VERDICTS
from specflow_ls.refusal import Refusal
from specflow_ls.runs.environments import places_in
from specflow_ls.runs.observe import Run
from specflow_ls.runs.secrets import secrets_of_run
from specflow_ls.runs.store.journal import JournalReader
from specflow_ls.runs.store.snapshot import read_state
from specflow_ls.runs.trees import trees_of
from specflow_ls.text import one_line, quoted
from specflow_ls.workflow.nodes import Command, shown_line
from specflow_ls.workflow.spec_document import SpecDocument
from specflow_ls.workspace.environments.places import Places
from specflow_ls.workspace.environments.variables import variables_in
from specflow_ls.workspace.git.command import GitError, fields
from specflow_ls.workspace.git.committing import without_changes_to
from specflow_ls.workspace.git.contents import placeholders
from specflow_ls.workspace.git.ignored import is_disposable_folder, read_beginning
from specflow_ls.workspace.git.repository import Repository
from specflow_ls.workspace.layout import FOLDER
from specflow_ls.workspace.testing.completeness import result_of
from specflow_ls.workspace.testing.failures import Result, Verdict, judge_command


def beside_ours(repository: Repository, paths: list[str]) -> list[str]:
    return [path for path in paths if not path.startswith(f"{repository.prefix}{FOLDER.as_posix()}/")]


class Progress:
    """Paths are from the top of the repository."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._trees = trees = trees_of(run)
        self.store = trees.store
        self.repository = self.store.attach(trees.main)
        self.spec_name = run.header.variables.get(SPEC, "").strip()
        self.spec = self._from_top(self.spec_name) if self.spec_name else None
        self._evidence = run.record.evidence
        self._nodes = {str(name): node for name, node in run.record.nodes.items()}
        self._seen: dict[str, ev.Snapshot] = {}  # by node, when it last began
        self._designs: dict[str, list[str]] = {}
        events = list(JournalReader(run.folder.journal).read())
        self.looks = [event for event in events if isinstance(event, ev.TreeBefore | ev.TreeAfter)]
        self.last_read: str | None = None  # the tree just after a person last decided on the spec
        asked = {event.id for event in events if isinstance(event, ev.Asked) and event.node == APPROVAL}
        answers = (event for event in events if isinstance(event, ev.Answered) and event.id in asked)
        self._wishes = [answer.text for answer in answers if answer.choice == "revise" and answer.text]
        has_decided = False
        for event in events:
            has_decided |= isinstance(event, ev.NodeFinished) and event.node == APPROVAL
            if has_decided and isinstance(event, ev.TreeBefore) and event.tree == MAIN_TREE:
                self.last_read, has_decided = event.snapshot.tree, False
            if isinstance(event, ev.ScratchSet) or (isinstance(event, ev.TreeBefore) and event.tree == MAIN_TREE):
                self._seen.setdefault("", event.snapshot)
                self._seen[event.node] = event.snapshot
        if not self._seen or not self._seen[""].head:
            raise Refusal("Compose needs a git repository with a commit.")
        self.base, self.ref = self._seen[""].head.split()
        self.branch = self.ref.removeprefix("refs/heads/")
        self.now = self._evidence.trees[MAIN_TREE].last  # as this step began
        self.is_on_branch = self._evidence.trees[MAIN_TREE].head.partition(" ")[2] == self.ref

    @cached_property
    def secrets(self) -> Secrets:
        return secrets_of_run(self.run.folder.workspace, self._state)

    @property
    def goal(self) -> str:
        """Masked, since it goes into a commit."""
        return self.secrets.mask(self.run.header.variables.get(GOAL, "")).strip()

    @property
    def spec_file(self) -> Path:
        if self.spec is None:
            raise Refusal(f"This step needs a spec, and the variable {SPEC} names none.")
        return self.repository.top / self.spec

    def output(self, node: str) -> str:
        return (self._nodes[node].output or "") if node in self._nodes else ""

    def tree_before(self, node: str) -> str:
        if node not in self._seen:
            raise Refusal(f"This step rests on the node {quoted(node)}, which has not run.")
        return self._seen[node].tree

    def changed(self, before: str, after: str) -> list[str]:
        return [one.path for one in self.repository.differences(before, after, renames=False)]

    def changed_since(self, node: str) -> list[str]:
        """In the work or the spec's design, since that node last began."""
        before = self.tree_before(node)
        has_other_design = bool(self.spec) and self.design_in(before) != self.design_in(self.now)
        return self.changed(self.work(before), self.present_work) + [self.spec_name] * has_other_design

    @cached_property
    def dirty_at_start(self) -> list[str]:
        return self.changed(self.base, self._seen[""].tree)

    @cached_property
    def by_products(self) -> set[str]:
        """Files that the setup, build and test commands left behind, which are not the work."""
        made = {self._from_top(change.path) for change in self._changes_by_checks if change.before is None}
        checkout = self.run.header.checkout
        # A run begins in an older tree only if its changes are those that an earlier delivery left behind.
        is_new = checkout and checkout.is_new
        earlier = self.dirty_at_start if is_new else beside_ours(self.repository, self.dirty_at_start)
        made -= self._staged if made else set()
        touched = self.touched_by_agents()
        return {*made, *earlier} - touched | self._removed_by_agents(made & touched)

    def _removed_by_agents(self, paths: set[str]) -> set[str]:
        """Those new files that were gone when an agent last touched them, so that what is there now is not its work."""
        trees = {self._from_top(path): spell.after.tree for spell in self._steps for path in spell.paths}
        listing = cache(lambda tree: {*fields(self.repository.git("ls-tree", "-rz", "--name-only", tree))})
        return {path for path in paths if path not in listing(trees[path]) and path not in listing(self.base)}

    @property
    def _staged(self) -> set[str]:
        """The new files that somebody has put into the index, and so made part of the work. A cache never is."""
        options = ("--cached", "--name-only", "--no-renames", "--diff-filter=A", "-z")
        top, paths = self.repository.top, fields(self.repository.git("diff-index", *options, self.base, "--"))
        return {path for path in paths if not any(is_disposable_folder(top / one) for one in Path(path).parents[:-1])}

    @property
    def rewritten_by_checks(self) -> set[str]:
        return {self._from_top(change.path) for change in self._changes_by_checks}

    @property
    def _changes_by_checks(self) -> list[ev.FileChange]:
        checks = (
            node
            for node in self._evidence.changes
            if node.startswith(("base-", "verify-", "evidence")) and self._is_command(node)
        )
        return [one for node in checks for changes in self._evidence.changes[node].values() for one in changes.values()]

    @property
    def left_behind(self) -> list[str]:
        return sorted(self.by_products.intersection(self.changed(self.base, self.now)))

    @property
    def has_built_something(self) -> bool:
        """A file that only the commands have rewritten is not enough."""
        rewritten = self.rewritten_by_checks - self.touched_by_agents()
        return bool({*self.changed(self.base, self.present_work)} - rewritten)

    @property
    def committed_strays(self) -> list[str]:
        """What an agent has committed, although it is not the work and no reviewer sees it."""
        beginning, committed = read_beginning(self.store, MAIN_TREE), self.changed(self.base, "HEAD")
        strays = (path for path in committed if path in self._left_out or (beginning and beginning.withholds(path)))
        return sorted({*strays} - {self.spec})

    def differs_in_commit(self, tree: str) -> list[str]:
        """Of a large new file, `tree` has only a placeholder, so its commit is held against the disk."""
        large = placeholders(self.store)
        differences = self.repository.differences(tree, "HEAD", renames=False)
        unsure = [one.path for one in differences if one.before in large and one.after]
        dirty = self.repository.git("diff-index", "--name-only", "-z", "HEAD", "--") if unsure else None
        same = {*unsure}.difference(fields(dirty)) if dirty else set()
        return [one.path for one in differences if one.path not in same]

    @cached_property
    def _left_out(self) -> set[str]:
        return {*self.by_products, *filter(None, [self.spec])} | ({*self.dirty_at_start} - self.touched_by_agents())

    def work(self, tree: str) -> str:
        """As it would be committed, without the spec."""
        return without_changes_to(self.repository, tree, self.base, self._left_out)

    @cached_property
    def present_work(self) -> str:
        return self.work(self.now)

    def touched_by_agents(self) -> set[str]:
        return {self._from_top(path) for spell in self._steps for path in spell.paths}

    @property
    def _steps(self) -> list[WorkInterval]:
        return [spell for spell in self._evidence.intervals if not self._is_command(spell.node)]

    def spec_in(self, tree: str) -> str:
        with suppress(GitError):
            return self.repository.blob(f"{tree}:{self.spec}").decode("utf-8-sig", "replace")
        return ""

    def design_in(self, tree: str) -> list[str]:
        if tree not in self._designs:
            self._designs[tree] = SpecDocument(self.spec_in(tree)).design
        return self._designs[tree]

    @cached_property
    def approved(self) -> str:
        """The tree with the approved spec. A person may still edit that, but not on top of an agent's change."""
        approved = last = self.tree_before("open")
        opened = max(place for place, look in enumerate(self.looks) if look.node == "open")
        for earlier, later in pairwise(self.looks[opened:]):
            by_agent = isinstance(earlier, ev.TreeBefore) and not self._is_command(earlier.node)
            was_intact = self.design_in(last) == self.design_in(approved)
            last = later.snapshot.tree if later.snapshot else last
            approved = last if was_intact and not by_agent else approved
        return approved

    @property
    def decisions(self) -> list[str]:
        """A wish for the spec comes last, since it may overturn an answer."""
        answers = {made.question: str(made) for node in self._nodes.values() for made in node.decisions}
        return [*answers.values(), *(f"Asked for later, on reading the spec: {wish}" for wish in self._wishes)]

    def checks(self, prefix: str) -> dict[str, Command]:
        """The nodes `prefix-1`, `prefix-2`…"""
        return {name: node for name, node in self._commands.items() if name.startswith(f"{prefix}-")}

    def results(self, prefix: str) -> dict[str, Result]:
        """By their command line."""
        return {
            (line := shown_line(node.run)): self.result(
                line,
                0 if record.branch == node.GOOD else record.exit_code,
                record.output or "",
                self._seen[name].tree if name in self._seen else self.now,
            )
            for name, node in self.checks(prefix).items()
            if (record := self._nodes[name]).branch
        }

    def result(self, line: str, exit_code: int | None, output: str, tree: str) -> Result:
        """Of a command that ran in that tree."""
        return result_of(line, exit_code, output, lambda path: self._text(tree, path))

    @property
    def baseline(self) -> dict[str, Result]:
        return self.results("base") if self._baseline_is_sound else {}

    @cached_property
    def verification(self) -> list[Verdict]:
        baseline = self.baseline
        return [judge_command(line, now, baseline.get(line)) for line, now in self.results("verify").items()]

    @cached_property
    def places(self) -> Places | None:
        """None if the run works in the user's checkout."""
        return places_in(self._trees, self.repository.top) if self.run.header.checkout else None

    @cached_property
    def environment(self) -> dict[str, str]:
        """That of the commands."""
        return os.environ | (variables_in(self.places, os.environ) if self.places else {})

    @property
    def review(self) -> dict[str, tuple[bool, list[str]]]:
        """Each verdict, with its findings."""
        try:
            said: Any = json.loads(self.output("review"))
            return {
                name: (said[key]["pass"] is True, [one_line(str(one), 2000) for one in said[key]["findings"]])
                for key, name in VERDICTS.items()
            }
        except (ValueError, KeyError, TypeError) as error:
            raise Refusal('The node "review" has not given its three verdicts.') from error

    @property
    def _baseline_is_sound(self) -> bool:
        """Not if it was run again, on a tree that an agent had changed."""
        intervals = self._evidence.intervals
        last = max((place for place, spell in enumerate(intervals) if spell.node.startswith("base-")), default=0)
        return not any(spell.paths for spell in intervals[:last] if not self._is_command(spell.node))

    @cached_property
    def _commands(self) -> dict[str, Command]:
        return {name: node for name, node in self._state.graph.nodes.items() if isinstance(node, Command)}

    @cached_property
    def _state(self) -> State:
        return read_state(self.run.folder)

    def _text(self, tree: str, path: str) -> str:
        with suppress(GitError):
            return self.repository.blob(f"{tree}:{self._from_top(path)}").decode(errors="replace")
        return ""

    def _is_command(self, node: Address) -> bool:
        return self.run.header.nodes[node].kind == "command"

    def _from_top(self, path: str) -> str:
        return posixpath.normpath(PurePosixPath(self.repository.prefix, path))
