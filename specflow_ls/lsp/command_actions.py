"""Code actions that run a command: the fixes that are no edit, and the lenses of an editor that has none."""

from collections.abc import Awaitable, Callable, Iterator

from lsprotocol import types

from specflow_ls.lsp.documents import Document
from specflow_ls.lsp.findings import to_diagnostic
from specflow_ls.lsp.messages import as_plain_text
from specflow_ls.lsp.server import Server
from specflow_ls.lsp.views import View
from specflow_ls.syntax.tree import Span
from specflow_ls.text import one_line
from specflow_ls.workspace.layout import is_run_draft

Lenses = Callable[[types.CodeLensParams], Awaitable[list[types.CodeLens] | None]]
_OF_QUESTIONS = ("specflow.answer", "specflow.showQuestion")


def fixing_commands(server: Server, view: View, selection: Span) -> Iterator[types.CodeAction]:
    if not server.trusted or view.file:
        return
    document, known = view.document, view.source.facts.agents
    touched = [
        (finding, diagnostic)
        for finding in view.source.analysis.findings
        if finding.span.start <= selection.end and selection.start <= finding.span.end
        if (diagnostic := to_diagnostic(server, document, finding))
    ]
    folder, entries = {"uri": server.workspace_of(document.path).root.as_uri()}, known.entries if known else {}
    for agent, diagnostic in {finding.agent: diagnostic for finding, diagnostic in touched if finding.agent}.items():
        title, fixed = f"Add the agent {one_line(agent, 60)}…", server.structure(diagnostic, types.Diagnostic)
        yield _fix(title, "specflow.addAgent", {**folder, "id": agent}, fixed)
    placeholders = [diagnostic for finding, diagnostic in touched if finding.code == "placeholder-agent"]
    if placeholders and not entries:
        fixed = server.structure(placeholders[0], types.Diagnostic)
        yield _fix("Set up agents…", "specflow.init", {**folder, "starter": False}, fixed)
    can_chat = not is_run_draft(document.path) and any(one.type != "headless" for one in entries.values())
    if can_chat and any(finding.severity != "hint" for finding, _ in touched):
        yield _fix("Fix with agent", "specflow.chat", {"uri": document.uri, "action": "fix"})


def _fix(title: str, command: str, argument: dict[str, object], *fixed: types.Diagnostic) -> types.CodeAction:
    """VS Code lists those that name a diagnostic first."""
    action = types.Command(as_plain_text(title), command, arguments=[argument])
    return types.CodeAction(title, types.CodeActionKind.QuickFix, [*fixed] or None, command=action)


async def in_place_of_lenses(server: Server, lenses: Lenses, params: types.CodeActionParams) -> list[types.CodeAction]:
    """Those of the cursor's line. Since nothing shows where they are, a run's controls and answers are on every line.

    A hint that an editor fetches unasked would then be on every line too, so it gets none.
    """
    context, document = params.context, server.documents.get(params.text_document.uri)
    is_wanted = context.only is None or types.CodeActionKind.Source in context.only
    is_asked = context.trigger_kind != types.CodeActionTriggerKind.Automatic
    if server.has_lenses or document is None or not (is_wanted and is_asked):
        return []
    found = await lenses(types.CodeLensParams(params.text_document)) or []
    return [
        types.CodeAction(title, types.CodeActionKind.Source, command=command)
        for title, command in _offered(document, found, params.range.start.line)
    ]


def _offered(
    document: Document, lenses: list[types.CodeLens], cursor: int
) -> Iterator[tuple[str, types.Command | None]]:
    """Whole rows, so that an answer comes with its question. One that only informs does nothing.

    Enter takes the first action, so Rehearse goes before Run.
    """
    commands = [(lens.range, lens.command) for lens in lenses if lens.command]
    top = commands[0][0].start.line if commands else 0
    commands.sort(key=lambda one: not any((given or {}).get("rehearse") for given in one[1].arguments or ()))
    waiting = (where.start.line for where, command in commands if command.command in _OF_QUESTIONS)
    for line in dict.fromkeys([cursor, *waiting, top]):
        row = [one for one in commands if one[0].start.line == line]
        key = one_line(document.text[slice(*document.span(row[0][0]))], 40) if row and line != top else ""
        for _, command in row:
            yield f"{key}: {command.title}" if key else command.title, command if command.command else None
