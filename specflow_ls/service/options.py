"""How a run is to be made, besides its variables. Every front takes its options from here."""

from typing import Any, TypeVar

from pydantic import Field, StrictBool, model_validator

from specflow_ls.engine.events import Permissions
from specflow_ls.service.arguments import Argument, OfRun

DEFAULT_JOBS, DEFAULT_MAX_EDITS = 4, 5

_A = TypeVar("_A", bound=Argument)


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
    """These answer in a person's place, or call for one, so only a person chooses them."""

    permissions: Permissions = "ask"
    never_ask: StrictBool = False
    breakpoints: list[str] = Field([])

    @classmethod
    def among(cls, values: dict[str, Any], **more: Any) -> "RunOptions":
        return options_among(RunOptions, values, **more)


class ContinueOptions(Argument):
    node: str | None = Field(None, alias="from")
    activation: int | None = Field(None, ge=1)
    from_edit: StrictBool = False
    attempt: int | None = Field(None, ge=1)
    restore: StrictBool | None = None  # None leaves the files, unless they have gone back already
    force: StrictBool = False
    stop: StrictBool = False  # a run that is paused or interrupted is stopped first
    with_edits: StrictBool | None = None
    permissions: Permissions | None = None
    agents: dict[str, str] = Field({})
    models: dict[str, str] = Field({})
    breakpoints: list[str] | None = None  # by default, those of the run

    @property
    def goes_back(self) -> bool:
        return self.node is not None or self.from_edit or self.attempt is not None


class Continue(OfRun, ContinueOptions):
    pass


class UndoOptions(Argument):
    """For Redo too."""

    node: str | None = Field(None, alias="to", description="Only the changes from this node on.")
    activation: int | None = Field(None, ge=1, description="Which time that node ran. By default the last.")
    force: StrictBool = Field(False, description="Where lines have changed since, take the other side.")


class TryOptions(Argument):
    """There is an attempt for each agent with each model, so many times."""

    node: str = Field(description="A step, or a gate that an agent decides.")
    activation: int | None = Field(None, ge=1, description="Which time that it ran. By default the last.")
    agents: list[str] = Field([], description="By default, the session's own.")
    models: list[str] = Field([], description="By default, the one that the step would have.")
    times: int = Field(1, ge=1)
    jobs: int = Field(DEFAULT_JOBS, ge=1, description="How many attempts may work at once.")


def options_among(model: type[_A], values: dict[str, Any], **more: Any) -> _A:
    """From the fields of a request or the flags of a command, by their Python names."""
    chosen = {key: value for key, value in (values | more).items() if key in model.model_fields and value is not None}
    return model.model_validate(chosen, by_name=True)
