"""A workflow, version 2."""

from collections.abc import Container
from itertools import chain, count
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from specflow_ls.syntax.tree import KeyPath
from specflow_ls.workflow.fields import (
    ID_PATTERN,
    TAG_PATTERN,
    VARIABLE_PATTERN,
    Amount,
    Flag,
    Model,
    OptionValue,
    Seconds,
    Text,
    Whole,
    keyed_by,
    whole_number,
)
from specflow_ls.workflow.mcp_servers import McpServer, McpServers


class Variable(Model):
    """A value that is given when a run starts."""

    title: Text = Field("", description="A short label, shown when the value is asked for.")
    description: Text = Field("", description="What the value is for.")
    default_value: Text = Field("", description="The value used when none is given.")
    required: Flag = Field(True, description="Whether a run needs a value. True unless set to false.")


class Session(Model):
    """One conversation with an agent. Steps of the same session share its context."""

    agent_server_id: Text = Field(description="The agent, by its id in `agent-servers.json`.")
    mcp_servers: McpServers = Field([], description="MCP servers for the agent: a list, or a JSON array in a string.")
    fresh: Flag = Field(False, description="Begin a new conversation at each activation of a step.")
    agent: object = Field(None, description="Ignored. Use `agentServerId`.", json_schema_extra={"deprecated": True})


class Image(Model):
    """An image that is sent with the prompt."""

    path: Text = Field(description="The image file, relative to the workspace.")
    label: Text = Field("", description="A name for the image.")
    mime_type: Text = Field("", description="The image's type. By default it follows from the file name.")


class Branch(Model):
    """One way out of a gate."""

    label: Text = Field("", description="A name for people and for the deciding agent.")
    description: Text = Field("", description="When to pick this branch.")
    max_traversals: Whole | None = Field(
        None, description="How often this branch may be taken in a whole run.", json_schema_extra={"minimum": 1}
    )
    when_spent: Text = Field(
        "", description="The branch to take when this one is picked but spent. Without it the run asks a person."
    )


class _Node(Model):
    title: Text = Field("", description="A name for people.")
    alias: Text = Field("", description="A short mark, such as `01`.")


class Start(_Node):
    """Where a run begins. A workflow may have several."""

    kind: Literal["start"] = Field(description="What this node is.")


class End(_Node):
    """Where a run ends."""

    kind: Literal["end"] = Field(description="What this node is.")
    outcome: Literal["success", "failure"] = Field(
        "success", description="Whether a run that gets here is a success or an error."
    )


class Step(_Node):
    """One prompt to an agent."""

    kind: Literal["step"] = Field(description="What this node is.")
    session: Text = Field(description="The session that takes this step.")
    prompt: Text = Field("", description="What the agent is asked. `<specflow_…>` tokens are replaced.")
    pause_after_run: Flag = Field(False, description="Pause the run after this step, until Play.")
    paths: list[Text] = Field([], description="Files and folders to attach, relative to the workspace.")
    images: list[Image] = Field([], description="Images to attach.")
    mode_id: Text = Field("", description="The agent's mode, from this step on.")
    config_options: dict[str, OptionValue] = Field(
        {}, description="The agent's options, such as `model`, from this step on."
    )
    timeout: Seconds | None = Field(
        None, gt=0, description="How long a turn may take, such as `90s` or `20m`. Waiting for a person does not count."
    )
    retries: Whole = Field(0, ge=0, description="How often a failed turn is tried again.")
    locked: Flag = Field(False, description="A mark for graphical editors. It does not affect a run.")


class Gate(_Node):
    """Picks a branch, based on the output of the step before it."""

    kind: Literal["gate"] = Field(description="What this node is.")
    decision_criteria: Text = Field("", description="How to choose. `<specflow_input>` is the step's output.")
    decided_by: Literal["agent", "human"] = Field("agent", description="Who picks the branch.")
    branches: dict[str, Branch] = Field({}, description="The choices, by id.", json_schema_extra=keyed_by(ID_PATTERN))
    config_options: dict[str, OptionValue] = Field({}, description="The agent's options, for this decision only.")
    pause_after_run: Flag = Field(False, description="Pause the run after the decision, until Play.")


Node = Start | End | Step | Gate
NODE_KINDS: dict[str, type[Node]] = {"start": Start, "step": Step, "gate": Gate, "end": End}


class Edge(Model):
    """Leads from one node to the next, and may carry text."""

    from_: Text = Field(alias="from", description="The node that this edge leaves.")
    to: Text = Field(description="The node that this edge leads to.")
    branch: Text = Field("", description="The branch of the gate that takes this edge.")
    transmit: Flag = Field(False, description="Deliver the source step's output to the target. Needs `outputTag`.")
    output_tag: Text = Field(
        "",
        description="Names the delivered text: the target reads it as `<specflow_TAG>`.",
        json_schema_extra={"pattern": f"^{TAG_PATTERN}$"},
    )
    handoff_prompt: Text = Field(
        "", description="Asks the source step's agent to write the delivered text, in place of its output."
    )


class Budget(Model):
    """The run pauses when it has used this much. Play grants as much again."""

    turns: Whole | None = Field(None, gt=0, description="Agent turns, counting gates, handoffs and retries.")
    cost_usd: Amount | None = Field(None, gt=0, description="US dollars, as far as the agents report their cost.")


class Workflow(Model):
    """A graph of steps and gates that coding agents carry out."""

    version: Annotated[Literal[2], BeforeValidator(whole_number)] = Field(description="The format's version: 2.")
    name: Text = Field("", description="A name for people.")
    budget: Budget | None = Field(None, description="Pauses the run when it has used this much.")
    variables: dict[str, Variable] = Field(
        {}, description="Values given when a run starts.", json_schema_extra=keyed_by(VARIABLE_PATTERN)
    )
    sessions: dict[str, Session] = Field(
        {}, description="Conversations with agents, by id.", json_schema_extra=keyed_by(ID_PATTERN)
    )
    nodes: dict[str, Annotated[Node, Field(discriminator="kind")]] = Field(
        {}, description="Starts, steps, gates and ends, by id.", json_schema_extra=keyed_by(ID_PATTERN)
    )
    edges: list[Edge] = Field([], description="The order of the nodes, and the text that passes between them.")


def model_at(path: KeyPath, kind: str | None) -> type[Model] | None:
    """The model of the map at `path`. Under `nodes`, `kind` is that node's kind."""
    match path:
        case ():
            return Workflow
        case ("budget",):
            return Budget
        case ("variables", str()):
            return Variable
        case ("sessions", str()):
            return Session
        case ("sessions", str(), "mcpServers", int()):
            return McpServer
        case ("nodes", str()):
            return NODE_KINDS.get(kind or "")
        case ("nodes", str(), "branches", str()):
            return Branch
        case ("nodes", str(), "images", int()):
            return Image
        case ("edges", int()):
            return Edge
    return None


def free_name(wanted: str, taken: Container[str], joiner: str = "-") -> str:
    numbered = (f"{wanted}{joiner}{number}" for number in count(2))
    return next(name for name in chain([wanted], numbered) if name not in taken)
