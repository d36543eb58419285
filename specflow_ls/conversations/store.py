"""A conversation on disk: `conversation.json`, and a log like a run's."""

import secrets
import shlex
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from specflow_ls.refusal import Refusal
from specflow_ls.text import listed, quoted
from specflow_ls.workspace.git.enclosing import tracked_names
from specflow_ls.workspace.layout import Workspace
from specflow_ls.workspace.local_files import PRIVATE_FOLDER, make_local_folder, write_private
from specflow_ls.workspace.reading import read_bytes
from specflow_ls.workspace.writing import check_entries_writable

FORMAT = 1
SESSION = "agent"  # its name in the log


class About(BaseModel):
    """It is stored, so it changes only by addition."""

    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, defer_build=True
    )

    format: int = FORMAT
    agent: str
    title: str = ""
    acp_session_id: str | None = None
    is_briefed: bool = False  # that session has had the private first prompt
    updated_at: float = 0
    mode: str = ""
    options: dict[str, str | bool] = {}


@dataclass
class Stored:
    folder: Path
    about: About

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def log(self) -> Path:
        return self.folder / "log.jsonl"

    def save(self) -> None:
        self.about.updated_at = time.time()
        write_private(self.folder / "conversation.json", self.about.model_dump_json().encode())


def new_conversation(workspace: Workspace, home: Path, agent: str) -> Stored:
    """It is listed once it has been saved."""
    (folder := make_local_folder(workspace, home) / secrets.token_hex(4)).mkdir(PRIVATE_FOLDER)
    return Stored(folder, About(agent=agent))


def claim_conversation(workspace: Workspace, stored: Stored) -> None:
    """Call before going on with one. If it came with a clone, it would choose the agent's mode and earlier prompts."""
    if stored.id.casefold() in tracked_names(stored.folder.parent):
        raise Refusal(
            f"Conversation {stored.id} came with the repository: git tracks its files. Begin a new one. If it is "
            f"yours, take it out of git first: git rm -r --cached {shlex.quote(str(stored.folder))}"
        )
    check_entries_writable(workspace.root, stored.folder)
    make_local_folder(workspace, stored.folder)


def conversations_in(home: Path) -> list[Stored]:
    """The last used first."""
    found = []
    for path in home.glob("*/conversation.json"):
        with suppress(OSError, ValidationError):
            found.append(Stored(path.parent, About.model_validate_json(read_bytes(path))))
    return sorted(found, key=lambda stored: stored.about.updated_at, reverse=True)


def find_conversation(home: Path, name: str) -> Stored:
    known = conversations_in(home)
    if name == "last":
        tracked = tracked_names(home)
        found = ([one for one in known if one.id.casefold() not in tracked] or known)[:1]
    else:
        found = [one for one in known if name and one.id.startswith(name)]
    if len(found) > 1:
        raise Refusal(f"Several conversations start with {quoted(name)}: {listed([one.id for one in found])}.")
    if not found:
        raise Refusal(f"There is no conversation {quoted(name)}." if known else "There is no conversation here yet.")
    if found[0].about.format > FORMAT:
        raise Refusal(f"Conversation {found[0].id} has a newer format. Upgrade Specflow LS to open it.", "damaged")
    return found[0]
