"""How a run is to be made, besides its variables. Every front takes its options from here."""

from typing import Any

from pydantic import Field, StrictBool, model_validator

from specflow_ls.engine.events import Permissions
from specflow_ls.service.arguments import Argument

DEFAULT_JOBS, DEFAULT_MAX_EDITS = 4, 5


class DelegatedOptions(Argument):
    """Those that an agent may choose too."""

    rehearse: StrictBool = Field(False, description="Use scripted replies: no model, no command, no change.")
    jobs: int = Field(DEFAULT_JOBS, ge=1, description="How many nodes may work at once.")
    branch: str | None = Field(None, description="For a workflow with `workspace: worktree`. By default a new one.")
    agents: dict[str, str] = Field(
        {}, description="Agents in place of the workflow's, by session. An empty name stands for all."
    )
    models: dict[str, str] = Field(
        {}, description="Models in place of the workflow's, by session. An empty name stands for all."
    )
    dynamic: StrictBool = Field(False, description="Pause after every node, so that you can look, edit and play.")
    supervisor: str | None = Field(None, description="An agent that looks and edits at those pauses.")
    max_edits: int | None = Field(None, ge=0, description=f"For the supervisor. By default {DEFAULT_MAX_EDITS}.")

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        return {key: value for key, value in given.items() if value is not None} if isinstance(given, dict) else given


class RunOptions(DelegatedOptions):
    """These two answer in a person's place, so only a person chooses them."""

    permissions: Permissions = "ask"
    never_ask: StrictBool = False

    @classmethod
    def among(cls, values: dict[str, Any], **more: Any) -> "RunOptions":
        """From the fields of a request or the flags of a command, by their Python names."""
        chosen = {key: value for key, value in (values | more).items() if key in RunOptions.model_fields}
        return RunOptions.model_validate(chosen, by_name=True)
