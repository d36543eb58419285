"""New workflows, made from the bundled templates."""

import json
import re
from importlib.resources import files
from pathlib import Path

from specflow_ls.refusal import Refusal
from specflow_ls.syntax.parse import parse
from specflow_ls.syntax.tree import text_at
from specflow_ls.text import quoted, suggestion
from specflow_ls.workflow.placeholder import agent_for
from specflow_ls.workspace.agent_files import read_agents
from specflow_ls.workspace.bundled import bundled_workflows
from specflow_ls.workspace.layout import Workspace
from specflow_ls.workspace.library import check_free, fork, store_new
from specflow_ls.workspace.reading import read_source
from specflow_ls.workspace.testing.detection import find_commands

_TEMPLATES = {
    "review-loop": "One agent implements, your tests run, and another agent reviews the diff",
    "approved-plan": "An agent plans, you approve, and it implements",
    "one-step": "A single prompt, to build on",
    "empty": "Nothing yet: add its nodes in the graph",
}
_BLOCK = re.compile(r"^#if (tests|no tests)\n(.*?)^#end\n", re.MULTILINE | re.DOTALL)


def templates() -> dict[str, str]:
    """What a new workflow can start from, each with a description."""
    roots = {name: parse(read_source(path)).root for name, path in bundled_workflows().items()}
    return _TEMPLATES | {name: text_at(root, "description") or "" for name, root in roots.items()}


def create_workflow(workspace: Workspace, name: str, template: str) -> Path:
    """Its sessions get the first agent that is defined, and a reviewer gets the second, if there is one."""
    if template in bundled_workflows():
        return fork(workspace, bundled_workflows()[template], name)
    if template not in _TEMPLATES:
        raise Refusal(f"There is no template {quoted(template)}. {suggestion(template, templates())}")
    check_free(workspace, name)
    agents, tests = read_agents(workspace).entries, " && ".join(find_commands(workspace.root))
    first, second = agent_for("builder", agents), agent_for("reviewer", agents)
    values = {"WORKFLOW": name, "AGENT": _scalar(first), "REVIEWER": _scalar(second), "TESTS": _scalar(tests)}
    text = (files("specflow_ls.workspace") / "templates" / f"{template}.yaml").read_text("utf-8")
    text = _BLOCK.sub(lambda block: block[2] if (block[1] == "tests") == bool(tests) else "", text)
    text = re.sub("|".join(values), lambda word: values[word[0]], text)
    return store_new(workspace, workspace.workflow_folders[0] / f"{name}.yaml", text)


def _scalar(text: str) -> str:
    return text if re.fullmatch(r"[\w.][\w./& -]*", text) else json.dumps(text)
