"""A test file: its shape, and its names against the workflow. All is an error, since a slip would weaken a test."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from specflow_ls.checks.finding import MOST_FINDINGS, Finding, at_most, too_many
from specflow_ls.checks.shape import EXPECTED
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.lines import line_around
from specflow_ls.syntax.parse import parse
from specflow_ls.syntax.tree import KeyPath, Mapping, Node, Scalar, Span, descend, keys_at, to_data
from specflow_ls.text import listed, quoted, suggestion
from specflow_ls.workflow.case_addresses import Target, find_target, pattern_of, target_of
from specflow_ls.workflow.cases import FORMS, Case, Reply, case_model_at
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.inference import outputs_type
from specflow_ls.workflow.nodes import Branching, Call, Check, Gate, Merge, Step, answers_when_spent
from specflow_ls.workflow.tokens import PREFIX
from specflow_ls.workflow.value_types import kind_of
from specflow_ls.workflow.variables import value_faults


@dataclass(frozen=True)
class CheckedSuite:
    text: str
    root: Node | None
    findings: list[Finding]  # about the whole file
    cases: dict[str, Case | list[Finding]] = field(default_factory=dict)

    @property
    def all_findings(self) -> list[Finding]:
        within = (finding for case in self.cases.values() if isinstance(case, list) for finding in case)
        return sorted(dict.fromkeys([*self.findings, *within]), key=lambda finding: finding.span)

    def span(self, *path: str | int, of_value: bool = False) -> Span:
        if self.root is None:
            return Span(0, 0)
        key, value = descend(self.root, path)
        shown = value if key is None or (of_value and isinstance(value, Scalar) and value.text) else key
        return Span(shown.start, max(shown.start, min(shown.end, line_around(self.text, shown.start)[1])))


def check_suite(text: str, graph: Graph | None) -> CheckedSuite:
    """Without `graph`, only the shape is checked."""
    tree = parse(text)
    suite = CheckedSuite(text, tree.root, [Finding(one.code, one.message, one.span) for one in tree.problems])
    if not tree.complete:
        return suite
    data: Any = to_data(tree.root)
    if not isinstance(tree.root, Mapping) or not keys_at(tree.root, "cases"):
        message = 'A test file is a map with "cases", which holds at least one case by its name.'
        suite.findings.append(Finding("bad-case", message, suite.span("cases")))
        return suite
    unknown = (key for key in data if key != "cases" and not key.startswith("x-"))
    suite.findings.extend(at_most(_unknown_key(suite, (key,)) for key in unknown))
    problems = 0
    for name, written in data["cases"].items():
        try:
            case = Case.model_validate(written)
            faults = at_most(_Names(suite, name, case, graph).check()) if graph else []
        except ValidationError as invalid:
            faults = at_most(_misfit(suite, name, error) for error in invalid.errors())
        suite.cases[name] = faults or case
        if (problems := problems + len(faults)) > MOST_FINDINGS:
            suite.findings.append(too_many(faults[-1].span))
            break
    return suite


def _unknown_key(suite: CheckedSuite, path: KeyPath) -> Finding:
    model = case_model_at(path[:-1])
    advice = suggestion(str(path[-1]), model.described_keys() if model else ())
    advice += ' A reply that is JSON goes under "json".' * (model is Reply)
    return Finding("bad-case", f"The key {quoted(str(path[-1]))} is unknown here. {advice}", suite.span(*path))


def _misfit(suite: CheckedSuite, case: str, error: Any) -> Finding:
    path = _as_written(suite, ("cases", case, *(part for part in error["loc"] if part not in FORMS)))
    if error["type"] == "extra_forbidden":
        return _unknown_key(suite, path)
    context = error.get("ctx", {})
    expected = EXPECTED.get(error["type"]) or str(context.get("error") or context.get("expected")).replace("'", '"')
    what = f"An item of {quoted(str(path[-2]))}" if isinstance(path[-1], int) else quoted(path[-1])
    return Finding("bad-case", f"{what} must be {expected}.", suite.span(*path, of_value=True))


def _as_written(suite: CheckedSuite, path: KeyPath) -> KeyPath:
    """A single reply is read as a list of one, which the text does not have."""
    assert suite.root is not None
    is_single = len(path) > 4 and path[4] == 0 and isinstance(descend(suite.root, path[:4])[1], Mapping | Scalar)
    return (*path[:4], *path[5:]) if is_single else path


class _Names:
    def __init__(self, suite: CheckedSuite, name: str, case: Case, graph: Graph) -> None:
        self._suite = suite
        self._at = ("cases", name)
        self._case = case
        self._graph = graph
        self._replied = {pattern_of(address): address for address, replies in case.replies.items() if replies}

    def check(self) -> Iterator[Finding]:
        case = self._case
        yield from self._variables()
        by_node: dict[tuple[str, ...], Collection[str]] = {
            ("replies",): case.replies,
            ("handoffs",): case.handoffs,
            ("answers",): case.answers,
            ("expect", "prompts"): case.expect.prompts,
            ("expect", "notInPrompts"): case.expect.not_in_prompts,
            ("expect", "merged"): case.expect.merged,
        }
        for path, names in by_node.items():
            for name in names:
                yield from self._node(name, span := self._suite.span(*self._at, *path, name))
                if (target := target_of(self._graph, name)) and (message := self._why_idle(path[-1], name, target)):
                    yield Finding("bad-case", message, span)
        for key, texts in (("prompts", case.expect.prompts), ("notInPrompts", case.expect.not_in_prompts)):
            for name in (name for name in texts if not (texts[name] and all(texts[name]))):
                yield Finding(
                    "bad-case", "An empty text checks nothing.", self._suite.span(*self._at, "expect", key, name)
                )
        outputs = self._graph.workflow.outputs or ["result"]
        for name in (name for name in case.expect.outputs if name not in outputs):
            message = f"The workflow has no output {quoted(name)}. {suggestion(name, outputs)}"
            yield Finding("bad-case", message, self._suite.span(*self._at, "expect", "outputs", name))
        for place, name in enumerate(case.expect.path or ()):
            yield from self._node(name, self._suite.span(*self._at, "expect", "path", place))
        for key, scripted in (("replies", case.replies), ("answers", case.answers)):
            for name, target in ((name, found) for name in scripted if (found := target_of(self._graph, name))):
                for place, reply in enumerate(scripted[name]):
                    path_to = _as_written(self._suite, (*self._at, key, name, place))
                    if callee := target.graph.callee(target.id):
                        yield from self._stand_in(name, callee, reply, path_to) if key == "replies" else ()
                    else:
                        yield from self._reply(name, target, reply, path_to)

    def _why_idle(self, key: str, name: str, target: Target) -> str | None:
        node, pattern = target.node, pattern_of(name)
        if key == "merged":
            return None if isinstance(node, Merge) and node.items else f'{quoted(name)} is no merge with "items".'
        if node.kind in ("start", "end"):
            return f"The {node.kind} {quoted(name)} gets no prompt and gives no reply."
        if key == "handoffs" and pattern.is_item:
            return f"No edge leaves an item. Those of {quoted(target.id)} are taken once, for all of them."
        if key == "answers" and isinstance(node, Call):
            return f"Call {quoted(name)} asks nothing itself. Name the node inside it that does."
        if whole := next((self._replied[call] for call in pattern.calls() if call in self._replied), None):
            return f"The reply for {quoted(whole)} stands in for the whole called workflow, so this never runs."
        return None

    def _stand_in(self, name: str, callee: Graph, reply: str | Reply, path: KeyPath) -> Iterator[Finding]:
        reply, outputs = Reply(text=reply) if isinstance(reply, str) else reply, outputs_type(callee).fields
        if reply.branch or (reply.text and callee.workflow.outputs) or not isinstance(reply.value, dict | None):
            message = f'Give call {quoted(name)} an "error", or under "json" a map of its outputs: {listed(outputs)}.'
            yield Finding("bad-case", message, self._suite.span(*path, of_value=True))
            return
        for key, value in reply.value.items() if isinstance(reply.value, dict) else ():
            if key not in outputs:
                message = f"The workflow that {quoted(name)} calls has no output {quoted(key)}."
                yield Finding("bad-case", f"{message} {suggestion(key, outputs)}", self._suite.span(*path, "json", key))
            elif value is not None and not outputs[key].may_be(kind_of(value)):
                span = self._suite.span(*path, "json", key, of_value=True)
                yield Finding("bad-case", f"The output {quoted(key)} must be {outputs[key]}.", span)

    def _variables(self) -> Iterator[Finding]:
        declared = self._graph.workflow.variables
        given = {name if name in declared else PREFIX + name: name for name in self._case.variables}
        for name in (name for full, name in given.items() if full not in declared):
            advice = suggestion(name.removeprefix(PREFIX), [known.removeprefix(PREFIX) for known in declared])
            message = f"The workflow has no variable {quoted(name)}. {advice or 'It declares none.'}"
            yield Finding("bad-case", message, self._suite.span(*self._at, "variables", name))
        values = {full: self._case.variables[name] for full, name in given.items()}
        for full, fault in value_faults(self._graph.workflow, values):
            if full in given:
                yield Finding("bad-case", fault, self._suite.span(*self._at, "variables", given[full], of_value=True))
        missing = [
            name.removeprefix(PREFIX)
            for name, variable in declared.items()
            if variable.required and not self._case.variables.get(given.get(name, ""), variable.default_value).strip()
        ]
        if missing and given.keys() <= declared.keys():
            message = f'The run needs a value for {listed(missing)}. Give it under "variables".'
            yield Finding("bad-case", message, self._suite.span(*self._at))

    def _node(self, name: str, span: Span) -> Iterator[Finding]:
        try:
            find_target(self._graph, name)
        except Refusal as refusal:
            yield Finding("unknown-node", str(refusal), span)

    def _reply(self, name: str, target: Target, reply: str | Reply, path: KeyPath) -> Iterator[Finding]:
        node, branch = target.node, reply if isinstance(reply, str) else reply.branch
        span = self._suite.span(*path, *["branch"] * isinstance(reply, Reply), of_value=True)
        # An agent's gate may also be given a raw reply, and a check takes its good branch by default.
        may_lack = isinstance(node, Check) or (isinstance(node, Gate) and node.decider == "agent")
        is_answer = path[2] == "answers"
        if isinstance(node, Gate) and node.decider == "conditions" and not is_answer:
            message = f"Gate {quoted(name)} decides by its conditions. Script the replies that those read."
            yield Finding("bad-case", message, span)
            return
        if isinstance(node, Branching) and branch not in (
            known := answers_when_spent(node) if is_answer else node.branches
        ):
            if branch or isinstance(reply, str) or not may_lack or is_answer:
                advice = suggestion(branch, known)
                message = f"{node.kind.capitalize()} {quoted(name)} has no branch {quoted(branch)}. {advice}"
                yield Finding("unknown-branch", message, span)
        elif isinstance(node, Step) and isinstance(reply, Reply) and branch and path[2] == "replies":
            yield Finding("unknown-branch", f"Step {quoted(name)} has no branches.", span)
