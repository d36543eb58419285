"""What the rules look at, and how they point into the text."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from specflow_ls.checks.finding import Fix, InFile
from specflow_ls.checks.memory import Design, Memory
from specflow_ls.checks.plain_texts import has_plain_text, plain_tokens
from specflow_ls.checks.spots import Spot, occurrence
from specflow_ls.checks.touched import all_entries
from specflow_ls.refusal import Refusal
from specflow_ls.syntax import tree
from specflow_ls.syntax.changes import Put, RenameKey
from specflow_ls.syntax.lines import line_around
from specflow_ls.syntax.moving import key_span
from specflow_ls.syntax.tree import KeyPath, Scalar, Span, descend
from specflow_ls.text import closest, listed, quoted
from specflow_ls.workflow.agent_capabilities import AgentCapabilities
from specflow_ls.workflow.agent_file import AgentEntry
from specflow_ls.workflow.calls import CalledName, calls_of
from specflow_ls.workflow.fields import TAG_PATTERN
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.inference import field_type
from specflow_ls.workflow.model import Workflow
from specflow_ls.workflow.names import NODE_FIELDS, RUN_FIELDS, Name, Site, has_known_field, meaning, sites
from specflow_ls.workflow.nodes import Branching, Node, Step, branches_of
from specflow_ls.workflow.precedence import Precedence
from specflow_ls.workflow.reading import linked, read_workflow, with_prompt_files
from specflow_ls.workflow.skills import Skills
from specflow_ls.workflow.tokens import PREFIX, token_name

# A suggestion compares a word with every name, so a file with thousands of mistakes gets only so many.
_SPELLING_BUDGET = 30_000
_MOST_CHOICES = 4
_MOST_PROMPT_TEXT = 8_000_000
_TAG = re.compile(TAG_PATTERN)


@dataclass(frozen=True)
class KnownAgents:
    """What the agent files define. `broken` says why an entry is unusable, `problem` why a whole file is."""

    entries: Mapping[str, AgentEntry] = field(default_factory=dict)
    broken: Mapping[str, str] = field(default_factory=dict)
    problem: str | None = None
    offers: Mapping[str, AgentCapabilities] = field(default_factory=dict)  # of those that have been started
    origins: Mapping[str, list[str]] = field(default_factory=dict)  # the names of the files that define each


class CalledFile(NamedTuple):
    path: str
    text: str
    read_prompt: Callable[[str], str]
    is_first: bool = False  # it is the file whose check began all this


class UnknownWorkflow(Refusal):
    def __init__(self, message: str, known: Collection[str]) -> None:
        super().__init__(message, "not-found")
        self.known = known


@dataclass(frozen=True)
class Callee:
    """What a call finds in the file that it names."""

    path: str = ""  # empty if there is none
    workflow: Workflow | None = None  # also one that has errors
    fault: str | None = None  # why it cannot be called
    code: str = "unknown-workflow"
    files: Mapping[str, str] = field(default_factory=dict)  # it and all that it reads, as a run stores them
    depth: int = 1  # of the calls in it, with this one
    choices: Collection[str] = ()  # the ids that there are, if it has none of them
    design: Design | None = None


@dataclass(frozen=True)
class Facts:
    """What is known from outside the text. None means unknown."""

    agents: KnownAgents | None = None
    workflow_id: str | None = None
    file_exists: Callable[[str], bool] | None = None  # for a path from the workspace's root
    skills: Skills | None = None
    literal_tokens: Collection[str] = ()  # that a stored run goes on sending as typed
    read_prompt: Callable[[str], str] | None = None  # by its name in the workflow. It raises Refusal
    read_called: Callable[[CalledName], CalledFile] | None = None  # likewise
    memory: Memory | None = field(default=None, compare=False)  # of a file that is checked again and again


class CheckContext:
    def __init__(
        self,
        text: str,
        root: tree.Mapping,
        anchored: frozenset[int],
        facts: Facts,
        callee_of: Callable[[str], Callee | None],
    ) -> None:
        reading = read_workflow(root)
        self.text = text
        self.root = root
        self.anchored = anchored
        self.facts = facts
        self.files: dict[str, str] = {}
        self.file_faults: dict[str, str] = {}
        self._read_prompt_files(reading.workflow)
        references = dict.fromkeys(call.workflow for call in calls_of(reading.workflow).values() if call.workflow)
        self.callees = {one: callee for one in references if (callee := callee_of(one))}  # by the value of `workflow`
        read = {one: callee.workflow for one, callee in self.callees.items() if callee.workflow}
        self.workflow = linked(with_prompt_files(reading.workflow, self.files), read)
        self.violations = reading.violations
        self.graph = Graph(self.workflow)
        self._unread = {violation.path for violation in reading.violations if violation.kind != "extra_forbidden"}
        self._around_misfits = {violation.path[:length] for violation in reading.violations for length in range(1, 6)}
        for path in (violation.path for violation in reading.violations if len(violation.path) == 1):
            # With a section's name misspelt, all that follows from its absence would be false.
            if (meant := closest(str(path[0]), Workflow.described_keys())) and meant not in root.keys:
                self._unread.add((meant,))
        self.spelling_budget = _SPELLING_BUDGET
        self.last = facts.memory.checked if facts.memory else None
        # All entries, or else those around the edit if the rule at work has found nothing before it. They are for
        # checks that look no further than a node's neighbours and the gates before it.
        self.to_check = all_entries(self.graph)

    def _read_prompt_files(self, workflow: Workflow) -> None:
        steps = (node for node in workflow.nodes.values() if type(node) is Step and node.prompt_file)
        size = 0
        for name in (name for step in steps for name in step.prompt_file if name not in self.file_faults):
            try:
                if self.facts.read_prompt and name not in self.files:
                    self.files[name] = self.facts.read_prompt(name)
                if (size := size + len(self.files.get(name, ""))) > _MOST_PROMPT_TEXT:
                    raise Refusal(f"The prompts from files pass the limit of {_MOST_PROMPT_TEXT:,} characters in all.")
            except Refusal as refusal:
                self.file_faults[name] = str(refusal)
                self.files.pop(name, None)
                if size > _MOST_PROMPT_TEXT:
                    return

    def lacks_prompt(self, name: str) -> bool:
        """Whether a step's prompt is in a file that was not read."""
        node = self.workflow.nodes[name]
        return type(node) is Step and not self.files.keys() >= {*node.prompt_file}

    def misspelt_field(self, node: str | None, token: re.Match[str]) -> Name | None:
        """A token that is nearly a name. Any other unknown one is only sent as typed."""
        word = token_name(token)
        name = meaning(self.graph, node, word.removeprefix(PREFIX).split(".")) if word not in self.tags else None
        if name is None or not name.field or has_known_field(name):
            return None
        is_of_output = name.kind == "node" and name.field in field_type(self.graph, name.root, "output").fields
        return name if is_of_output or closest(name.field, NODE_FIELDS if name.kind == "node" else RUN_FIELDS) else None

    def as_written(self, path: KeyPath) -> KeyPath:
        """An edge that comes from a list has an index of its own, which the text does not have."""
        match path:
            case ("edges", int(index), *rest) if place := self.graph.places.get(index):
                item = place.from_item if rest == ["from"] else place.to_item if rest == ["to"] else None
                return ("edges", place.entry, *path[2:], *([] if item is None else [item]))
        return path

    def spot(self, path: KeyPath, value: str, part: Span) -> Spot:
        """Where `part` of the text at `path` is written."""
        needle, path = value[slice(*part)], self.as_written(path)
        number = value.count(needle, 0, part.start)
        node = self.workflow.nodes.get(str(path[1])) if path[::2] == ("nodes", "prompt") else None
        for place, name in enumerate(node.prompt_file if isinstance(node, Step) else ()):
            if found := occurrence(self.files.get(name, ""), needle, number):
                return Spot(self.value(*path[:2], "promptFile", place), False, path, value, part, InFile(name, found))
            number -= self.files.get(name, "").count(needle)
        written = descend(self.root, path)[1]
        found = (
            occurrence(self.text, needle, number, written.start, written.end) if isinstance(written, Scalar) else None
        )
        return Spot(found or self.value(*path), found is not None, path, value, part)

    @cached_property
    def plain_tokens(self) -> dict[str, frozenset[str] | None]:
        before, known = (self.last.graph.nodes, self.last.plain_tokens) if self.last else ({}, {})
        nodes = self.graph.nodes.items()
        return {name: known[name] if before.get(name) is node else plain_tokens(node) for name, node in nodes}

    @cached_property
    def special_nodes(self) -> dict[str, Node]:
        """All but the steps and gates with plain texts, of which none has `forEach`, `let` or `when`."""
        graph, tokens = self.graph, self.plain_tokens
        return {name: node for name, node in graph.nodes.items() if not has_plain_text(graph, name, tokens[name])}

    @cached_property
    def sites(self) -> list[Site]:
        return list(sites(self.graph, self.special_nodes))

    @cached_property
    def tags(self) -> set[str]:
        """As tokens."""
        return {PREFIX + edge.output_tag for edge in self.graph.edges if edge.output_tag}

    @cached_property
    def precedence(self) -> Precedence:
        return Precedence(self.graph)

    def unread(self, *path: str | int) -> bool:
        """Whether the value at `path`, or a map around it, was left out of the workflow as a violation."""
        path = self.as_written(path) if self._unread else path
        return bool(self._unread) and any(path[:length] in self._unread for length in range(1, len(path) + 1))

    def key(self, *path: str | int) -> Span:
        path = self.as_written(path)
        return key_span(self.root, path) or self._first_line(descend(self.root, path)[1])

    def value(self, *path: str | int) -> Span:
        """A value that fits on its line, or else its key."""
        key, value = descend(self.root, self.as_written(path))
        span = self._first_line(value)
        if key and (not isinstance(value, Scalar) or span.start == span.end or span.end < value.end):
            return Span(key.start, key.end)
        return span

    def written(self, *path: str | int) -> str | None:
        return tree.text_at(self.root, *self.as_written(path))

    def is_absent(self, *path: str | int) -> bool:
        """An empty value counts as absent."""
        return (node := tree.child(self.root, *path)) is None or (
            isinstance(node, Scalar) and tree.to_data(node) is None
        )

    def has_violation(self, *path: str | int) -> bool:
        """Whether anything at or under `path` was left out, be it only a misspelt key."""
        return self.as_written(path) in self._around_misfits

    def may_have_lost_list(self, node: str) -> bool:
        """Whether its `forEach` may be among what was left out, so that all which follows from that would be false."""
        if not self.has_violation("nodes", node):
            return False
        unknown = [key for key in tree.keys_at(self.root, "nodes", node) if self.has_violation("nodes", node, key)]
        return self.closest("forEach", unknown) is not None

    def is_faulty_transmission(self, index: int) -> bool:
        edge = self.graph.edges[index]
        return bool(self.graph.why_no_transmission(edge.from_, edge.to, edge.branch)) or not _TAG.fullmatch(
            edge.output_tag
        )

    @cached_property
    def nodes_are_read(self) -> bool:
        return not any(path[0] == "nodes" and len(path) <= 2 for path in self._unread)

    @cached_property
    def edges_are_sound(self) -> bool:
        """Whether the graph is the one that its author means: each edge joins two nodes, by a real branch."""
        graph = self.graph
        if self.unread("edges") or not self.nodes_are_read or sum(map(len, graph.outgoing.values())) < len(graph.edges):
            return False
        origins = ((graph.nodes[edge.from_], edge.branch) for edge in graph.edges)
        return all(
            branch in branches_of(node) if branch else not isinstance(node, Branching) for node, branch in origins
        )

    def closest(self, word: str, names: Collection[str]) -> str | None:
        self.spelling_budget -= len(names)
        return closest(word, names) if self.spelling_budget > 0 else None

    def respell(
        self, path: KeyPath, word: str, names: Collection[str], otherwise: str = "", *, is_key: bool = False
    ) -> tuple[str, list[Fix]]:
        """Advice on a name that is not one of `names`, and a fix for each that it is likely to be."""
        meant = self.closest(word, names)
        likely = [meant] if meant else list(names) if len(names) <= _MOST_CHOICES else []
        fixes = [Fix(f"Change to {name}", RenameKey(path, name) if is_key else Put(path, name)) for name in likely]
        choices = f"Use one of: {listed(names)}." if names else ""
        return f"Did you mean {quoted(meant)}?" if meant else f"{choices} {otherwise}".strip(), fixes

    def name(self, path: KeyPath) -> str:
        """What a message calls the part of the workflow that holds `path`."""
        match path:
            case ("nodes", str(gate), "branches", str(branch), *_):
                return f"Branch {quoted(branch)} of {quoted(gate)}"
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
