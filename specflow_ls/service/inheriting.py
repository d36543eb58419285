"""The beginning of the journal of a run that takes over another's events: a continued run, or an attempt."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from specflow_ls.checks.analysis import Analysis, as_revision_of
from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import Address, SessionId, holders
from specflow_ls.engine.continuation import failures_beside, verdicts_that_stand
from specflow_ls.engine.differences import changed_nodes, changed_shape
from specflow_ls.engine.revisions.constraints import outdated_inputs
from specflow_ls.engine.skills import keep_skills
from specflow_ls.engine.state import fold
from specflow_ls.refusal import Refusal
from specflow_ls.runs.choices import ALL, check_choices, overridden
from specflow_ls.runs.launch import launch
from specflow_ls.runs.observe import Run
from specflow_ls.runs.revising import agents_after_edit, by_line, history_findings, revised
from specflow_ls.runs.runnable import runnable
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.runs.store.journal import journal_bytes
from specflow_ls.runs.store.snapshot import first_text, read_snapshot
from specflow_ls.runs.trees import share_snapshots
from specflow_ls.text import quoted


class Inheritance:
    """It writes nothing until `launch`. Each event is folded as it is added, so no runner meets an unfit one."""

    def __init__(self, run: Run, events: list[ev.Event], agents: Mapping[str, str], models: Mapping[str, str]) -> None:
        self.text = first_text(run.folder)
        self._run, self._agents, self._now = run, agents, round(time.time(), 3)
        self._events, self._added = events, list[ev.Event]()
        choices = {"agents": overridden(run.header.agents, agents), "models": overridden(run.header.models, models)}
        self._header = run.first_header.model_copy(update=choices)
        self._choices = (agents, models)
        self.outdated = list[Address]()  # the nodes that keep their results, although they have been edited
        self.left_failed = list[Address]()
        self.sources = [run.folder]  # of its events
        with self._fitting():
            self.state = fold(read_snapshot(run.folder, run.first_header), self._header, events)

    def go_on(
        self, edited: Analysis | None, *, may_reshape: bool, keeps_text: bool = False, alone: Address | None = None
    ) -> None:
        """`edited` takes the place of the snapshot if it can, and unless `keeps_text`. Or else it is a revision.

        `alone` is the node that the run goes back to.
        """
        run, graph = self._run, self.state.graph
        if edited:
            graph = runnable(edited := as_revision_of(self.text, edited))
            if (shape := changed_shape(self.state.graph, graph)) and not may_reshape:
                raise Refusal(
                    f"The workflow's {' and '.join(shape)} are no longer those of the run. Without going back to a "
                    "node, a run can go on with other prompts, settings and bounds only. --from-edit goes back.",
                    "invalid-workflow",
                )
            for node, key in outdated_inputs(self.state, graph) if not keeps_text else ():
                raise Refusal(
                    f"{quoted(node)} began with another {quoted(key)}, and cannot go on with this one. "
                    f'"--from {node} --with-edits" begins it anew.',
                    "invalid-workflow",
                )
            if may_reshape:
                done = (name for name, node in self.state.record.nodes.items() if node.status == "success")
                changed = changed_nodes(self.state.graph, graph, ())
                self.outdated = [name for name in done if name in changed]
            # A revision keeps it known that those ran under another text.
            if not (shape or keeps_text or self.outdated or run.record.revisions or run.header.reading == 1):
                own = {
                    "skills": keep_skills(graph, edited.skills),
                    "files": edited.files,
                    "outputs": [*graph.workflow.outputs],
                }
                self._header, self.text, edited = self._header.model_copy(update=own), edited.text, None
                with self._fitting():
                    self.state = fold(graph, self._header, self._events)
        known = run.record.origins  # a session inside can also be named by its address
        check_choices(
            graph.workflow, *({key: one for key, one in some.items() if key not in known} for some in self._choices)
        )
        self.left_failed = failures_beside(self.state, alone) if alone else verdicts_that_stand(self.state)
        self.add(ev.Continued(left_failed=self.left_failed or None))
        if edited and may_reshape and (faults := history_findings(self.state, edited, in_new_run=True)):
            opening = f"The workflow no longer fits what run {run.id} did before that node."
            raise Refusal("\n".join([opening, *by_line(edited.text, faults)]), "invalid-workflow")
        for name, agent in agents_after_edit(self.state, graph).items() if not run.header.rehearsal else ():
            wanted = self._agents.get(name) or self._agents.get(ALL) or agent
            if self.state.record.header.sessions.get(SessionId(name), wanted) != wanted:
                self.add(ev.HandedOver(session=SessionId(name), agent=wanted))
        record = self.state.record
        for session, origin in [*record.origins.items()] if not run.header.rehearsal else ():
            chosen = self._agents.get(session) or self._agents.get(origin) or self._agents.get(ALL)
            is_due = any(name in record.failed for name in holders(session)) or not self.state.is_done_with(session)
            if chosen and chosen != record.sessions[session].agent and is_due:
                self.add(ev.HandedOver(session=session, agent=chosen))
        if edited:
            taking = revised(self.state, graph, edited, ev.Proposal(text=edited.text, base=0, by="person"))
            self.add(taking.model_copy(update={"from_file": True}))

    def add(self, event: ev.Event) -> None:
        self._added.append(event := event if event.at else event.model_copy(update={"at": self._now}))
        with self._fitting():
            self.state.apply(event)

    def launch(self, folder: RunFolder, **fields: object) -> None:
        """`fields` are of the new header."""
        own = {"id": folder.id, "created_at": self._now, "inherited": len(self._events), **share_snapshots(self._run)}
        journal = journal_bytes(self._header.model_copy(update=own | fields), [*self._events, *self._added])
        header, newline, events = journal.partition(b"\n")
        for source in self.sources:  # an output may name a file in `run.dir`, of which the new run has its own copy
            events = events.replace(_run_dir_in_json(source), _run_dir_in_json(folder))
        launch(folder, header + newline + events)

    @contextmanager
    def _fitting(self) -> Iterator[None]:
        try:
            yield
        except (KeyError, ValueError) as error:
            raise Refusal(
                f"Run {self._run.id} cannot go on from there, since an edit of its workflow rests on what came later.",
                "wrong-state",
            ) from error


def _run_dir_in_json(folder: RunFolder) -> bytes:
    return json.dumps(str(folder.artifacts.relative_to(folder.workspace.runs.parent)))[1:-1].encode()
