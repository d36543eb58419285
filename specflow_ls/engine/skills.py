"""What a run keeps of the skills, and what a call of one becomes."""

from collections.abc import Mapping

from specflow_ls.engine.events import KeptSkill
from specflow_ls.engine.wording import template
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.skills import CALL, LIST, Skills, callings, denying_rule


def keep_skills(graph: Graph, skills: Skills | None) -> dict[str, KeptSkill] | None:
    called = {name for calling in callings(graph) for name in CALL.findall(calling.text)}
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


def expansion(name: str, kept: Mapping[str, KeptSkill], rules: Mapping[str, str], text: str) -> str | None:
    """Of a call in `text`. None if it may be the agent's own command."""
    if (skill := kept.get(name)) and skill.body:
        return template("skill-files").substitute(body=skill.body, path=skill.path) if skill.has_files else skill.body
    if name != LIST:
        return None
    given = CALL.findall(text)
    lines = [
        f"- {other} ({skill.path}): {skill.description}"
        for other, skill in kept.items()
        if skill.for_models and other not in given and denying_rule(rules, other) is None
    ]
    return template("skill-list").substitute(skills="\n".join(lines)) if lines else ""
