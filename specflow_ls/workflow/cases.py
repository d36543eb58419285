"""A workflow's test file."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Discriminator, Field, Tag, WithJsonSchema

from specflow_ls.syntax.tree import KeyPath
from specflow_ls.workflow.fields import Flag, JsonValue, Model, Text, Whole, as_json_text

FORMS = ("(short)", "(long)")  # of a reply. pydantic puts these into the path of an error


class Reply(Model):
    """One reply, in full."""

    branch: Text = Field("", description="The branch that the node picks.")
    text: Text = Field("", description="What the agent says, the command prints, or the person writes.")
    value: JsonValue = Field(
        None, alias="json", description="A value that the agent gives as JSON, or the outputs of a call."
    )
    exit_code: Whole | None = Field(
        None,
        description="A command's exit code, by default 0 for `pass` and 1 for `fail`, or a failed call's.",
    )
    error: Text = Field("", description="Makes the turn, command or call break down, with this message.")


def _listed(value: object) -> object:
    return value if isinstance(value, list) else ["" if value is None else value]


_Reply = Annotated[
    Annotated[Text, Tag(FORMS[0])] | Annotated[Reply, Tag(FORMS[1])],
    Discriminator(lambda value: FORMS[isinstance(value, dict | Reply)]),
]
Replies = Annotated[list[_Reply], BeforeValidator(_listed, json_schema_input_type=_Reply | list[_Reply])]
Texts = Annotated[list[Text], BeforeValidator(_listed, json_schema_input_type=Text | list[Text])]


class Expectation(Model):
    """What must hold afterwards. Without `status`, `error`, `exitCode` or `path`, the run must be a success."""

    status: Literal["success", "error", "paused"] | None = Field(None, description="How the run ends.")
    path: list[Text] | None = Field(
        None, description="The nodes that run, in order. Starts, ends and what is inside a node may be left out."
    )
    prompts: dict[str, Texts] = Field({}, description="By address: texts that some prompt of it contains.")
    not_in_prompts: dict[str, Texts] = Field({}, description="By address: texts that no prompt of it contains.")
    merged: dict[str, list[Whole]] = Field(
        {}, description="By address of a merge with `items`: the indexes of those that it last took, in order."
    )
    error: Text = Field("", description="A text that the run's error contains.")
    outputs: dict[str, JsonValue] = Field({}, description="The values that the run's `outputs` have, by name.")
    exit_code: Whole | None = Field(None, description="The `exitCode` of the failure end that the run gets to.")


class Case(Model):
    """One run of the real scheduler, with scripted replies."""

    variables: dict[str, Annotated[str, BeforeValidator(as_json_text), WithJsonSchema({})]] = Field(
        {}, description="Values, by name. `task` stands for `specflow_task`."
    )
    replies: dict[str, Replies] = Field(
        {}, description="By address, used in turn with the last repeating. For a node with branches, a branch id."
    )
    handoffs: dict[str, Texts] = Field({}, description="By address: the handoffs and diffs on the edges that leave it.")
    answers: dict[str, Replies] = Field(
        {}, description="By address: a person's choices at a spent branch or a step's question, each used once."
    )
    never_ask: Flag = Field(False, description="As `--never-ask`.")
    expect: Expectation = Field(Expectation(), description="What must hold afterwards.")


class Suite(Model):
    """The tests of the workflow that has this file's id."""

    cases: dict[str, Case] = Field(description="The cases, by name.")


def case_model_at(path: KeyPath) -> type[Model] | None:
    match path:
        case ():
            return Suite
        case ("cases", str()):
            return Case
        case ("cases", str(), "expect"):
            return Expectation
        case ("cases", str(), "replies" | "answers", str()) | ("cases", str(), "replies" | "answers", str(), int()):
            return Reply
    return None
