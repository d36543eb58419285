"""A workflow, version 2."""

from collections.abc import Container
from itertools import chain, count
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    ModelWrapValidatorHandler,
    PrivateAttr,
    ValidationInfo,
    WithJsonSchema,
    field_validator,
    model_validator,
)

from specflow_ls.syntax.tree import KeyPath
from specflow_ls.workflow.edge_lists import EdgePlace, expanded
from specflow_ls.workflow.fields import (
    ID_PATTERN,
    LET_PATTERN,
    TAG_PATTERN,
    VARIABLE_PATTERN,
    Amount,
    CommandLine,
    EdgeEnd,
    Flag,
    Guard,
    JsonSchema,
    Model,
    OneOrMore,
    Seconds,
    Text,
    Whole,
    as_json_text,
    keyed_by,
    one_or_more,
    whole_number,
)
from specflow_ls.workflow.mcp_servers import McpServer, McpServers
from specflow_ls.workflow.nodes import NODE_KINDS, Branch, Image, Node

ToolKind = Literal["read", "edit", "delete", "move", "search", "execute", "think", "fetch", "switch_mode", "other"]


class Variable(Model):
    """A value that is given when a run starts."""

    title: Text = Field("", description="A short label, shown when the value is asked for.")
    description: Text = Field("", description="What the value is for.")
    schema_: JsonSchema | None = Field(
        None, alias="schema", description="A JSON Schema for the value, which is then read as JSON unless it is text."
    )
    default_value: Annotated[str, WithJsonSchema({})] = Field("", description="The value used when none is given.")
    required: Flag = Field(True, description="Whether a run needs a value. True unless set to false.")

    @field_validator("default_value", mode="before")
    @classmethod
    def _as_text(cls, value: object, others: ValidationInfo) -> object:
        return value if others.data.get("schema_", {}) is None else as_json_text(value)


class Session(Model):
    """One conversation with an agent. Steps of the same session share its context."""

    agent_server_id: Text = Field(description="The agent, by its id in `agent-servers.json`.")
    fallback: OneOrMore = Field(
        [], description="The agents that take the session over, in turn, when its agent has failed for good."
    )
    restore: Flag = Field(False, description="Take a failed step's changes back before a `fallback` agent gets it.")
    deny: Guard[
        Annotated[list[ToolKind], BeforeValidator(one_or_more, json_schema_input_type=ToolKind | list[ToolKind])]
    ] = Field([], description="Kinds of tool that its agent is refused. Using one without asking fails the step.")
    mcp_servers: McpServers = Field([], description="MCP servers for the agent: a list, or a JSON array in a string.")
    fresh: Flag = Field(False, description="Begin a new conversation at each activation of a step.")
    workspace: Guard[Literal["shared", "read-only", "worktree", "scratch"]] = Field(
        "shared",
        description="Where it works: in the main tree, there without changing it, in a git worktree of its own, or in "
        "a scratch copy that is set to the main tree's content at each activation and is never merged.",
    )
    setup: CommandLine = Field(
        "", description="A command that is run once in a new worktree or scratch tree, which lacks ignored files."
    )
    skills: dict[str, Literal["allow", "deny"]] = Field(
        {}, description="Allows or denies skills by pattern, such as `deploy-*`. The last match wins."
    )
    agent: object = Field(None, description="Ignored. Use `agentServerId`.", json_schema_extra={"deprecated": True})


class Edge(Model):
    """Leads from one node to the next, and may carry text."""

    from_: EdgeEnd = Field(
        alias="from", description="The node that this edge leaves. A list stands for an edge from each."
    )
    to: EdgeEnd = Field(description="The node that this edge leads to. A list stands for an edge to each.")
    branch: Text = Field(
        "",
        description="The branch that takes this edge. From a command, audit or merge, the good one by default. "
        "From a step, `error` is taken when it has failed.",
    )
    when: Guard[Text] = Field("", description="An expression. The edge is taken only if it is true.")
    restore: Flag = Field(False, description="On an `error` edge: take the failed step's changes back first.")
    transmit: Flag = Field(False, description="Deliver the source step's output to the target. Needs `outputTag`.")
    output_tag: Text = Field(
        "",
        description="Names the delivered text: the target reads it as `<specflow_TAG>`.",
        json_schema_extra={"pattern": f"^{TAG_PATTERN}$"},
    )
    carry: Literal["output", "diff", "answer"] = Field(
        "output",
        description="What is transmitted: the source's output, git's diff of its tree since the run began, "
        "or the words of the person who picked this branch.",
    )
    handoff_prompt: Text = Field(
        "", description="Asks the source step's agent to write the delivered text, in place of its output."
    )

    @property
    def key(self) -> tuple[str, str, str]:
        return self.from_, self.branch, self.to

    @property
    def id(self) -> str:
        """Unlike its index, this outlasts edits to other edges."""
        return ">".join(self.key)


class Budget(Model):
    """The run pauses when it has used this much. Play grants as much again."""

    turns: Guard[Whole | None] = Field(None, gt=0, description="Agent turns, counting gates, handoffs and retries.")
    cost_usd: Guard[Amount | None] = Field(
        None, gt=0, description="US dollars, as far as the agents report their cost."
    )
    time: Guard[Seconds | None] = Field(
        None, gt=0, description="How long the run may work, such as `2h`. Waiting for a person does not count."
    )
    when_spent: Literal["pause", "fail"] = Field("pause", description="Whether the run then pauses, or ends in error.")


class Workflow(Model):
    """A graph of steps and gates that coding agents carry out."""

    version: Annotated[Literal[2], BeforeValidator(whole_number)] = Field(description="The format's version: 2.")
    name: Text = Field("", description="A name for people.")
    description: Text = Field("", description="What the workflow is for. Lists of workflows show it.")
    budget: Guard[Budget | None] = Field(None, description="Pauses the run when it has used this much.")
    workspace: Guard[Literal["shared", "worktree"]] = Field(
        "shared", description="Where the whole run works: in your checkout, or on a branch of its own in `.worktrees/`."
    )
    setup: CommandLine = Field(
        "", description="A command that is run once in the run's new worktree, which lacks ignored files."
    )
    variables: dict[str, Variable] = Field(
        {}, description="Values given when a run starts.", json_schema_extra=keyed_by(VARIABLE_PATTERN)
    )
    sessions: dict[str, Session] = Field(
        {}, description="Conversations with agents, by id.", json_schema_extra=keyed_by(ID_PATTERN)
    )
    nodes: dict[str, Annotated[Node, Field(discriminator="kind")]] = Field(
        {},
        description="The nodes, by id. Each has a `kind`.",
        json_schema_extra=keyed_by(ID_PATTERN),
    )
    edges: list[Edge] = Field([], description="The order of the nodes, and the text that passes between them.")
    let: dict[str, Text] = Field(
        {},
        description="Expressions by name, computed at the end for `outputs`.",
        json_schema_extra=keyed_by(LET_PATTERN),
    )
    outputs: dict[str, Text] = Field(
        {}, description="The run's results, by name. A text that is exactly one token keeps its value's type."
    )
    _edge_places: dict[int, EdgePlace] = PrivateAttr({})

    @model_validator(mode="wrap")
    @classmethod
    def _with_each_edge(cls, data: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        if not (isinstance(data, dict) and isinstance(data.get("edges"), list)):
            return validate(data)
        edges, places = expanded(data["edges"])
        (workflow := validate(data | {"edges": edges}))._edge_places = places
        return workflow

    @property
    def edge_places(self) -> dict[int, EdgePlace]:
        """By index, of the edges that come from a list."""
        return self._edge_places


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
