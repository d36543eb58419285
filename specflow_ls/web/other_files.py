"""The files besides the workflow that a form can change: prompt files, and for a rename its tests and its callers."""

import os
from contextlib import suppress
from pathlib import Path

from specflow_ls.ide.forms.draft import Draft
from specflow_ls.ide.forms.renaming import Relatives
from specflow_ls.ide.rename import Party
from specflow_ls.ide.source import Source
from specflow_ls.refusal import Refusal
from specflow_ls.service.documents import CHANGED_MEANWHILE, DocumentHost, text_of
from specflow_ls.text import quoted
from specflow_ls.workspace.layout import absolute, is_run_draft, workflow_id
from specflow_ls.workspace.prompt_files import prompt_path
from specflow_ls.workspace.prompt_users import users_of
from specflow_ls.workspace.writing import check_writable


class OtherFiles:
    def __init__(self, host: DocumentHost, path: Path, workflows: list[Path]) -> None:
        """`workflows` are all that the host has."""
        self._host = host
        self._path = path
        self._workflows = [] if is_run_draft(path) else [one for one in workflows if one != path]
        self._tests: set[str] = set()

    def relatives(self, source: Source) -> Relatives:
        callers, real = [], os.path.realpath(self._path)
        for path in self._workflows:
            try:
                other = self._host.source(path)
            except Refusal:
                continue
            called = {one.file.path for one in other.called} if "call" in other.text else set()
            if names := {one for one in called if os.path.realpath(one) == real}:
                if names != {str(self._path)}:
                    raise Refusal(f"{path.name} calls this workflow through a link, so its uses would be missed.")
                callers.append(self._party(path, other))
        return Relatives(self._party(self._path, source), callers)

    def _party(self, path: Path, source: Source) -> Party:
        workspace, paths = self._host.workspace_of(path), list[Path]()
        with suppress(Refusal):  # of several workflows with this id, none has the tests
            paths = workspace.tests_of(workflow_id(path)) * (workspace.workflow_called(workflow_id(path)) == path)
        tests = {str(test): text_of(self._host, test) for test in paths}
        self._tests |= tests.keys()
        return Party(str(path), source, tests)

    def changes(self, draft: Draft) -> tuple[dict[Path, tuple[str, str]], dict[Path, str]]:
        """The old and new texts of the files that are changed, and the texts of those that are created."""
        changed, created = dict[Path, tuple[str, str]](), dict[Path, str]()
        for (caller, key), (old, new) in draft.others.items():
            workflow, is_prompt = Path(caller) if caller else self._path, bool(key) and key not in self._tests
            path = absolute(prompt_path(workflow, key)) if is_prompt else Path(key or caller)
            if path == self._path or (is_prompt and is_run_draft(workflow)):
                raise Refusal(f"{quoted(key)} cannot be changed as a prompt file from here.")
            check_writable(self._host.workspace_of(workflow).root, path)
            if is_prompt and (caller, key) not in draft.typed_files:
                for other in (one for one in users_of(path, [self._path, *self._workflows]) if one != workflow):
                    raise Refusal(
                        f"This would change the prompt file {quoted(path.name)}, which {other.name} uses too."
                    )
            if old is None:
                created[path] = new
                continue
            real = text_of(self._host, path)
            if old not in (real, real.replace("\r\n", "\n")):
                raise Refusal(CHANGED_MEANWHILE, "outdated")
            changed[path] = real, new if real == old else new.replace("\n", "\r\n")
        return changed, created
