"""Completion of keys, values, paths and tokens."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Literal, get_args, get_origin

from specflow_ls.checks.context import KnownAgents
from specflow_ls.checks.memory import Memory
from specflow_ls.checks.transmission import TRANSMISSION_KEYS
from specflow_ls.ide.call_completion import Library, call_keys, input_values
from specflow_ls.ide.cursor import MARKER, Place, locate, word_around
from specflow_ls.ide.expression_completion import complete_expression
from specflow_ls.ide.readings import Reading, readings_at, scalars_at
from specflow_ls.ide.skills import callable_skills, complete_skills
from specflow_ls.ide.snippets import next_edge, snippets
from specflow_ls.ide.source import Source
from specflow_ls.ide.suggestion import Completion, merged
from specflow_ls.ide.token_completion import complete_token
from specflow_ls.syntax.style import is_plain
from specflow_ls.syntax.tree import Node, Span, items_at, keys_at, text_at
from specflow_ls.workflow.agent_capabilities import AgentCapabilities
from specflow_ls.workflow.calls import is_path
from specflow_ls.workflow.fields import UNLIMITED
from specflow_ls.workflow.model import ToolKind, model_at
from specflow_ls.workflow.nodes import ERROR, NODE_KINDS, Call, Check, Step, Wait
from specflow_ls.workflow.placeholder import PLACEHOLDER, first_agent
from specflow_ls.workflow.skills import Skills
from specflow_ls.workflow.tokens import INPUT, PREFIX, TOKEN, token_name

_LISTS = ("from", "to", "fallback", "deny", "promptFile", "run", "show", "forEach")
_IMAGE_ENDINGS = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg")
_PLAIN = re.compile(r"[\w][\w./@-]*")


Listing = Callable[[str], list[str]]


def complete(
    text: str,
    offset: int,
    agents: KnownAgents,
    listing: Listing,
    skills: Skills | None = None,
    beside: Listing | None = None,
    library: Library | None = None,
    memory: Memory | None = None,
) -> list[Completion]:
    """`listing` gives the names in a folder of the workspace, those of folders ending in "/".

    `beside` does the same from the workflow's own folder.
    """
    library = library or Library()
    if (place := locate(text, offset, library.read, memory)) is None or place.path == ("edges",):
        return next_edge(text, offset, memory)
    if place.is_key and len(place.path) == 4 and place.path[2] in _LISTS and isinstance(place.path[3], int):
        place = replace(place, is_key=False)  # an item that is only begun looks like a key
    if skills and (named := complete_skills(place, skills)):
        return named
    if (
        place.path[2:3] in (("paths",), ("images",))
        and place.path[0] == "nodes"
        and (paths := _paths(text, offset, place, listing))
    ):
        return paths
    if place.path[:3:2] == ("nodes", "promptFile") and not place.is_key:
        return _files(text, offset, place, beside) if beside else []
    if place.path[::2] == ("nodes", "workflow") and not place.is_key:
        return _workflows(text, offset, place, library, beside)
    if not place.is_key and (readings := readings_at(place.root, place.path)):
        return [*_literals(place, agents), *_names(text, offset, place, readings)]
    if place.scalar.text != MARKER:
        return []
    if place.is_key:
        return [*_keys(text, place, agents), *snippets(text, place, first_agent(agents.entries))]
    return [
        Completion(name, kind, place.word, _as_value(name, place), detail, _key_description(place))
        for name, kind, detail in _values(place, agents)
        if MARKER not in name
    ]


def complete_in_prompt(source: Source, file: str, offset: int) -> list[Completion]:
    """In one of the workflow's prompt files, for each step that uses it."""
    if (graph := source.graph) is None:
        return []
    text, steps = source.files[file], source.readers[file]
    word = word_around(text, offset)
    if source.facts.skills and f"\n{text[: word.start]}".endswith("\n/"):
        return merged([(one, callable_skills(graph, graph.session(one), source.facts.skills, word)) for one in steps])
    return complete_token(text, offset, word, [Reading("work", step) for step in steps], lambda: graph)


def plain_values(place: Place, agents: KnownAgents) -> Iterator[tuple[str, str]]:
    """For a form: each value that the place can have as a whole, with a few words about it."""
    yield from ((one.label, one.detail) for one in _literals(place, agents))
    yield from ((name, about) for name, _, about in _values(place, agents))


def names_of_keys(place: Place, agents: KnownAgents) -> dict[str, str]:
    """For a form: the same for the keys that a map still lacks."""
    return {one.label: one.detail or one.documentation for one in _keys("", place, agents)}


def _names(text: str, offset: int, place: Place, readings: list[Reading]) -> list[Completion]:
    if readings[0].use == "expression":
        graph = place.graph
        return merged([(one.node or "", [*complete_expression(text, offset, place, graph, one)]) for one in readings])
    found = complete_token(text, offset, place.word, readings, lambda: place.graph)
    if readings[0].use == "bound" and place.scalar.text == MARKER:
        found.append(Completion(UNLIMITED, "value", place.word, UNLIMITED, "until the budget is spent"))
    return found


def _workflows(text: str, offset: int, place: Place, library: Library, beside: Listing | None) -> list[Completion]:
    if is_path(place.scalar.text):
        found = _files(text, offset, place, beside) if beside else []
        return [one for one in found if one.label.endswith(("/", ".yaml", ".yml"))]
    if place.scalar.text != MARKER:
        return []
    ids = [
        Completion(name, "reference", place.word, _as_value(name, place), *one) for name, one in library.by_id().items()
    ]
    return [*ids, Completion("./", "folder", place.word, "./", "a path from this file's folder", leads_on=True)]


def _literals(place: Place, agents: KnownAgents) -> Iterator[Completion]:
    """For a value that takes tokens too."""
    match place.path if place.scalar.text == MARKER else ():
        case ("nodes", str(), "with", _, *_):
            for value, is_text in input_values(place):
                yield Completion(value, "value", place.word, _as_value(value, place) if is_text else value)
        case ("nodes", str(), "agent"):
            for name, entry in agents.entries.items():
                yield Completion(name, "reference", place.word, _as_value(name, place), entry.type)
        case ("nodes", str(node), "model") if option := _offer(place.root, node, agents).options.get("model"):
            for name, about in option.values.items():
                yield Completion(name, "value", place.word, _as_value(name, place), about)


def _keys(text: str, place: Place, agents: KnownAgents) -> Iterator[Completion]:
    model = model_at(place.path, _kind(place.root, place.path))
    keys, present = model.described_keys() if model else {}, keys_at(place.root, *place.path)
    details: dict[str, str] = {}
    match place.path:
        case ("nodes", str(), "with" | "sessions", *_):
            choices = call_keys(place)
            keys = {key: one.about for key, one in choices.items()}
            details = {key: one.detail for key, one in choices.items()}
        case ("nodes", str()) if model is None:  # the keys of each kind that the node may still become
            kinds = [kind.described_keys() for kind in NODE_KINDS.values()]
            fitting = [one for one in kinds if present.keys() - {MARKER, "kind"} <= one.keys()]
            keys = {key: about for one in fitting or kinds for key, about in one.items()}
        case ("nodes", str(node), "configOptions"):
            keys = {key: option.name for key, option in _offer(place.root, node, agents).options.items()}
        case ("nodes", str(node), "branches"):
            keys = dict.fromkeys(_fixed_branches(place.root, node), "")
        case ("nodes", str(), "branches", str()) if _kind(place.root, place.path) != "gate":
            keys = {key: about for key, about in keys.items() if key != "when"}
        case ("edges", int(index)):
            origin, target = (
                text_at(place.root, "nodes", text_at(place.root, "edges", index, end) or "", "kind")
                for end in ("from", "to")
            )
            useless = [*["branch"] * (origin == "start")]
            reads_no_text = target in NODE_KINDS and not NODE_KINDS[target].TRAITS.texts
            useless += TRANSMISSION_KEYS if origin == "start" or reads_no_text else ()
            keys = {key: about for key, about in keys.items() if key not in useless}
    has_colon = not place.scalar.plain or text[place.word.end : place.word.end + 20].lstrip(" ").startswith(":")
    for key in keys if details else sorted(keys, key=lambda key: (key != "kind", key in ("title", "alias"))):
        if key not in present and (key != "agent" or place.path[:1] == ("nodes",)):
            written = _as_value(key, place) + ("" if has_colon else ": ")
            leads_on = not has_colon and _has_values(place.value_of(key), agents)
            yield Completion(key, "key", place.word, written, details.get(key, ""), keys[key], leads_on=leads_on)


def _has_values(place: Place, agents: KnownAgents) -> bool:
    """Whether there is a list to choose from. Tokens do not count, or Enter after `prompt: ` would take one."""
    match place.path:
        case ("nodes", str(), "workflow" | "promptFile") | ("nodes", str(), "images", int(), "path"):
            return True
        case (*_, "fallback" | "deny"):  # which begin with a bracket or a new line
            return False
    if readings := readings_at(place.root, place.path):
        return readings[0].use == "expression" or any(_literals(place, agents))
    return any(MARKER not in name for name, _, _ in _values(place, agents))


def _key_description(place: Place) -> str:
    model = model_at(place.path[:-1], _kind(place.root, place.path))
    return model.described_keys().get(str(place.path[-1]), "") if model and place.path else ""


def _offer(root: Node, node: str, agents: KnownAgents) -> AgentCapabilities:
    """A gate is asked of the agent of the step before it."""
    origins = {text_at(edge, "to"): text_at(edge, "from") or "" for edge in items_at(root, "edges")}
    while text_at(root, "nodes", node, "kind") == "gate" and node in origins:
        node = origins.pop(node)
    agent = text_at(root, "sessions", text_at(root, "nodes", node, "session") or "", "agentServerId")
    return agents.offers.get(text_at(root, "nodes", node, "agent") or agent or "") or AgentCapabilities()


def _paths(text: str, offset: int, place: Place, listing: Callable[[str], list[str]]) -> list[Completion]:
    """An item of `paths` that is only begun looks like a key, which it cannot be."""
    is_image = place.path[2] == "images"
    if len(place.path) != (5 if is_image else 4) or (is_image and (place.is_key or place.path[4] != "path")):
        return []
    return _files(text, offset, place, listing, is_image=is_image)


def _files(text: str, offset: int, place: Place, listing: Listing, *, is_image: bool = False) -> list[Completion]:
    folder, _, begun = place.scalar.text.partition(MARKER)[0].rpartition("/")
    folder += "/" * ("/" in place.scalar.text.partition(MARKER)[0])
    if not text.endswith(begun, 0, place.word.start):
        return []
    span, typed = Span(place.word.start - len(begun), place.word.end), begun + text[place.word.start : offset]
    return [
        Completion(name, "folder" if name.endswith("/") else "file", span, name, leads_on=name.endswith("/"))
        for name in listing(folder)
        if name.startswith(".") <= typed.startswith(".")
        and (name.endswith("/") or not is_image or name.lower().endswith(_IMAGE_ENDINGS))
        and (is_plain(f"a{name}", in_brackets=True) if place.scalar.plain else not re.search("[\"'\\\\]", name))
    ]


def _kind(root: Node, path: tuple[str | int, ...]) -> str | None:
    return text_at(root, *path[:2], "kind")


def _values(place: Place, agents: KnownAgents) -> Iterator[tuple[str, Literal["value", "reference"], str]]:
    root = place.root
    match place.path:
        case ("nodes", str(), "kind"):
            yield from ((kind, "value", model.__doc__ or "") for kind, model in NODE_KINDS.items())
        case ("nodes", str(node), "baseline"):
            for name in keys_at(root, "nodes"):
                if name != node and text_at(root, "nodes", name, "kind") == "command":
                    yield name, "reference", text_at(root, "nodes", name, "run") or ""
        case ("nodes", str(), "items"):
            for name, other in place.graph.nodes.items():
                if place.graph.own_tree(name) == "worktree":
                    yield name, "reference", ": ".join(filter(None, [other.kind, other.title]))
        case ("nodes", str(), "session" | "resolveWith") | ("nodes", str(), "sessions", str()):
            for name in keys_at(root, "sessions"):
                yield name, "reference", text_at(root, "sessions", name, "agentServerId") or ""
        case ("sessions", str(), "agentServerId"):
            yield from ((name, "reference", entry.type) for name, entry in agents.entries.items())
            if not agents.entries:
                yield PLACEHOLDER, "reference", "a placeholder, which can only be rehearsed"
        case ("sessions", str(session), "fallback", *_):
            taken = {*_listed(place), text_at(root, "sessions", session, "agentServerId")}
            yield from ((name, "reference", entry.type) for name, entry in agents.entries.items() if name not in taken)
        case ("sessions", str(), "deny", *_):
            yield from ((kind, "value", "") for kind in get_args(ToolKind) if kind not in _listed(place))
        case ("edges", int(), "from" | "to" as end, *_):
            taken = {*_listed(place)}
            for name in (name for name in keys_at(root, "nodes") if name not in taken):
                if (kind := text_at(root, "nodes", name, "kind")) != ("end" if end == "from" else "start"):
                    yield name, "reference", ": ".join(filter(None, [kind, text_at(root, "nodes", name, "title")]))
        case ("edges", int(index), "branch"):
            origins = [one.text for one in scalars_at(root, "edges", index, "from") if one.text]
            yield from _branches(root, origins or list(keys_at(root, "nodes")), None)
        case ("nodes", str(gate), "branches", str(branch), "whenSpent"):
            is_conflict = (text_at(root, "nodes", gate, "kind"), branch) == ("merge", "conflict")
            yield from (one for one in _branches(root, [gate], branch) if not (is_conflict and one[0] == "merged"))
        case ("nodes", str(node), "modeId"):
            yield from ((mode, "value", about) for mode, about in _offer(root, node, agents).modes.items())
        case ("nodes", str(node), "configOptions", str(key)) if option := _offer(root, node, agents).options.get(key):
            values = {"true": "", "false": ""} if option.type == "boolean" else option.values
            yield from ((value, "value", about) for value, about in values.items())
        case ("edges", int(index), "outputTag"):
            prompt = text_at(root, "nodes", text_at(root, "edges", index, "to") or "", "prompt") or ""
            for name in dict.fromkeys(map(token_name, TOKEN.finditer(prompt))):
                if name != INPUT and name not in keys_at(root, "variables"):
                    yield name.removeprefix(PREFIX), "reference", "the target's prompt reads it"
        case ("sessions", str(), "skills", str()):
            yield from ((value, "value", "") for value in ("allow", "deny"))
        case (*holder, str(key)):
            yield from ((value, "value", "") for value in _fixed_values(place, tuple(holder), key))


def _listed(place: Place) -> list[str]:
    """The other items of the list that the cursor is in."""
    return [one.text for one in scalars_at(place.root, *place.path[:3])]


def _branches(root: Node, gates: list[str], but: str | None) -> Iterator[tuple[str, Literal["reference"], str]]:
    labels = {
        name: text_at(root, "nodes", gate, "branches", name, "label") or ""
        for gate in gates
        for name in (*_fixed_branches(root, gate), *keys_at(root, "nodes", gate, "branches"))
    }
    return ((name, "reference", label) for name, label in labels.items() if name != but)


def _fixed_branches(root: Node, node: str) -> list[str]:
    model = NODE_KINDS.get(text_at(root, "nodes", node, "kind") or "")
    if model and issubclass(model, Check):
        return [model.GOOD] if model is Wait else [model.GOOD, model.BAD]
    return [ERROR] if model in (Step, Call) else []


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
