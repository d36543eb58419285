"""Completion."""

import os
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

from lsprotocol import types

from specflow_ls.ide.completion import complete
from specflow_ls.ide.suggestion import Completion
from specflow_ls.lsp.documents import Document
from specflow_ls.lsp.server import Server
from specflow_ls.workspace.layout import is_test_file
from specflow_ls.workspace.skills import known_skills

_KINDS = {
    "key": types.CompletionItemKind.Property,
    "value": types.CompletionItemKind.EnumMember,
    "reference": types.CompletionItemKind.Reference,
    "token": types.CompletionItemKind.Variable,
    "skill": types.CompletionItemKind.Function,
    "file": types.CompletionItemKind.File,
    "folder": types.CompletionItemKind.Folder,
    "snippet": types.CompletionItemKind.Snippet,
}
_MOST_FILES = 1000


def register(server: Server) -> None:
    @server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=["<", "{", " ", "/"]))
    def completion(params: types.CompletionParams) -> types.CompletionList | None:
        if (document := server.documents.get(params.text_document.uri)) and is_test_file(document.path):
            return _in_test_file(server, document, document.offset(params.position))
        if (document := server.workflow(params.text_document)) is None:
            return None
        offset, workspace = document.offset(params.position), server.workspace_of(document.path)
        by_space = params.context is not None and params.context.trigger_character == " "
        if by_space and document.text[offset - 2 : offset] != ": ":
            return types.CompletionList(False, [])  # a space opens the list only where a value begins
        found = complete(
            document.text,
            offset,
            server.agents_of(workspace),
            lambda name: _listing(workspace.root / name),
            known_skills(workspace),
        )
        snippets = server.client_can("text_document", "completion", "completion_item", "snippet_support")
        found = [one for one in found if not (by_space and one.kind == "token")]
        return types.CompletionList(
            False, [_item(document, offset, one, place, snippets) for place, one in enumerate(found)]
        )


def _in_test_file(server: Server, document: Document, offset: int) -> types.CompletionList:
    from specflow_ls.ide.cases import complete_case
    from specflow_ls.workspace.suites import OpenSuite

    workflow = OpenSuite(server.workspace_of(document.path), document.path, server.buffers).workflow
    found = complete_case(document.text, offset, workflow.graph if workflow else None)
    return types.CompletionList(False, [_item(document, offset, one, place, False) for place, one in enumerate(found)])


def _item(document: Document, offset: int, found: Completion, place: int, snippets: bool) -> types.CompletionItem:
    item = types.CompletionItem(found.label, kind=_KINDS[found.kind], sort_text=f"{place:05}")
    item.detail, item.documentation = found.detail or None, found.documentation or None
    item.additional_text_edits = document.text_edits(found.also) or None
    text, typed = found.text, document.text[found.span.start : offset]
    # An editor matches all that the item would replace.
    if found.kind == "token" and typed[:1] == "s":
        item.filter_text = found.label.lstrip("<")
    elif found.kind == "snippet":
        item.filter_text = typed[: len(typed) - len(typed.lstrip(" -"))] + found.label
        item.insert_text_mode = types.InsertTextMode.AsIs
        if snippets:
            item.insert_text_format = types.InsertTextFormat.Snippet
        else:
            text = re.sub(r"\\(.)|\$\{\d:(.*?)\}", lambda part: part[1] or part[2], text)
    item.text_edit = types.TextEdit(document.range(found.span), text)
    return item


def _listing(folder: Path) -> list[str]:
    with suppress(OSError, ValueError), os.scandir(folder) as entries:
        return sorted(entry.name + "/" * entry.is_dir() for entry in islice(entries, _MOST_FILES))
    return []
