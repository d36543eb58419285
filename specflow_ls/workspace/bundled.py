"""The workflows that come with Specflow LS. They take their agents and test command from the project."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from specflow_ls.syntax.changes import Put
from specflow_ls.syntax.parse import parse
from specflow_ls.syntax.rewriting import rewrite
from specflow_ls.syntax.tree import keys_at
from specflow_ls.workflow.placeholder import agent_for
from specflow_ls.workspace.agent_files import read_agents
from specflow_ls.workspace.layout import Workspace, home_workspace, workflow_id
from specflow_ls.workspace.testing.detection import find_commands

BUNDLED = Path(__file__).resolve().with_name("bundled_workflows")


def bundled_workflows() -> dict[str, Path]:
    return {workflow_id(path): path for path in sorted(BUNDLED.glob("*.yaml"))}


def fitted(path: Path, text: str, root: Path) -> str:
    """The text of a workflow file. A bundled one gets the agents and the test command of the project at `root`."""
    if not path.is_relative_to(BUNDLED):
        return text
    # Or one module that cannot be imported would keep all tests from running.
    lines = (line + " --continue-on-collection-errors" * line.endswith(" pytest") for line in find_commands(root))
    tests = " && ".join(line + " --no-fail-fast" * (line == "cargo test") for line in lines)
    return _fitted(text, tuple(read_agents(Workspace(root)).entries), tests, is_part=path.parent != BUNDLED)


@lru_cache(maxsize=64)  # a caller is checked at each keystroke
def _fitted(text: str, agents: tuple[str, ...], tests: str, *, is_part: bool) -> str:
    root = parse(text).root

    def changes() -> Iterator[Put]:
        for session in keys_at(root, "sessions"):
            yield Put(("sessions", session, "agentServerId"), agent_for(session, agents))
        entrants = [agent_for(role, agents) for role in ("builder", "reviewer", "builder")]
        defaults = {"specflow_tests": tests, "specflow_check": tests, "specflow_entrants": entrants}
        for name in () if is_part else keys_at(root, "variables"):
            if defaults.get(name):
                yield Put(("variables", name, "defaultValue"), defaults[name])

    return rewrite(text, changes()).text


def tests_of(workspace: Workspace, workflow: Path) -> list[Path]:
    """A bundled workflow, and one of the home folder, has them where it is kept."""
    if workflow.parent == BUNDLED:
        return [BUNDLED / "tests" / workflow.name]
    owner = home_workspace() if workflow.parent in home_workspace().workflow_folders else workspace
    return owner.tests_of(workflow_id(workflow))
