"""Makes an attempt the result of its node, in a run that is rewound to that."""

from specflow_ls.checks.analysis import Analysis, analyse
from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import ATTEMPT_TREE
from specflow_ls.engine.nodes.common import started
from specflow_ls.engine.rewinding import find_moment
from specflow_ls.refusal import Refusal
from specflow_ls.runs.deltas import Span, span_of
from specflow_ls.runs.observe import Run, find_attempt, open_run
from specflow_ls.runs.revising import facts_of_run
from specflow_ls.service.inheriting import Inheritance
from specflow_ls.text import quoted
from specflow_ls.workspace.agent_files import read_agents

# The rest is about the attempt's own tree and conversation, or about its end.
_ADOPTED = (
    ev.Computed
    | ev.AgentChosen
    | ev.TurnStarted
    | ev.TurnEnded
    | ev.Used
    | ev.Decided
    | ev.OutputValidated
    | ev.BranchPicked
    | ev.SecretMasked
    | ev.SecretKept
    | ev.Noticed
    | ev.RunDirChanged
)


class Adoption:
    def __init__(self, run: Run, number: int) -> None:
        self.attempt = open_run(find_attempt(run.folder, number))
        self.attempt.check_undamaged()
        if (of := self.attempt.header.attempt) is None or self.attempt.status != "success":
            raise Refusal(
                f"Attempt {number} has no result to adopt: its status is {self.attempt.status}.", "wrong-state"
            )
        self.of = of

    @property
    def changes(self) -> list[Span]:
        work = self.attempt.record.evidence.intervals if self.of.keeps_changes else []
        return [span_of(one) for one in work if one.tree == ATTEMPT_TREE]

    def workflow(self) -> Analysis | None:
        """The edited one that the attempt was made with, if any."""
        attempt = self.attempt
        if not (attempt.record.revisions and attempt.record.revisions[-1].n > attempt.header.inherited):
            return None
        facts = facts_of_run(attempt.folder, attempt.record, read_agents(attempt.folder.workspace))
        return analyse(attempt.record.revisions[-1].text, facts)

    def add_to(self, inheritance: Inheritance, *, force: bool) -> None:
        events, node = self.attempt.events(), self.of.node
        if not inheritance.state.is_next(node):
            raise Refusal(
                f"In the edited workflow {quoted(node)} does not come next, so the attempt does not fit.", "wrong-state"
            )
        for event in events[find_moment(self.attempt.header, events, node, None).place :]:
            if isinstance(event, ev.NodeStarted):  # its trees may need other names here
                inheritance.add(event.model_copy(update={"stem": started(inheritance.state, node).stem}))
            elif isinstance(event, _ADOPTED):
                inheritance.add(event)
        inheritance.sources.append(self.attempt.folder)
        inheritance.add(
            ev.Continued(left_failed=inheritance.left_failed or None)
        )  # so that the time since the attempt is no work of the run
        if self.attempt.header.nodes[node].kind == "step":
            inheritance.add(ev.Adopted(node=node, attempt=self.of.number, changes=self.changes, force=force))
