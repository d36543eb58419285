"""Whether a workflow can be run, or become a run's next revision."""

from collections.abc import Iterable

from specflow_ls.agents.program import find_program
from specflow_ls.checks.analysis import Analysis
from specflow_ls.checks.context import KnownAgents
from specflow_ls.checks.finding import Finding
from specflow_ls.refusal import Refusal
from specflow_ls.runs.choices import Speaker
from specflow_ls.text import quoted
from specflow_ls.workflow.agent_file import HeadlessAgent
from specflow_ls.workflow.graph import Graph
from specflow_ls.workspace.layout import Workspace


class InvalidWorkflow(Refusal):
    def __init__(self, errors: list[Finding]) -> None:
        more = f" (and {len(errors) - 1} more)" if len(errors) > 1 else ""
        super().__init__(
            f"The workflow has errors, so it was not started: {errors[0].message}{more}", "invalid-workflow"
        )


def runnable(analysis: Analysis) -> Graph:
    errors = analysis.own_errors
    if errors or analysis.graph is None:
        raise InvalidWorkflow(errors)
    return analysis.graph


def check_agents(used: Iterable[Speaker], agents: KnownAgents, workspace: Workspace, *, to_start: bool = True) -> None:
    """An agent that cannot start is no obstacle if a fallback can."""
    known = [one for one in used if one.agent]
    for chain in dict.fromkeys((str(one.agent), *one.session.fallback) for one in known):
        refusals = []
        for agent in chain:
            try:
                find_program(agent, agents, workspace.root, to_start=to_start, may_update=False)
            except Refusal as refusal:
                refusals.append(refusal)
        if len(refusals) == len(chain):
            raise refusals[0]
    for name, session, headless in known:
        if session.deny and headless and isinstance(agents.entries.get(headless), HeadlessAgent):
            message = (
                f'Session {quoted(name)} has "deny", which the headless agent {quoted(headless)} cannot be held to.'
            )
            raise Refusal(message, "invalid-input")
