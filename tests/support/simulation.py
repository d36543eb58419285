"""Runs the pure engine with scripted replies."""

import json

from specflow_ls.checks.analysis import analyse
from specflow_ls.checks.context import CalledFile, Facts
from specflow_ls.engine import events as ev
from specflow_ls.engine.actions import Turn, Work
from specflow_ls.engine.addresses import without_numbers
from specflow_ls.engine.decide import decide
from specflow_ls.engine.failures import after_failure
from specflow_ls.engine.rehearsal import rehearsed_check, rehearsed_reply
from specflow_ls.engine.state import State, describe_nodes
from specflow_ls.refusal import Refusal


def header_for(graph, variables=None, rehearsal=False, **more):
    sessions = dict.fromkeys(graph.workflow.sessions, "fake")
    variables = {name: one.default_value for name, one in graph.workflow.variables.items()} | (variables or {})
    more = {"outputs": [*graph.workflow.outputs], **more}
    about = {"id": "r", "workflow_id": "w", "name": "w", "path": "w", "created_at": 0, "permissions": "ask", **more}
    return ev.Header(**about, rehearsal=rehearsal, variables=variables, sessions=sessions, nodes=describe_nodes(graph))


def facts_with(called):
    """`called` has the texts of the workflows that can be called, by id."""

    def read(name):
        if name.id not in called:
            raise Refusal(f'There is no workflow "{name.id}".')
        return CalledFile(f"{name.id}.yaml", called[name.id], str)

    return Facts(read_called=read)


class Simulation:
    """`replies` has a list for a node, used in turn with the last repeating. For a gate, a branch id will do."""

    def __init__(self, text, replies=None, variables=None, rehearsal=False, called=None, **header):
        analysis = analyse(text, facts_with(called or {}))
        assert analysis.errors == []
        self.graph = analysis.graph
        self.header = header_for(self.graph, variables, rehearsal, **header)
        self.state = State(self.graph, self.header)
        self.record = self.state.record
        self.events, self.turns = [], []
        self._replies = {node: list(texts) for node, texts in (replies or {}).items()}

    def add(self, event):
        self.events.append(event)
        self.state.apply(event)

    def run(self):
        while decision := decide(self.state):
            assert len(self.events) < 100_000, "the run does not end"
            if isinstance(decision, Turn):
                self.turns.append(decision)
                self.add(decision.started)
                decision = self.reply(decision.started)
            elif isinstance(decision, Work):
                decision = rehearsed_check(self.state, decision.node, self.state.node(decision.node).model)
            self.add(decision)
        return self

    def reply(self, turn):
        if self.header.rehearsal:
            return ev.TurnEnded(node=turn.node, text=rehearsed_reply(self.state, turn))
        name = turn.node if turn.node in self._replies else without_numbers(turn.node)
        texts = self._replies.get(name if turn.purpose != "handoff" else f"{turn.node} handoff")
        text = (texts.pop(0) if len(texts) > 1 else texts[0]) if texts else f"{turn.purpose} of {turn.node}"
        if isinstance(text, Exception):
            return after_failure(self.state, turn.node, str(text), retryable=True, login_needed=False, by_agent=True)
        if text in getattr(self.state.node(turn.node).model, "branches", ()):
            text = json.dumps({"branchId": text, "reason": "scripted"})
        return ev.TurnEnded(node=turn.node, text=text)

    def answer(self, choice):
        (question,) = self.record.questions.values()
        assert choice in question.choices
        self.add(ev.Answered(id=question.id, choice=choice))
        return self.run()

    @property
    def path(self):
        return " ".join(event.node for event in self.events if isinstance(event, ev.NodeStarted))

    def prompts(self, node, purpose=None):
        return [
            turn.prompt for turn in self.turns if turn.started.node == node and purpose in (None, turn.started.purpose)
        ]

    def status(self, node=None):
        return self.record.nodes[node].status if node else self.record.status
