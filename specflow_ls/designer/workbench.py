"""All that a process holds of its design projects: their origins, previews and conversations."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import anyio

from specflow_ls.conversations.conversation import talking_program
from specflow_ls.conversations.store import claim_conversation, find_conversation, new_conversation
from specflow_ls.designer.conversations import Talk, turn_lock
from specflow_ls.designer.preview import Preview
from specflow_ls.designer.projects import DesignProject, conversations_of
from specflow_ls.refusal import Refusal


@dataclass
class OpenProject:
    project: DesignProject
    preview: Preview
    # Its frames' host name. It is their key too, since a page's own paths must begin at the root.
    host: str = field(default_factory=lambda: f"{secrets.token_hex(16)}.localhost")
    talk: Talk | None = None  # one at a time, since two agents would edit the same files
    changing: anyio.Lock = field(default_factory=anyio.Lock)  # held while its history or its conversation changes

    def check_quiet(self) -> None:
        if self.talk and self.talk.is_busy:
            raise Refusal("The agent is at work. Wait for it, or cancel its turn.", "busy")

    @asynccontextmanager
    async def at_rest(self) -> AsyncIterator[None]:
        """No agent changes its files meanwhile, in this window or another."""
        async with self.changing:
            self.check_quiet()
            lock = turn_lock(self.project)
            try:
                yield
            finally:
                lock.release()

    async def talk_called(self, name: str | None, agent: str) -> Talk:
        """With no name, a new one."""
        if self.talk and (
            self.talk.stored.id == name
            or (name is None and self.talk.stored.about.agent == agent and not self.talk.stored.about.title)
        ):
            return self.talk
        self.check_quiet()
        workspace, home = self.project.workspace, conversations_of(self.project)
        if name is None:
            await anyio.to_thread.run_sync(talking_program, workspace, agent)
        stored = new_conversation(workspace, home, agent) if name is None else find_conversation(home, name)
        await anyio.to_thread.run_sync(claim_conversation, workspace, stored)  # before a pasted image is stored in it
        if self.talk:
            await self.talk.close()
        self.talk = Talk(self.project, stored)
        return self.talk


class Workbench:
    def __init__(self) -> None:
        self.port = 0  # of the server that has the frames
        self._open: dict[DesignProject, OpenProject] = {}

    def open(self, project: DesignProject) -> OpenProject:
        if project not in self._open:
            self._open[project] = OpenProject(project, Preview(project))
        return self._open[project]

    async def close_deleted(self) -> None:
        for project in [project for project in self._open if not project.folder.is_dir()]:
            if opened := self._open.pop(project, None):
                with anyio.CancelScope(shield=True):
                    if opened.talk:
                        opened.talk.cancel()
                        await opened.talk.close()
                    await opened.preview.stop()

    def origin(self, opened: OpenProject) -> str:
        return f"http://{opened.host}:{self.port}"

    def at_host(self, host: str) -> OpenProject | None:
        return next(
            (
                one
                for one in self._open.values()
                if secrets.compare_digest(ascii(f"{one.host}:{self.port}"), ascii(host))
            ),
            None,
        )
