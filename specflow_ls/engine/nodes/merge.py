"""A merge of several worktrees, one by one, or one whose conflicts an agent resolves in a step of their own."""

import re

from specflow_ls.engine import events as ev
from specflow_ls.engine import prompts
from specflow_ls.engine.actions import Action, Work
from specflow_ls.engine.activations import CheckActivation, ResolvingActivation
from specflow_ls.engine.addresses import Address, TreeId
from specflow_ls.engine.containers import Container, MergeProgress
from specflow_ls.engine.ending import why_failed
from specflow_ls.engine.evaluation import EvaluationError
from specflow_ls.engine.names import Names
from specflow_ls.engine.nodes.check import advance_check
from specflow_ls.engine.nodes.common import started, turn
from specflow_ls.engine.state import State
from specflow_ls.text import counted, listed, one_line, quoted
from specflow_ls.workflow.nodes import Merge, Step

TRIES = 2  # at resolving one worktree's conflict


def advance_merge(state: State, name: Address, node: Merge, is_idle: bool) -> Action | None:
    record, activation = state.record, state.record.activation(name, CheckActivation)
    inside, to_check = record.nodes[name].inside, Work(name, "check")
    if activation.checked or activation.postponed:
        action = advance_check(state, name, node)
        return _listed(state, name, node) if action == to_check else action
    if inside is None or (progress := inside.merge) is None:
        return _listed(state, name, node)
    if not record.header.git:
        return to_check  # a rehearsal or a test
    if failure := next(iter(inside.failures.values()), None):
        return ev.NodeFailed(node=name, error=why_failed(state, failure)) if is_idle else None
    if inside.open or inside.again:
        return next((ev.Reopened(node=one) for one in inside.again), None)
    if progress.left:
        return started(state, inside.child(progress.left[0].index)) if progress.to_resolve else Work(name, "merge")
    if progress.listed.rest and not progress.has_discarded and all(tried.merged for _, tried in progress.done):
        return Work(name, "discard")
    return _checked(inside, progress, node)


def advance_resolving(state: State, name: Address, step: Step) -> Action:
    activation = state.record.activation(name, ResolvingActivation)
    if activation.is_judged:
        return ev.NodeFinished(node=name)
    if activation.replies or activation.caught is not None:
        return Work(name, "judge")
    if not activation.is_marked:
        return Work(name, "mark")
    return turn(state, name, "step", prompts.step(state, name, step, activation.cut_off))


def _listed(state: State, name: Address, node: Merge) -> ev.MergeListed:
    scope, trees = state.node(name).scope, state.record.evidence.trees
    session = scope.session(node.resolve_with) if node.resolve_with else None
    if not node.items:
        return ev.MergeListed(
            node=name, sources=[ev.MergeSource(tree=scope.tree_of(node.session), index=0)], session=session
        )
    in_files = {_first_try(name) for name, tree in trees.items() if tree.merges}
    names, sources, rest, earlier = Names(state, name), list[ev.MergeSource](), list[TreeId](), 0
    for index, item in (candidates := _items_of(state, scope.address(node.items))):
        at, known = state.node(item), state.record.nodes[item]
        if (tree := at.own_tree) is None:
            continue
        output = None if known.output is None else names.output_of(node.items, known.output)
        names.item = {"item": at.item.value if at.item else None, "index": index, "output": output}
        is_open = not node.where or state.record.header.rehearsal
        if known.status != "success" or not (is_open or names.evaluate(node.where, is_condition=True)[0]):
            if node.discard_rest and node.where and _first_try(tree) in in_files:
                raise EvaluationError(
                    f'{quoted(item)} is not picked now, but an earlier try has merged it. Take that back with "undo", '
                    'or go back with "--restore". Nothing more was merged.'
                )
            rest += [tree] * (node.discard_rest and tree in trees and not trees[tree].is_discarded)
        elif tree in trees and trees[tree].merges and trees[tree].is_merged:
            earlier += 1
        else:
            sources.append(ev.MergeSource(tree=tree, index=index, item=item))
    if node.discard_rest and candidates and not (sources or earlier):
        why = f"No item of {quoted(node.items)} has succeeded" + ' and fits "where"' * bool(node.where)
        raise EvaluationError(f"{why}. Nothing was merged, and no worktree was discarded.")
    return ev.MergeListed(node=name, sources=sources, earlier=earlier, rest=rest, session=session)


def _first_try(tree: TreeId) -> str:
    """An item that runs again alone has another tree."""
    return re.sub("(@[0-9]+)?(~[0-9]+)?$", "", tree)


def _items_of(state: State, name: Address) -> list[tuple[int, Address]]:
    """Of its latest activation. A call without `forEach` is its own only item."""
    if (inside := state.record.nodes[name].inside) is None:
        return []
    if not state.node(name).has_items:
        return [(0, name)]
    children = ((index, inside.child(index)) for index in range(len(inside.items or ())))
    return [(index, child) for index, child in children if child in inside.children]


def _checked(inside: Container, progress: MergeProgress, node: Merge) -> ev.Checked:
    def with_resolution(source: ev.MergeSource, tried: ev.MergeTried) -> str:
        if not inside.tries[source.tree]:
            return tried.reason
        if refusal := inside.refusals[source.tree]:
            return f"{tried.reason} Session {quoted(node.resolve_with)} did not resolve it: {one_line(refusal, 600)}"
        return (
            f"{tried.reason} Session {quoted(node.resolve_with)} resolved a conflict." if tried.merged else tried.reason
        )

    conflicts = [source.item or source.tree for source, tried in progress.done if not tried.merged]
    branch = node.BAD if conflicts else node.GOOD
    if not node.items:
        ((source, tried),) = progress.done
        return ev.Checked(node=inside.node, branch=branch, reason=with_resolution(source, tried), output=tried.output)
    merged, listing = len(progress.done) - len(conflicts), progress.listed
    said = [f"{counted(len(conflicts), 'item')} in conflict: {listed(conflicts)}."] * bool(conflicts)
    if progress.done or listing.earlier:
        said.append(
            f"Merged {counted(merged, 'item')}"
            + f", after {listing.earlier:,} in an earlier try" * bool(listing.earlier)
            + "."
        )
    else:
        said.append(
            f"Nothing was merged, since no item of {quoted(node.items)} has succeeded"
            + ' and fits "where"' * bool(node.where)
            + "."
        )
    said += [f"Discarded {counted(len(listing.rest), 'worktree')}."] * progress.has_discarded
    lines = (f"{source.item}: {with_resolution(source, tried)}" for source, tried in progress.done)
    return ev.Checked(
        node=inside.node, branch=branch, reason=" ".join(said), output="\n".join([" ".join(said), *lines])
    )
