"""Lines and nodes. A line is read from the file as it is saved now, and the run knows the node by its id."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from specflow_ls.engine.addresses import split, without_numbers
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.lines import Lines
from specflow_ls.syntax.parse import parse
from specflow_ls.syntax.tree import Mapping, child
from specflow_ls.workflow.calls import CalledName, calls_of
from specflow_ls.workflow.model import Workflow
from specflow_ls.workspace.called_files import CalledFiles
from specflow_ls.workspace.layout import absolute
from specflow_ls.workspace.workflow_files import read_workflow_text


class Sources:
    """The files of one workflow and of all that it calls. Lines count from 0."""

    def __init__(self, path: Path, root: Path, workflow: Workflow) -> None:
        self._files = {"": absolute(path)}  # by the path of the call, such as `fix/check`
        called, todo = CalledFiles(path, root, {}), [("", CalledName(), workflow)]
        for prefix, name, caller in todo:  # which grows
            for key, call in calls_of(caller).items():
                with suppress(Refusal):  # the file may be gone, while the run has its copy
                    self._files[prefix + key] = absolute(called.path_of(name.calling(call.workflow)))
                    todo += [(f"{prefix}{key}/", name.calling(call.workflow), call.callee)] if call.callee else []

    def calls_of(self, file: Path) -> list[str]:
        """The empty one stands for the file that was started."""
        return [call for call, path in self._files.items() if path.resolve() == file.resolve()]

    def place_of(self, address: str) -> tuple[Path, int] | None:
        call, node = split(without_numbers(address) or address)
        if (file := self._files.get(call)) and (lines := node_lines(file).get(node)):
            return file, lines.start
        return None


def node_lines(file: Path) -> dict[str, range]:
    with suppress(Refusal):
        return node_lines_in(read_workflow_text(file))
    return {}


@lru_cache(maxsize=16)
def node_lines_in(text: str) -> dict[str, range]:
    nodes, lines, found = child(parse(text).root, "nodes"), Lines(text), {}
    for key in nodes.keys_in_order() if isinstance(nodes, Mapping) else ():
        assert isinstance(nodes, Mapping)
        value = (nodes.aliases or {}).get(key.text) or nodes.values[key.text]
        end = key.start + len(text[key.start : max(key.end, value.end)].rstrip())
        found[key.text] = range(lines.position(key.start)[0], lines.position(end)[0] + 1)
    return found
