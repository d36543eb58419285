"""The copy of the workflow that a run was started with."""

from dataclasses import replace

from specflow_ls.checks.analysis import Analysis, analyse
from specflow_ls.checks.subject import Facts
from specflow_ls.engine.events import Header
from specflow_ls.engine.state import State, fold
from specflow_ls.refusal import Refusal
from specflow_ls.runs.folder import RunFolder
from specflow_ls.runs.journal import JournalReader
from specflow_ls.syntax.parse import parse
from specflow_ls.syntax.tree import Mapping
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.reading import read_workflow


def read_snapshot(folder: RunFolder, header: Header) -> Graph:
    """Not checked again: a later release's checks must not lock a stored run."""
    try:
        tree = parse(folder.snapshot.read_bytes().decode())
    except (OSError, UnicodeDecodeError) as error:
        raise Refusal(f"The run's snapshot {folder.snapshot} cannot be read: {error}.") from None
    if tree.complete and isinstance(tree.root, Mapping):
        workflow = read_workflow(tree.root).workflow
        if workflow.nodes.keys() == header.nodes.keys():
            return Graph(workflow)
    raise Refusal(f"The snapshot {folder.snapshot} is no longer the workflow that this run started with.")


def analyse_snapshot(folder: RunFolder) -> Analysis:
    """For showing it. What the checks find today is not news about a run."""
    try:
        analysis = analyse(folder.snapshot.read_text("utf-8", "replace"), Facts())
    except OSError as error:
        raise Refusal(f"The run's snapshot {folder.snapshot} cannot be read: {error.strerror}.") from None
    return replace(analysis, findings=[]) if analysis.graph and analysis.graph.nodes else analysis


def read_state(folder: RunFolder) -> State:
    """More than an observer's record: it also has the text that each node was delivered."""
    journal = JournalReader(folder.journal)
    return fold(read_snapshot(folder, journal.header), journal.header, journal.read())


def is_edited(folder: RunFolder, text: str) -> bool:
    try:
        return differs(text, folder.snapshot.read_text("utf-8", "replace"))
    except OSError:
        return False


def differs(text: str, snapshot: str) -> bool:
    return text.lstrip("\ufeff").split() != snapshot.lstrip("\ufeff").split()


def note_on_edits(folder: RunFolder) -> str:
    """For whoever continues a run after editing its workflow, and may expect the edits to count."""
    return f"The workflow has been edited since. Run {folder.id} uses it as it was, from its snapshot."
