"""Completion of keys, ids and tokens."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args, get_origin

from specflow_ls.checks.subject import KnownAgents
from specflow_ls.ide.cursor import MARKER, Place, locate
from specflow_ls.syntax.tree import Node, Span, items_at, keys_at, text_at
from specflow_ls.workflow.agent_file import REHEARSAL_AGENT
from specflow_ls.workflow.model import NODE_KINDS, model_at
from specflow_ls.workflow.tokens import INPUT, PREFIX

_TOKEN_OPENING = re.compile(r"(<|\{\{)$")
_PLAIN = re.compile(r"[\w][\w./@-]*")


@dataclass(frozen=True)
class Completion:
    """`text` replaces `span`. `detail` and `documentation` are plain text."""

    label: str
    kind: Literal["key", "value", "reference", "token"]
    span: Span
    text: str
    detail: str = ""
    documentation: str = ""


def complete(text: str, offset: int, agents: KnownAgents) -> list[Completion]:
    if (place := locate(text, offset)) is None:
        return []
    if place.is_key:
        return list(_keys(text, place))
    if place.path[-1:] in (("prompt",), ("decisionCriteria",), ("handoffPrompt",)):
        return list(_tokens(text, offset, place))
    if place.scalar.text != MARKER:
        return []
    return [
        Completion(name, kind, place.word, _as_value(name, place), detail)
        for name, kind, detail in _values(place, agents)
        if MARKER not in name
    ]


def _keys(text: str, place: Place) -> Iterator[Completion]:
    if place.scalar.text != MARKER:
        return
    model = model_at(place.path, _kind(place.root, place.path))
    keys = model.keys() if model else {}
    if model is None and len(place.path) == 2 and place.path[0] == "nodes":
        keys = {key: about for kind in NODE_KINDS.values() for key, about in kind.keys().items()}
    present = keys_at(place.root, *place.path)
    has_colon = not place.scalar.plain or text[place.word.end : place.word.end + 20].lstrip(" ").startswith(":")
    for key in sorted(keys, key=lambda key: (key != "kind", key in ("title", "alias"))):
        if key not in present and key != "agent":
            yield Completion(key, "key", place.word, key if has_colon else f"{key}: ", documentation=keys[key])


def _kind(root: Node, path: tuple[str | int, ...]) -> str | None:
    return text_at(root, *path[:2], "kind")


def _values(place: Place, agents: KnownAgents) -> Iterator[tuple[str, Literal["value", "reference"], str]]:
    root = place.root
    match place.path:
        case ("nodes", str(), "kind"):
            yield from ((kind, "value", model.__doc__ or "") for kind, model in NODE_KINDS.items())
        case ("nodes", str(), "session"):
            for name in keys_at(root, "sessions"):
                yield name, "reference", text_at(root, "sessions", name, "agentServerId") or ""
        case ("sessions", str(), "agentServerId"):
            yield from ((name, "reference", entry.type) for name, entry in agents.entries.items())
            if not agents.entries:
                yield REHEARSAL_AGENT, "reference", "built in, with no model"
        case ("edges", int(), "from" | "to" as end):
            for name in keys_at(root, "nodes"):
                if (kind := text_at(root, "nodes", name, "kind")) != ("end" if end == "from" else "start"):
                    yield name, "reference", ": ".join(filter(None, [kind, text_at(root, "nodes", name, "title")]))
        case ("edges", int(index), "branch"):
            origin = text_at(root, "edges", index, "from")
            yield from _branches(root, [origin] if origin else list(keys_at(root, "nodes")), None)
        case ("nodes", str(gate), "branches", str(branch), "whenSpent"):
            yield from _branches(root, [gate], branch)
        case (*holder, str(key)):
            yield from ((value, "value", "") for value in _fixed_values(place, tuple(holder), key))


def _branches(root: Node, gates: list[str], but: str | None) -> Iterator[tuple[str, Literal["reference"], str]]:
    labels = {
        name: text_at(root, "nodes", gate, "branches", name, "label") or ""
        for gate in gates
        for name in keys_at(root, "nodes", gate, "branches")
    }
    return ((name, "reference", label) for name, label in labels.items() if name != but)


def _fixed_values(place: Place, holder: tuple[str | int, ...], key: str) -> list[str]:
    model = model_at(holder, _kind(place.root, holder))
    for field in model.model_fields.values() if model else ():
        if field.alias == key and field.annotation is bool:
            return ["true", "false"]
        if field.alias == key and get_origin(field.annotation) is Literal:
            return [str(value) for value in get_args(field.annotation)]
    return []


def _as_value(name: str, place: Place) -> str:
    if not place.scalar.plain or _PLAIN.fullmatch(name):
        return name
    return "'" + name.replace("'", "''") + "'"


def _tokens(text: str, offset: int, place: Place) -> Iterator[Completion]:
    word = place.word
    opening = _TOKEN_OPENING.search(text[max(0, word.start - 2) : word.start])
    typed = text[word.start : offset]
    if not PREFIX.startswith(typed[: len(PREFIX)]):
        return
    left, right = ("{{", "}}") if opening and opening[0] == "{{" else ("<", ">")
    # Without its closing mark, what follows the cursor is the user's own text.
    end = word.end + len(right) if opening and text.startswith(right, word.end) else offset
    span = Span(word.start - len(opening[0]) if opening else word.start, end)
    if opening or len(typed) > len("spec") or (typed == "" and word.end == offset):
        for name, about in _reaching(place).items():
            yield Completion(f"{left}{name}{right}", "token", span, f"{left}{name}{right}", about)


def _reaching(place: Place) -> dict[str, str]:
    """The tokens that can have a value at the cursor, each with where that comes from."""
    root, tokens = place.root, {}
    if place.path[-1] == "prompt":
        for edge in items_at(root, "edges"):
            if text_at(edge, "to") == place.path[1] and (tag := text_at(edge, "outputTag")):
                tokens[PREFIX + tag] = f"from {text_at(edge, 'from')}"
    else:
        tokens[INPUT] = "the source step's output"
    for name in keys_at(root, "variables"):
        if name.startswith(PREFIX):
            tokens[name] = ": ".join(filter(None, ["variable", text_at(root, "variables", name, "title")]))
    return tokens
