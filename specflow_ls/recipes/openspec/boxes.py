"""The checkboxes of a Markdown text, each with all that belongs to it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

# What counts as a box must be what OpenSpec counts, so these are JavaScript's blanks, and a mark is one UTF-16 unit.
_BLANKS = "\t\n\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200B)))
_BULLET = r"(?:[-*+]|[0-9]{1,9}[.)])"
# A box may be empty or hold any one mark, and is no box if it begins a link.
_BOX = re.compile(
    rf"\s*{_BULLET}\s*\[(\s+(?=\])|\s*+[^\]BLANKS\U00010000-\U0010ffff]?\s*+(?=\](?![(\[])))\]\s*([^\r\u2028\u2029]*)".replace(
        r"\s", "[BLANKS]"
    ).replace("BLANKS", _BLANKS)
)
_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*?)(?:\s+#+)?$")
_UNDERLINE = re.compile(r" {0,3}(=+|-{2,})$")
_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
_NEW_BLOCK = re.compile(rf"\s*(?:{_BULLET}\s|#{{1,6}}\s|[-*_=]{{3,}}$|<!--|>|\*\*[^*]+\*\*:?$)")


@dataclass(frozen=True)
class Box:
    lines: range  # its own, and those of all that is nested in it
    description: str  # its first line of text
    text: str
    done: bool
    headings: tuple[str, ...]
    section: int  # the line of the nearest heading
    within: tuple[str, ...]  # the descriptions of the boxes that it is nested in
    is_listed: bool  # OpenSpec lists only a box with a text on its own line
    is_example: bool  # it stands in a code fence or a comment


def boxes_in(data: bytes) -> list[Box]:
    raw = data.decode(errors="replace").removeprefix("\ufeff").split("\n")
    lines = [line.rstrip(_BLANKS) for line in raw]
    quoted = dict(_quoted(lines))
    boxes: list[Box] = []
    headings, section = dict[int, str](), -1
    for place, line in enumerate(raw):
        around = [box for box in boxes if place in box.lines]
        if found := _BOX.match(line):
            end = place + 1 if place in quoted else _end(lines, place, quoted)
            first, below = found[2].strip(_BLANKS), _dedented(lines[place + 1 : end], _indent(line))
            text = "\n".join([first, *below]).strip()
            if first or (text and not _BOX.match(text)):
                box = Box(
                    lines=range(place, end),
                    description=first or text.partition("\n")[0],
                    text=text,
                    done=found[1].strip(_BLANKS).lower() == "x",
                    headings=tuple(headings.values()),
                    section=section,
                    within=tuple(box.description for box in around),
                    is_listed=bool(first),
                    is_example=place in quoted,
                )
                boxes.append(box)
        elif place not in quoted and not around and (heading := _heading(lines, place)):
            headings = {level: title for level, title in headings.items() if level < heading[0]} | dict([heading])
            section = place
    return boxes


def with_marks(data: bytes, boxes: list[Box], mark: str) -> bytes:
    """Nothing else is touched, not even a line end."""
    lines = data.decode(errors="surrogateescape").split("\n")
    for place in (box.lines.start for box in boxes):
        start = lines[place].index("[") + 1
        lines[place] = lines[place][:start] + mark + lines[place][lines[place].index("]") :]
    return "\n".join(lines).encode(errors="surrogateescape")


def wording(text: str) -> str:
    """What a task asks for, however it is wrapped and whichever of its nested boxes are ticked."""
    lines = (found[2] if (found := _BOX.match(line)) else line for line in text.split("\n"))
    return " ".join(" ".join(lines).split())


def _indent(line: str) -> int:
    return len(line.expandtabs(4)) - len(line.expandtabs(4).lstrip())


def _dedented(lines: list[str], width: int) -> list[str]:
    return [" " * max(_indent(line) - width, 0) + line.lstrip() if width else line for line in lines]


def _heading(lines: list[str], place: int) -> tuple[int, str] | None:
    if found := _HEADING.match(lines[place]):
        return len(found[1]), found[2]
    is_text = lines[place] and not _NEW_BLOCK.match(lines[place])
    if is_text and (found := _UNDERLINE.match("".join(lines[place + 1 : place + 2]))):
        return 1 if "=" in found[1] else 2, lines[place].strip()
    return None


def _quoted(lines: list[str]) -> Iterator[tuple[int, int]]:
    """Each line of a code fence or a comment, with the line that opens that."""
    place = 0
    while place < len(lines):
        end = _closing(lines, place)
        yield from ((inside, place) for inside in range(place, end))
        place = max(end, place + 1)


def _closing(lines: list[str], start: int) -> int:
    """A stray fence must not swallow tasks. So one counts only if it is closed before a box that lies further left."""
    if fence := _FENCE.match(lines[start]):
        closes = re.compile(rf"^\s*{fence[1]}{fence[1][0]}*$")
    elif lines[start].lstrip().startswith("<!--") and "-->" not in lines[start]:
        closes = re.compile("-->")
    else:
        return start
    for place in range(start + 1, len(lines)):
        if closes.search(lines[place]):
            return place + 1
        if _BOX.match(lines[place]) and _indent(lines[place]) < _indent(lines[start]):
            break
    return start


def _end(lines: list[str], start: int, quoted: dict[int, int]) -> int:
    """A task has what is indented under it, and a sentence or a code fence that goes on at the margin."""
    end, margin = start + 1, _indent(lines[start])
    for place in range(start + 1, len(lines)):
        if not (line := lines[place]):
            continue
        is_indented = _indent(line) >= margin + 2
        if quoted.get(place, place) < place:
            belongs = True  # as its first line did
        elif _FENCE.match(line):
            belongs = is_indented or _indent(line) == margin == 0
        else:
            goes_on = place == end and place - 1 not in quoted and not _heading(lines, place)
            belongs = is_indented or (goes_on and not (_NEW_BLOCK.match(line) or _BOX.match(line)))
        if not belongs:
            break
        end = place + 1
    return end
