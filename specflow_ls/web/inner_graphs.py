"""Finds what a run's address stands for in the workflow and the files that it calls."""

from specflow_ls.engine.addresses import split, without_numbers
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.nodes import Node


def graph_around(top: Graph | None, address: str) -> Graph | None:
    """Of the file that has the node, or for an item its for-each node."""
    graph = top
    for call in without_numbers(address).split("/")[:-1]:
        graph = graph.callee(call) if graph else None
    return graph


def node_at(top: Graph | None, address: str) -> Node | None:
    graph = graph_around(top, address)
    return graph.nodes.get(split(without_numbers(address))[1] if "/" in address else address) if graph else None
