"""A message to the agent: words, with chips and images."""

import base64
import binascii
import json
import secrets
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import unquote, urlsplit

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from specflow_ls.agents.turn import Prompt
from specflow_ls.designer.frames import Frames, read_frames
from specflow_ls.designer.projects import DesignProject, design_folder, folders_in
from specflow_ls.refusal import Refusal
from specflow_ls.templates import filled_template
from specflow_ls.text import one_line, quoted
from specflow_ls.workflow.nodes import Image

_Short = Annotated[str, Field(max_length=2000)]
_Styles = Annotated[dict[Annotated[str, Field(max_length=40)], _Short], Field(max_length=40)]
_IMAGE_ENDINGS = {"image/png": "png", "image/jpeg": "jpg", "image/gif": "gif", "image/webp": "webp"}
_LARGEST_IMAGE = 10 * 1024 * 1024


class _Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", defer_build=True)


class Ancestor(_Part):
    tag: _Short
    anchor: _Short = ""
    selector: _Short


class Element(Ancestor):
    """As a frame has reported it."""

    page: _Short = Field("", exclude=True)  # the path that its frame had come to
    nearest_anchor: _Short = ""
    text: _Short = ""
    box: dict[Literal["x", "y", "width", "height"], int] = {}
    styles: _Styles = {}
    ancestors: list[Ancestor] = Field([], max_length=30)


class ElementChip(_Part):
    kind: Literal["element", "comment", "change"]
    frame: _Short
    is_wireframe: bool = False
    element: Element
    comment: str = Field("", max_length=20_000)
    changes: _Styles = {}  # by CSS property, or "text"


class ReferenceChip(_Part):
    kind: Literal["reference"]
    name: _Short
    comment: str = Field("", max_length=20_000)


class PastedImage(_Part):
    mime_type: str
    data: str  # in base 64


class Message(_Part):
    text: str = ""
    chips: list[Annotated[ElementChip | ReferenceChip, Field(discriminator="kind")]] = Field([], max_length=50)
    images: list[PastedImage] = Field([], max_length=5)


wording = partial(filled_template, __package__)


def briefing(project: DesignProject) -> str:
    return wording("designer", files=wording("react" if project.is_react else "html"))


def as_said(message: Message) -> str:
    """What the person sees of it in the conversation."""
    lines = [message.text.strip(), *map(_label, message.chips), *["▸ an image"] * len(message.images)]
    if not any(lines):
        raise Refusal("The message is empty.")
    return "\n".join(filter(None, lines)).encode(errors="replace").decode()


def as_prompt(project: DesignProject, message: Message, keep_in: Path) -> Prompt:
    """Images are stored in `keep_in`."""
    frames = cache(partial(read_frames, project))
    context = [_context(project, chip, frames) for chip in message.chips]
    # With "<" escaped, no text of a frame can end the block.
    written = json.dumps(context, indent=1, ensure_ascii=False).replace("<", "\\u003c")
    text = (
        wording("pointing", text=message.text.strip(), context=written)
        if context
        else message.text.strip() or "See the image."
    )
    folders = [one["folder"] for one in context if "folder" in one]
    return Prompt(
        text.encode(errors="replace").decode(),
        project.folder,
        folders,
        [_stored(image, keep_in) for image in message.images],
    )


def _label(chip: ElementChip | ReferenceChip) -> str:
    if isinstance(chip, ReferenceChip):
        return one_line(f"▸ reference {chip.name}" + f": {chip.comment}" * bool(chip.comment), 2000)
    changes = ", ".join(f"{key} → {value}" for key, value in chip.changes.items())
    about = "; ".join(filter(None, [chip.comment, changes]))
    return one_line(f"▸ {chip.element.anchor or chip.element.tag} in {chip.frame}" + f": {about}" * bool(about), 2000)


def _context(project: DesignProject, chip: ElementChip | ReferenceChip, frames: Callable[[], Frames]) -> dict[str, Any]:
    comment = {"comment": chip.comment} if chip.comment else {}
    if isinstance(chip, ReferenceChip):
        if chip.name not in folders_in(home := design_folder(project.workspace, "references")):
            raise Refusal(f"There is no reference {quoted(chip.name)} any more.")
        return {"kind": chip.kind, "folder": str(home / chip.name), **comment}
    frame = frames().named(chip.frame)
    file = (chip.is_wireframe and frame.entry.wireframe_path) or frame.entry.design_path or frame.entry.wireframe_path
    if (page := unquote(chip.element.page).lstrip("/")) and project.file_fault(page) is None:
        file = page
    is_routed = frame.entry.route and project.is_react
    has_left = chip.element.page not in ("", urlsplit(frame.entry.route or "").path)
    source = {"route": chip.element.page if has_left else frame.entry.route} if is_routed else {"file": file}
    was = {"text": chip.element.text, **chip.element.styles}
    changes = (
        {"changes": {key: {"from": was.get(key), "to": value} for key, value in chip.changes.items()}}
        if chip.changes
        else {}
    )
    element = chip.element.model_dump(by_alias=True, exclude_defaults=True)
    return {
        "kind": chip.kind,
        **comment,
        **changes,
        "frame": {"id": frame.id, "width": round(frame.width), **source},
        "element": element,
    }


def _stored(image: PastedImage, folder: Path) -> Image:
    if image.mime_type not in _IMAGE_ENDINGS:
        raise Refusal(f"An image must be a PNG, JPEG, GIF or WebP, not {quoted(image.mime_type)}.")
    try:
        data = base64.b64decode(image.data, validate=True)
    except (binascii.Error, ValueError) as error:
        raise Refusal("An image is damaged. Paste it again.") from error
    if len(data) > _LARGEST_IMAGE:
        raise Refusal("An image is larger than the limit of 10 MB.")
    (path := folder / f"{secrets.token_hex(4)}.{_IMAGE_ENDINGS[image.mime_type]}").write_bytes(data)
    return Image.model_validate({"path": str(path), "mimeType": image.mime_type})
