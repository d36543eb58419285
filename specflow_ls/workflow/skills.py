"""Skills, and the `/name` lines by which a workflow's texts call them."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from specflow_ls.syntax.tree import KeyPath
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.nodes import Gate, Step

NAME = r"\w[\w.:-]*"
CALL = re.compile(rf"^/({NAME})(?:[ \t]+|$)", re.MULTILINE)
LIST = "list-skills"  # called like a skill, it gives the list of those that the model may pick from
BAD_NAME = "Its folder's name cannot be called. Use a-z, 0-9 and hyphens."
BUNDLED = "bundled"


@dataclass(frozen=True)
class Skill:
    name: str
    path: str
    origin: str  # bundled, user or workspace
    description: str = ""
    body: str = ""
    for_models: bool = True
    has_files: bool = False  # beside its SKILL.md
    fault: str | None = None


class Skills:
    """Read only when a workflow calls one."""

    def __init__(self, read: Callable[[], Mapping[str, Skill]]) -> None:
        self._read = read

    @cached_property
    def by_name(self) -> Mapping[str, Skill]:
        return self._read()

    def offered(self, rules: Mapping[str, str]) -> list[Skill]:
        """Every list for a model comes from here."""
        usable = (skill for skill in self.by_name.values() if skill.for_models and not skill.fault)
        return [skill for skill in usable if denying_rule(rules, skill.name) is None]


class Calling(NamedTuple):
    """A text that an agent is sent."""

    path: KeyPath
    text: str
    session: str | None


def can_be_called(name: str) -> bool:
    return re.fullmatch(NAME, name) is not None


def denying_rule(rules: Mapping[str, str], name: str) -> str | None:
    """The last pattern that matches decides. With none, a skill is allowed."""
    last = next((pattern for pattern in reversed([*rules]) if fnmatchcase(name, pattern)), None)
    return last if last is not None and rules[last] == "deny" else None


def rules_of(graph: Graph, session: str | None) -> Mapping[str, str]:
    found = graph.workflow.sessions.get(session or "")
    return found.skills if found else {}


def callings(graph: Graph) -> Iterator[Calling]:
    """The texts that have a line which starts like a call."""
    for name, node in graph.nodes.items():
        if isinstance(node, Step) and _calls(node.prompt):
            yield Calling(("nodes", name, "prompt"), node.prompt, node.session)
        elif isinstance(node, Gate) and node.decider == "agent" and _calls(node.decision_criteria):
            yield Calling(("nodes", name, "decisionCriteria"), node.decision_criteria, graph.session(name))
    for index, edge in enumerate(graph.edges):
        if _calls(edge.handoff_prompt):
            yield Calling(("edges", index, "handoffPrompt"), edge.handoff_prompt, graph.session(edge.from_))


def _calls(text: str) -> bool:
    return text.startswith("/") or "\n/" in text
