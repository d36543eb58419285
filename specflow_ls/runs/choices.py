"""Which agent each session begins with. A person's choice at the start wins over the workflow's."""

from collections.abc import Container, Iterator, Mapping
from typing import NamedTuple

from specflow_ls.refusal import Refusal
from specflow_ls.text import quoted, suggestion
from specflow_ls.workflow.calls import each_call
from specflow_ls.workflow.model import Session, Workflow
from specflow_ls.workflow.nodes import Call, Node, speaking_session
from specflow_ls.workflow.tokens import TOKEN, fill

ALL = ""  # in the place of a session's name


def session_agents(workflow: Workflow, chosen: Mapping[str, str]) -> dict[str, str]:
    return {name: chosen.get(name) or chosen.get(ALL) or one.agent_server_id for name, one in workflow.sessions.items()}


class Speaker(NamedTuple):
    """A session with the agent that some node gives it."""

    name: str  # as `--agent` takes it: `fix/worker` is a session of what `fix` calls
    session: Session
    agent: str | None  # None if only the run will know


def speakers(
    workflow: Workflow, chosen: Mapping[str, str], present: Mapping[str, str] | None = None
) -> Iterator[Speaker]:
    """Of the workflow and all that it calls. `present` has the agents that a run's sessions have by now."""

    def inside(flow: Workflow, prefix: str, around: list[str | None], shared: Container[str]) -> Iterator[Speaker]:
        for name, node in flow.nodes.items():
            is_call = isinstance(node, Call)
            used = node.sessions.values() if isinstance(node, Call) else [speaking_session(node)]
            for own in (own for own in used if own in flow.sessions):
                flag = chosen.get(prefix + own) or chosen.get(ALL)
                named = [] if flag or is_call else _agents_of(node)
                usual = (present or {}).get(prefix + own) or flag
                others = [] if own in shared else [usual] if usual else around or [flow.sessions[own].agent_server_id]
                yield from (Speaker(prefix + own, flow.sessions[own], agent) for agent in named or others)
            if isinstance(node, Call) and node.callee:
                yield from inside(node.callee, f"{prefix}{name}/", _agents_of(node) or around, node.sessions)

    return inside(workflow, "", [], ())


def _agents_of(node: Node) -> list[str | None]:
    """Those that its `agent` may name."""
    written, items = getattr(node, "agent", "").strip(), getattr(node, "for_each", None)
    if not TOKEN.search(written):
        return [written] if written else []
    if isinstance(items, list) and fill(written, {"specflow_item": ""}) == "":
        return [item if isinstance(item, str) and not TOKEN.search(item) else None for item in items]
    return [None]


def check_choices(workflow: Workflow, *choices: Mapping[str, str]) -> None:
    inner = (
        f"{path}/{name}"
        for path, call, callee in each_call(workflow)
        for name in callee.sessions
        if name not in call.sessions
    )
    known = [*workflow.sessions, *inner] if any(choices) else []
    for name, value in (item for chosen in choices for item in chosen.items()):
        if name != ALL and name not in known:
            advice = suggestion(name, known) or "It has none."
            raise Refusal(f"The workflow has no session {quoted(name)}. {advice}", "not-found")
        if not value.strip():
            raise Refusal("The name of an agent or a model cannot be empty.", "invalid-input")


def overridden(earlier: Mapping[str, str], later: Mapping[str, str]) -> dict[str, str]:
    """A later choice for all sessions replaces the earlier ones."""
    return dict(later) if ALL in later else {**earlier, **later}
