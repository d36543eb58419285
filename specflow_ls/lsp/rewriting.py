"""Requests that change a workflow: rename and code actions."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from anyio.to_thread import run_sync
from lsprotocol import types

from specflow_ls.lsp.callers import SEEN_BY_CALLERS, callers_of, following_moves
from specflow_ls.lsp.command_actions import Lenses, fixing_commands, in_place_of_lenses
from specflow_ls.lsp.disk import Disk
from specflow_ls.lsp.documents import path_of
from specflow_ls.lsp.findings import to_diagnostic
from specflow_ls.lsp.server import Server, refusals_as_errors
from specflow_ls.lsp.views import View, answering, views_of
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.changes import Edit
from specflow_ls.syntax.tree import Span
from specflow_ls.text import quoted

if TYPE_CHECKING:
    from specflow_ls.ide.actions import Action

_KINDS = {"quickfix": types.CodeActionKind.QuickFix, "refactor": types.CodeActionKind.RefactorRewrite}
# Editors ask at each move of the cursor, and each refactoring is tried out. Past this size one has to ask.
_LARGEST_UNASKED = 50_000


def register(server: Server, disk: Disk, lenses: Lenses) -> None:
    """The features are imported when first used, which keeps them out of the server's start."""

    @answering(server, types.TEXT_DOCUMENT_PREPARE_RENAME)
    def prepare_rename(views: list[View], params: types.PrepareRenameParams) -> types.Range | None:
        from specflow_ls.ide.rename import renamable

        document, offset = views[0].document, views[0].document.offset(params.position)
        found = renamable(views[0].symbols, offset, views[0].file)
        # The range must hold the cursor, which may be on a token's prefix. A new name may keep that prefix.
        return found and document.range(found.span if found.span.start <= offset <= found.span.end else found.whole)

    @answering(server, types.TEXT_DOCUMENT_RENAME)
    def rename_symbol(views: list[View], params: types.RenameParams) -> types.WorkspaceEdit:
        from specflow_ls.ide.rename import NO_NAME, Party, renamable, rename_across

        view = views[0]
        if (found := renamable(view.all_symbols, view.document.offset(params.position), view.file)) is None:
            raise Refusal(NO_NAME)
        owner = view.callee(found.symbol.home) if found.symbol.home else view
        if owner is None or owner.is_outside:
            where = Path(found.symbol.home).name
            raise Refusal(f"{quoted(found.symbol.name)} is defined in {where}, which is no file of this workspace.")
        callers = callers_of(server, disk, owner.workflow.path) if found.symbol.kind in SEEN_BY_CALLERS else []
        each = {str(one.workflow.path): one for one in (owner, *callers)}
        first, *others = (Party(path, one.source, one.tests) for path, one in each.items())
        changes: dict[str, Sequence[types.TextEdit]] = {}
        for path, edits in rename_across(first, found.symbol._replace(home=""), params.new_name, others).items():
            _check_may_change(server, each[path], edits, owner.workflow.path)
            changes |= _edit(server, each[path], edits, {}).changes or {}
        return types.WorkspaceEdit(changes=changes)

    yaml_files = [types.FileOperationFilter(types.FileOperationPattern("**/*.{yaml,yml}"), "file")]

    @server.feature(types.WORKSPACE_WILL_RENAME_FILES, types.FileOperationRegistrationOptions(yaml_files))
    async def will_rename_files(params: types.RenameFilesParams) -> types.WorkspaceEdit | None:
        moves = {old: new for one in params.files if (old := path_of(one.old_uri)) and (new := path_of(one.new_uri))}
        changes = await run_sync(following_moves, server, disk, moves)
        return types.WorkspaceEdit(changes=changes) if changes else None

    kinds = [*_KINDS.values(), types.CodeActionKind.Source]

    @server.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions(code_action_kinds=kinds))
    async def code_actions(params: types.CodeActionParams) -> list[types.CodeAction] | None:
        with refusals_as_errors():
            views = await views_of(server, params.text_document)
            offered = [action for view in views for action in await run_sync(_actions, server, view, params)]
            if views and views[0].file:
                offered = [*{action.title: action for action in offered}.values()]
            offered += await in_place_of_lenses(server, lenses, params)
        return offered if views or offered else None


def _check_may_change(server: Server, view: View, edits: Mapping[str, list[Edit]], renamed: Path) -> None:
    own = view.workflow.path
    if edits and view.is_outside:
        raise Refusal(f"This would change {own.name}, which is no file of this workspace.")
    for link in (Path(one.file.path) for one in view.source.called):
        if link != renamed and link.resolve() == renamed.resolve():
            raise Refusal(f"{own.name} calls this workflow through a link, so its uses would be missed.")
    for path in filter(None, (view.path_of(file) for file in edits if file in view.source.files)):
        for other in (one for one in server.prompts.sharing(path) if one != own):
            raise Refusal(f"This would change the prompt file {quoted(path.name)}, which {other.name} uses too.")


def _actions(server: Server, view: View, params: types.CodeActionParams) -> list[types.CodeAction]:
    from specflow_ls.ide.actions import quick_fixes, refactoring_actions

    def wanted(kind: str) -> bool:
        return params.context.only is None or any(_KINDS[kind].startswith(only) for only in params.context.only)

    document, source = view.document, view.source
    selection = document.span(params.range)
    offered: list[types.CodeAction] = []
    last: list[types.CodeAction] = []
    actions = list(quick_fixes(source, selection, view.file)) if wanted("quickfix") else []
    unasked = params.context.trigger_kind == types.CodeActionTriggerKind.Automatic
    if wanted("refactor") and not view.file and not (unasked and len(document.text) > _LARGEST_UNASKED):
        actions += refactoring_actions(source, selection.start, is_asked=not unasked)
    for action in actions:
        with suppress(Refusal):  # the client or a run's draft cannot take its edit
            (last if action.silences else offered).extend(_as_code_action(server, view, action))
    return [*offered, *(fixing_commands(server, view, selection) if wanted("quickfix") else ()), *last]


def _as_code_action(server: Server, view: View, action: "Action") -> list[types.CodeAction]:
    """Empty for a finding that the user has turned off."""
    if (finding := action.finding) and finding.file and view.file:
        finding = replace(finding, span=finding.file.span, related=[], file=None)
    if not (diagnostic := finding and to_diagnostic(server, view.document, finding)) and finding:
        return []
    fixes = [server.structure(diagnostic, types.Diagnostic)] if diagnostic else None
    edit = _edit(server, view, {"": action.edits, **action.files}, action.created)
    return [types.CodeAction(action.title, _KINDS[action.kind], fixes, edit=edit)]


def _edit(
    server: Server, view: View, edits: Mapping[str, list[Edit]], created: Mapping[str, str]
) -> types.WorkspaceEdit:
    changes = {}
    for file in (file for file in edits if edits[file]):
        if (document := view.document_of(file)) is None:
            raise Refusal(f"This would change the prompt file {quoted(file)}, which is fixed once a run has begun.")
        changes[document.uri] = document.text_edits(edits[file])
    if not created:
        return types.WorkspaceEdit(changes=changes)
    steps: list[Any] = []
    for file, text in created.items():
        if (path := view.path_of(file)) is None or not _can_create(server):
            raise Refusal(f"The file {quoted(file)} cannot be created from here.")
        steps.append(types.CreateFile((new := server.closed_document(path, "")).uri))
        changes = {new.uri: new.text_edits([Edit(Span(0, 0), text)])} | changes
    for uri, each in changes.items():
        steps.append(types.TextDocumentEdit(types.OptionalVersionedTextDocumentIdentifier(uri, None), each))
    return types.WorkspaceEdit(document_changes=steps)


def _can_create(server: Server) -> bool:
    workspace = server.client_capabilities.workspace
    return bool(
        workspace and workspace.workspace_edit and "create" in (workspace.workspace_edit.resource_operations or ())
    )
