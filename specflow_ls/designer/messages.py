"""A message to the agent: words, with chips and images."""

import json
import posixpath
import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import unquote

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from specflow_ls.agents.turn import Prompt
from specflow_ls.designer.frames import Frame, Frames, read_frames
from specflow_ls.designer.manifest import FrameEntry
from specflow_ls.designer.projects import DesignProject, design_folder, folders_in
from specflow_ls.refusal import Refusal
from specflow_ls.templates import filled_template
from specflow_ls.text import one_line, quoted
from specflow_ls.workflow.nodes import Image
from specflow_ls.workspace.local_files import write_private
from specflow_ls.workspace.reading import MB, read_bytes
from specflow_ls.workspace.writing import check_writable

_Short = Annotated[str, AfterValidator(lambda text: text[:2000])]  # not refused, since a mask can make it longer
_Styles = Annotated[dict[Annotated[str, Field(max_length=40)], _Short], Field(max_length=40)]
Thumbnail = Annotated[str, Field(max_length=200_000, pattern=r"^data:image/(png|webp);base64,[\w+/=]*$")]
IMAGE_ENDINGS = {"image/png": "png", "image/jpeg": "jpg", "image/gif": "gif", "image/webp": "webp"}
MOST_IMAGES, _MOST_CHIPS = 5, 50


class Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", defer_build=True)


class Ancestor(Part):
    tag: _Short
    anchor: _Short = ""
    selector: _Short


class Source(Part):
    """A line of the project, as it is written."""

    component: _Short = ""
    file: _Short = ""
    line: int = Field(0, ge=0)


class Element(Ancestor):
    """As a frame has reported it."""

    page: _Short = ""  # where its frame had come to: the path, with the query and the hash
    nearest_anchor: _Short = ""
    text: _Short = ""
    box: dict[Literal["x", "y", "width", "height"], int] = {}
    styles: _Styles = {}
    ancestors: list[Ancestor] = Field([], max_length=30)
    sources: list[Source] = Field([], max_length=10)  # its JSX, then where each component around it is used
    # These are only for the page, which knows the element again by them.
    key: _Short = ""
    fingerprint: _Short = ""
    can_retext: bool = False


class Place(Part):
    frame: _Short
    is_wireframe: bool = False
    element: Element
    is_missing: bool = False  # its page no longer shows it


class ElementChip(Place):
    id: _Short = ""
    kind: Literal["element", "comment", "change"]
    comment: str = ""
    is_open: bool = False  # the comment is still in its box
    changes: _Styles = {}  # by CSS property, or "text"


class ReferenceChip(Part):
    id: _Short = ""
    kind: Literal["reference"]
    name: _Short
    comment: str = ""


class FrameError(Part):
    message: _Short
    sources: list[Source] = Field([], max_length=10)  # its stack


class ErrorChip(Part):
    id: _Short = ""
    kind: Literal["error"]
    frame: _Short
    is_wireframe: bool = False
    page: _Short = ""
    errors: list[FrameError] = Field(min_length=1, max_length=5)


Chip = Annotated[ElementChip | ReferenceChip | ErrorChip, Field(discriminator="kind")]


class AttachedImage(Part):
    file: str = Field(pattern=r"^[0-9a-f]+\.(png|jpg|gif|webp)$")  # in the draft's folder
    name: _Short
    thumbnail: Thumbnail


class Message(Part):
    text: str = ""
    chips: list[Chip] = []
    images: list[AttachedImage] = []


wording = partial(filled_template, __package__)


def briefing(project: DesignProject) -> str:
    return wording("designer", files=wording("react" if project.is_react else "html"))


def as_said(message: Message) -> str:
    """What the person sees of it in the conversation."""
    if len(message.chips) > _MOST_CHIPS or len(message.images) > MOST_IMAGES:
        raise Refusal(f"A message takes {_MOST_CHIPS} chips and {MOST_IMAGES} images at most. Remove some.")
    images = (one_line(f"▸ image {image.name}", 200) for image in message.images)
    lines = [message.text.strip(), *map(_label, message.chips), *images]
    if not any(lines):
        raise Refusal("The message is empty.")
    return "\n".join(filter(None, lines)).encode(errors="replace").decode()


def as_prompt(project: DesignProject, message: Message, images_in: Path, keep_in: Path) -> Prompt:
    """Images are copied to `keep_in`, since an agent may look at them again in a later turn."""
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
        [_kept(image, images_in, keep_in) for image in message.images],
    )


def _label(chip: Chip) -> str:
    if isinstance(chip, ErrorChip):
        return one_line(f"▸ error in {chip.frame}: {chip.errors[0].message}", 300)
    if isinstance(chip, ReferenceChip):
        return one_line(f"▸ reference {chip.name}" + f": {chip.comment}" * bool(chip.comment), 2000)
    changes = ", ".join(f"{key} → {value}" for key, value in chip.changes.items())
    about = "; ".join(filter(None, [chip.comment, changes]))
    return one_line(f"▸ {chip.element.anchor or chip.element.tag} in {chip.frame}" + f": {about}" * bool(about), 2000)


def _context(project: DesignProject, chip: Chip, frames: Callable[[], Frames]) -> dict[str, Any]:
    if isinstance(chip, ErrorChip):
        errors = [_filled(message=one.message, stack=_sources(project, one.sources)) for one in chip.errors]
        return {"kind": chip.kind, "errors": errors, "frame": _frame(project, frames(), chip, chip.page)}
    comment = _filled(comment=chip.comment.strip())
    if isinstance(chip, ReferenceChip):
        if chip.name not in folders_in(home := design_folder(project.workspace, "references")):
            raise Refusal(f"There is no reference {quoted(chip.name)} any more.")
        return {"kind": chip.kind, "folder": str(home / chip.name), **comment}
    was = {"text": chip.element.text, **chip.element.styles}
    changes = {key: {"from": was.get(key), "to": value} for key, value in chip.changes.items()}
    source, *used_in = _sources(project, chip.element.sources) or [{}]
    element = chip.element.model_dump(
        by_alias=True, exclude_defaults=True, exclude={"page", "sources", "key", "fingerprint", "can_retext"}
    )
    return {
        "kind": chip.kind,
        **comment,
        **_filled(changes=changes),
        "frame": _frame(project, frames(), chip, chip.element.page),
        "element": _filled(missing=chip.is_missing, source=source, usedIn=used_in) | element,
    }


def _filled(**fields: object) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}


def _sources(project: DesignProject, sources: list[Source]) -> list[dict[str, Any]]:
    """A frame cannot send the agent to a file outside the project."""
    own = (one if project.file_fault(one.file) is None else Source(component=one.component) for one in sources)
    return [fields for one in own if (fields := one.model_dump(exclude_defaults=True))]


def _frame(project: DesignProject, frames: Frames, chip: ElementChip | ErrorChip, page: str) -> dict[str, Any]:
    """What was said about a frame that has gone, as with another version, is still sent."""
    frame = next((one for one in frames.frames if one.id == chip.frame), None)
    about = {"width": round(frame.width)} if frame else {"missing": True}
    return {"id": chip.frame, **about, **_shown(project, frame, page, is_wireframe=chip.is_wireframe)}


def _shown(project: DesignProject, frame: Frame | None, page: str, *, is_wireframe: bool) -> dict[str, Any]:
    """The route or the file that was on screen."""
    entry = frame.entry if frame else FrameEntry.model_validate({})
    own_file = (is_wireframe and entry.wireframe_path) or (not (project.is_react and entry.route) and entry.design_path)
    if project.is_react and not own_file and (entry.route or not entry.wireframe_path):
        return _filled(route=page or entry.route)
    if not page:
        return _filled(file=own_file or entry.wireframe_path)
    path = unquote(re.split("[?#]", page)[0]).lstrip("/")
    file = next((name for name in (path, posixpath.join(path, "index.html")) if not project.file_fault(name)), None)
    return _filled(file=file, address=page if file is None or "?" in page or "#" in page else None)


def _kept(image: AttachedImage, folder: Path, keep_in: Path) -> Image:
    try:
        content = read_bytes(check_writable(folder, folder / image.file), 64 * MB)
    except FileNotFoundError as error:
        raise Refusal(f"The image {quoted(image.name)} is no longer stored. Attach it again.") from error
    write_private(path := keep_in / image.file, content)
    mime_type = next(kind for kind, ending in IMAGE_ENDINGS.items() if path.suffix == f".{ending}")
    return Image.model_validate({"path": str(path), "mimeType": mime_type})
