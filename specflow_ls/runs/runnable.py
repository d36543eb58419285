"""Whether a workflow can be run, or become a run's next revision."""

from specflow_ls.agents.program import find_program
from specflow_ls.checks.analysis import Analysis
from specflow_ls.checks.context import KnownAgents
from specflow_ls.checks.finding import Finding
from specflow_ls.refusal import Refusal
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.nodes import Step
from specflow_ls.workspace.layout import Workspace


class InvalidWorkflow(Refusal):
    def __init__(self, errors: list[Finding]) -> None:
        more = f" (and {len(errors) - 1} more)" if len(errors) > 1 else ""
        super().__init__(
            f"The workflow has errors, so it was not started: {errors[0].message}{more}", "invalid-workflow"
        )


def runnable(analysis: Analysis) -> Graph:
    # A fault in the agent files is no fault of the workflow, and a rehearsal does not use them.
    errors = [finding for finding in analysis.errors if finding.code != "broken-agent-file"]
    if errors or analysis.graph is None:
        raise InvalidWorkflow(errors)
    return analysis.graph


def check_agents(graph: Graph, agents: KnownAgents, workspace: Workspace, *, to_start: bool = True) -> None:
    for agent in step_agents(graph):
        find_program(agent, agents, workspace.root, to_start=to_start)


def step_agents(graph: Graph) -> list[str]:
    sessions = (node.session for node in graph.nodes.values() if isinstance(node, Step))
    return list(dict.fromkeys(graph.workflow.sessions[session].agent_server_id for session in sessions))
