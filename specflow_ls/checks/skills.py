"""The skills that a workflow calls, and a skill's own file."""

import re
from collections.abc import Iterator

from specflow_ls.checks.context import CheckContext
from specflow_ls.checks.finding import Finding, Fix
from specflow_ls.syntax.changes import Edit, Put, Remove
from specflow_ls.syntax.tree import Span, descend
from specflow_ls.text import inert, quoted
from specflow_ls.workflow.front_matter import BadFrontMatter
from specflow_ls.workflow.skill_file import filled_in
from specflow_ls.workflow.skills import (
    BAD_NAME,
    CALL,
    LIST,
    NAME,
    Calling,
    Skill,
    Skills,
    callings,
    can_be_called,
    denying_rule,
    rules_of,
)

_PUNCTUATED_CALL = re.compile(rf"^/({NAME})[,;!?]", re.MULTILINE)


def check(context: CheckContext) -> Iterator[Finding]:
    if skills := context.facts.skills:
        for calling in callings(context.graph):
            for name in dict.fromkeys(CALL.findall(calling.text)):
                yield from _call(context, skills, calling, name)
            for name in dict.fromkeys(_PUNCTUATED_CALL.findall(calling.text)):
                if name in skills.by_name:
                    message = f"This line does not call the skill {quoted(name)}. Put a space after the name."
                    yield Finding(
                        "unknown-skill", message, _written(context, calling, name) or context.value(*calling.path)
                    )


def check_skill_file(text: str, name: str) -> list[Finding]:
    if not can_be_called(name):
        return [
            Finding(
                "broken-skill", f"This skill cannot be used. {BAD_NAME}", Span(0, len(text.partition("\n")[0].rstrip()))
            )
        ]
    try:
        filled_in(Skill("", "", ""), text)
    except BadFrontMatter as fault:
        return [Finding("broken-skill", f"This skill cannot be used. {fault}", fault.span)]
    return []


def _written(context: CheckContext, calling: Calling, name: str) -> Span | None:
    value = descend(context.root, context.as_written(calling.path))[1]
    call = re.compile(rf"""(?:^[ \t]*|\\n|["']|(?<=: ))(/{re.escape(name)})(?![\w.:/-])""", re.MULTILINE)
    written = call.search(context.text, value.start, value.end)
    return Span(*written.span(1)) if written else None


def _call(context: CheckContext, skills: Skills, calling: Calling, name: str) -> Iterator[Finding]:
    written = _written(context, calling, name)
    start = next(call.start() for call in CALL.finditer(calling.text) if call[1] == name)
    spot = context.spot(calling.path, calling.text, Span(start, start + 1 + len(name)))
    span = spot.span if spot.file else written or context.value(*calling.path)
    if (skill := skills.by_name.get(name)) is None:
        # A short name is more likely the agent's own command than a slip.
        meant = context.closest(name, [*filter(can_be_called, skills.by_name), LIST]) if name != LIST else None
        if meant and abs(len(meant) - len(name)) <= 2:
            message = f"There is no skill {quoted(name)}, so this line is sent as typed. Did you mean {quoted(meant)}?"
            fixes = [Fix(f"Change to /{meant}", Edit(span, f"/{meant}"))] if written else []
            fixes = spot.replacing(f"Change to /{meant}", f"/{meant}") if spot.file else fixes
            yield Finding("unknown-skill", message, span, fixes, file=spot.file)
    elif (pattern := denying_rule(rules_of(context.graph, calling.session), name)) is not None:
        rules = ("sessions", calling.session or "", "skills")
        message = f"{context.name(rules)} denies the skill {quoted(name)}, by its rule {quoted(pattern)}."
        fix = Fix(f"Allow {name}", *[Remove((*rules, name))] * (pattern != name), Put((*rules, name), "allow"))
        yield Finding("denied-skill", message, span, [fix], [(context.key(*rules, pattern), "The rule.")], spot.file)
    elif skill.fault:
        yield Finding(
            "broken-skill", f"The skill in {inert(skill.path)} cannot be used. {skill.fault}", span, file=spot.file
        )
