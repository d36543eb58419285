"""What the rules look at, and how they point into the text."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from specflow_ls.syntax import tree
from specflow_ls.syntax.lines import line_around
from specflow_ls.syntax.tree import KeyPath, Scalar, Span, descend
from specflow_ls.wording import quoted, suggestion
from specflow_ls.workflow.agent_file import AgentEntry
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.reading import read_workflow

# A suggestion compares a word with every name, so a file with thousands of mistakes gets only so many.
_SPELLING_BUDGET = 30_000


@dataclass(frozen=True)
class KnownAgents:
    """What the agent files define. `broken` says why an entry is unusable, `problem` why a whole file is."""

    entries: Mapping[str, AgentEntry] = field(default_factory=dict)
    broken: Mapping[str, str] = field(default_factory=dict)
    problem: str | None = None


@dataclass(frozen=True)
class Facts:
    """What is known from outside the text. None means unknown."""

    agents: KnownAgents | None = None
    workflow_id: str | None = None


class Subject:
    def __init__(self, text: str, root: tree.Mapping, anchored: frozenset[int], facts: Facts) -> None:
        reading = read_workflow(root)
        self.text = text
        self.root = root
        self.anchored = anchored
        self.facts = facts
        self.workflow = reading.workflow
        self.misfits = reading.misfits
        self.graph = Graph(reading.workflow)
        self._unread = {misfit.path for misfit in reading.misfits if misfit.kind != "extra_forbidden"}
        self._spelling_budget = _SPELLING_BUDGET

    def unread(self, *path: str | int) -> bool:
        """Whether the value at `path`, or a map around it, was left out of the workflow as a misfit."""
        return bool(self._unread) and any(path[:length] in self._unread for length in range(1, len(path) + 1))

    def key(self, *path: str | int) -> Span:
        key, value = descend(self.root, path)
        return Span(key.start, key.end) if key else self._first_line(value)

    def value(self, *path: str | int) -> Span:
        """A value that fits on its line, or else its key."""
        key, value = descend(self.root, path)
        span = self._first_line(value)
        if key and (not isinstance(value, Scalar) or span.start == span.end or span.end < value.end):
            return Span(key.start, key.end)
        return span

    def written(self, *path: str | int) -> str | None:
        return tree.text_at(self.root, *path)

    def suggest(self, word: str, names: Collection[str], otherwise: str = "") -> str:
        self._spelling_budget -= len(names)
        return suggestion(word, names, otherwise) if self._spelling_budget > 0 else otherwise or "Check the spelling."

    def name(self, path: KeyPath) -> str:
        """What a message calls the part of the workflow that holds `path`."""
        match path:
            case ("nodes", str(gate), "branches", str(branch), *_):
                return f"Branch {quoted(branch)} of gate {quoted(gate)}"
            case ("nodes", str(name), *_):
                node = self.workflow.nodes.get(name)
                return f"{node.kind.capitalize() if node else 'Node'} {quoted(name)}"
            case ("sessions" | "variables" as section, str(name), *_):
                return f"{section[:-1].capitalize()} {quoted(name)}"
            case ("edges", int(), *_):
                return "This edge"
        return "The workflow"

    def _first_line(self, node: tree.Node) -> Span:
        end = min(node.end, line_around(self.text, node.start)[1])
        return Span(node.start, max(node.start, end))
