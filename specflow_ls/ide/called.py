"""The files that a workflow calls, for features that must also work while it or they are half typed."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from specflow_ls.checks.context import CalledFile
from specflow_ls.ide.error_recovery import mended_tree
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.tree import Mapping
from specflow_ls.workflow.calls import DEEPEST, CalledName, calls_of
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.model import Workflow
from specflow_ls.workflow.reading import linked, read_workflow

ReadCalled = Callable[[CalledName], CalledFile]
_MOST_FILES = 200


class Called(NamedTuple):
    name: CalledName
    file: CalledFile
    graph: Graph | None  # None if no workflow can be made of the file


def linked_graph(root: Mapping, read: ReadCalled | None) -> Graph:
    """Its calls have their workflows, as far as those can be read. Nothing is checked."""
    known: dict[CalledName, Workflow | None] = {}

    def link(root: Mapping, own: CalledName, depth: int) -> Workflow:
        workflow = read_workflow(root).workflow
        names = {call.workflow: own.calling(call.workflow) for call in calls_of(workflow).values() if call.workflow}
        for name in names.values():
            if read and name not in known and depth < DEEPEST and len(known) < _MOST_FILES:
                known[name] = None  # which ends a circle
                with suppress(Refusal):
                    if not (file := read(name)).is_first and isinstance(inner := mended_tree(file.text).root, Mapping):
                        known[name] = link(inner, name, depth + 1)
        return linked(workflow, {written: callee for written, name in names.items() if (callee := known.get(name))})

    return Graph(link(root, CalledName(), 0))


def called_files(graph: Graph, read: ReadCalled) -> Iterator[Called]:
    """At any depth. A file comes once for each name by which it is reached."""
    seen, todo = set[CalledName](), [(CalledName(), graph)]
    for own, caller in todo:  # which grows
        for node, call in calls_of(caller.workflow).items():
            if call.workflow and (name := own.calling(call.workflow)) not in seen:
                seen.add(name)
                with suppress(Refusal):
                    if not (file := read(name)).is_first:
                        yield Called(name, file, callee := caller.callee(node))
                        todo += [(name, callee)] if callee else []


def reading_from(own: CalledName, read: ReadCalled) -> ReadCalled:
    """For a check that begins at the called file `own`."""
    return lambda name: read(name if name.id else own.calling(f"./{name.path}"))
