"""Keeps the diagnostics of workflows and the files that go with them up to date, open or closed."""

from collections.abc import Callable, Sequence
from pathlib import Path

import anyio
from anyio.to_thread import run_sync

from specflow_ls.checks.analysis import Analysis
from specflow_ls.checks.context import Facts
from specflow_ls.checks.finding import Finding
from specflow_ls.lsp.documents import Document
from specflow_ls.lsp.findings import publish
from specflow_ls.lsp.prompt_sync import PromptSync
from specflow_ls.lsp.server import Server
from specflow_ls.workspace.agent_files import agent_file_findings, is_user_agent_file
from specflow_ls.workspace.layout import is_agent_file, is_run_draft, is_test_file, is_workflow, workflow_id
from specflow_ls.workspace.workflow_files import analyse_saved

# An editor asks for completion right after a keystroke, and the person waits for that first.
_HEAD_START_SECONDS = 0.002


class Diagnostics:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._stale: set[Path] = set()
        self._checking: set[Path] = set()
        self._shown: dict[Path, str] = {}  # the files that have diagnostics, with their URIs
        # Of each open workflow. Its document may have newer ones by now, since any request renews them.
        self.last_facts: dict[Path, Facts] = {}
        self.after_check: Callable[[Path, Facts], None] = lambda workflow, facts: None
        self._sync = PromptSync(server)

    def refresh(self, path: Path) -> None:
        workflows = self._server.prompts.workflows_of(path)
        affected = [
            one
            for changed in (path, *workflows, *self._server.calls.callers_of(path))
            for one in self._affected_by(changed)
        ]
        self._schedule([*affected, *[path] * bool(workflows)])

    def _schedule(self, paths: Sequence[Path]) -> None:
        for one in paths:
            self._stale.add(one)
            if one not in self._checking:
                self._checking.add(one)
                self._server.spawn(self._keep_checking(one))

    def _affected_by(self, path: Path) -> Sequence[Path]:
        if is_agent_file(path):
            return self._server.workspace_of(path).agent_files
        if is_user_agent_file(path):
            return [path]
        if is_workflow(path):
            return [path, *self._server.workspace_of(path).tests_of(workflow_id(path))]
        return [path] if path.suffix == ".md" or path.name == "manifest.json" or is_test_file(path) else []

    async def check_closed(self, path: Path) -> None:
        """Waits, so that a folder of files is checked one at a time."""
        self._stale.add(path)
        if path not in self._checking:
            self._checking.add(path)
            await self._keep_checking(path)

    async def _keep_checking(self, path: Path) -> None:
        """A result that a later edit has outdated is dropped."""
        try:
            while path in self._stale:
                await anyio.sleep(_HEAD_START_SECONDS)
                self._stale.remove(path)
                has_agents = is_agent_file(path) or is_user_agent_file(path)
                check = self._agent_file if has_agents else self._workflow if is_workflow(path) else self._side
                if (checked := await check(path)) is None:
                    continue
                document, findings = checked
                if path not in self._stale and (document.version is not None or findings or path in self._shown):
                    self._publish(document, findings)
        finally:
            self._checking.discard(path)

    def _publish(self, document: Document, findings: list[Finding]) -> None:
        if (earlier := self._shown.pop(document.path, document.uri)) != document.uri:
            publish(self._server, Document(earlier, document.path, "", None, "utf-16"), [])  # spelt another way
        if findings:
            self._shown[document.path] = document.uri
        publish(self._server, document, findings)

    def _closed(self, path: Path, text: str) -> Document:
        return Document(self._shown.get(path) or self._server.uri_of(path), path, text, None, self._server.encoding)

    async def _workflow(self, path: Path) -> tuple[Document, list[Finding]]:
        server = self._server
        if document := server.document_at(path):
            source = server.source_of(document)
            self.last_facts[path] = source.facts
            findings = await run_sync(lambda: source.analysis.findings)
            if is_run_draft(path):
                from specflow_ls.lsp.drafts import draft_findings

                findings = await run_sync(draft_findings, server, document, source.analysis)
            self._note_files(path, source.facts, source.analysis)
            return document, findings
        self.last_facts.pop(path, None)
        if not path.exists() or is_run_draft(path):
            self._note_files(path, Facts(), None)
            return self._closed(path, ""), []
        analysis = await run_sync(analyse_saved, path, server.workspace_of(path).root, facts := server.facts_of(path))
        self._note_files(path, facts, analysis)
        return self._closed(path, analysis.text), analysis.findings

    def _note_files(self, workflow: Path, facts: Facts, analysis: Analysis | None) -> None:
        self.after_check(workflow, facts)
        self._sync.ask_for(self._server.calls.note(workflow, facts.read_called))
        if changed := self._server.prompts.note(workflow, facts.read_prompt, analysis):
            self._schedule([path for path in changed if not is_workflow(path)])
            self._sync.ask_for(self._server.prompts.readable(workflow))

    async def _side(self, path: Path) -> tuple[Document, list[Finding]] | None:
        """A spec, skill or manifest has diagnostics while it is open. None while a prompt file's check is under way."""
        from specflow_ls.side_files import check_side_file, is_side_file

        server, document = self._server, self._server.document_at(path)
        workspace = server.workspace_around(path)
        if (document or (is_test_file(path) and path.exists())) and is_side_file(workspace, path):
            text, own = await run_sync(check_side_file, workspace, path, server.buffers)
            prompt, findings = server.prompts.findings_in(path)
            return document or self._closed(path, text), [*own, *(findings if prompt == text else ())]
        prompt, findings = server.prompts.findings_in(path)
        if prompt is None or document is None:
            return self._closed(path, prompt or ""), findings
        if prompt != document.text.replace("\r\n", "\n"):
            return None
        return Document(document.uri, path, prompt, document.version, server.encoding), findings

    async def _agent_file(self, path: Path) -> tuple[Document, list[Finding]]:
        document = self._server.document_at(path)
        text, findings = await run_sync(agent_file_findings, path, self._server.buffers)
        return document or self._closed(path, text), findings
