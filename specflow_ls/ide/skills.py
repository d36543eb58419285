"""Completion of a `/name` line, and the skill that one calls."""

import re
from collections.abc import Iterator

from specflow_ls.ide.cursor import MARKER, Place, locate
from specflow_ls.ide.markdown import block, code, plain
from specflow_ls.ide.suggestion import Completion
from specflow_ls.syntax.lines import line_around
from specflow_ls.syntax.tree import Span, text_at
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.skills import LIST, Skill, Skills, denying_rule, rules_of

_TEXTS = ("prompt", "decisionCriteria", "handoffPrompt")
_ABOUT_LIST = "Lists the session's skills, for the model to pick from."


def complete_skills(place: Place, skills: Skills) -> list[Completion]:
    """Those that the session may call, or as a key of its rules all of them."""
    if place.is_key and place.path[::2] == ("sessions", "skills") and len(place.path) == 3:
        return [Completion(name, "key", place.word, f"{name}: ", one.origin) for name, one in skills.by_name.items()]
    if not _starts_a_call(place):
        return []
    return callable_skills(place.graph, _session(place.graph, place), skills, place.word)


def callable_skills(graph: Graph, session: str | None, skills: Skills, word: Span) -> list[Completion]:
    rules = rules_of(graph, session)
    usable = (skill for name, skill in skills.by_name.items() if denying_rule(rules, name) is None and not skill.fault)
    found = [Completion(one.name, "skill", word, one.name, one.origin, one.description) for one in usable]
    return [*found, Completion(LIST, "skill", word, LIST, "built in", _ABOUT_LIST)]


def call_at(text: str, offset: int) -> tuple[Span, str] | None:
    start, end = line_around(text, offset)
    if not any(word.start() <= offset <= word.end() for word in re.compile(r"/[\w.:-]+").finditer(text, start, end)):
        return None
    place = locate(text, offset + text.startswith("/", offset))
    if place is None or not _starts_a_call(place) or place.scalar.text.partition(MARKER)[2][:1].strip():
        return None
    return Span(place.word.start - 1, place.word.end), text[slice(*place.word)]


def call_in_prompt(text: str, offset: int) -> tuple[Span, str] | None:
    """In a prompt file."""
    call = re.compile(r"/([\w.:-]+)(?!\S)").match(text, *line_around(text, offset))
    return (Span(*call.span()), call[1]) if call and offset <= call.end() else None


def describe_skill(name: str, skill: Skill | None) -> Iterator[str]:
    if skill is None:
        yield _ABOUT_LIST if name == LIST else f"There is no skill {code(name)}, so the agent gets this line as typed."
        return
    yield f"**{skill.origin} skill** {code(name)}{'' if skill.for_models else ', never listed for a model'}"
    yield plain(skill.fault or skill.description)
    yield block(skill.body) if skill.body else ""


def _starts_a_call(place: Place) -> bool:
    is_text = not place.is_key and len(place.path) == 3 and place.path[2] in _TEXTS
    return is_text and f"\n/{MARKER}" in f"\n{place.scalar.text}"


def _session(graph: Graph, place: Place) -> str | None:
    section, key = place.path[:2]
    return graph.session(str(key) if section == "nodes" else text_at(place.root, section, key, "from") or "")
