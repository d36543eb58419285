"""An agent file: a workspace's `agent-servers.json` or `agent-servers.local.json`, or the user's own."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictBool
from pydantic.alias_generators import to_camel

from specflow_ls.workflow.settings import Settings

# Always defined, unless an agent file gives the id to an agent of its own.
REHEARSAL_AGENT = "rehearsal"
USER_FILE = "~/.agents/agent-servers.json"
TYPE_ALIASES = {"extension": "registry"}  # Zed's earlier word
# Zed once had these built in, so their entries have no type and no command. Each has its id in the registry.
ZED_BUILT_IN = {"claude": "claude-acp", "codex": "codex-acp", "gemini": "gemini"}


class _Entry(BaseModel):
    model_config = ConfigDict(
        frozen=True, alias_generator=to_camel, validate_by_name=True, coerce_numbers_to_str=True, defer_build=True
    )

    cwd: str = Field("", description="Where the agent works, relative to the workspace.")
    env: dict[str, str] = Field({}, description="Added to the agent's environment.", repr=False)
    additional_directories: list[str] = Field([], description="More folders that the agent may use.")

    @property
    def defaults(self) -> Settings:
        """What each session begins with."""
        return Settings()


class _AcpEntry(_Entry):
    default_mode: str = Field("", description="The mode in which each session begins. A step's `modeId` wins.")
    default_model: str = Field("", description="The model with which each session begins. A step's own wins.")
    default_config_options: dict[str, StrictBool | str] = Field(
        {}, description="The options with which each session begins. A step's `configOptions` win."
    )

    mode_id: str = Field("", description="The same as `defaultMode`, by a step's word for it.")
    config_options: dict[str, StrictBool | str] = Field({}, description="The same as `defaultConfigOptions`.")

    @property
    def defaults(self) -> Settings:
        model = {"model": self.default_model} if self.default_model else {}
        return Settings(self.default_mode, {**model, **self.default_config_options}) | Settings(
            self.mode_id, self.config_options
        )


class RegistryAgent(_AcpEntry):
    """An ACP agent from the ACP registry."""

    type: Literal["registry"] = Field(description="How the agent is started.")
    registry_id: str = Field(description="The agent's id in the registry. By default it is the entry's id.")
    installed_version: str = Field("", description="A note of the version in use. It does not pin the version.")


class CustomAgent(_AcpEntry):
    """A program that speaks ACP on stdio."""

    type: Literal["custom"] = Field(description="How the agent is started.")
    command: str = Field(min_length=1, description="The program: a name on PATH, or a path.")
    args: list[str] = Field([], description="The program's arguments.")
    resume_command: list[str] = Field(
        [], description="Opens a session in the agent's own interface: a program and its arguments, with `{sessionId}`."
    )


class HeadlessAgent(_Entry):
    """A program that is started once per turn, and prints its reply."""

    type: Literal["headless"] = Field(description="How the agent is started.")
    command: str = Field(min_length=1, description="The program: a name on PATH, or a path.")
    args_template: list[str] = Field(
        [], description="The arguments. `{{prompt}}` or `{prompt}` is the prompt. With neither, it goes to stdin."
    )
    timeout_ms: int | None = Field(None, ge=0, description="How long a turn may take, in milliseconds.")


AgentEntry = RegistryAgent | CustomAgent | HeadlessAgent
AGENT_TYPES: dict[str, type[AgentEntry]] = {
    "registry": RegistryAgent,
    "custom": CustomAgent,
    "headless": HeadlessAgent,
}


class AgentFile(BaseModel):
    """The agents that workflows may use."""

    model_config = ConfigDict(defer_build=True)

    agent_servers: dict[str, Annotated[AgentEntry, Field(discriminator="type")]] = Field(
        {}, description="The agents, by the id that `agentServerId` names."
    )
