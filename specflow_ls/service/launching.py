"""A debugger's configuration, as an editor's `launch.json` has it."""

from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field, StrictBool, model_validator

from specflow_ls.engine.events import Permissions
from specflow_ls.runs.choices import ALL
from specflow_ls.service.arguments import Argument
from specflow_ls.service.options import DEFAULT_JOBS, RunOptions
from specflow_ls.service.start import Plan, plan_run
from specflow_ls.text import closest, quoted
from specflow_ls.workflow.value_types import as_text
from specflow_ls.workspace.finding import find_workflow, workspace_for
from specflow_ls.workspace.layout import Workspace, find_workspace

# Of the keys that editors add to a configuration, those that look like one of ours.
_EDITORS_OWN = ("args", "modules", "restart", "preLaunchTask", "presentation")


class Lenient(Argument):
    """Debuggers add fields of their own."""

    model_config = ConfigDict(extra="ignore")

    @model_validator(mode="before")
    @classmethod
    def _without_empty_ones(cls, given: Any) -> Any:
        """In Lua and in Lisp, an empty list and an empty map are the same."""
        return (
            {key: one for key, one in given.items() if one not in (None, [], {})} if isinstance(given, dict) else given
        )


class _Configuration(Lenient):
    cwd: str = "."

    @property
    def workspace(self) -> Workspace:
        return find_workspace(folder := Path(self.cwd).resolve(), folder)

    @model_validator(mode="before")
    @classmethod
    def _without_typos(cls, given: Any) -> Any:
        """A misspelt `rehearse` would start a paid run."""
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given if isinstance(given, dict) else ():
            if key not in (*known, *_EDITORS_OWN) and not key.startswith("_") and (meant := closest(key, known)):
                raise ValueError(f"there is no {quoted(key)}, but there is {quoted(meant)}")
        return given


class Launch(_Configuration):
    workflow: str
    variables: dict[str, Any] = Field({})
    rehearse: StrictBool = False
    agent: str | None = None
    model: str | None = None
    permissions: Permissions = "ask"
    jobs: int = Field(DEFAULT_JOBS, ge=1)
    branch: str | None = None
    stop_on_entry: StrictBool = False
    no_debug: StrictBool = False


class Attach(_Configuration):
    run: str = "last"


def plan_launch(launch: Launch) -> tuple[Plan, dict[str, str]]:
    """With the values that it gives."""
    here, name = launch.workspace, launch.workflow
    path = find_workflow(here, str(Path(launch.cwd) / name) if {*name} & {*"./\\"} else name)
    choices = {"agents": launch.agent, "models": launch.model}
    options = RunOptions.among(vars(launch), **{key: {ALL: one} for key, one in choices.items() if one})
    plan = plan_run(workspace_for(path, here), path, options)
    return plan, plan.named({key: as_text(value) for key, value in launch.variables.items()})
