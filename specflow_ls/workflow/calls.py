"""The workflows that a workflow calls, and the names under which a run stores their files beside its prompt files."""

import posixpath
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from specflow_ls.workflow.model import Workflow
from specflow_ls.workflow.nodes import Call
from specflow_ls.workflow.tokens import PREFIX

DEEPEST = 8  # calls inside one another
_STORED = "call://"


class CalledName(NamedTuple):
    """A workflow's file, in the same words whoever calls it. The default is the file that was started."""

    id: str = ""  # that is looked up, or else the path starts at the file that was started
    path: str = ""  # from that file's folder

    def calling(self, reference: str) -> "CalledName":
        if not is_path(reference):
            return CalledName(reference)
        path = posixpath.join(posixpath.dirname(self.path), reference.replace("\\", "/"))
        return CalledName(self.id, posixpath.normpath(path))

    def stored(self, prompt_file: str | None = None) -> str:
        """The name of its text among a run's files, or of one of its prompt files."""
        if not any(self):
            return prompt_file or ""
        return f"{_STORED}{self.id}/{self.path}" + ("" if prompt_file is None else f"#{prompt_file}")


def is_path(reference: str) -> bool:
    return reference.replace("\\", "/").startswith(("./", "../"))


def own_prompt_files(files: Mapping[str, str]) -> dict[str, str]:
    """Without the called workflows and theirs."""
    return {name: text for name, text in files.items() if not name.startswith(_STORED)}


def called_texts(files: Mapping[str, str]) -> dict[str, str]:
    """The called workflows among a run's files, without their prompt files, by id or path."""
    own = {name: text for name, text in files.items() if name.startswith(_STORED)}
    return {
        name.removeprefix(_STORED).strip("/"): text
        for name, text in own.items()
        if not any(name.startswith(f"{other}#") for other in own)
    }


def calls_of(workflow: Workflow) -> dict[str, Call]:
    return {name: node for name, node in workflow.nodes.items() if type(node) is Call}


def with_callees(workflow: Workflow) -> list[Workflow]:
    """It, and each workflow that it can come to call, once."""
    found = {id(workflow): workflow}
    for caller in (todo := [workflow]):
        for callee in (call.callee for call in calls_of(caller).values()):
            if callee and id(callee) not in found:
                found[id(callee)] = callee
                todo.append(callee)
    return [*found.values()]


def each_call(workflow: Workflow, prefix: str = "") -> Iterator[tuple[str, Call, Workflow]]:
    """Each call by its path, such as `fix/check`, with the workflow that it calls."""
    for name, call in calls_of(workflow).items():
        if call.callee:
            yield prefix + name, call, call.callee
            yield from each_call(call.callee, f"{prefix}{name}/")


def variable_of(key: str, callee: Workflow) -> str:
    """The full name that a key of `with` stands for."""
    return key if key in callee.variables else PREFIX + key
