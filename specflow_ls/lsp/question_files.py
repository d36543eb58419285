"""A whole question as a file, which any editor can show. Its answers stand at its end, past all that they allow."""

import re
from collections.abc import Iterator
from pathlib import Path

from anyio.to_thread import run_sync
from lsprotocol import types

from specflow_ls.engine.events import Asked
from specflow_ls.ide.lens import SHOW_QUESTION, Lens, answer_lens
from specflow_ls.lsp.documents import Document
from specflow_ls.lsp.progress import title_of
from specflow_ls.lsp.server import Server
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run
from specflow_ls.runs.questions import describe, shown_files
from specflow_ls.runs.store.origin import claim
from specflow_ls.syntax.tree import Span
from specflow_ls.text import flat, inert, quoted
from specflow_ls.workspace.layout import question_file_name
from specflow_ls.workspace.local_files import PRIVATE_FILE
from specflow_ls.workspace.writing import replace_file

# For an editor that may not wrap lines, where the end of a long one would be out of sight. It fits 80 columns.
_PIECE = re.compile(r".{1,68}(?:(?<= )|\Z)|.{68}", re.DOTALL)
_GOES_ON = "  ↪ "
_NOWHERE = Span(0, 0)


def has_question_lenses(server: Server) -> bool:
    return server.client_can("experimental", "specflow", "questions")


def file_of_question(run: Run, question_id: str) -> Path:
    return run.folder.path / question_file_name(question_id)


async def open_question(server: Server, run: Run, question: Asked) -> bool:
    """Whether the editor has shown it."""
    path = file_of_question(run, question.id)

    def write() -> None:
        claim(run.folder)
        text = "".join(line for line, _ in _rows(server, run, question))
        replace_file(run.folder.workspace.root, path, text.encode(), mode=PRIVATE_FILE)

    try:
        await run_sync(write)
    except OSError as error:
        reading = f'"specflow status {run.id}" prints it.'
        raise Refusal(f"The question cannot be written to {path}: {error.strerror}. {reading}", "storage") from error
    top = types.Range(types.Position(0, 0), types.Position(0, 0))
    return await server.show(types.ShowDocumentParams(path.as_uri(), take_focus=True, selection=top))


async def question_file_lenses(server: Server, document: Document, run: Run | None) -> list[Lens]:
    """Only a text that is the question as it was asked gets answers."""
    waiting = (one for one in (run.waiting if run else ()) if question_file_name(one.id) == document.path.name)
    if run is None or (question := next(waiting, None)) is None:
        return [Lens(_NOWHERE, "This question no longer waits.")]
    rows = await run_sync(lambda: [*_rows(server, run, question)])
    if document.text != "".join(line for line, _ in rows):
        argument = {"runId": run.id, "id": question.id}
        return [Lens(_NOWHERE, "This text differs from the question. Show it again", SHOW_QUESTION, argument)]
    found, offset = [], 0
    for line, lens in rows:
        found += [Lens(Span(offset, offset), lens.title, lens.command, lens.argument)] if lens else []
        offset += len(line)
    return found


def _rows(server: Server, run: Run, question: Asked) -> Iterator[tuple[str, Lens | None]]:
    for line, lens in _lines(run, question):
        line = line.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")  # which VS Code would offer to remove
        pieces = [line] if has_question_lenses(server) else _PIECE.findall(line)
        yield f"\n{_GOES_ON}".join(pieces) + "\n", lens


def _lines(run: Run, question: Asked) -> Iterator[tuple[str, Lens | None]]:
    view = describe(run, question)
    heading = [f"{inert(flat(title_of(run)))} ({run.id}) waits at {quoted(run.shown(question.node))}.", view.text]
    heading += [f"It has {view.size}. The answers are at the end."] * bool(view.size)
    yield from ((line, None) for line in (*heading, "", *view.lines(), *[""] * bool(view.parts)))
    if files := shown_files(run, question):
        yield "Files to read:", None
        for place, file in enumerate(files):
            opening = Lens(_NOWHERE, "Open", SHOW_QUESTION, {"runId": run.id, "id": question.id, "file": place})
            yield (f"    {file.name}", opening) if file.exists else (f"    {file.name} (there is no such file)", None)
        yield "", None
    yield "Answers:", None
    for option in view.options:
        yield f"    {option.words}", answer_lens(_NOWHERE, run, question, option)
