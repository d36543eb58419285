"""The parts of a Compose spec: its sections and its tasks, with their places in the text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from specflow_ls.syntax.tree import Span
from specflow_ls.workflow.front_matter import BadFrontMatter, FrontMatter, read_front_matter

STATUSES = ("designed", "in-progress", "delivered")
KEYS = ("feature", "status", "updated", "branch", "commits")
ANCHOR = re.compile(r"\[(S[0-9]+(?:\.[0-9]+)*)\]")
_FENCED = re.compile(
    r"^[ \t]*(`{3,}+(?=[^`\n]*$)|~{3,}+).*?(?:^[ \t]*\1[`~]*[ \t\r]*$|\Z)|<!--(?:(?!<!--).)*?-->", re.M | re.S
)
_CODE = re.compile(r"`[^`\n]+`")
_HEADING = re.compile(r"^ {0,3}(#{1,6})[ \t]++((?:.*[^ \t\r#\n])?)[ \t\r#]*$", re.MULTILINE)
_BOX = r"(?:[-*+]|[0-9]+[.)]) +\[([ xX])\]"
# An item goes on in the indented lines after it, and in those that only wrap its paragraph.
_INDENTED = r"(?:[ \t\r]*+\n)*+[ \t]++(?!(?:[-*+]|[0-9]+[.)]) +\[[ xX]\]|#+ )"
_WRAPPED = r"(?![-*+] |[0-9]+[.)] |#+ |[>|]|[-*_=]{3})"
_ITEM = re.compile(rf"^[ \t]*{_BOX} *(.*(?:\n(?:{_INDENTED}|{_WRAPPED})\S.*)*)", re.MULTILINE)
_TASK_ID = re.compile(r"[*_]*(T[0-9]+)[*_]*\s*[:\uff1a]")
_LINK = r"(?: on)?[*_]*\s*[:\uff1a]"
_AFTER_LINK = rf"(?:covers|depends){_LINK}|\n[ \t\r]*+(?:\n|[-*+] )"
_LINKS = re.compile(rf"(covers|depends){_LINK}((?:(?!{_AFTER_LINK})[^;\uff1b()\uff08\uff09])*)", re.IGNORECASE)
_ACCEPTANCE = re.compile(r"acceptance[*_]*\s*[:\uff1a][*_]*", re.IGNORECASE)
_NAME = re.compile(r"[^\s,\uff0c\u3001\[\]*_`]+")
_NO_NAME = ("none", "-", "\u2014", "and", "n/a")


class Name(NamedTuple):
    text: str
    span: Span


@dataclass(frozen=True)
class Section:
    level: int
    title: str  # in lower case, without its anchor
    anchor: Name | None
    heading: Span
    end: int


@dataclass(frozen=True)
class Task:
    id: Name | None
    span: Span  # of its first line
    text: str  # all of its lines, as one
    mark: int  # where its checkbox has the tick
    work: str
    acceptance: str
    covers: list[Name]
    depends: list[Name]


class SpecDocument:
    def __init__(self, text: str) -> None:
        self.text = text
        self.front: FrontMatter | BadFrontMatter
        try:
            self.front = read_front_matter(text)
        except BadFrontMatter as fault:
            self.front = fault
        start = self.front.end if isinstance(self.front, FrontMatter) else 0
        self._outline = _blanked(text[:start]) + _FENCED.sub(lambda found: _blanked(found[0]), text[start:])
        self._start = start

    @cached_property
    def sections(self) -> list[Section]:
        headings, found = list(_HEADING.finditer(self._outline)), []
        for place, heading in enumerate(headings):
            later = (headings[index] for index in range(place + 1, len(headings)))
            end = next((other.start() for other in later if len(other[1]) <= len(heading[1])), len(self.text))
            anchor = ANCHOR.search(self._outline, *heading.span(2))
            title = ANCHOR.sub("", heading[2]).strip(" *_:.").lower()
            name = Name(anchor[1], Span(*anchor.span())) if anchor else None
            found.append(Section(len(heading[1]), title, name, Span(heading.start(), heading.end(2)), end))
        return found

    @cached_property
    def report(self) -> Section | None:
        """Never one with an anchor, which may be a part of the design that has this name."""
        called_so = (one for one in reversed(self.sections) if one.title == "report" and one.level > 1)
        return next((one for one in called_so if one.anchor is None), None)

    @cached_property
    def prose(self) -> str:
        """The text with all blanked out that is code, front matter or the report."""
        text = _CODE.sub(lambda found: "x" * len(found[0]), self._outline)
        start, end = (self.report.heading.end, self.report.end) if self.report else (0, 0)
        return text[:start] + _blanked(text[start:end]) + text[end:]

    @cached_property
    def tasks(self) -> list[Task]:
        """Outside a section called Tasks, a checkbox without an id is just a checkbox."""
        listing = [one for one in self.sections if one.title == "tasks"]
        tasks = map(self._task, _ITEM.finditer(self.prose))
        return [task for task in tasks if task.id or any(one.heading.end < task.mark < one.end for one in listing)]

    @property
    def design(self) -> list[str]:
        """Its lines, to compare them."""
        return [line.rstrip() for line in self.design_text.split("\n") if line.strip()]

    @property
    def design_text(self) -> str:
        """What a person approved: all but the front matter, the ticks and the report."""
        text = list(self.text)
        for task in self.tasks:
            text[task.mark] = " "
        if self.report:
            del text[self.report.heading.end : self.report.end]
        return "".join(text[self._start :]).strip("\r\n")

    def _task(self, item: re.Match[str]) -> Task:
        start, end = item.span(2)
        named = _TASK_ID.match(self.prose, start, end)
        acceptance = _ACCEPTANCE.search(self.prose, start, end)
        links = list(_LINKS.finditer(self.prose, acceptance.end() if acceptance else start, end))
        work_end = acceptance.start() if acceptance else links[0].start() if links else end
        result = self.prose[acceptance.end() : links[0].start() if links else end] if acceptance else ""

        def names(word: str) -> Iterator[Name]:
            for link in (link for link in links if link[1].lower() == word):
                found = _NAME.finditer(self.prose, *link.span(2))
                yield from (
                    Name(one[0].rstrip("."), Span(*one.span())) for one in found if one[0].lower() not in _NO_NAME
                )

        return Task(
            Name(named[1], Span(*named.span(1))) if named else None,
            Span(start, start + len(item[2].partition("\n")[0].rstrip())),
            " ".join(self.text[start:end].split()),
            item.start(1),
            self.prose[named.end() if named else start : work_end],
            result,
            list(names("covers")),
            list(names("depends")),
        )


def _blanked(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)
