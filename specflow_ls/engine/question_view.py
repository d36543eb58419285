"""The one description of a question, from which editors, pages, terminals and MCP all show it.

Nothing in it is cut, and nothing in it can hide or reorder text. Whoever has room for only a part asks for a `Brief`,
which leaves out the options that would allow what it does not show.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from specflow_ls.engine.events import ACCEPT, PLAY, Asked
from specflow_ls.text import counted, flat, inert, spelt_out
from specflow_ls.workflow.forms import CANCEL, DECLINE, FormField, shortcuts
from specflow_ls.workflow.question_parts import Part

READ_AND_ANSWER, DETAILS = "Read and answer…", "Details"  # what leads to the whole question, in any editor
FORM = "Form"

# Each kind of a permission's options: our words for it, and the labels that say the same.
_PERMISSIONS = {
    "allow_once": ("Allow once", "yes|allow|allow once|accept|approve"),
    "allow_always": ("Always allow", "always|always allow|allow always"),
    "reject_once": ("Reject", "no|reject|reject once|deny|decline"),
    "reject_always": ("Always reject", "never|always reject|reject always|always deny"),
}
_REPEATED_KIND = re.compile(r"_\d+\Z")
_LINE_BREAK = " ↵ "
_SHORT_COMMAND = 200  # characters


@dataclass(frozen=True)
class Option:
    id: str
    title: str  # which no other option of its question has
    description: str = ""
    allows: bool = False  # it lets something be done, so it is offered only together with the whole question

    @property
    def words(self) -> str:
        return f"{self.title} — {self.description}" if self.description else self.title


@dataclass(frozen=True)
class Brief:
    text: str
    is_whole: bool
    options: list[Option]  # those that may be offered with this text


@dataclass(frozen=True)
class QuestionView:
    text: str
    gist: str  # the text without who asks
    parts: list[Part]
    options: list[Option]
    inputs: list[FormField]  # to fill in for one of `form_choices`
    form_choices: list[str]
    default: str | None

    @property
    def is_approval(self) -> bool:
        return any(option.allows for option in self.options)

    @property
    def size(self) -> str:
        """In words, for whoever has yet to read it."""
        diffs = [part for part in self.parts if part.kind == "diff"]
        signs = Counter(line[:1] for part in diffs for line in part.text.split("\n"))
        sizes = (len(part.text) for part in self.parts if part.kind == "command")
        commands = [f"a command of {size:,} characters" for size in sizes if size > _SHORT_COMMAND]
        edits = [f"changes to {counted(len(diffs), 'file')} (+{signs['+']:,} -{signs['-']:,})"] * bool(diffs)
        return " and ".join([*commands, *edits])

    def brief(self, room: int, notes: Sequence[str] = (), *, as_gist: bool = False) -> Brief:
        """On one line of at most `room` characters. `notes` are what else has to be read before answering."""
        heading = self.gist if as_gist else self.text
        line_break = _LINE_BREAK if self.is_approval else " "
        parts = [part for part in self.parts if part.kind != "diff" and not _repeats(part, heading)]
        # One character past the room is enough to know that it does not fit.
        pieces = [heading, *(flat(part.text.strip("\n").replace("\n", line_break))[: room + 1] for part in parts)]
        body, rest = " ● ".join(pieces), "".join(f" ● {note}" for note in notes)
        if len(body + rest) <= room and all(part.kind != "diff" for part in self.parts):
            return Brief(body + rest, True, self.options)
        text = _cut(_cut(body, max(room - len(rest), room // 3)) + rest, room)
        return Brief(text, False, [option for option in self.options if not option.allows])

    def lines(self, indent: str = "    ") -> Iterator[str]:
        """The parts. An agent's text never begins a line, so it cannot pass for a heading."""
        for place, part in enumerate(self.parts):
            yield from [""] * bool(place)
            if part.kind == "diff":
                yield from (f"--- {part.title}", f"+++ {part.title}", *part.text.split("\n"))
            else:
                yield from [f"{part.title}:"] * bool(part.title)
                yield from (f"{indent}{line}" if line else "" for line in part.text.split("\n"))


def view_of(question: Asked, context: str = "") -> QuestionView:
    """`context` is shown if the question has no detail of its own."""
    options = [_option(question, choice) for choice in question.choices]
    shown = spelt_out if any(option.allows for option in options) else inert
    text = flat(shown(question.text))
    options = [
        replace(one, title=flat(spelt_out(one.title)) or "(blank)", description=flat(shown(one.description)))
        for one in options
    ]
    parts = [
        Part(kind=part.kind, title=shown(part.title).replace("\n", "\\n"), text=shown(part.text))
        for part in _parts(question, context)
    ]
    gist = text.partition(": ")[2] if question.in_turn and text.startswith('Session "') else ""
    inputs = [] if shortcuts(question.fields) else question.fields
    return QuestionView(
        text, gist or text, parts, _told_apart(options), inputs, question.form_choices, question.default
    )


def _cut(text: str, room: int) -> str:
    return text if len(text) <= room else f"{text[: room - 1].rstrip()}…"


def _repeats(part: Part, heading: str) -> bool:
    """Many agents make a command the title of its call."""
    return part.kind == "command" and f": {heading}".endswith((f": {part.text}", f": `{part.text}`"))


def _parts(question: Asked, context: str) -> Iterator[Part]:
    yield from question.parts
    detail, at, hunks = question.detail.partition("\n@@ ") if question.proposal else (question.detail, "", "")
    if text := (detail or context).strip("\n"):
        yield Part(kind="text", text=text)
    if at:
        yield Part(kind="diff", title="the run's workflow", text=f"@@ {hunks}")
    if question.paths and detail != "\n".join(question.paths):
        yield Part(kind="text", title="Undeclared changes", text="\n".join(question.paths))
    if question.kind == "elicitation" and (lines := [*_form_lines(question.fields)]):
        yield Part(kind="text", title=FORM, text="\n".join(lines))


def _form_lines(fields: list[FormField]) -> Iterator[str]:
    """With the defaults, which are sent even if the person types nothing."""
    if shortcuts(fields):  # whose options are the question's own
        yield from filter(None, [" - ".join(filter(None, [fields[0].title, fields[0].description]))])
        return
    for one in fields:
        default = f" [{one.default_text}]" if one.default_text else ""
        yield f"{one.name} ({one.hint}){default} {' - '.join(filter(None, [one.title, one.description]))}".rstrip()
        yield from (f"  {line}" for line in one.option_lines)


def _option(question: Asked, choice: str) -> Option:
    label = question.labels.get(choice, "").strip()
    match question.kind:
        case "permission":
            return _permission(choice, label)
        case "gate" | "spent-branch":  # whose `labels` may also remark on a branch
            title, description = question.titles.get(choice, ""), question.descriptions.get(choice, "")
            about = [label] * (label not in ("", title, description)) + [description] * bool(description)
            return Option(choice, title or choice, ". ".join(about), bool(question.paths) and choice == ACCEPT)
        case "elicitation" if question.fields and choice in shortcuts(question.fields):
            form = question.fields[0]
            return Option(choice, label or choice, form.descriptions.get(choice, ""), allows=True)
        case "elicitation":
            return Option(choice, label or choice.capitalize(), allows=choice not in (DECLINE, CANCEL, "no"))
        case "decision" if choice not in question.form_choices:
            return Option(choice, label or choice, question.trade_offs.get(choice, ""), allows=True)
    title = "Play" if choice == PLAY else label[:1].upper() + label[1:] or choice
    return Option(choice, title, question.descriptions.get(choice, ""), allows=choice == ACCEPT)


def _permission(choice: str, label: str) -> Option:
    """An agent words its own options, and might call "allow" anything. So a title that is not plain gets its kind."""
    kind = _REPEATED_KIND.sub("", choice)
    ours, plain = _PERMISSIONS.get(kind, (kind.replace("_", " ").capitalize(), ""))
    title = ours if not label else label if label.casefold() in plain.split("|") else f"{ours}: {label}"
    return Option(choice, title, allows=not kind.startswith("reject") and kind != CANCEL)


def _told_apart(options: list[Option]) -> list[Option]:
    """Nor may one option's title be the id of another, since either can be typed."""
    names = Counter(name for one in options for name in {one.title.casefold(), one.id.casefold()})
    return [
        one
        if names[one.title.casefold()] == 1 or one.title == one.id
        else replace(one, title=f"{one.title} ({flat(spelt_out(one.id))})")
        for one in options
    ]
