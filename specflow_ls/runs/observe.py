"""Looks at runs, whoever started them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import Address, SessionId
from specflow_ls.engine.containers import Result
from specflow_ls.engine.naming import shown_address, stored_address
from specflow_ls.engine.record import FINISHED, NodeRecord, NodeStatus, Record, RunStatus
from specflow_ls.engine.reducers import apply_event
from specflow_ls.refusal import Refusal
from specflow_ls.runs.addressing import advice_on, meant_session
from specflow_ls.runs.status import Status, status_of
from specflow_ls.runs.store import liveness
from specflow_ls.runs.store.folder import RunFolder, run_ids
from specflow_ls.runs.store.journal import JournalError, JournalReader
from specflow_ls.runs.store.origin import own_run_ids
from specflow_ls.text import counted, listed, one_line, quoted
from specflow_ls.workspace.layout import Workspace

RUNNER_DIED = "The runner ended without finishing the run. All finished work is kept."


@dataclass(frozen=True)
class NodeChange:
    node: Address
    status: NodeStatus
    activation: int
    branch: str | None


@dataclass(frozen=True)
class Change:
    """An event, with what it did at that moment."""

    event: ev.Event
    nodes: list[NodeChange]
    status: RunStatus
    revision: int


class Run:
    """A run as its files show it. Call `refresh` to catch up."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self.id = folder.id
        self._reader = JournalReader(folder.journal)
        self.first_header = self._reader.header  # before any edit
        self.record = Record(self.first_header)
        self.pid: int | None = None
        self.damage: str | None = None
        self.at_work_since: dict[Address, float] = {}  # by node: the start of its last activation, or a Play after that
        self._trouble: str | None = None

    def refresh(self, *, quietly: bool = False) -> list[Change]:
        """Gives what has changed, unless `quietly`. What a continued run inherited is no change."""
        # A runner's last event comes before its exit, and its first after its start. So look before
        # reading, and again if the journal then seems abandoned.
        last_seen = self.pid
        self._look_for_runner()
        changes = self._read(quietly)
        if self.abandoned:
            self._look_for_runner()
        if self.abandoned and last_seen and liveness.has_lost_its_files(self.folder, last_seen):
            self.pid, self.damage = last_seen, None  # it is about to write them anew
        elif self.abandoned and last_seen:  # or it has done so since the reading above
            self._look_for_runner()
            changes += self._read(quietly)
        return changes

    @property
    def header(self) -> ev.Header:
        return self.record.header

    @property
    def result(self) -> Result | None:
        return self.record.result

    @property
    def events_read(self) -> int:
        return self._reader.count

    @property
    def path(self) -> Path:
        return self.folder.workspace.root / self.header.path

    @property
    def checkout(self) -> Path | None:
        """The top of the worktree in which the whole run works."""
        return (self.folder.workspace.root / own.path).resolve() if (own := self.header.checkout) else None

    @property
    def abandoned(self) -> bool:
        """The journal says that work is under way, but nothing will be added to it."""
        return self.record.needs_runner and (self.pid is None or bool(self._trouble or self.damage))

    @property
    def status(self) -> RunStatus:
        return "interrupted" if self.abandoned else self.record.status

    @property
    def was_edited(self) -> bool:
        """Whether it has edits of its own, made since it last took the text of the workflow's file."""
        revisions = self.record.revisions
        return bool(revisions) and not self.header.attempt and not revisions[-1].from_file

    @property
    def finished(self) -> bool:
        return self.record.status in FINISHED

    @property
    def error(self) -> str | None:
        """Why the run failed or was interrupted."""
        if self.damage:
            return self.damage
        if self.record.ending:
            return self.record.ending.error
        if self.abandoned:
            return self._trouble or RUNNER_DIED
        return self.record.halt.reason if isinstance(self.record.halt, ev.Interrupted) else None

    @property
    def waiting(self) -> list[ev.Asked]:
        return [question for question in self.record.questions.values() if not (self.abandoned and question.in_turn)]

    def check_undamaged(self) -> None:
        if self.damage:
            raise Refusal(self.damage, "damaged")

    def events(self) -> list[ev.Event]:
        """As far as it has been read."""
        return list(islice(JournalReader(self.folder.journal).read(), self.events_read))

    def check_no_attempt(self) -> None:
        if attempt := self.header.attempt:
            adopting = f'"specflow continue {attempt.of} --attempt {attempt.number}" adopts it'
            raise Refusal(f"{self.id} is an attempt, which works in a tree of its own. {adopting}.", "wrong-state")

    def check_has_snapshots(self) -> None:
        if self.header.rehearsal:
            raise Refusal(
                f"Run {self.id} has no record of changes: it was a rehearsal, which makes none.", "wrong-state"
            )
        if not self.header.git:
            raise Refusal(f"Run {self.id} has no record of changes: it was not in a git repository.", "wrong-state")

    def address(self, written: str) -> Address:
        """For a node or session that a person or a program has named. All else takes stored addresses."""
        return stored_address(self.record, written)

    def node_at(self, written: str) -> Address:
        """Refuses an inner address that the run does not have. What takes an id has its own words for a wrong one."""
        if "/" in (name := self.address(written)):
            self.node_called(name)
        return name

    def session_at(self, written: str) -> SessionId:
        return meant_session(self.record, self.address(written))

    def shown(self, stored: str) -> str:
        return shown_address(self.record, stored)

    def node_called(self, name: Address) -> NodeRecord:
        if name not in (nodes := self.record.nodes):
            advice = advice_on(self.record, name)
            raise Refusal(f"Run {self.id} has no node {quoted(self.shown(name))}. {advice}", "not-found")
        return nodes[name]

    def node_status(self, node: Address) -> NodeStatus:
        if node in self.record.open and self.abandoned and all(asked.node != node for asked in self.waiting):
            return "interrupted"
        return self.record.nodes[node].status

    def summary(self) -> Status:
        return status_of(self)

    def _look_for_runner(self) -> None:
        endpoint = liveness.announced(self.folder)
        self._trouble = endpoint.trouble if endpoint else None
        self.pid = endpoint.pid if endpoint and liveness.is_alive(self.folder, endpoint) else None

    def _read(self, quietly: bool) -> list[Change]:
        changes, record = [], self.record
        self.damage = None
        try:
            for event in self._reader.read():
                try:
                    names = apply_event(record, event)
                except (KeyError, ValueError) as error:
                    raise self._reader.damage("its event does not follow from those before it") from error
                self._note(event)
                if quietly or event.n <= self.header.inherited:
                    continue
                nodes = [(name, record.nodes[name]) for name in names]
                moved = [NodeChange(name, node.status, node.activations, node.branch) for name, node in nodes]
                changes.append(Change(event, moved, record.status, record.revision))
        except JournalError as error:
            self.damage = str(error)
        return changes

    def _note(self, event: ev.Event) -> None:
        if event.type == "node-started":
            self.at_work_since[event.node] = event.at
        elif event.type in ("played", "continued"):
            idle = (name for name, activation in self.record.open.items() if not activation.turn)
            self.at_work_since.update(dict.fromkeys(idle, event.at))


def tell_revision(number: int, revised: ev.Revised) -> str:
    author = {"person": "", "supervisor": ", by the supervisor", "agent": ", by an agent"}[revised.by]
    author += ", from the workflow's file" * bool(revised.from_file or revised.file_text)
    return f"revision {number}{author}" + (f": {one_line(revised.reason, 600)}" if revised.reason else "")


def lost_session(session: str, why: str) -> str:
    return f"Session {quoted(session)} could not be loaded. {why} A new conversation gets its prompts and replies."


def open_run(folder: RunFolder) -> Run:
    run = Run(folder)
    run.refresh(quietly=True)
    return run


def list_runs(workspace: Workspace) -> list[Run]:
    """The user's own runs that can be opened, newest first."""
    runs = []
    for run_id in own_run_ids(workspace):
        with suppress(JournalError):
            runs.append(open_run(RunFolder(workspace, run_id)))
    return sorted(runs, key=lambda run: run.header.created_at, reverse=True)


def find_run(workspace: Workspace, name: str) -> RunFolder:
    """`name` is a run id, a unique prefix of one, or `last`. With `-2` after it, it is that run's second attempt."""
    folders = [RunFolder(workspace, run_id) for run_id in run_ids(workspace)]
    if not folders:
        raise Refusal(f"There are no runs in {workspace.root}.", "not-found")
    if name == "last":
        return _last(folders)
    matches = [folder for folder in folders if folder.id == name] or [
        folder for folder in folders if name and folder.id.startswith(name)
    ]
    if not matches and (numbered := re.fullmatch(r"(\w+)-([0-9]{1,6})", name)):
        return find_attempt(find_run(workspace, numbered[1]), int(numbered[2]))
    if len(matches) > 1:
        raise Refusal(
            f"Several runs start with {quoted(name)}: {listed([folder.id for folder in matches])}.", "ambiguous"
        )
    if not matches:
        raise Refusal(f'There is no run {quoted(name)} in {workspace.root}. "specflow runs" lists them.', "not-found")
    return matches[0]


def find_attempt(folder: RunFolder, number: int) -> RunFolder:
    if (attempt := folder.attempt(number)) not in (made := folder.attempts()):
        has = f"It has {counted(len(made), 'attempt')}." if made else '"specflow try" makes one.'
        if (earlier := JournalReader(folder.journal).header.continued_from) and RunFolder(
            folder.workspace, earlier
        ).attempts():
            has = f"Run {earlier}, which it continues, has attempts: name that run."
        raise Refusal(f"Run {folder.id} has no attempt {number}. {has}", "not-found")
    return attempt


def find_among(workspaces: Iterable[Workspace], name: str) -> RunFolder:
    folders, refusal = [], Refusal(f"There is no run {quoted(name)}.", "not-found")
    for workspace in workspaces:
        try:
            folders.append(find_run(workspace, name))
        except Refusal as error:
            refusal = error
    if not folders:
        raise refusal
    if len(folders) > 1 and name != "last":
        raise Refusal(
            f"Several runs start with {quoted(name)}: {listed([folder.id for folder in folders])}.", "ambiguous"
        )
    return _last(folders)


def _last(folders: list[RunFolder]) -> RunFolder:
    """One that came with a clone may claim any date, so the user's own go first."""
    if len(folders) == 1:
        return folders[0]
    own = {workspace: set(own_run_ids(workspace)) for workspace in {folder.workspace for folder in folders}}
    return max(folders, key=lambda folder: (folder.id in own[folder.workspace], _created_at(folder)))


def _created_at(folder: RunFolder) -> float:
    with suppress(JournalError):
        return JournalReader(folder.journal).header.created_at
    return folder.snapshot.stat().st_mtime if folder.snapshot.exists() else 0
