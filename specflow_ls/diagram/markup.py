"""Writes SVG elements, in which all text stays text, and the small icons."""

import re
from html import escape

from specflow_ls.checks.finding import Finding
from specflow_ls.text import inert, one_line

# Each is drawn with strokes, around the origin. A font's glyphs would differ from machine to machine.
_ICONS = {
    "start": "M-3-4.5 4.5 0-3 4.5Z",
    "end": "M-3.5-3.5h7v7h-7Z",
    "failure": "M-3.5-3.5 3.5 3.5M3.5-3.5-3.5 3.5",
    "wait": "M-4-5h8L-4 5h8Z",
    "plus": "M-3.5 0h7M0-3.5v7",
    "pending": "M0 0h0",
    "running": "M-2-3.5 3.5 0-2 3.5Z",
    "paused": "M-2.2-3.5v7M2.2-3.5v7",
    "interrupted": "M0-4.5v5M0 4.2h0",
    "success": "M-4 .3-1.2 3 4-3",
    "error": "M-3.2-3.2 3.2 3.2M3.2-3.2-3.2 3.2",
    "turned-down": "M-3.2-3.2 3.2 3.2M3.2-3.2-3.2 3.2",
    "skipped": "M-3.5 0h7",
    "cancelled": "M-2.8-2.8h5.6v5.6h-5.6Z",
}
ICONS = "<defs>" + "".join(f'<path id="icon-{name}" d="{path}"/>' for name, path in _ICONS.items()) + "</defs>"


def as_text(text: str) -> str:
    return escape(re.sub("[\ufffe\uffff]", "\ufffd", inert(text)))  # XML has no way to write these two


def element(name: str, classes: str, *children: str, **attributes: str | float | None) -> str:
    """`children` are markup. `data_node` becomes `data-node`."""
    written = "".join(
        f' {key.replace("_", "-")}="{as_text(value) if isinstance(value, str) else round(value, 1)}"'
        for key, value in {"class": classes or None, **attributes}.items()
        if value is not None
    )
    return f"<{name}{written}>{''.join(children)}</{name}>"


def group(classes: str, x: float, y: float, *children: str, **attributes: str | None) -> str:
    return element("g", classes, *children, transform=f"translate({x:.1f} {y:.1f})", **attributes)


def icon(name: str, x: float = 0, y: float = 0) -> str:
    return element("use", "icon", href=f"#icon-{name}", x=x, y=y)


def tooltip(*lines: str) -> str:
    return element("title", "", as_text("\n".join(filter(None, lines))))


def finding_lines(findings: list[Finding]) -> list[str]:
    return [one_line(f"{finding.severity}: {finding.message}", 400) for finding in findings[:5]]


def finding_badge(findings: list[Finding], x: float, y: float) -> str:
    """An error is an octagon and a warning a triangle."""
    if not findings:
        return ""
    if any(finding.severity == "error" for finding in findings):
        severity, shape, drop = "error", "M-4-9h8l5 5v8l-5 5h-8l-5-5v-8Z", 0.0
    else:
        severity, shape, drop = "warning", "M0-10 10.5 8.5h-21Z", 1.5
    return group(f"finding {severity}", x, y, element("path", "badge", d=shape), icon("interrupted", y=drop))
