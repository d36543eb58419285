"""A conversation on disk: `conversation.json`, and a log like a run's."""

import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from specflow_ls.refusal import Refusal
from specflow_ls.runs.durable import write_whole
from specflow_ls.wording import listed, quoted

FORMAT = 1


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
        write_whole(self.folder / "conversation.json", self.about.model_dump_json().encode())


def new_conversation(home: Path, agent: str) -> Stored:
    """It is listed once it has been saved."""
    (folder := home / secrets.token_hex(4)).mkdir(parents=True)
    (home / ".gitignore").write_text("*\n")
    return Stored(folder, About(agent=agent))


def conversations_in(home: Path) -> list[Stored]:
    """The last used first."""
    found = []
    for path in home.glob("*/conversation.json"):
        with suppress(OSError, ValidationError):
            found.append(Stored(path.parent, About.model_validate_json(path.read_bytes())))
    return sorted(found, key=lambda stored: stored.about.updated_at, reverse=True)


def find_conversation(home: Path, name: str) -> Stored:
    known = conversations_in(home)
    found = known[:1] if name == "last" else [one for one in known if name and one.id.startswith(name)]
    if len(found) > 1:
        raise Refusal(f"Several conversations start with {quoted(name)}: {listed([one.id for one in found])}.")
    if not found:
        raise Refusal(f"There is no conversation {quoted(name)}." if known else "There is no conversation here yet.")
    if found[0].about.format > FORMAT:
        raise Refusal(f"Conversation {found[0].id} has a newer format. Upgrade Specflow LS to open it.")
    return found[0]
