"""An agent file: `agent-servers.json` or `agent-servers.local.json`."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

# Always defined, unless an agent file gives the id to an agent of its own.
REHEARSAL_AGENT = "rehearsal"


class _Entry(BaseModel):
    model_config = ConfigDict(
        frozen=True, alias_generator=to_camel, validate_by_name=True, coerce_numbers_to_str=True, defer_build=True
    )

    cwd: str = Field("", description="Where the agent works, relative to the workspace.")
    env: dict[str, str] = Field({}, description="Added to the agent's environment.", repr=False)
    additional_directories: list[str] = Field([], description="More folders that the agent may use.")


class RegistryAgent(_Entry):
    """An ACP agent from the ACP registry."""

    type: Literal["registry"] = Field(description="How the agent is started.")
    registry_id: str = Field(description="The agent's id in the registry.")
    installed_version: str = Field("", description="A note of the version in use. It does not pin the version.")


class CustomAgent(_Entry):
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
