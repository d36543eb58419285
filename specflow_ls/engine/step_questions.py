"""A decision that a step puts to a person: reading it from a reply, asking it, and settling it without one."""

import re
from dataclasses import dataclass

from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import Address
from specflow_ls.engine.replies import OBJECT, pieces_of
from specflow_ls.text import flat, inert
from specflow_ls.workflow.forms import FormField
from specflow_ls.workflow.validation import Validator

OTHER = "other"
_TEXT = {"type": "string", "pattern": r"\S"}
_OPTION = {
    "type": "object",
    "required": ["id", "label", "destructive"],
    "properties": {
        "id": {"type": "string", "pattern": r"^[A-Za-z][\w-]{0,39}\Z"},
        "label": _TEXT,
        "tradeOff": {"type": "string"},
        "destructive": {"type": "boolean"},
    },
}
_ASKING = {
    "type": "object",
    "required": ["question", "options", "recommended", "why"],
    "properties": {
        "question": _TEXT,
        "options": {"type": "array", "items": _OPTION, "minItems": 2, "maxItems": 8},
        "recommended": _TEXT,
        "why": _TEXT,
    },
}
_ATTEMPT = re.compile(r'\{\s*"ask"\s*:')
# The agent's own word is not enough to do without a person.
_SOUNDS_DESTRUCTIVE = re.compile(
    r"(^|[,;:.(\u2014\u2013-] ?|\b(?:and|then|just|also|permanently) )"
    r"(delete|remove|drop|destroy|erase|wipe|purge|truncate|overwrite|discard)\b"
    r"|force[- ]push|push (-f|--force)|rm -[rf]|reset --hard|删除|清空|覆盖",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Asking:
    question: str
    options: dict[str, str]  # the smallest change first
    destructive: frozenset[str]
    recommended: str
    why: str
    trade_offs: dict[str, str]

    def is_safe(self, option: str) -> bool:
        return option not in self.destructive and not _SOUNDS_DESTRUCTIVE.search(self.options[option])


def read_asking(reply: str) -> Asking | list[str] | None:
    """A list says what is wrong with it. None: the reply asks nothing."""
    if not _ATTEMPT.search(reply):
        return None
    *earlier, last = pieces_of(reply, OBJECT)
    if last.fault:
        return [last.fault]
    validator, asked = Validator(_ASKING), last.value.get("ask")
    others = (piece.value.get("ask") for piece in earlier if not piece.fault)
    has_other = any(other != asked and not validator.violations(other) for other in others if other)
    if asked is None:  # the question must not be lost to JSON that happens to follow it
        return ["the question is not the last JSON in it"] if has_other else None
    if faults := validator.violations(asked):
        return faults
    if has_other:
        return ["it holds two different questions"]
    options = {option["id"]: _line(option["label"]) for option in asked["options"]}
    if len(options) < len(asked["options"]) or OTHER in options:
        return [f'each option needs an id of its own, and "{OTHER}" is taken']
    if asked["recommended"] not in options:
        return ['"recommended" is not the id of an option']
    destructive = frozenset(option["id"] for option in asked["options"] if option["destructive"])
    trade_offs = {one["id"]: text for one in asked["options"] if (text := _line(one.get("tradeOff", "")))}
    question, why = _line(asked["question"]), _line(asked["why"])
    return Asking(question, options, destructive, asked["recommended"], why, trade_offs)


def _line(text: str) -> str:
    """Never cut, since the agent will act on all that it wrote."""
    return inert(flat(text))


def as_question(question_id: str, node: Address, asking: Asking) -> ev.Asked:
    labels = {
        key: label + " [destructive]" * (key in asking.destructive) + " [recommended]" * (key == asking.recommended)
        for key, label in asking.options.items()
    }
    return ev.Asked(
        id=question_id,
        kind="decision",
        node=node,
        text=asking.question,
        choices=[*labels, OTHER],
        labels=labels | {OTHER: "in my own words"},
        trade_offs=asking.trade_offs,
        default=asking.recommended if asking.is_safe(asking.recommended) else None,
        detail=f"It recommends {asking.recommended}: {asking.why}",
        fields=[words_field("Or your own words")],
        form_choices=[OTHER],
    )


def words_field(title: str) -> FormField:
    return FormField(name=ev.WORDS, type="string", title=title, required=True)


def by_person(node: Address, asking: Asking, choice: str, words: str) -> ev.Decided:
    return ev.Decided(node=node, question=asking.question, answer=asking.options.get(choice, words))


def without_a_person(node: Address, asking: Asking) -> ev.Decided | None:
    """None if no option is sure to be safe."""
    safe = [key for key in (asking.recommended, *asking.options) if key not in asking.destructive]
    if not safe or not asking.is_safe(safe[0]):
        return None
    why = (
        f"Nobody was asked. It is the recommended option: {asking.why}"
        if safe[0] == asking.recommended
        else "Nobody was asked. The recommended option is destructive, and this is the smallest that is not."
    )
    return ev.Decided(node=node, question=asking.question, answer=asking.options[safe[0]], why=why)
