"""Reads a design project's manifest. A faulty frame is left out, and the others stay."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from specflow_ls.checks.finding import Finding
from specflow_ls.designer.manifest import FrameEntry
from specflow_ls.syntax.json_text import load_json
from specflow_ls.syntax.parse import parse
from specflow_ls.syntax.tree import Span, first_line_at
from specflow_ls.text import BOM, closest, quoted

FileFault = Callable[[str], str | None]  # why a path in the project cannot be used
_MOST_FRAMES = 1_000


@dataclass
class CheckedManifest:
    entries: dict[int, FrameEntry] | None  # by their place in the list. None if there is no list to be had
    findings: list[Finding] = field(default_factory=list)


def check_manifest(text: str, file_fault: FileFault, *, has_routes: bool) -> CheckedManifest:
    try:
        data: Any = load_json(text.removeprefix(BOM))
    except json.JSONDecodeError as error:
        at = max(0, min(error.pos, len(text.rstrip()) - 1))
        message = f"It is not valid JSON: {error.msg}."
        return CheckedManifest(None, [Finding("bad-manifest", message, Span(at, min(at + 1, len(text))))])
    root = parse(text).root  # JSON is YAML, so this gives its ranges

    def span(*path: str | int) -> Span:
        return first_line_at(text, root, path) if root else Span(0, 0)

    if not isinstance(data, dict) or not isinstance(data.get("frames"), list):
        return CheckedManifest(None, [Finding("bad-manifest", 'It needs a list under "frames".', span("frames"))])
    if len(data["frames"]) > _MOST_FRAMES:
        message = f"It passes the limit of {_MOST_FRAMES:,} frames. Split the project."
        return CheckedManifest(None, [Finding("too-large", message, span("frames"))])
    entries: dict[int, FrameEntry] = {}
    findings = []
    for place, written in enumerate(data["frames"]):
        try:
            entry = FrameEntry.model_validate(written)
            faults = list(_faults(entry, written, entries, file_fault, has_routes))
            entries |= {place: entry} if all(code != "bad-manifest" for code, _, _ in faults) else {}
        except ValidationError as invalid:
            faults = [_misfit(error["loc"], error["msg"]) for error in invalid.errors()]
        name = written.get("id") if isinstance(written, dict) else None
        called = f"Frame {quoted(name) if isinstance(name, str) and name else place + 1}"
        findings += [Finding(code, f"{called} {what}", span("frames", place, key)) for code, key, what in faults]
    return CheckedManifest(entries, findings)


def _misfit(where: tuple[str | int, ...], message: str) -> tuple[str, str, str]:
    key = str(where[0]) if where else ""
    return "bad-manifest", key, f"has a wrong {quoted(key)}. {message}." if key else "is not an object."


def _faults(
    entry: FrameEntry, written: dict[str, Any], earlier: dict[int, FrameEntry], file_fault: FileFault, has_routes: bool
) -> Iterator[tuple[str, str, str]]:
    known = [about.alias or "" for about in FrameEntry.model_fields.values()]
    for key in (key for key in written if key not in known):
        if meant := closest(key, known):
            yield (
                "unknown-key",
                key,
                f"has the unknown key {quoted(key)}, which is ignored. Did you mean {quoted(meant)}?",
            )
    if entry.id and any(other.id == entry.id for other in earlier.values()):
        yield "bad-manifest", "id", "has the id of an earlier one."
    if not (entry.design_path or entry.wireframe_path or (entry.route and has_routes)):
        yield (
            "bad-manifest",
            "route",
            'needs a "route".' if has_routes else 'needs a "designPath". A "route" is for React projects.',
        )
    elif entry.route and has_routes and (":" in entry.route.partition("/")[0] or entry.route.startswith("//")):
        yield "bad-manifest", "route", 'has a "route" that is no path. Write it like "/checkout".'
    paths = {
        "designPath": entry.design_path,
        "wireframePath": entry.wireframe_path,
        "descriptionPath": entry.description_path,
    }
    for key, path in paths.items():
        if path and (why := file_fault(path)):
            yield "missing-frame-file", key, f"cannot use its {quoted(key)}. {why}"
