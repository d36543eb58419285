"""An ACP agent's requests for a person's word: permissions, elicitation, and the approval of a plan."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from specflow_ls.agents.acp.call_parts import parts_of_call
from specflow_ls.agents.acp.call_watch import CallWatch
from specflow_ls.agents.acp.updates import TurnUpdates
from specflow_ls.agents.json_fields import field, items
from specflow_ls.agents.quirks import PLAN_REQUESTS
from specflow_ls.agents.turn import Request, Response
from specflow_ls.text import flat, quoted
from specflow_ls.workflow.forms import ACCEPT, CANCEL, DECLINE, FormField, shortcuts
from specflow_ls.workflow.question_parts import Part
from specflow_ls.workflow.value_types import as_text

_LARGEST_SHOWN = 5_000_000  # characters. Each question is kept whole in the journal
_LONGEST_TITLE = 200
_LIMITS = ("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems")
UNANSWERED: dict[str, dict[str, Any]] = {
    "session/request_permission": {"outcome": {"outcome": "cancelled"}},
    "elicitation/create": {"action": CANCEL},
    **{method: {"outcome": {"outcome": "cancelled"}} for method in PLAN_REQUESTS},
}


async def put(turn: TurnUpdates, calls: CallWatch, method: str, params: Any) -> dict[str, Any]:
    """`method` is one of UNANSWERED."""
    if method == "elicitation/create":
        return await _elicit(turn, params) or UNANSWERED[method]
    return await (_approve_plan if method in PLAN_REQUESTS else _permit)(turn, calls, params) or UNANSWERED[method]


async def _approve_plan(turn: TurnUpdates, calls: CallWatch, params: Any) -> dict[str, Any] | None:
    """The plan is a message of the reply. Whether the agent may go on with it is a permission like any other."""
    plan = str(field(params, "plan") or "")
    _say_plan(turn, plan)
    title = " ".join(filter(None, ["Go on with the plan", turn.short(field(params, "name"))]))
    labels = {"allow_once": "Accept", "reject_once": "Reject"}
    denial = "switch_mode" if "switch_mode" in calls.rules.denied else None
    choice = await _choose(turn, Request("permission", title, [_text(turn, plan, "Plan")], labels), denial)
    return {"outcome": {"outcome": "accepted" if choice == "allow_once" else "rejected"}} if choice else None


def _say_plan(turn: TurnUpdates, plan: str) -> None:
    turn.reply.end_message()
    if plan.strip() not in turn.reply.unmasked:
        turn.say(plan)
        turn.reply.end_message()


def _text(turn: TurnUpdates, text: str, title: str = "") -> Part:
    return Part(kind="text", title=title, text=turn.secrets.mask(text))


def _titled(turn: TurnUpdates, title: str, whole: str, parts: list[Part]) -> tuple[str, list[Part]]:
    """A title is one short line. It may be all that tells of a command, so whatever that loses becomes a part."""
    whole, line = turn.secrets.mask(whole).strip(), flat(title)
    short = line if len(line) <= _LONGEST_TITLE else f"{line[: _LONGEST_TITLE - 1]}…"
    is_shown = whole in short or any(whole.strip("`") == part.text for part in parts)
    return short, parts if is_shown else [Part(kind="text", text=whole), *parts]


def _within_limit(request: Request) -> Request:
    """What cannot be shown whole cannot be allowed by a person."""
    if (size := sum(len(part.title) + len(part.text) for part in request.parts)) <= _LARGEST_SHOWN:
        return request
    why = f"It has {size:,} characters, and at most {_LARGEST_SHOWN:,} can be shown. So you can only refuse it."
    refusals = {key: label for key, label in request.labels.items() if key.startswith(("reject", DECLINE))}
    withheld = [key for key in request.labels if key not in refusals]
    parts = [Part(kind="text", text=why)]
    return replace(request, parts=parts, labels=refusals or {CANCEL: ""}, fields=[], withheld=withheld)


async def _choose(turn: TurnUpdates, request: Request, denial: str | None) -> str:
    if denial:
        turn.refused = request.title
        turn.listener.report(
            "notice", text=f'Refused, since the session has {quoted(denial)} in "deny": {request.title}'
        )
        return request.refusal or ""
    choice = (await turn.listener.ask(_within_limit(request)) if request.labels else Response(None)).choice or ""
    choice = choice if choice in request.labels else ""
    allowed = choice.startswith("allow")
    turn.refused = turn.refused if allowed else request.title
    turn.listener.report("notice", text=f"{'Allowed' if allowed else 'Refused'}: {request.title}")
    return choice


async def _permit(turn: TurnUpdates, calls: CallWatch, params: Any) -> dict[str, Any] | None:
    # Option ids differ between agents, so an option is called by its kind.
    options: dict[str, dict[str, Any]] = {}
    for place, option in enumerate(items(params, "options"), 1):
        kind = turn.short(option.get("kind"))
        options[f"{kind}_{place}" if kind in options else kind] = option
    call = field(params, "toolCall")
    labels = {choice: turn.secrets.mask(str(option.get("name") or "")) for choice, option in options.items()}
    turn.note_call(call)
    calls.take_request(call)
    if plan := turn.plan_in(call):
        _say_plan(turn, plan)
    known = turn.known_of(call)
    parts = parts_of_call(known, turn.secrets)
    if plan and not any(part.text == turn.secrets.mask(plan) for part in parts):
        given = known["rawInput"] if isinstance(known.get("rawInput"), dict) else {}
        others = {key: value for key, value in given.items() if key != "plan"}
        parts = [_text(turn, plan, "Plan"), *parts_of_call(known | {"rawInput": others}, turn.secrets)]
    title, parts = _titled(turn, turn.title(call), str(known.get("title", "")), parts)
    calls.note_answer(call, is_refused=True)  # until it is allowed, since the request may be withdrawn
    if "allow_once" in options and calls.needs_no_permission(call):
        choice = "allow_once"
        turn.listener.report("notice", text=f"Allowed, since it stays inside run.dir: {turn.title(call)}")
    else:
        choice = await _choose(turn, Request("permission", title, parts, labels), calls.denial(call))
    calls.note_answer(call, is_refused=not choice.startswith("allow"))
    if not choice.startswith("allow"):
        turn.note_call(call, "failed")  # not every agent says so
    return {"outcome": {"outcome": "selected", "optionId": options[choice].get("optionId")}} if choice else None


async def _elicit(turn: TurnUpdates, params: Any) -> dict[str, Any] | None:
    real = {turn.secrets.mask(text): text for text in _texts(params)}
    params = turn.secrets.mask_all(params)
    properties, required = field(params, "requestedSchema", "properties"), field(params, "requestedSchema", "required")
    fields = [
        _form_field(name, about, isinstance(required, list) and name in required)
        for name, about in (properties.items() if isinstance(properties, dict) else ())
        if isinstance(about, dict)
    ]
    url = field(params, "url")
    parts = [_text(turn, f"Open this address yourself, then accept: {url}")] if url else []
    labels = {option: fields[0].titles.get(option, "") for option in shortcuts(fields)} or {ACCEPT: ""}
    labels[DECLINE] = ""
    message, parts = _titled(turn, whole := str(field(params, "message") or ""), whole, parts)
    response = await turn.listener.ask(request := _within_limit(Request("elicitation", message, parts, labels, fields)))
    if request.withheld and response.choice == ACCEPT:  # which a form takes even where it is not among the choices
        response = Response(DECLINE)
    if response.choice != ACCEPT:
        turn.listener.report("notice", text=f"Declined: {message}")
    if response.choice == ACCEPT and fields:
        return {"action": ACCEPT, "content": _put_back(dict(response.values), real)}
    return {"action": response.choice} if response.choice else None


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    for item in (*value, *value.values()) if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _texts(item)


def _put_back(value: Any, real: dict[str, str]) -> Any:
    """An option or a default that the person saw masked goes back as the agent sent it."""
    if isinstance(value, dict):
        return {real.get(key, key): _put_back(item, real) for key, item in value.items()}
    if isinstance(value, list):
        return [_put_back(item, real) for item in value]
    return real.get(value, value) if isinstance(value, str) else value


def _form_field(name: str, about: dict[str, Any], required: bool) -> FormField:
    choices = about["items"] if isinstance(about.get("items"), dict) else about
    options = [option for word in ("oneOf", "anyOf") for option in items(choices, word) if "const" in option]
    if not options and isinstance(values := choices.get("enum"), list):
        names = given if isinstance(given := choices.get("enumNames"), list) else []
        options = [{"const": value, "title": title} for value, title in zip_longest(values, names[: len(values)])]
    by_value = {as_text(option["const"]): option for option in options}
    return FormField(
        name=name,
        type=str(about.get("type", "string")),
        title=str(about.get("title") or ""),
        description=str(about.get("description") or ""),
        required=required,
        options=list(by_value),
        titles={key: str(one["title"]) for key, one in by_value.items() if one.get("title") not in (None, "", key)},
        descriptions={key: str(one["description"]) for key, one in by_value.items() if one.get("description")},
        default=about.get("default"),
        limits={word: about[word] for word in _LIMITS if isinstance(about.get(word), int | float)},
    )
