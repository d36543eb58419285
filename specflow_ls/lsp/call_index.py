"""Which files each workflow's last check has read for its calls, at any depth."""

from pathlib import Path

from specflow_ls.workspace.called_files import CalledFiles


class CallIndex:
    def __init__(self) -> None:
        self._checked: dict[Path, tuple[CalledFiles, set[Path]]] = {}

    def callers_of(self, file: Path) -> list[Path]:
        """`file` is a workflow, or a prompt file of one."""
        return sorted(workflow for workflow, (_, read) in self._checked.items() if file in read)

    def is_current(self, workflow: Path) -> bool:
        return workflow not in self._checked or self._checked[workflow][0].are_current()

    def note(self, workflow: Path, reader: object) -> set[Path]:
        """Gives the files that were read."""
        if not isinstance(reader, CalledFiles):
            self._checked.pop(workflow, None)
            return set()
        self._checked[workflow] = reader, (read := {*reader.paths, *reader.prompt_paths} - {workflow})
        return read
