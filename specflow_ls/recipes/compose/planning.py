"""From a goal and its options to a run that is ready to start. Only the workflow is written here."""

import os
import re
import shlex
import unicodedata
from dataclasses import dataclass, field, replace
from itertools import chain, count
from pathlib import Path, PurePosixPath

from specflow_ls.agents.program import find_program
from specflow_ls.recipes.compose.cases import cases_for
from specflow_ls.recipes.compose.follow_up import delivered_branch, is_in_head, left_by_delivery, next_spec
from specflow_ls.recipes.compose.progress import beside_ours
from specflow_ls.recipes.compose.workflow import GOAL, SPEC, Shape, prompts_for, workflow_for
from specflow_ls.recipes.rebuilding import after_rebuilding
from specflow_ls.recipes.setup import find_setup
from specflow_ls.recipes.writing import store_workflow
from specflow_ls.refusal import Refusal
from specflow_ls.runs.secrets import secrets_before_run
from specflow_ls.service.options import RunOptions
from specflow_ls.service.start import Plan, plan_run
from specflow_ls.text import listed, quoted
from specflow_ls.workflow.model import Workflow
from specflow_ls.workflow.secrets import MASK
from specflow_ls.workflow.tokens import TOKEN
from specflow_ls.workspace.agent_files import read_agents
from specflow_ls.workspace.git import branches
from specflow_ls.workspace.git.committing import check_identity
from specflow_ls.workspace.git.repository import Repository, find_repository
from specflow_ls.workspace.git.snapshots import uncommitted
from specflow_ls.workspace.layout import Workspace
from specflow_ls.workspace.preferences import read_preferences
from specflow_ls.workspace.skills import known_skills
from specflow_ls.workspace.testing.detection import find_commands
from specflow_ls.workspace.workflow_files import analyse_file

_LONGEST_NAME = 40
_VENV = 'PYTHONPATH="src:.:$PYTHONPATH" .venv/bin/python'  # the project need not be installed there


@dataclass(frozen=True)
class Wish:
    goal: str
    agent: str = ""
    reviewer: str | None = None
    name: str | None = None
    verify: list[str] = field(default_factory=list)
    setup: str | None = None
    no_spec: bool = False
    no_worktree: bool = False
    workflow: str | None = None  # the user's own copy


@dataclass(frozen=True)
class Prepared:
    plan: Plan
    values: dict[str, str]
    notes: list[str]


def check_wish(workspace: Workspace, goal: str) -> Repository:
    if not goal.strip():
        raise Refusal('The goal is empty. Say what is to be built, such as "Add a health check".')
    if (repository := find_repository(workspace.root)) is None:
        raise Refusal(f"Compose delivers a branch, but {workspace.root} is in no git repository.")
    if branches.commit_of(repository, "HEAD") is None:
        raise Refusal("The repository has no commit yet, and a branch needs one to begin at.")
    check_identity(repository)
    return repository


def detected_commands(workspace: Workspace) -> list[str]:
    lines = (re.sub(r"^\.venv/bin/python", _VENV, line) for line in find_commands(workspace.root))
    # Or one module that cannot be imported would keep all tests from running.
    return [line + " --continue-on-collection-errors" * line.endswith(" pytest") for line in lines]


def prepare(workspace: Workspace, here: Path, wish: Wish, options: RunOptions) -> Prepared:
    """`here` is the folder that the person is in, which may be a worktree below the workspace."""
    repository, agents = check_wish(workspace, wish.goal), read_agents(workspace)
    folder = read_preferences(workspace).spec_folder
    # In a branch's name, a secret would be respelt, and so never be masked.
    public = MASK.sub("", secrets_before_run(Workflow(version=2), {}, agents, agents.entries).mask(wish.goal))
    stem = slug(wish.name or next((line for line in public.splitlines() if re.search(r"[^\W_]", line)), ""))
    goes_on = delivered_branch(workspace, repository, [wish.name, stem], folder) if wish.name else None
    around = _holder(repository, goes_on, wish) if goes_on else branches.worktree_around(repository, here)
    in_place = around if around and around.may_be_reused and not wish.no_worktree else None
    given = repository.top if wish.no_worktree else in_place.path if in_place else None
    if given and wish.setup:
        raise Refusal(f"A setup is for a new worktree, and this run would work in {given}.")
    if goes_on:
        name, top = next_spec(repository, goes_on, _hyphenated(goes_on) or stem, folder, given), given
    else:
        name, top = _place(repository, stem, folder, given, wish)
    dirty = uncommitted(replace(repository, top=top or repository.top))
    if top:
        check_committed(workspace, replace(repository, top=top), dirty)
    setup = find_setup(repository) if wish.setup is None else wish.setup
    path = workspace.find_workflow(wish.workflow) if wish.workflow else _write(workspace, wish, setup, options.rehearse)
    analysis = analyse_file(path, workspace.root, agents)
    if analysis.graph and (analysis.graph.workflow.workspace == "worktree") == wish.no_worktree:
        has = "has" if wish.no_worktree else "lacks"
        raise Refusal(
            f'{path.name} {has} "workspace: worktree". --no-worktree goes with one that lacks it, and no other.'
        )
    branch = None if wish.no_worktree else in_place.branch if in_place else goes_on or name
    plan = plan_run(workspace, path, options.model_copy(update={"branch": branch}), analysis)
    values = {GOAL: wish.goal.strip()}
    if SPEC in plan.graph.workflow.variables:
        values[SPEC] = str(PurePosixPath(Path(folder).as_posix(), f"{name}.md"))
    notes = [f"The name {quoted(stem)} is taken, so this is {quoted(name)}."] * (name != stem and not goes_on)
    if goes_on and not wish.no_worktree:
        notes.append(f"It goes on from the branch {quoted(goes_on)}, which was delivered earlier.")
    if top and not wish.no_worktree:
        notes.append(f"It works in the worktree that is there: {top}")
    if not top and (lacking := beside_ours(repository, dirty)):
        notes.append(f"The work begins at the last commit, without your changes to {listed(lacking)}.")
    if "verify-1" not in plan.graph.nodes:
        notes.append(
            "There is no build or test command, so there will be no evidence that it works. --verify adds one."
        )
    return Prepared(plan, plan.named(values), notes)


def slug(text: str) -> str:
    """Its first words, in any script."""
    name = _hyphenated(text[:999])
    cut = name[: _LONGEST_NAME + 1].rpartition("-")[0] or name[:_LONGEST_NAME]
    return (name if len(name) <= _LONGEST_NAME else cut) or "feature"


def _hyphenated(text: str) -> str:
    letters = (one if unicodedata.category(one)[0] in "LMN" else " " for one in unicodedata.normalize("NFKC", text))
    return "-".join("".join(letters).lower().split())


def check_committed(workspace: Workspace, tree: Repository, dirty: list[str]) -> None:
    paths = beside_ours(tree, dirty)
    if paths and (paths := sorted({*paths} - left_by_delivery(workspace, tree))):
        raise Refusal(
            f"{tree.top} has changes that would mix with the work: {listed(paths)}. Commit, stash or remove them first."
        )


def _holder(repository: Repository, branch: str, wish: Wish) -> branches.Worktree | None:
    """The worktree that a delivered branch still has."""
    holder = next(
        (one for one in branches.worktrees_of(repository) if one.branch == branch and one.path.exists()), None
    )
    if wish.no_worktree and not is_in_head(repository, branch):
        raise Refusal(f"This checkout lacks the work on {quoted(branch)}. To go on from it, leave out --no-worktree.")
    if holder and not holder.is_linked and not wish.no_worktree:
        raise Refusal(f"The branch {quoted(branch)} is in your main checkout. Add --no-worktree, or switch to another.")
    return holder


def _place(repository: Repository, stem: str, folder: str, given: Path | None, wish: Wish) -> tuple[str, Path | None]:
    """The first name that no spec or branch has, and the tree to work in if it exists."""
    linked = {
        one.branch: one.path for one in branches.worktrees_of(repository) if one.may_be_reused and one.path.exists()
    }
    for name in chain([stem], (f"{stem}-{number}" for number in count(2))):
        top = given or (linked[name] if name in linked and _is_meant(repository, linked[name], wish) else None)
        has_spec = os.path.lexists((top or repository.top) / repository.prefix / folder / f"{name}.md")
        if not has_spec and name not in ("readme", "index") and (top or branches.is_free(repository, name)):
            return name, top
    raise AssertionError("the numbers have no end")


def _is_meant(repository: Repository, worktree: Path, wish: Wish) -> bool:
    """Unless it was named, one that holds any work may be that of another goal with the same first words."""
    other = replace(repository, top=worktree)
    is_unused = branches.commit_of(other, "HEAD") == branches.commit_of(repository, "HEAD") and not uncommitted(other)
    return not wish.setup and (bool(wish.name) or is_unused)


def _write(workspace: Workspace, wish: Wish, setup: str | list[str], rehearse: bool) -> Path:
    for line in (line for line in (*wish.verify, wish.setup or "") if TOKEN.search(line)):
        raise Refusal(f"A shell would run the value of the token in {quoted(line)} as code.")
    reviewer = wish.reviewer or wish.agent
    for name in () if rehearse else {wish.agent, reviewer}:
        find_program(name, read_agents(workspace), workspace.root, to_start=False)
    # The detected setup gives the worktree a `.venv`. The user's own may not, so the checkout's is borrowed.
    borrowed = _VENV.replace(".venv/bin/python", shlex.quote(str(workspace.root / ".venv/bin/python")))
    verify = [line if wish.setup is None else line.replace(_VENV, borrowed) for line in wish.verify]
    verify = after_rebuilding(workspace.root, verify)
    shape = Shape(wish.agent, reviewer, verify, setup, not wish.no_spec, not wish.no_worktree)
    prompts = prompts_for(shape, known_skills(workspace).by_name)
    return store_workflow(workspace, "compose", workflow_for(shape), cases_for(shape), prompts)
