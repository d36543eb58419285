"""Has a client send the prompt files that it would not send by their names. It sends Markdown anyway."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from specflow_ls.lsp.completing import TRIGGERS
from specflow_ls.lsp.server import Server
from specflow_ls.workspace.layout import is_agent_file, is_test_file, is_workflow

_METHODS: dict[str, dict[str, object]] = {
    "didChange": {"syncKind": types.TextDocumentSyncKind.Incremental.value},
    "completion": {"triggerCharacters": TRIGGERS},
    "rename": {"prepareProvider": True},
    **{name: {} for name in ("didClose", "didOpen", "hover", "definition", "references", "codeAction")},
}


class PromptSync:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._asked_for: set[Path] = set()

    def ask_for(self, files: Iterable[Path]) -> None:
        new = {path for path in files if path not in self._asked_for and not _is_sent_anyway(path)}
        if new and self._server.client_can("experimental", "specflow", "promptFiles"):
            self._asked_for |= new
            self._server.spawn(self._register(sorted(new), len(self._asked_for)))

    async def _register(self, files: list[Path], number: int) -> None:
        selector = {"documentSelector": [{"scheme": "file", "pattern": _pattern(path)} for path in files]}
        registrations = [
            types.Registration(f"prompts-{number}-{name}", f"textDocument/{name}", selector | options)
            for name, options in _METHODS.items()
        ]
        with suppress(JsonRpcException):
            await self._server.client_register_capability_async(types.RegistrationParams(registrations))


def _is_sent_anyway(path: Path) -> bool:
    return path.suffix == ".md" or is_workflow(path) or is_test_file(path) or is_agent_file(path)


def _pattern(path: Path) -> str:
    """Without the drive, whose case varies. Clients differ in how a pattern's own signs are escaped."""
    return "**/" + re.sub(r"[][*{}]", "?", path.relative_to(path.anchor).as_posix())
