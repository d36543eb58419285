"""Answers the requests by which a page builds a workflow and arranges its picture."""

import os
from functools import cache, partial
from typing import Any, Literal

from anyio.to_thread import run_sync
from pydantic import Field

from specflow_ls.ide.forms.choices import Around
from specflow_ls.ide.forms.filling import Form, Section, Subject, Typed, Verdict, open_form, try_form
from specflow_ls.ide.graph_edits import editable, remove_edge, remove_node
from specflow_ls.ide.source import Source
from specflow_ls.service.arguments import Argument
from specflow_ls.service.documents import DocumentHost, path_named
from specflow_ls.syntax.tree import keys_at
from specflow_ls.web.arguments import OfWorkflow
from specflow_ls.web.arranging import make_room, move
from specflow_ls.web.editing import Editing, Made
from specflow_ls.web.other_files import OtherFiles
from specflow_ls.workspace.called_files import callable_workflows
from specflow_ls.workspace.canvas import Canvas
from specflow_ls.workspace.reading import names_in

_MASK_KEY = os.urandom(32)


class _OfForm(OfWorkflow):
    section: Section
    name: str = ""
    target: str = ""

    @property
    def subject(self) -> Subject:
        return Subject(self.section, self.name, self.target, _MASK_KEY)


class _OpenForm(_OfForm):
    kind: str = ""


class _Filled(_OfForm):
    """See `Typed`. `save` says which outcomes are written."""

    base: dict[str, Any]
    value: dict[str, Any]
    files: dict[str, tuple[str | None, str]] = Field({})
    asked: list[tuple[tuple[int | str, ...], bool]] = Field([])
    save: Literal["no", "if sound", "anyway"] = "no"


class _Edit(OfWorkflow):
    version: str


class _DeleteNode(_Edit):
    node: str


class _DeleteEdge(_Edit):
    index: int = Field(ge=0)


class _Move(OfWorkflow):
    """By so much, so that a move is right even before the page has the picture of the one before."""

    node: str
    x: float = Field(allow_inf_nan=False)
    y: float = Field(allow_inf_nan=False)


class Authoring:
    def __init__(self, host: DocumentHost, editing: Editing) -> None:
        self._host = host
        self._editing = editing
        self.harmless: dict[str, tuple[type[Argument], Any]] = {
            "openForm": (_OpenForm, self._open_form),
            "fillForm": (_Filled, self._fill_form),
            "deleteNode": (_DeleteNode, self._delete_node),
            "deleteEdge": (_DeleteEdge, self._delete_edge),
            "convert": (_Edit, self._convert),
        }
        # Git is asked where to ignore the positions.
        self.running: dict[str, tuple[type[Argument], Any]] = {
            "move": (_Move, self._move),
            "tidy": (OfWorkflow, self._tidy),
        }

    async def _open_form(self, of: _OpenForm) -> Form:
        source = self._host.source(path_named(of.path))
        return await run_sync(lambda: open_form(editable(source), of.subject, of.kind))

    async def _fill_form(self, filled: _Filled) -> Verdict:
        source = self._host.source(path := path_named(filled.path))
        others, verdicts = OtherFiles(self._host, path, await self._host.workflows()), list[Verdict]()
        workspace = self._host.workspace_of(path)
        around = Around(
            cache(partial(callable_workflows, workspace)),
            lambda folder: names_in(workspace.root / folder),
            lambda folder: names_in(path.parent / folder),
        )
        wanted = {"no": (), "if sound": ("sound",), "anyway": ("sound", "breaks")}[filled.save]

        def make(source: Source) -> Made | None:
            typed, source = Typed(filled.base, filled.value, filled.files, filled.asked), editable(source)
            draft, verdict = try_form(source, filled.subject, typed, partial(others.relatives, source), around)
            verdicts.append(verdict)
            if verdict["outcome"] not in wanted or (draft.source.text == source.text and not draft.others):
                return None
            old_nodes, arrange = keys_at(source.root, "nodes"), None
            if filled.section == "node" and draft.node != filled.name:
                arrange = partial(Canvas.rename, old=filled.name, new=draft.node or "")
            elif keys_at(draft.source.root, "nodes").keys() - old_nodes:
                arrange = partial(make_room, draft.source, old_nodes)
            return Made(draft.source.text, *others.changes(draft), arrange)

        await (self._editing.edit(path, None, make) if wanted else run_sync(make, source))
        return verdicts[0]

    async def _delete_node(self, of: _DeleteNode) -> None:
        def make(source: Source) -> Made:
            return Made(remove_node(editable(source), of.node).text, arrange=partial(Canvas.forget, name=of.node))

        await self._editing.edit(path_named(of.path), of.version, make)

    async def _delete_edge(self, of: _DeleteEdge) -> None:
        path = path_named(of.path)
        await self._editing.edit(path, of.version, lambda source: Made(remove_edge(editable(source), of.index).text))

    async def _convert(self, of: _Edit) -> None:
        await self._editing.edit(path_named(of.path), of.version, lambda source: Made(editable(source).text))

    async def _move(self, of: _Move) -> None:
        def make(source: Source) -> Made:
            return Made(source.text, arrange=partial(move, editable(source), of.node, of.x, of.y))

        await self._editing.edit(path_named(of.path), None, make)

    async def _tidy(self, of: OfWorkflow) -> None:
        await self._editing.edit(path_named(of.path), None, lambda source: Made(source.text, arrange=Canvas.clear))
