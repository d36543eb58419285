"""Calls of other workflows: the file, its variables, and the sessions that it shares."""

from collections.abc import Iterator

from specflow_ls.checks.context import Callee, CheckContext
from specflow_ls.checks.finding import Finding, Fix
from specflow_ls.syntax.changes import Put, Remove
from specflow_ls.syntax.tree import KeyPath
from specflow_ls.text import listed, quoted
from specflow_ls.workflow.calls import calls_of, is_path, variable_of
from specflow_ls.workflow.inference import Inference
from specflow_ls.workflow.model import Session, Workflow
from specflow_ls.workflow.nodes import Call, is_for_each
from specflow_ls.workflow.restores import restores_main_tree
from specflow_ls.workflow.skills import denying_rule
from specflow_ls.workflow.tokens import PREFIX, TOKEN
from specflow_ls.workflow.value_types import ValueType, as_text
from specflow_ls.workflow.variables import value_faults, variable_type


def check(context: CheckContext) -> Iterator[Finding]:
    for name, call in calls_of(context.workflow).items():
        path, callee = ("nodes", name, "workflow"), context.callees.get(call.workflow)
        if not call.workflow and not context.unread(*path):
            message = f'Call {quoted(name)} has an empty "workflow". Name one by its id or its path.'
            yield Finding("missing-key", message, context.key(*path))
        elif callee and callee.fault:
            yield Finding(callee.code, callee.fault, context.value(*path), _other_names(context, path, call, callee))
        sound = callee.workflow if callee and not callee.fault else None  # an error may have cost it any of its parts
        yield from _sessions(context, name, call, sound)
        if sound:
            yield from _inputs(context, name, call, sound) if not context.unread("nodes", name, "with") else ()
            yield from _place(context, name, sound)


def _other_names(context: CheckContext, path: KeyPath, call: Call, callee: Callee) -> list[Fix]:
    if callee.code != "unknown-workflow" or is_path(call.workflow):
        return []
    as_path = [Fix(f"Change to ./{call.workflow}", Put(path, f"./{call.workflow}"))] * ("." in call.workflow)
    return as_path + context.respell(path, call.workflow, callee.choices)[1]


def _inputs(context: CheckContext, name: str, call: Call, callee: Workflow) -> Iterator[Finding]:
    at, called = ("nodes", name, "with"), f"The workflow {quoted(call.workflow)}"
    keys: dict[str, str] = {}  # by variable
    for key in call.with_:
        if (first := keys.setdefault(variable_of(key, callee), key)) != key:
            message = f"{quoted(first)} and {quoted(key)} are the same variable. Remove one."
            yield Finding("duplicate-key", message, context.key(*at, key), [Fix(f"Remove {key}", Remove((*at, key)))])
    lacking = [variable.removeprefix(PREFIX) for variable in callee.variables if variable not in keys]
    misspelt = set()
    for key in (key for variable, key in keys.items() if variable not in callee.variables):
        misspelt.add(context.closest(word := key.removeprefix(PREFIX), lacking))
        advice, fixes = context.respell((*at, key), word, lacking, is_key=True)
        message = f"{called} has no variable {quoted(key)}. {advice or 'Remove it.'}"
        yield Finding(
            "unknown-input", message, context.key(*at, key), [*fixes, Fix(f"Remove {key}", Remove((*at, key)))]
        )
    missing = [
        short
        for variable, one in callee.variables.items()
        if one.required and (short := variable.removeprefix(PREFIX)) not in misspelt
        if not (as_text(call.with_[keys[variable]]) if variable in keys else one.default_value).strip()
        if not context.unread(*at, short) and not context.unread(*at, variable)
    ]
    if missing:
        message = f'{called} needs a value for {listed(missing)}. Give it under "with".'
        span = context.value("nodes", name, "workflow")
        yield Finding("missing-input", message, span, _giving(context, name, call, missing, keys))
    given = {variable: key for variable, key in keys.items() if variable in callee.variables}
    yield from _values(context, name, call, callee, given)


def _giving(context: CheckContext, name: str, call: Call, missing: list[str], keys: dict[str, str]) -> list[Fix]:
    """From this workflow's variables of the same names. One other may be the item."""
    values = {short: f"<{PREFIX}{short}>" for short in missing}
    others = [short for short in missing if PREFIX + short not in context.workflow.variables]
    takes_item = is_for_each(call) and len(others) == 1
    values |= dict.fromkeys(others * takes_item, f"<{PREFIX}item>")
    changes = [Put(("nodes", name, "with", keys.get(PREFIX + short, short)), text) for short, text in values.items()]
    declared = [Put(("variables", PREFIX + short), None, before="sessions") for short in others if not takes_item]
    return [Fix(f"{'Declare and pass' if declared else 'Pass'} {listed(values.values())}", *declared, *changes)]


def _values(context: CheckContext, name: str, call: Call, callee: Workflow, keys: dict[str, str]) -> Iterator[Finding]:
    texts = {variable: as_text(call.with_[key]) for variable, key in keys.items()}
    literal = {variable: text for variable, text in texts.items() if text.strip() and not TOKEN.search(text)}
    faults = dict(value_faults(callee, literal)) if literal else {}
    inference = Inference(context.graph, name, lambda *_: None)
    for variable, key in keys.items():
        path, wanted = ("nodes", name, "with", key), variable_type(callee.variables[variable])
        if variable in literal and variable in faults:
            choices = [as_text(value) for value in wanted.enum or ()]
            fixes = context.respell(path, literal[variable], choices)[1]
            message = faults[variable].replace(quoted(variable), quoted(key), 1)
            yield Finding("not-in-enum" if choices else "wrong-type", message, context.value(*path), fixes)
        elif variable not in literal and _never_fits(given := inference.of_written(call.with_[key]), wanted):
            message = f"The value of {quoted(key)} must be {wanted}, but this is {given}."
            yield Finding("not-in-enum" if given.enum and wanted.enum else "wrong-type", message, context.value(*path))


def _never_fits(given: ValueType, wanted: ValueType) -> bool:
    """A value passes as text, so any may fill a text, and a text may hold any JSON."""
    if given.enum and wanted.enum:
        return {*map(as_text, given.enum)}.isdisjoint(map(as_text, wanted.enum))
    if given.may_be("string", "null") or (wanted.may_be("string") and not wanted.enum):
        return False
    if given.kinds == wanted.kinds == {"array"}:
        return bool(given.item.kinds) and not wanted.item.may_be(*given.item.kinds)
    return not wanted.may_be(*given.kinds) and not (wanted.may_be("string") and given.may_be("number", "boolean"))


def _sessions(context: CheckContext, name: str, call: Call, callee: Workflow | None) -> Iterator[Finding]:
    at, own = ("nodes", name, "sessions"), context.workflow.sessions
    if call.sessions and (is_for_each(call) or context.graph.own_tree(name)):
        why = "its items cannot go on in one conversation" if is_for_each(call) else "a session cannot change its tree"
        key = "forEach" if is_for_each(call) else "workspace"
        message = f'Call {quoted(name)} has "{key}", and {why}. Remove "sessions", and pass texts through "with".'
        yield Finding("bad-shared-session", message, context.key(*at), [Fix("Remove sessions", Remove(at))])
        return
    for inner, outer in call.sessions.items():
        path = (*at, inner)
        if callee and inner not in callee.sessions:
            advice, fixes = context.respell(path, inner, callee.sessions, is_key=True)
            message = f"The workflow {quoted(call.workflow)} has no session {quoted(inner)}. {advice}"
            yield Finding("unknown-session", message.strip(), context.key(*path), fixes)
        if outer not in own and not context.unread("sessions") and not context.unread(*path):
            advice, fixes = context.respell(path, outer, own, 'You can define it under "sessions".')
            message = f"Call {quoted(name)} shares session {quoted(outer)}, which is not defined. {advice}"
            yield Finding("unknown-session", message, context.value(*path), fixes)
        elif callee and inner in callee.sessions and outer in own and not context.has_violation("sessions", outer):
            for lack, fixes in _lacks(callee.sessions[inner], own[outer], outer):
                message = (
                    f"Session {quoted(inner)} of {quoted(call.workflow)} {lack}, but {quoted(outer)} does not, and a "
                    "shared session keeps its own settings."
                )
                related = [(context.key("sessions", outer), "The shared session.")]
                fixes.append(Fix(f"Do not share {outer}", Remove(path if len(call.sessions) > 1 else at)))
                yield Finding("bad-shared-session", message, context.value(*path), fixes, related)


def _lacks(inner: Session, outer: Session, name: str) -> Iterator[tuple[str, list[Fix]]]:
    at = ("sessions", name)
    if inner.workspace != outer.workspace:
        fix = Fix(f"Give {name} workspace: {inner.workspace}", Put((*at, "workspace"), inner.workspace))
        yield f'has "workspace: {inner.workspace}"', [fix]
    if kinds := [kind for kind in inner.deny if kind not in outer.deny]:
        fix = Fix(f"Deny {listed(kinds)} in {name}", Put((*at, "deny"), [*outer.deny, *kinds]))
        yield f"denies {listed(kinds)}", [fix]
    # Each pattern stands in for the names that it matches.
    denied = (one for one in {**inner.skills, **outer.skills} if denying_rule(inner.skills, one) is not None)
    if patterns := [one for one in denied if denying_rule(outer.skills, one) is None]:
        fix = Fix(f"Deny {listed(patterns)} in {name}", *(Put((*at, "skills", one), "deny") for one in patterns))
        yield f"denies the skills {listed(patterns)}", [fix]


def _place(context: CheckContext, name: str, callee: Workflow) -> Iterator[Finding]:
    if callee.workspace != "worktree" or context.workflow.workspace == "worktree" or context.graph.own_tree(name):
        return
    if context.has_violation("nodes", name) or context.has_violation("workspace"):
        return
    span = context.value("nodes", name, "workflow")
    fixes = [
        Fix(f"Give {name} a worktree", Put(("nodes", name, "workspace"), "worktree")),
        Fix("Run on a branch of its own", Put(("workspace",), "worktree")),
    ]
    where = f'Call {quoted(name)} works in your checkout, since the "workspace" of a called file is ignored.'
    advice = 'Give the call or this whole workflow "workspace: worktree".'
    if (graph := context.graph.callee(name)) and restores_main_tree(graph):
        message = f'{where} There its "restore" could take back what you have saved meanwhile. {advice}'
        yield Finding("restore-in-checkout", message, span, fixes)
    else:
        yield Finding("called-in-checkout", f"{where} {advice}", span, fixes)
