"""Which nodes may work side by side. A session takes one turn at a time, and a tree has one writer or many readers."""

from collections.abc import Iterator
from itertools import chain

from specflow_ls.engine.addresses import MAIN_TREE, Address, SessionId, TreeId, holders, index_of, is_at_or_inside
from specflow_ls.engine.scope import RunNode
from specflow_ls.engine.state import State
from specflow_ls.workflow.nodes import Gate, Merge, Repeatable, Step

Claims = dict[tuple[str, SessionId | TreeId], bool]  # a session or tree, and whether it is needed alone
Held = set[Address | None]  # the items that wait for a person
_MOST_WAITING = 16  # of one node's items, unless `maxParallel` says otherwise. Each may hold a tree and an agent


def next_to_start(state: State, working: set[Address], held: Held) -> Address | None:
    """The first ready node that gets in the way of no open one, and of none that has waited longer."""
    record = state.record
    at_work = [node for name in record.open if not (node := state.node(name)).is_container and not node.resolving]
    jobs = [node for node in at_work if node.address in working or may_go_on(state, node.address, held)]
    if len(jobs) >= record.header.jobs:
        return None
    taken = Claims()
    ready = (name for names in (_due_again(state), state.ready(), _next_items(state, held)) for name in names)
    if goal := record.breaks.goal:
        ready = (name for name in sorted(ready, key=lambda name: not is_at_or_inside(goal, name)))
    for node in chain(at_work, (state.node(name) for name in ready if may_go_on(state, name, held))):
        wanted = _claims(state, node)
        if node.address not in record.open and not any(
            key in taken and (alone or taken[key]) for key, alone in wanted.items()
        ):
            return node.address
        taken |= {key: alone or taken.get(key, False) for key, alone in wanted.items()}
    return None


def may_go_on(state: State, name: Address, held: Held) -> bool:
    record = state.record
    if record.is_held(name, held) or any(record.inside(one).is_failing for one in holders(name)):
        return False
    return not any(_is_one_too_many(state, one) for one in (name, *holders(name)))


def _is_one_too_many(state: State, item: Address) -> bool:
    """Going back into a finished item opens it again, beside those that were under way."""
    around = state.record.around(item)
    if not (around and around.items and len(around.open) > 1 and item in around.open):
        return False
    most = getattr(state.node(around.node).model, "max_parallel", None) or len(around.open)
    return len(around.open) > most and item not in sorted(around.open, key=lambda one: index_of(one) or 0)[:most]


def _due_again(state: State) -> Iterator[Address]:
    calls = (state.record.nodes[name].inside for name in state.record.open)
    return (name for inside in calls if inside and inside.opened for name in inside.again)


def _next_items(state: State, held: Held) -> Iterator[Address]:
    """One for each node that has room for it, the innermost first, so that what has begun is finished soon."""
    record, asking = state.record, [item for item in held if item]
    for name in reversed(record.open):
        if (
            not ((inside := record.nodes[name].inside) and inside.items and (item := inside.next_item))
            or inside.gathered
        ):
            continue
        node = state.node(name)
        model = node.model
        assert isinstance(model, Repeatable)
        if (inside.failures and not model.continue_on_error) or record.open[name].caught is not None:
            continue
        # Calls that change one tree would otherwise test and review one another's half-done work.
        most = 1 if node.scope.graph.writes_in_place(node.id) else record.header.jobs
        active = sum(not any(is_at_or_inside(one, item) for one in asking) for item in inside.open)
        if active < most and len(inside.open) < (model.max_parallel or record.header.jobs + _MOST_WAITING):
            yield item


def writes(state: State, name: Address) -> bool:
    """Without git, nothing would tell which of two read-only steps had written after all."""
    node = state.node(name)
    return node.model.TRAITS.tree != "audited" and (node.place != "read-only" or not state.record.header.git)


def _is_copied(state: State, name: Address, tree: TreeId) -> bool:
    """A worktree is copied from its parent once, and a scratch tree for each activation."""
    if state.is_scratch(tree):
        return name in state.record.open and state.record.open[name].has_scratch
    return tree == MAIN_TREE or tree in state.record.evidence.trees


def _claims(state: State, node: RunNode) -> Claims:
    name, claims = node.address, Claims()
    if node.is_container:
        return claims
    if isinstance(node.model, Step | Gate) and (session := node.session):
        claims["session", session] = True
        if not node.item and state.is_scratch(own := state.tree_of(session)):
            claims["tree", own] = False  # no command sets it anew under a gate's agent
    if node.holds_tree:
        tree = node.tree
        while state.record.header.git and not _is_copied(state, name, tree):
            tree = node.scope.parent if tree == node.own_tree else state.parent_of(tree)
            claims["tree", tree] = False
        claims["tree", node.tree] = writes(state, name)
    if isinstance(node.model, Merge) and node.model.session:
        claims["tree", node.scope.tree_of(node.model.session)] = True
    return claims
