"""A project's frames: from its manifest, or else from its HTML files."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from specflow_ls.designer.manifest import DESKTOP, MOBILE, FrameEntry
from specflow_ls.designer.projects import MANIFEST, DesignProject
from specflow_ls.designer.watching import read_stamps
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.changes import Put
from specflow_ls.syntax.json_text import load_json
from specflow_ls.syntax.lines import Lines
from specflow_ls.syntax.rewriting import rewrite
from specflow_ls.text import one_line, quoted
from specflow_ls.workflow.model import free_name
from specflow_ls.workspace.reading import read_source, read_text
from specflow_ls.workspace.workflow_files import read_workflow_text
from specflow_ls.workspace.writing import replace_file, replace_text

_GAP, _MOST_FRAMES = 120, 200
_POSITIONS = "positions.json"  # of frames that no manifest has


@dataclass(frozen=True)
class Frame:
    id: str
    title: str
    kind: str
    width: float
    height: float
    x: float
    y: float
    entry: FrameEntry
    place: int | None  # in the manifest


@dataclass(frozen=True)
class Frames:
    frames: list[Frame]
    problems: list[str]
    is_broken: bool = False  # the manifest gives no list

    def named(self, frame_id: str) -> Frame:
        if (found := next((frame for frame in self.frames if frame.id == frame_id), None)) is None:
            raise Refusal(f"The project has no frame {quoted(frame_id)} any more.", "not-found")
        return found


def read_frames(project: DesignProject) -> Frames:
    entries, problems = None, list[str]()
    try:
        project.config()
    except Refusal as refusal:
        problems.append(str(refusal))
    if has_manifest := os.path.lexists(project.folder / MANIFEST):
        try:
            checked = project.check(text := read_workflow_text(project.file(MANIFEST)))
            entries, lines = checked.entries, Lines(text)
            problems += [
                f"{MANIFEST}, line {lines.position(one.span.start)[0] + 1}: {one.message}" for one in checked.findings
            ]
        except Refusal as refusal:
            problems.append(f"{MANIFEST}: {refusal}")
    placed = list[tuple[int | None, FrameEntry]](
        entries.items() if entries is not None else ((None, one) for one in _inferred(project))
    )
    if len(placed) > _MOST_FRAMES:
        problems.append(f"Only the first {_MOST_FRAMES} of {len(placed)} frames are shown.")
    return Frames(_completed(placed[:_MOST_FRAMES]), problems, has_manifest and entries is None)


def move_frame(project: DesignProject, frame_id: str, x: int, y: int) -> None:
    """The rest of the manifest stays as it is written."""
    if (frames := read_frames(project)).is_broken:
        raise Refusal(f"The frame's place cannot be stored while {MANIFEST} is broken.")
    if (place := frames.named(frame_id).place) is None:
        # All of them, or those that follow this one would move with it.
        positions = {frame.id: [frame.x, frame.y] for frame in frames.frames} | {frame_id: [x, y]}
        replace_file(project.workspace.root, project.own_file(_POSITIONS), json.dumps(positions).encode())
        return
    places = {frame.place: (frame.x, frame.y) for frame in frames.frames if frame.entry.x is None} | {place: (x, y)}
    changes = [
        Put(("frames", at, key), round(value))
        for at, pair in places.items()
        if at is not None
        for key, value in zip("xy", pair, strict=True)
    ]
    text = rewrite(read_source(path := project.file(MANIFEST)), changes).text
    if project.check(text).entries is None:
        raise Refusal(f"The frame's place cannot be written into {MANIFEST}. Set its x and y there.", "invalid-input")
    replace_text(project.workspace.root, path, text)


def design_files(project: DesignProject) -> list[Path]:
    """The frames, their descriptions, styles and scripts. A React project's frames are its source."""
    entries = [frame.entry for frame in read_frames(project).frames]
    if not entries:
        raise Refusal("The project has no frame yet, so there is nothing to implement.", "wrong-state")
    names = [
        MANIFEST,
        *(name for one in entries for name in (one.design_path or one.wireframe_path, one.description_path) if name),
    ]
    if not project.is_react:
        shared = (path for path in read_stamps(project).files if path.suffix in (".css", ".js"))
        names += [str(path.relative_to(project.file(""))) for path in shared][:_MOST_FRAMES]
    files = [project.file(name) for name in names if project.file_fault(name) is None]
    with suppress(Refusal):
        files += [source] if project.is_react and (source := project.file("src")).is_dir() else []
    return list(dict.fromkeys(files))


def _inferred(project: DesignProject) -> list[FrameEntry]:
    positions, found = {}, []
    with suppress(OSError, ValueError, TypeError, Refusal):
        positions = dict(load_json(read_text(project.own_file(_POSITIONS))))
    for path in sorted(project.folder.iterdir()):
        if path.suffix.lower() == ".html" and project.file_fault(path.name) is None:
            described = f"{path.stem}.md" if project.file_fault(f"{path.stem}.md") is None else None
            with suppress(ValueError):  # a name that is not UTF-8
                entry = FrameEntry.model_validate(
                    {"id": path.stem, "designPath": path.name, "descriptionPath": described}
                )
                with suppress(KeyError, ValueError, TypeError):
                    entry = FrameEntry.model_validate(
                        entry.model_dump(by_alias=True) | dict(zip("xy", positions[path.stem], strict=True))
                    )
                found.append(entry)
    return found


def _completed(entries: list[tuple[int | None, FrameEntry]]) -> list[Frame]:
    frames: list[Frame] = []
    ids = {entry.id or "" for _, entry in entries}
    for number, (place, entry) in enumerate(entries, 1):
        name = entry.id or free_name(f"frame-{number}", ids)
        name = free_name(name, {frame.id for frame in frames})
        is_mobile = "mobile" in (entry.kind or f"{name} {entry.design_path}").lower()
        width, height = MOBILE if is_mobile else DESKTOP
        title = one_line(entry.title or name.replace("-", " ").replace("_", " ").capitalize(), 120)
        kind = one_line(entry.kind or ("mobile" if is_mobile else "desktop"), 40)
        frames.append(
            Frame(
                name,
                title,
                kind,
                entry.width or width,
                entry.height or height,
                entry.x or 0,
                entry.y or 0,
                entry,
                place,
            )
        )
    right = max((frame.x + frame.width + _GAP for frame in frames if frame.entry.x is not None), default=0)
    for at, frame in enumerate(frames):
        if frame.entry.x is None:
            frames[at], right = replace(frame, x=right), right + frame.width + _GAP
    return frames
