"""What an event adds to the page's lists of items: those of for-each nodes, and those of merges."""

from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import Address, index_of, split, tree_owner, within
from specflow_ls.engine.record import Record
from specflow_ls.engine.reducers.containers import merge_of
from specflow_ls.text import one_line
from specflow_ls.web.inner_graphs import node_at
from specflow_ls.web.messages import ItemList, MergeResult
from specflow_ls.web.named_values import item_label
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.nodes import Merge

_News = tuple[dict[str, ItemList], dict[str, MergeResult]]


def lists_and_results(record: Record, graph: Graph | None, event: ev.Event) -> _News:
    """`record` has the event already."""
    match event:
        case ev.ItemsListed():
            return {record.inside(event.node).id: {"labels": [*map(item_label, event.items)], "of": None}}, {}
        case ev.MergeListed():
            return _merge_listed(record, graph, event)
        case ev.MergeTried():
            result: MergeResult = {
                "status": "merged" if event.merged else "resolving" if event.to_resolve else "conflict",
                "reason": one_line(event.reason, 600),
            }
            return {}, {record.inside(event.node).child(tried_source(record, event).index): result}
        case ev.TreesDiscarded() if (node := record.nodes.get(event.node)) and node.inside and node.inside.merge:
            gone: MergeResult = {"status": "discarded", "reason": "Only the run's snapshots have its work."}
            owners = (record.stems.get(tree.rstrip("/"), "") for tree in event.trees)
            return {}, {node.inside.child(index_of(owner) or 0): gone for owner in owners}
    return {}, {}


def tried_source(record: Record, event: ev.MergeTried) -> ev.MergeSource:
    progress = merge_of(record, event.node)
    return progress.left[0] if event.to_resolve else progress.done[-1][0]


def _merge_listed(record: Record, graph: Graph | None, event: ev.MergeListed) -> _News:
    """It lists all items of its node, so that those which it leaves out are seen too."""
    inside, merge = record.inside(event.node), node_at(graph, event.node)
    name = Address(within(split(event.node)[0], merge.items if isinstance(merge, Merge) else ""))
    of = record.nodes[name].inside if name in record.nodes else None
    results: dict[str, MergeResult] = {
        inside.child(source.index): {"status": "to merge", "reason": ""} for source in event.sources
    }
    if of is None or of.items is None:
        return {inside.id: {"labels": [tree_owner(source.tree) for source in event.sources], "of": None}}, results
    merged = {tree for tree, known in record.evidence.trees.items() if known.merges}
    for item in (item for item in of.children if record.nodes[item].stem in merged):
        results.setdefault(inside.child(index_of(item) or 0), {"status": "merged", "reason": "In an earlier try."})
    return {inside.id: {"labels": [*map(item_label, of.items)], "of": of.id}}, results
