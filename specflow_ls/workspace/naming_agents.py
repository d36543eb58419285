"""Puts defined agents in the place of the placeholder, in a workspace's workflows."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from specflow_ls.checks.context import KnownAgents
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.changes import Put
from specflow_ls.syntax.parse import parse
from specflow_ls.syntax.rewriting import Rewritten, rewrite
from specflow_ls.syntax.tree import keys_at, text_at
from specflow_ls.workflow.placeholder import agent_for, is_placeholder
from specflow_ls.workspace.agent_files import read_agents
from specflow_ls.workspace.layout import Workspace, find_workspace
from specflow_ls.workspace.reading import read_source
from specflow_ls.workspace.workflow_files import Unreadable, read_workflow_text
from specflow_ls.workspace.writing import replace_text


def own_workflows(workspace: Workspace) -> list[Path]:
    """Not those of a workspace further down, which has its own agents."""
    return [path for path in workspace.workflows() if find_workspace(path.parent, workspace.root) == workspace]


def with_placeholder(workspace: Workspace, known: KnownAgents, buffers: Mapping[Path, str] = {}) -> list[Path]:
    found = []
    for path in own_workflows(workspace):
        with suppress(Unreadable):
            if _sessions(buffers[path] if path in buffers else read_workflow_text(path), known):
                found.append(path)
    return found


def with_agents(text: str, known: KnownAgents) -> tuple[Rewritten, list[str]]:
    """Also gives the agents that it has named."""
    chosen = {name: agent_for(name, known.entries) for name in _sessions(text, known)}
    changes = (Put(("sessions", name, "agentServerId"), agent) for name, agent in chosen.items())
    return rewrite(text, changes), list(dict.fromkeys(chosen.values()))


def name_agents(workspace: Workspace, path: Path) -> list[str]:
    """Nothing else in the file changes, not even its BOM or its line ends."""
    try:
        result, agents = with_agents(text := read_source(path), read_agents(workspace))
        if result.text != text:
            replace_text(workspace.root, path, result.text)
    except (OSError, UnicodeDecodeError, Refusal) as error:
        raise Refusal(f"{workspace.relative(path)} was not changed. {error}") from error
    return agents


def _sessions(text: str, known: KnownAgents) -> list[str]:
    if (root := parse(text).root) is None:
        return []
    defined: Collection[str] = [*known.entries, *known.broken]
    agents = {name: text_at(root, "sessions", name, "agentServerId") for name in keys_at(root, "sessions")}
    return [name for name, agent in agents.items() if agent and is_placeholder(agent, defined)]
