"""Runs a test case on the real scheduler. No agent, command or file is involved."""

import json
from collections import defaultdict
from functools import lru_cache

from specflow_ls.engine import events as ev
from specflow_ls.engine.actions import Turn, Work
from specflow_ls.engine.addresses import Address
from specflow_ls.engine.decide import decide
from specflow_ls.engine.evaluation import EvaluationError
from specflow_ls.engine.failures import after_failure
from specflow_ls.engine.invocation import held_to_schema, invocation, wait_seconds
from specflow_ls.engine.samples import sample
from specflow_ls.engine.state import State, header_without_run
from specflow_ls.engine.testing.script import Patterns, Script, exactness
from specflow_ls.text import duration
from specflow_ls.workflow.case_addresses import pattern_of
from specflow_ls.workflow.cases import Case, Reply
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.names import nodes_read, sites
from specflow_ls.workflow.nodes import Branching, Call, Check, Command, Gate, Merge, Node, Step, Wait, output_schema_of
from specflow_ls.workflow.tokens import PREFIX

RUN_DIR = "RUN_DIR"
_MOST_ACTIVATIONS = 100_000


class CaseRunner:
    """One node at a time, so that the path is the same every time. Pauses and budgets are passed."""

    def __init__(self, graph: Graph, case: Case, skills: dict[str, ev.KeptSkill] | None) -> None:
        given = {
            name if name in graph.workflow.variables else PREFIX + name: text for name, text in case.variables.items()
        }
        header = header_without_run(graph, given).model_copy(update={"skills": skills, "never_ask": case.never_ask})
        self.graph = graph
        self.case = case
        self.path: list[str] = []
        self.prompts: defaultdict[str, list[str]] = defaultdict(list)
        self.merged: dict[str, list[int]] = {}  # by merge, in the order of their last activations
        self._state = State(graph, header, RUN_DIR)
        self.record = self._state.record
        self._replies, self._answers, self._handoffs = Script(case.replies), Script(case.answers), Script(case.handoffs)
        scripted = map(pattern_of, (*case.replies, *case.answers, *case.handoffs))
        self._entered = Patterns(call for pattern in scripted for call in pattern.calls())
        self._named = _outputs_read(graph)
        self._left_waiting: set[str] = set()
        while event := self._next():
            if isinstance(event, ev.NodeStarted) or (
                isinstance(event, ev.NodeFinished) and event.node not in self.record.open
            ):
                self.path.append(event.node)
            self._state.apply(event)

    def _next(self) -> ev.Event | None:
        if len(self.path) > _MOST_ACTIVATIONS and not self.record.ending:
            return ev.RunEnded(status="error", error=f"The case passes the limit of {_MOST_ACTIVATIONS:,} activations.")
        # At once, or later items would overtake the one that asks, and take its replies.
        for question in (one for one in self.record.questions.values() if one.id not in self._left_waiting):
            if answer := self._answer(question):
                return answer
            self._left_waiting.add(question.id)
        match decision := decide(self._state):
            case Turn():
                self._state.apply(decision.started)
                self.prompts[decision.started.node].append(decision.prompt)
                return self._turn(decision.started)
            case Work(kind="diff"):
                return ev.Carried(node=decision.node, edge=decision.edge, text=self._handoff(decision.node))
            case Work(kind="save"):
                return ev.OutputSaved(node=decision.node)
            case Work():
                return self._check(decision.node)
            case ev.CallOpened():
                self.prompts[decision.node].append("\n".join(decision.arguments.values()))
                return self._stand_in(decision.node) or decision
            case ev.MergeListed():
                self.merged.pop(decision.node, None)
                self.merged[decision.node] = [source.index for source in decision.sources]
        return decision

    def _model(self, name: Address) -> Node:
        return self._state.node(name).model

    def _stand_in(self, name: Address) -> ev.Gathered | None:
        """For the whole called workflow, unless a more exact address scripts something inside it."""
        whole, inner = self._replies.patterns.best_for(name), self._entered.best_for(name)
        if whole is None or (inner and exactness(inner) > exactness(whole)):
            return None
        call, reply = self._model(name), self._reply(name)
        assert isinstance(call, Call) and call.callee and reply
        outputs: dict[str, object] = dict.fromkeys(call.callee.outputs) or {"result": reply.text or None}
        outputs |= reply.value if isinstance(reply.value, dict) else {}
        return ev.Gathered(
            node=name,
            output=json.dumps(outputs, ensure_ascii=False),
            error=reply.error or None,
            exit_code=reply.exit_code if reply.error else None,
        )

    def _reply(self, name: Address) -> Reply | None:
        reply = self._replies.take(name)
        if isinstance(reply, str):
            return Reply(branch=reply) if isinstance(self._model(name), Branching) else Reply(text=reply)
        return reply

    def _unscripted(self, name: Address) -> str:
        schema = output_schema_of((at := self._state.node(name)).model)
        is_read = schema is not None and (id(at.scope.graph.workflow), at.id) in self._named
        return json.dumps(sample(schema or {}, name), ensure_ascii=False) if is_read else f"Output of {name}."

    def _handoff(self, name: Address) -> str:
        text = self._handoffs.take(name)
        return f"Handoff from {name}." if text is None else text

    def _turn(self, turn: ev.TurnStarted) -> ev.Event:
        name, node = turn.node, self._model(turn.node)
        if turn.purpose == "handoff":
            return ev.TurnEnded(node=name, text=self._handoff(name))
        reply = self._reply(name)
        if reply is None and isinstance(node, Step):
            self._state.apply(ev.TurnEnded(node=name, text=(text := self._unscripted(name))))
            return ev.OutputValidated(node=name, text=text)  # the case is not about this step's schema
        reply = reply or Reply(branch=self._way_on(name))
        if reply.error:
            return after_failure(self._state, name, reply.error, retryable=True, login_needed=False, by_agent=True)
        verdict = json.dumps({"branchId": reply.branch, "reason": reply.text})
        return ev.TurnEnded(node=name, text=verdict if reply.branch else _text_of(reply))

    def _check(self, name: Address) -> ev.Event:
        node = self._model(name)
        assert isinstance(node, Check), "without git, nothing is snapshotted"
        try:
            self.prompts[name].append(self._work_of(name, node))
        except EvaluationError as error:
            return ev.NodeFailed(node=name, error=str(error))
        reply = self._reply(name) or Reply()
        if reply.error:
            return ev.NodeFailed(node=name, error=reply.error)
        branch, output = reply.branch or (node.BAD if reply.exit_code else node.GOOD), _text_of(reply)
        is_scripted = bool(output) or "text" in reply.model_fields_set
        exit_code = int(branch != node.GOOD) if reply.exit_code is None else reply.exit_code
        checked = ev.Checked(
            node=name,
            branch=branch,
            reason=f"It takes {branch}.",
            output=output if is_scripted else self._unscripted(name),
        )
        if not isinstance(node, Command):
            return checked
        checked = checked.model_copy(update={"exit_code": exit_code})
        return held_to_schema(node, checked, output) if is_scripted else checked

    def _work_of(self, name: Address, node: Check) -> str:
        if isinstance(node, Command):
            call = invocation(self._state, name, node)
            return "\n".join([call.stdin, *call.env.values(), *(() if isinstance(call.run, str) else call.run)])
        return duration(wait_seconds(self._state, name, node)) if isinstance(node, Wait) else ""

    def _answer(self, question: ev.Asked) -> ev.Answered | None:
        """None leaves the run paused."""
        name = question.node
        if question.ends_with_play:
            return ev.Answered(id=question.id, choice=ev.PLAY)
        answer: str | Reply | None
        if question.kind == "gate":
            self.prompts[name].append(question.detail)
            is_repeat = not self._replies.has_unused(name)
            answer = self._reply(name) or Reply(branch=self._way_on(name))
            if is_repeat and self._state.is_spent(name, answer.branch) and not self._falls_back(name, answer.branch):
                return None  # or it would grant one more round for ever
        elif self._answers.has_unused(name):
            answer = self._answers.take(name)
        else:
            return None
        answer = answer if isinstance(answer, Reply) else Reply(branch=answer or "")
        if isinstance(self._model(name), Merge) and answer.branch == Merge.GOOD and Merge.RETRY in question.choices:
            return None  # a real run would refuse that answer
        # What is no option of a step's question is the person's own words.
        if answer.branch not in question.choices:
            return ev.Answered(id=question.id, choice=question.choices[-1], text=answer.branch or answer.text)
        return ev.Answered(id=question.id, choice=answer.branch, text=answer.text)

    def _falls_back(self, name: Address, branch: str) -> bool:
        node = self._model(name)
        instead = node.branches[branch].when_spent if isinstance(node, Gate) else ""
        return bool(instead) and not self._state.is_spent(name, instead)

    def _way_on(self, name: Address) -> str:
        graph, own = (at := self._state.node(name)).scope.graph, at.id
        ways = [way for way in graph.ways(own) if way]
        return min(ways, key=lambda way: (not graph.taken(own, way), graph.leads_back(own, way)))


@lru_cache(maxsize=1)  # a file's cases run one after another
def _outputs_read(graph: Graph) -> set[tuple[int, str | None]]:
    """The nodes whose output some text names, each with the identity of its workflow."""
    return {
        (id(one.workflow), source)
        for one in graph.with_callees()
        for source, field in nodes_read(one, sites(one))
        if field == "output"
    }


def _text_of(reply: Reply) -> str:
    value = "" if reply.value is None else json.dumps(reply.value, ensure_ascii=False)
    return "\n".join(filter(None, [reply.text, value]))
