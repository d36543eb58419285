"""Completion."""

import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from anyio.to_thread import run_sync
from lsprotocol import types

from specflow_ls.ide.call_completion import Choice, Library
from specflow_ls.ide.completion import complete, complete_in_prompt
from specflow_ls.ide.cursor import word_around
from specflow_ls.ide.suggestion import Completion, merged
from specflow_ls.lsp.documents import Document
from specflow_ls.lsp.server import Server
from specflow_ls.lsp.views import View, views_of
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.parse import parse
from specflow_ls.syntax.tree import text_at
from specflow_ls.text import one_line
from specflow_ls.workflow.tokens import PREFIX
from specflow_ls.workspace.bundled import BUNDLED
from specflow_ls.workspace.called_files import callable_workflows
from specflow_ls.workspace.layout import Workspace, is_test_file, workflow_id
from specflow_ls.workspace.reading import names_in
from specflow_ls.workspace.workflow_files import read_workflow_text

_KINDS = {
    "key": types.CompletionItemKind.Property,
    "value": types.CompletionItemKind.EnumMember,
    "reference": types.CompletionItemKind.Reference,
    "token": types.CompletionItemKind.Variable,
    "name": types.CompletionItemKind.Variable,
    "field": types.CompletionItemKind.Field,
    "filter": types.CompletionItemKind.Function,
    "keyword": types.CompletionItemKind.Keyword,
    "skill": types.CompletionItemKind.Function,
    "file": types.CompletionItemKind.File,
    "folder": types.CompletionItemKind.Folder,
    "snippet": types.CompletionItemKind.Snippet,
}
_SUGGEST = types.Command("Suggest", "editor.action.triggerSuggest")
TRIGGERS = ["<", "{", " ", "/", ".", "'", '"', "[", "|"]
_OF_NAMES = (".", "'", '"', "[", "|")
_AN_EXPRESSION = re.compile(r"""\b(?:when|let|forEach|where)["']? *:""")
_BEFORE_A_CHOICE = re.compile(r"(?:[=!]=|\||\bis|\bis not) $")


def register(server: Server) -> None:
    @server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=TRIGGERS))
    async def completion(params: types.CompletionParams) -> types.CompletionList | None:
        if (document := server.documents.get(params.text_document.uri)) is None:
            return None
        offset, trigger = document.offset(params.position), params.context and params.context.trigger_character
        if is_test_file(document.path):
            return None if trigger in _OF_NAMES else _in_test_file(server, document, offset)
        if server.workflow(params.text_document):
            found = _in_workflow(server, document, offset, trigger or "")
        elif trigger in (None, "<", "{", "/", ".") and (views := await views_of(server, params.text_document)):
            document, offset = views[0].document, views[0].document.offset(params.position)
            found = await run_sync(_in_prompt_file, views, offset)
        else:
            return None
        items = _items(server, document, offset, found)
        if server.client_can("text_document", "completion", "completion_item", "label_details_support"):
            for item, one in zip(items, found, strict=True):
                if one.kind in ("field", "name", "token", "key") and one.detail:  # so that each row shows its type
                    item.label_details = types.CompletionItemLabelDetails(description=one.detail)
        return types.CompletionList(False, items)


def _in_workflow(server: Server, document: Document, offset: int, trigger: str) -> list[Completion]:
    """Most triggers are also typed in prose, where they must cost no parse and open no list."""
    text, workspace = document.text, server.workspace_of(document.path)
    begins_value = trigger == " " and text[offset - 2 : offset] == ": "
    is_for_names = trigger in _OF_NAMES or (trigger == " " and not begins_value)
    if is_for_names and not text.startswith(PREFIX, word_around(text, offset).start):
        is_choice = trigger != " " or _BEFORE_A_CHOICE.search(text, max(0, offset - 10), offset)
        if not is_choice or not _AN_EXPRESSION.search(text, 0, offset):
            return []
    facts = server.source_of(document).facts
    found = complete(
        text,
        offset,
        server.agents_of(workspace),
        lambda name: names_in(workspace.root / name),
        facts.skills,
        lambda name: names_in(document.path.parent / name),
        Library(facts.read_called, lambda: _callable(server, workspace, document.path)),
        facts.memory,
    )
    if is_for_names:
        return [one for one in found if one.kind in ("field", "filter", "value")]
    return [one for one in found if not (begins_value and one.kind == "token")]


def _callable(server: Server, workspace: Workspace, caller: Path) -> dict[str, Choice]:
    found, buffers = {}, server.buffers
    for name, path in callable_workflows(workspace).items():
        with suppress(Refusal):
            about = _description(buffers[path] if path in buffers else read_workflow_text(path))
            where = (
                "bundled" if path.parent == BUNDLED else "" if path.is_relative_to(workspace.root) else "home folder"
            )
            if path != caller:
                found[name] = Choice(" · ".join(filter(None, [one_line(about, 80), where])), about)
    return found


@lru_cache(maxsize=256)
def _description(text: str) -> str:
    return text_at(parse(text).root, "description") or ""


def _in_prompt_file(views: list[View], offset: int) -> list[Completion]:
    return merged([(workflow_id(one.workflow.path), complete_in_prompt(one.source, one.file, offset)) for one in views])


def _in_test_file(server: Server, document: Document, offset: int) -> types.CompletionList:
    from specflow_ls.ide.cases import complete_case
    from specflow_ls.workspace.suites import OpenSuite

    workflow = OpenSuite(server.workspace_of(document.path), document.path, server.buffers).workflow
    found = complete_case(document.text, offset, workflow.graph if workflow else None)
    return types.CompletionList(False, _items(server, document, offset, found))


def _items(server: Server, document: Document, offset: int, found: list[Completion]) -> list[types.CompletionItem]:
    snippets = server.client_can("text_document", "completion", "completion_item", "snippet_support")
    items = [_item(document, offset, one, place, snippets) for place, one in enumerate(found)]
    if server.client_can("experimental", "specflow", "suggest"):
        for item, one in zip(items, found, strict=True):
            item.command = _SUGGEST if one.leads_on else None
    return items


def _item(document: Document, offset: int, found: Completion, place: int, snippets: bool) -> types.CompletionItem:
    item = types.CompletionItem(found.label, kind=_KINDS[found.kind], sort_text=f"{place:05}")
    item.detail, item.documentation = found.detail or None, found.documentation or None
    item.additional_text_edits = document.text_edits(found.also) or None
    text, typed = found.text, document.text[found.span.start : offset]
    # An editor matches all that the item would replace.
    if found.kind == "token" and typed[:1] == "s":
        item.filter_text = found.label.lstrip("<")
    elif found.matches:
        item.filter_text = found.matches
    elif found.back and snippets:
        item.insert_text_format = types.InsertTextFormat.Snippet
        text = f"{text[: -found.back]}$0" + text[-found.back :].replace("}", "\\}")
    elif found.kind == "snippet":
        item.filter_text = typed[: len(typed) - len(typed.lstrip(" -"))] + found.label
        item.insert_text_mode = types.InsertTextMode.AsIs
        if snippets:
            item.insert_text_format = types.InsertTextFormat.Snippet
        else:
            text = re.sub(r"\\(.)|\$\{\d+:(.*?)\}", lambda part: part[1] or part[2], text)
    item.text_edit = types.TextEdit(document.range(found.span), text)
    return item
