"""A run's question with what only the run knows: a paused step's output, and the files that a gate shows."""

import os
from dataclasses import dataclass
from pathlib import Path

from specflow_ls.engine.events import Asked
from specflow_ls.engine.question_view import QuestionView, view_of
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run
from specflow_ls.runs.secrets import secrets_of_run
from specflow_ls.runs.store.snapshot import read_state
from specflow_ls.runs.trees import root_for_question
from specflow_ls.text import flat, inert, quoted
from specflow_ls.workspace.reading import read_text


@dataclass(frozen=True)
class ShownFile:
    name: str  # as the gate gives it
    path: Path
    exists: bool


def describe(run: Run, question: Asked) -> QuestionView:
    return view_of(question, (run.record.nodes[question.node].output or "") if question.kind == "pause" else "")


def shown_files(run: Run, question: Asked) -> list[ShownFile]:
    """Also those that are missing, which the person who decides should know. It may run git."""
    root = root_for_question(run, question) if question.show else Path()
    return [ShownFile(inert(flat(name)), root / name, os.path.isfile(root / name)) for name in question.show]


def shown_file(run: Run, question: Asked, index: int) -> ShownFile:
    if not 0 <= index < len(files := shown_files(run, question)):
        raise Refusal(f"Question {question.id} shows no file {index}.", "not-found")
    if not files[index].exists:
        raise Refusal(f"There is no file {quoted(files[index].name)}, which the gate wants to show.", "not-found")
    return files[index]


def read_shown_file(run: Run, question: Asked, index: int) -> str:
    """Whole and masked, for whoever has no editor."""
    if "\0" in (text := read_text((file := shown_file(run, question, index)).path, errors="replace")):
        raise Refusal(f"{file.path} is not text. Open it in a program of its own.")
    return secrets_of_run(run.folder.workspace, read_state(run.folder)).mask(text)
