"""Which nodes may work side by side. A session takes one turn at a time, and a tree has one writer or many readers."""

from specflow_ls.engine.addresses import Address, SessionId, TreeId
from specflow_ls.engine.state import State
from specflow_ls.workflow.nodes import Gate, Merge, Step

Claims = dict[tuple[str, SessionId | TreeId], bool]  # a session or tree, and whether it is needed alone


def next_to_start(state: State) -> Address | None:
    """The first ready node that gets in the way of no open one, and of none that has waited longer."""
    if len(state.record.open) >= state.record.header.jobs:
        return None
    held = Claims()
    for name in (*state.record.open, *state.ready()):
        wanted = _claims(state, name)
        if name not in state.record.open and not any(
            key in held and (alone or held[key]) for key, alone in wanted.items()
        ):
            return name
        held |= {key: alone or held.get(key, False) for key, alone in wanted.items()}
    return None


def writes(state: State, name: Address) -> bool:
    """Without git, nothing would tell which of two read-only steps had written after all."""
    is_audit = state.node(name).model.TRAITS.tree == "audited"
    return not is_audit and (state.node(name).place != "read-only" or not state.record.header.git)


def _is_copied(state: State, name: Address, tree: TreeId) -> bool:
    """A worktree is copied from its parent once, and a scratch tree for each activation."""
    if state.is_scratch(tree):
        return name in state.record.open and state.record.open[name].has_scratch
    return tree in state.record.evidence.trees


def _claims(state: State, name: Address) -> Claims:
    node, claims = state.node(name), Claims()
    if isinstance(node.model, Step | Gate) and (session := node.session):
        claims["session", session] = True
        if state.is_scratch(own := state.tree_of(session)):
            claims["tree", own] = False  # no command sets it anew under a gate's agent
    if node.scope.graph.holds_tree(node.id):
        if node.tree != node.scope.tree and state.record.header.git and not _is_copied(state, name, node.tree):
            claims["tree", node.scope.tree] = False
        claims["tree", node.tree] = writes(state, name)
    if isinstance(node.model, Merge):
        claims["tree", node.scope.tree_of(node.model.session)] = True
    return claims
