"""The copy of the workflow that a run was started with. Later revisions are in its journal."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from specflow_ls.checks.analysis import Analysis, analyse
from specflow_ls.checks.context import CalledFile, Facts
from specflow_ls.engine.events import Header
from specflow_ls.engine.record import Record
from specflow_ls.engine.state import State
from specflow_ls.refusal import Refusal
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.runs.store.journal import JournalReader
from specflow_ls.text import BOM
from specflow_ls.workflow.calls import CalledName
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.reading import graph_in
from specflow_ls.workspace.reading import read_bytes


def first_text(folder: RunFolder) -> str:
    try:
        return read_bytes(folder.snapshot).decode()
    except (OSError, UnicodeDecodeError) as error:
        raise Refusal(f"The run's snapshot {folder.snapshot} cannot be read: {error}.", "storage") from error


def present_text(folder: RunFolder, record: Record) -> str:
    return record.revisions[-1].text if record.revisions else first_text(folder)


def read_snapshot(folder: RunFolder, header: Header) -> Graph:
    """As the run began. `header` is the journal's own."""
    if (
        graph := graph_in(first_text(folder), header.files, header.reading)
    ) and graph.nodes.keys() == header.nodes.keys():
        return graph
    raise Refusal(f"The snapshot {folder.snapshot} is no longer the workflow that this run started with.", "damaged")


def analyse_snapshot(text: str, files: dict[str, str]) -> Analysis:
    """For showing it. What the checks find today is not news about a run."""
    analysis = analyse(text, Facts(read_prompt=lambda name: files.get(name, ""), read_called=partial(kept_file, files)))
    return replace(analysis, findings=[]) if analysis.graph and analysis.graph.nodes else analysis


def kept_file(files: Mapping[str, str], name: CalledName) -> CalledFile:
    """A called workflow, as a run has stored it."""
    if name.stored() not in files:
        raise Refusal("The run does not have this workflow.", "not-found")
    return CalledFile(name.stored().rstrip("/"), files[name.stored()], lambda file: files.get(name.stored(file), ""))


def read_state(folder: RunFolder) -> State:
    """More than an observer's record: it also has the text that each node was delivered."""
    return fold_journal(folder, JournalReader(folder.journal))


def fold_journal(folder: RunFolder, reader: JournalReader) -> State:
    state = State(read_snapshot(folder, reader.header), reader.header, str(folder.artifacts))
    for event in reader.read():
        try:
            state.apply(event)
        except (KeyError, ValueError) as error:
            raise reader.damage("its event does not follow from those before it") from error
    return state


def prompts_differ(files: Mapping[str, str], kept: Mapping[str, str]) -> bool:
    return any(name not in files or differs(files[name], text) for name, text in kept.items())


def differs(text: str, snapshot: str) -> bool:
    return text.lstrip(BOM).split() != snapshot.lstrip(BOM).split()


def note_on_edits(folder: RunFolder) -> str:
    """For whoever continues a run after editing its workflow, and may expect the edits to count."""
    return f"The workflow has been edited since. Run {folder.id} uses it as it was, from its snapshot."
