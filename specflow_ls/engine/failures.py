"""What follows a failure: another try, the next agent, an error edge, or the end of the run."""

from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import Address
from specflow_ls.engine.state import State
from specflow_ls.workflow.nodes import ERROR, Fallible, Step


def after_failure(
    state: State, name: Address, error: str, *, retryable: bool, login_needed: bool, by_agent: bool = False
) -> ev.Event:
    """`by_agent`: the turn itself failed, so another agent may do better."""
    node, activation = state.node(name), state.record.open[name]
    if retryable and isinstance(node.model, Step) and activation.failures < node.model.retries:
        return ev.AttemptFailed(node=name, error=error)
    is_attempt = state.record.header.attempt  # which is about one agent
    if by_agent and node.session and (written := state.session(node.session)) and not is_attempt:
        session = state.record.sessions[node.session]
        chain = (*written.fallback, *session.left)  # after Continue, an agent that had failed gets another chance
        if agent := next((one for one in chain if one != session.agent and one not in session.failed), None):
            return ev.HandedOver(node=name, session=node.session, agent=agent, error=error)
    return failing(state, name, error, login_needed=login_needed)


def failing(
    state: State, name: Address, error: str, *, login_needed: bool = False, in_expression: bool = False
) -> ev.Event:
    """For a node that has failed for good."""
    node, caught = state.node(name), state.record.open[name].caught
    if node.resolving and caught is None:
        return ev.FailureCaught(node=name, error=error)  # the merge takes it for a failed try
    if isinstance(node.model, Fallible) and node.taken(ERROR) and caught is None and not state.record.header.attempt:
        if not state.is_spent(name, ERROR):
            return ev.FailureCaught(node=name, error=error)
        error += ' Its "error" branch is spent.'
    return ev.NodeFailed(
        node=name,
        error=f"{caught} Then: {error}" if caught else error,
        login_needed=login_needed,
        in_expression=in_expression or None,
    )
