"""What a run keeps of the skills, and what a call of one becomes."""

import re
from collections.abc import Mapping

from specflow_ls.engine.events import KeptSkill
from specflow_ls.templates import template
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.skills import CALL, LIST, Skills, callings, denying_rule
from specflow_ls.workflow.tokens import fill

# Not `$1`: agents disagree on which word that is, and skills are full of shell lines and prices.
_PLACEHOLDER = re.compile(
    r"\$ARGUMENTS\[(?P<place>[0-9]{1,4})\]|\$ARGUMENTS(?![A-Za-z0-9_])|\$\{ARGUMENTS\}|(?P<folder>\$\{CLAUDE_SKILL_DIR\})"
)
_WORD = re.compile(r""""[^"]*"(?!\S)|'[^']*'(?!\S)|\S+""")


def keep_skills(graph: Graph, skills: Skills | None) -> dict[str, KeptSkill] | None:
    called = {name for one in graph.with_callees() for calling in callings(one) for name in CALL.findall(calling.text)}
    if not called or skills is None:
        return None
    listed = {skill.name for skill in skills.offered({})} if LIST in called else set()
    return {
        name: KeptSkill(
            description=skill.description,
            path=skill.path,
            body=skill.body if name in called else None,
            has_files=skill.has_files,
            for_models=name in listed,
        )
        for name, skill in skills.by_name.items()
        if name in called | listed
    }


def skills_within_reach(kept: Mapping[str, KeptSkill] | None, rules: Mapping[str, str]) -> list[str]:
    """The folders to which a session's prompts may send its agent."""
    return [skill.folder for name, skill in (kept or {}).items() if denying_rule(rules, name) is None]


def instructions(skill: KeptSkill, rest: str, values: Mapping[str, str]) -> str:
    """What a call becomes, with the `rest` of its line. That follows the instructions, unless they take all of it."""
    # Split before tokens are filled in, so that a value is one word, whatever it holds.
    words = [word[1:-1] if _is_quoted(word) else word for word in _WORD.findall(rest)]
    unused = set(range(len(words)))

    def replaced(found: re.Match[str]) -> str:
        if found["folder"]:
            return skill.folder
        if found["place"] is None:
            unused.clear()
            return fill(rest.strip(), values)
        unused.discard(place := int(found["place"]))
        return fill(words[place], values) if place < len(words) else ""

    text = _PLACEHOLDER.sub(replaced, skill.body or "")
    text = (
        template("specflow_ls.engine", "skill-files").substitute(body=text, path=skill.path)
        if skill.has_files
        else text
    )
    return f"{text}\n\n{fill(rest, values)}" if unused else text


def _is_quoted(word: str) -> bool:
    return len(word) > 1 and word[0] == word[-1] and word[0] in "\"'"


def skill_list(kept: Mapping[str, KeptSkill], rules: Mapping[str, str], text: str) -> str:
    """Without the skills that `text` calls itself."""
    given = CALL.findall(text)
    lines = [
        f"- {other} ({skill.path}): {skill.description}"
        for other, skill in kept.items()
        if skill.for_models and other not in given and denying_rule(rules, other) is None
    ]
    return template("specflow_ls.engine", "skill-list").substitute(skills="\n".join(lines)) if lines else ""
