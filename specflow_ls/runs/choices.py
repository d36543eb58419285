"""Which agent each session begins with. A person's choice at the start wins over the workflow's."""

from collections.abc import Mapping

from specflow_ls.refusal import Refusal
from specflow_ls.text import quoted, suggestion
from specflow_ls.workflow.model import Workflow

ALL = ""  # in the place of a session's name


def session_agents(workflow: Workflow, chosen: Mapping[str, str]) -> dict[str, str]:
    return {name: chosen.get(name) or chosen.get(ALL) or one.agent_server_id for name, one in workflow.sessions.items()}


def check_choices(workflow: Workflow, *choices: Mapping[str, str]) -> None:
    for name, value in (item for chosen in choices for item in chosen.items()):
        if name != ALL and name not in workflow.sessions:
            advice = suggestion(name, workflow.sessions) or "It has none."
            raise Refusal(f"The workflow has no session {quoted(name)}. {advice}", "not-found")
        if not value.strip():
            raise Refusal("The name of an agent or a model cannot be empty.", "invalid-input")


def overridden(earlier: Mapping[str, str], later: Mapping[str, str]) -> dict[str, str]:
    """A later choice for all sessions replaces the earlier ones."""
    return dict(later) if ALL in later else {**earlier, **later}
