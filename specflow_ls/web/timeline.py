"""A journal as frames, each with the marks that changed. Following a run and replaying one both fold these."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from specflow_ls.diagram.overlay import TURNED_DOWN, EdgeMark, NodeMark, Overlay, Tally
from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import Address, split, within, without_numbers
from specflow_ls.engine.naming import shown_address
from specflow_ls.engine.record import Record
from specflow_ls.engine.reducers import apply_event
from specflow_ls.runs.choices import session_agents
from specflow_ls.runs.conditions import evaluated
from specflow_ls.runs.observe import Run, tell_revision
from specflow_ls.runs.secrets import secrets_of_workflow
from specflow_ls.runs.status import describe_change, item_counts
from specflow_ls.runs.store.journal import JournalError, JournalReader
from specflow_ls.runs.store.snapshot import analyse_snapshot, first_text
from specflow_ls.text import counted, listed, one_line, quoted
from specflow_ls.web import messages
from specflow_ls.web.inner_graphs import graph_around, node_at
from specflow_ls.web.item_lists import lists_and_results, tried_source
from specflow_ls.web.named_values import named_values
from specflow_ls.workflow.fields import UNLIMITED
from specflow_ls.workflow.nodes import End, branches_of
from specflow_ls.workflow.tokens import PREFIX

_MOST_CHANGES = 100
_LONGEST_OF_CALL = 1000  # of an input or an output, since a run may make 10,000 calls
# These get a frame, though they move no node.
_TOLD = ev.Revised | ev.Supervised | ev.Rewound | ev.ItemsListed | ev.MergeListed | ev.MergeTried | ev.TreesDiscarded


@dataclass
class _Details:
    """What one activation found out, which the record does not keep."""

    evaluations: list[messages.Evaluation] = field(default_factory=list)
    lets: list[messages.NamedValue] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)


class Timeline:
    def __init__(self, run: Run) -> None:
        self.snapshot = analyse_snapshot(first_text(run.folder), run.first_header.files)  # it follows each revision
        self._run = run
        self._reader = JournalReader(run.folder.journal)
        self._record = Record(run.first_header)
        self._overlay = Overlay()
        self._taken = Counter[str]()
        self._began: dict[str, float] = {}
        self._details = defaultdict[tuple[Address, int], _Details](_Details)
        self._arguments: dict[str, dict[str, str]] = {}  # of each call, by its scope
        self._held: dict[str, Address] = {}  # by its question, a node that the budget keeps from beginning
        self._mask: Callable[[str], str] | None = None

    @property
    def agents(self) -> dict[str, str]:
        """That each session begins with, which a person may have chosen."""
        graph = self.snapshot.graph
        return session_agents(graph.workflow, self._run.header.agents) if graph else {}

    def read(self, most: int | None = None) -> list[messages.Frame]:
        """The frames since the last call. They end where a journal is damaged, which the run itself reports."""
        frames: list[messages.Frame] = []
        with suppress(JournalError, KeyError, ValueError):
            for event in self._reader.read():
                if len(frames) == most:
                    break  # the reader gives this event again
                before = self._record.status
                if isinstance(event, ev.Answered) and event.text:
                    self._details_of(self._record.questions[event.id].node).words.append(event.text)
                moved = apply_event(self._record, event)
                if isinstance(event, ev.NodeStarted):
                    self._began[event.node] = event.at
                moved = [*(self._take_details(event) or moved), *self._follow_budget(event)]
                if moved or self._record.status != before or isinstance(event, _TOLD):
                    frames.append(self._frame(event, moved))
        return frames

    def overlay(self) -> Overlay:
        """As the run stands, which after a runner's death is not what the journal says."""
        self.read()
        marks = self._overlay.nodes
        nodes = marks | {name: replace(marks[name], status=self._run.node_status(name)) for name in self._record.open}
        for name in (name for name, info in self._record.header.nodes.items() if info.each):
            if found := item_counts(self._record, name):
                counts = {key: found[key] for key in ("done", "failed", "running", "waiting")}
                counts["running"] *= not (self._run.abandoned or self._run.finished)
                nodes[name] = replace(nodes[name], tally=Tally(found["total"], counts))
        return Overlay(nodes, self._overlay.edges)

    def _follow_budget(self, event: ev.Event) -> list[Address]:
        """Gives the nodes that it now holds up or lets go. The record has no status for that."""
        moved = [self._held.pop(key) for key in [*self._held] if key not in self._record.questions]
        if isinstance(event, ev.Asked) and event.kind == "budget" and event.node not in self._record.open:
            self._held[event.id] = event.node
            moved.append(event.node)
        return moved

    def _status(self, name: Address) -> str:
        """As it is shown. To the record, a failure end that was reached is a success."""
        status, model = self._record.nodes[name].status, node_at(self.snapshot.graph, name)
        if name in self._held.values():
            return "paused"
        if isinstance(model, End) and model.outcome == "failure" and status == "success":
            return "error"
        return TURNED_DOWN if self._record.turned_down(name) else status

    def _take_details(self, event: ev.Event) -> list[Address]:
        """Gives the node that needs a frame for them. A branch's conditions get theirs when its gate moves."""
        match event:
            case ev.Computed():
                self._details_of(event.node).lets = named_values(event.values)
                return [event.node]
            case ev.CallOpened():
                self._arguments[self._record.inside(event.node).id] = event.arguments
                return [event.node]
            case ev.AgentChosen():
                return [event.node]
            case ev.HandedOver() if event.node:
                took = f"Agent {quoted(event.agent)} took over. {one_line(event.error or '', 600)}"
                self._details_of(event.node).notes.append(took)
            case ev.Restored():
                self._details_of(event.node).notes.append("The changes of a failed turn were taken back.")
                return [event.node]
            case ev.Adopted():
                self._details_of(event.node).notes.append(f"This is attempt {event.attempt}, which was adopted.")
                return [event.node]
            case ev.AdoptionApplied():
                return [event.node]
            case ev.BranchPicked() | ev.NodeFinished() if event.conditions and (top := self.snapshot.graph):
                if (graph := graph_around(top, event.node)) is None:
                    return []
                mask = self._mask = self._mask or secrets_of_workflow(top.workflow).mask
                details, (scope, own) = self._details_of(event.node), split(event.node)
                earlier = details.evaluations if isinstance(event, ev.NodeFinished) else []
                details.evaluations = earlier + [
                    {
                        "subject": one.subject,
                        "edges": [within(without_numbers(scope), graph.edges[index].id) for index in one.edges],
                        "when": mask(one.when),
                        "holds": one.holds,
                        "why": one.why,
                    }
                    for one in evaluated(graph, event.model_copy(update={"node": own}))
                ]
        return []

    def _details_of(self, name: Address) -> _Details:
        return self._details[name, self._record.nodes[name].activations]

    def _frame(self, event: ev.Event, moved: list[Address]) -> messages.Frame:
        edges = self._edges(event) if isinstance(event, ev.NodeFinished) else {}
        edges |= self._revise(event) if isinstance(event, ev.Revised) else {}
        self._overlay.edges |= edges
        if isinstance(event, ev.Continued):  # which names every node, and a run may have very many inside others
            moved = [name for name in moved if "/" not in name or name in self._record.open]
        frame: messages.Frame = {
            "at": event.at,
            "status": self._record.status,
            "text": self._telling(event, moved),
            "nodes": {name: self._node(name, event.at) for name in moved},
            "edges": {key: vars(mark) for key, mark in edges.items()},
        }
        lists, results = lists_and_results(self._record, self.snapshot.graph, event)
        if lists:
            frame["lists"] = lists
        if results:
            frame["results"] = results
        return frame

    def _revise(self, event: ev.Revised) -> dict[str, EdgeMark]:
        """An edge that is gone loses its mark, and one that a finished node now takes gets it."""
        old, self.snapshot = self.snapshot.graph, analyse_snapshot(event.text, event.files)
        self._mask = None
        before, now = ({edge.id: edge for edge in graph.edges} if graph else {} for graph in (old, self.snapshot.graph))
        marks = {key: EdgeMark(0, "", 0) for key in before.keys() - now.keys()}
        for key, edge in now.items():
            if (
                key not in before
                and not edge.when  # whose result the journal does not have
                and edge.from_ == self._record.last_finished
                and (self._record.nodes[Address(edge.from_)].branch or "") == edge.branch
            ):
                self._taken[key], marks[key] = 1, EdgeMark(1, "", 0)
        return marks

    def _node(self, name: Address, at: float) -> messages.NodeMark:
        node, is_open = self._record.nodes[name], name in self._record.open
        changes = self._record.evidence.changes_of(name, node.activations)
        details = self._details_of(name)
        mark = self._overlay.nodes[name] = NodeMark(
            self._status(name), f"\u00d7{node.activations}" * (node.activations > 1)
        )
        told: messages.NodeMark = {
            "status": mark.status,
            "note": mark.note,
            "activation": node.activations,
            "beganAt": self._began.get(name),
            "endedAt": None if is_open else at,
            "branch": node.branch,
            "reason": node.reason,
            "error": node.error,
            "changes": list(map(describe_change, changes[:_MOST_CHANGES])),
            "changed": len(changes),
            "used": str(node.last_usage) if node.last_usage.seconds and not self._run.header.rehearsal else "",
            "evaluations": details.evaluations,
            "lets": details.lets,
            "notes": [*details.notes],
        }
        if details.words:
            told["words"] = [*details.words]
        if "/" in name and (session := self._record.header.nodes[name].session):
            known = self._record.sessions[session]
            told["session"] = {"id": session, "agent": known.agent, "used": known.used}
        if node.inside and node.inside.opened:
            given = {key.removeprefix(PREFIX): value for key, value in self._arguments[node.inside.id].items()}
            told["inputs"] = named_values(given, _LONGEST_OF_CALL)
            if gathered := node.inside.gathered:
                outputs = {key: value for key, value in json.loads(gathered.output).items() if value is not None}
                told["outputs"] = named_values(outputs, _LONGEST_OF_CALL)
        return told

    def _edges(self, event: ev.NodeFinished) -> dict[str, EdgeMark]:
        graph, (scope, own), marks = graph_around(self.snapshot.graph, event.node), split(event.node), {}
        if graph is None or own not in graph.nodes:  # an item has no edges of its own
            return {}
        values, drawn = self._arguments.get(scope, self._record.header.variables), without_numbers(scope)
        declined = {key for one in self._details_of(event.node).evaluations if not one["holds"] for key in one["edges"]}
        branches = branches_of(graph.nodes[own])
        for index in graph.outgoing[own]:
            edge = graph.edges[index]
            key, condition = within(scope, edge.id), (event.conditions or {}).get(index)
            self._taken[key] += edge.branch == (event.branch or "") and (condition is None or condition.holds)
            bound, count = graph.bound(own, edge.branch, values), ""
            # A bound counts its branch, also where a condition has declined this edge of it.
            used = self._record.traversals[event.node, edge.branch] if edge.when else self._taken[key]
            if bound is not None:
                count = f"{used}{' of' if used <= bound else ', bound'} {bound}"
            elif edge.branch in branches and branches[edge.branch].max_traversals == UNLIMITED:
                count = f"{used}, {UNLIMITED}"
            is_declined = within(drawn, edge.id) in declined and not self._taken[key]
            marks[key] = EdgeMark(self._taken[key], count, bound or 0, is_declined)
        return marks

    def _telling(self, event: ev.Event, moved: list[Address]) -> str:
        shown = partial(shown_address, self._record)
        match event:
            case ev.ItemsListed():
                return f"{shown(event.node)} has {counted(len(event.items), 'item')}"
            case ev.CallOpened():
                return f"{shown(event.node)} begins its workflow"
            case ev.AgentChosen():
                return f"{shown(event.node)} gets agent {one_line(event.agent, 60)}"
            case ev.MergeListed():
                return f"{shown(event.node)} has {counted(len(event.sources), 'worktree')} to merge"
            case ev.MergeTried():
                source = tried_source(self._record, event)
                does = "merges" if event.merged else "has a conflict with"
                return f"{shown(event.node)} {does} {shown(source.item or source.tree)}"
            case ev.TreesDiscarded():
                return f"{shown(event.node)} discards {counted(len(event.trees), 'worktree')}"
            case ev.Reopened():
                return f"{shown(event.node)} is taken up again"
            case ev.Waiting():
                return "run: paused, since only items that wait for an answer are left"
            case ev.NodeFinished(branch=str(branch)):
                return f"{shown(event.node)} takes {branch}"
            case ev.Computed():
                return f"{shown(event.node)} computes {listed(event.values)}"
            case ev.FailureCaught():
                return f"{shown(event.node)} has failed"
            case ev.HandedOver():
                return f"{one_line(event.agent, 60)} takes session {shown(event.session)} over"
            case ev.Answered():
                return f"answered {one_line(event.choice, 60)}"
            case ev.Revised():
                return tell_revision(self._record.revision, event)
            case ev.Supervised():
                return f"supervisor: {one_line(event.reason)}"
            case ev.Restored():
                return f"{shown(event.node)}: a failed turn's changes are taken back"
            case ev.Adopted():
                return f"{shown(event.node)} adopts attempt {event.attempt}"
            case ev.AdoptionApplied():
                return f"{shown(event.node)} has the attempt's changes"
            case ev.Rewound():
                return "rewound" + (f", with a new conversation for {listed(event.sessions)}" if event.sessions else "")
            case ev.Continued():
                return "continued as a new run"
            case ev.RunEnded() | ev.Interrupted() | ev.Paused() | ev.Played():
                return f"run: {self._record.status}"
        if not moved:
            return f"run: {self._record.status}"
        status = self._status(moved[-1] if isinstance(event, ev.NodeFailed) else moved[0])
        return f"{listed([shown(name) for name in moved if self._status(name) == status])}: {status}"
