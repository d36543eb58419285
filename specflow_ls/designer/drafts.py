"""What a person has typed or attached, until an agent has answered it.

It is on disk, since a browser's storage belongs to the server's port, which changes at a restart.
"""

import base64
import json
import os
import secrets
import shlex
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Literal

import psutil
from filelock import FileLock
from pydantic import Field

from specflow_ls.designer.messages import IMAGE_ENDINGS, MOST_IMAGES, AttachedImage, Chip, Message, Part, Place
from specflow_ls.designer.projects import DesignProject, conversations_of
from specflow_ls.designer.replies import StoredDraft
from specflow_ls.refusal import Refusal
from specflow_ls.text import quoted
from specflow_ls.workspace.git.enclosing import tracked_names
from specflow_ls.workspace.local_files import make_local_folder, write_private
from specflow_ls.workspace.reading import MB, read_bytes
from specflow_ls.workspace.writing import check_entries_writable, check_writable

Ending = Literal["answered", "failed", "cancelled", "cut off"]
_FILE, _LARGEST_FILE, _LARGEST_IMAGE = "draft.json", 64 * MB, 10 * 1024 * 1024


class Sent(Part):
    """A message that has no answer."""

    id: str  # of this try, so that a second Retry finds nothing
    talk: str
    message: Message
    ending: Ending = "cut off"  # which is what it was, if its server ended without a word
    server: tuple[int, float] | None = None  # while its turn lasts: the process's id, and when it began

    @property
    def is_under_way(self) -> bool:
        with suppress(psutil.Error, ValueError):
            return self.server is not None and _process(self.server[0]) == self.server
        return False


class Draft(Message):
    """It is stored, so it changes only by addition."""

    revision: int = 0
    selected: Place | None = None
    sent: list[Sent] = Field([])
    last_edit: tuple[str, str] = ("", "")  # of the text: its id, and what its window had typed

    def retype(self, edit_id: str, was: str, now: str) -> None:
        """A window that got no reply repeats the id, with all that it has typed since `was`."""
        is_repeated = edit_id and edit_id == self.last_edit[0]
        self.text = retyped(self.text, self.last_edit[1] if is_repeated else was, now)
        self.last_edit = (edit_id, now)

    def take_out(self, sent_id: str) -> Message:
        if (sent := next((one for one in self.sent if one.id == sent_id and not one.is_under_way), None)) is None:
            raise Refusal("That message has been sent again, taken back or discarded already.", "outdated")
        self.sent.remove(sent)
        return sent.message

    def described(self) -> StoredDraft:
        waiting = (one for one in self.sent if not one.is_under_way)
        return {
            "revision": self.revision,
            "message": self.model_dump(by_alias=True, include=set(Message.model_fields)),
            "selected": self.selected.model_dump(by_alias=True) if self.selected else None,
            "unanswered": [
                {"id": one.id, "talk": one.talk, "ending": one.ending, "message": one.message.model_dump(by_alias=True)}
                for one in waiting
            ],
        }

    def put_chips(self, chips: Mapping[str, Chip | None]) -> None:
        """By id. None removes one."""
        self.chips = [chip for chip in ({one.id: one for one in self.chips} | dict(chips)).values() if chip]

    def move_chips(self, places: Mapping[str, Place]) -> None:
        """Each window's frames report this, so it brings back no chip, and none of a chip's earlier words."""
        for chip in self.chips:
            if isinstance(chip, Place) and (place := places.get(chip.id)):
                chip.element, chip.is_missing = place.element, place.is_missing


def retyped(stored: str, was: str, now: str) -> str:
    """A window has changed `was` to `now`. What another has typed meanwhile stays."""
    if stored in was or stored in now:
        return now
    return stored.replace(was, now, 1) if was and was in stored else "\n".join(filter(None, [stored, now]))


class Drafts:
    """A project has one draft, which all its windows show."""

    def __init__(self, project: DesignProject) -> None:
        self.workspace = project.workspace
        self.folder = conversations_of(project) / "draft"

    def read(self) -> Draft:
        with suppress(FileNotFoundError, ValueError):
            return self._load()
        return Draft()

    @contextmanager
    def changing(self) -> Iterator[Draft]:
        check_entries_writable(self.workspace.root, self.folder)
        if not self.folder.is_dir():
            make_local_folder(self.workspace, self.folder)
        _check_own(self.folder)
        with FileLock(self.folder / "lock"):
            try:
                draft = self._load()
            except FileNotFoundError:
                draft = Draft()
            except ValueError:  # its words may still be of use to someone
                (self.folder / _FILE).rename(self.folder / f"unreadable-{secrets.token_hex(4)}.json")
                draft = Draft()
            images = _image_files(draft)
            yield draft
            draft.revision = max(draft.revision + 1, time.time_ns() // 1_000_000)
            write_private(self.folder / _FILE, json.dumps(draft.model_dump(by_alias=True)).encode())
            for name in images - _image_files(draft):
                (self.folder / name).unlink(missing_ok=True)

    def attach(self, name: str, mime_type: str, data: str, thumbnail: str) -> Draft:
        """`data` is in base 64."""
        if mime_type not in IMAGE_ENDINGS:
            raise Refusal(f"An image must be a PNG, JPEG, GIF or WebP, not {quoted(mime_type)}.")
        try:
            content = base64.b64decode(data, validate=True)
        except ValueError as error:
            raise Refusal(f"{quoted(name)} is damaged. Attach it again.") from error
        if len(content) > _LARGEST_IMAGE:
            raise Refusal(f"{quoted(name)} is larger than the limit of 10 MB.")
        with self.changing() as draft:
            if len(draft.images) >= MOST_IMAGES:
                raise Refusal(f"A message takes {MOST_IMAGES} images at most, so {quoted(name)} is not attached.")
            file = f"{secrets.token_hex(8)}.{IMAGE_ENDINGS[mime_type]}"
            write_private(self.folder / file, content)
            draft.images.append(AttachedImage(file=file, name=name, thumbnail=thumbnail))
        return draft

    def unanswered(self, sent_id: str) -> Message:
        return self.read().take_out(sent_id)

    def begin_turn(self, turn_id: str, talk: str, message: Message, retry_of: str | None) -> None:
        """The message leaves the draft in the same write that keeps it for a retry."""
        with self.changing() as draft:
            if retry_of:
                draft.take_out(retry_of)
            else:
                draft.text, draft.last_edit = draft.text.replace(message.text, "", 1), ("", "")
                draft.put_chips({chip.id: None for chip in message.chips})
                draft.images = [image for image in draft.images if image not in message.images]
            draft.sent.append(Sent(id=turn_id, talk=talk, message=message, server=_process(os.getpid())))

    def end_turn(self, turn_id: str, ending: Ending) -> None:
        if not self.folder.is_dir():  # it went with its project
            return
        with self.changing() as draft:
            for sent in [one for one in draft.sent if one.id == turn_id]:
                sent.ending, sent.server = ending, None
                if ending == "answered":
                    draft.sent.remove(sent)

    def take_back(self, sent_id: str) -> Draft:
        """Before what has been typed and attached since."""
        with self.changing() as draft:
            message = draft.take_out(sent_id)
            draft.text = "\n".join(filter(None, [message.text, draft.text]))
            for chip in message.chips:
                chip.id = secrets.token_hex(8)  # its old one may be in the draft again, if it was changed as it went
            draft.chips = [*message.chips, *draft.chips]
            draft.images = [*message.images, *draft.images]
        return draft

    def discard(self, sent_id: str) -> Draft:
        with self.changing() as draft:
            draft.take_out(sent_id)
        return draft

    def _load(self) -> Draft:
        content = read_bytes(check_writable(self.workspace.root, self.folder / _FILE), _LARGEST_FILE)
        _check_own(self.folder)
        return Draft.model_validate(json.loads(content))


@cache  # which remembers no refusal
def _check_own(folder: Path) -> None:
    """One that came with a clone would put words in the person's mouth, and their own words into git."""
    if folder.name in tracked_names(folder.parent):
        raise Refusal(
            "This project's draft came with the repository: git tracks its files. Remove it first: "
            f"git rm -r {shlex.quote(str(folder))}",
            "untrusted",
        )


def _process(pid: int) -> tuple[int, float] | None:
    process = psutil.Process(pid)
    return None if process.status() == psutil.STATUS_ZOMBIE else (pid, process.create_time())


def _image_files(draft: Draft) -> set[str]:
    return {image.file for message in (draft, *(sent.message for sent in draft.sent)) for image in message.images}
