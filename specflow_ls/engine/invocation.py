"""A command with its tokens replaced. A value is one argument or a part of one, and is never read again."""

from typing import NamedTuple

from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import Address
from specflow_ls.engine.evaluation import EvaluationError
from specflow_ls.engine.names import Names, Reader
from specflow_ls.engine.replies import read_whole
from specflow_ls.engine.state import State
from specflow_ls.text import BOM, listed, quoted
from specflow_ls.workflow.fields import seconds
from specflow_ls.workflow.nodes import Command, Wait
from specflow_ls.workflow.secrets import MASK
from specflow_ls.workflow.tokens import PREFIX, TOKEN, delivered_tokens, fill, texts_of, token_name


class Invocation(NamedTuple):
    run: str | list[str]
    env: dict[str, str]
    stdin: str
    values: dict[str, str]  # of the tokens in its arguments and `env`


def invocation(state: State, name: Address, node: Command, *, is_shown: bool = False) -> Invocation:
    """Raises EvaluationError if a name in its arguments or `env` has no value."""
    names = Names(state, name)
    reader: Reader = "shown" if is_shown else "program"
    values = names.tokens(reader, argument_texts(node), as_arguments=True)
    return Invocation(
        node.run if isinstance(node.run, str) else [fill(part, values) for part in node.run],
        {key: fill(text, values) for key, text in node.env.items()},
        fill(node.stdin, names.tokens(reader, [node.stdin])),
        values,
    )


def argument_texts(node: Command) -> list[str]:
    return [text for path, text in texts_of(node).items() if path != ("stdin",)]


def empty_values(state: State, name: Address, node: Command) -> list[str]:
    """A sentence for each tag in its arguments that nothing has delivered."""
    at, used = state.node(name), {token_name(token) for text in argument_texts(node) for token in TOKEN.finditer(text)}
    tags = (token for token in delivered_tokens(at.scope.graph, at.id) if token not in state.variables(at.scope))
    lacking = (token for token in tags if token in used and token.removeprefix(PREFIX) not in at.delivered)
    return [f"Command {quoted(name)} ran with <{token}> empty, since no edge had delivered it." for token in lacking]


def why_spoiled(state: State, name: Address, node: Command, values: dict[str, str]) -> str | None:
    """Only an output can have been masked. A variable, or the workflow's own text, is as it was typed."""
    values = Names(state, name).tokens("program", [node.stdin]) | values
    typed = {} if state.node(name).scope.call else state.record.header.variables
    for (field, *_), text in texts_of(node).items():
        for token in (token for token in map(token_name, TOKEN.finditer(text)) if token not in typed):
            if names := sorted(state.masked.intersection(MASK.findall(values.get(token, "")))):
                return (
                    f"It was not run, because its {quoted(str(field))} would get a mask in place of a secret: "
                    f"<{token}> held the value of {listed(names)}. "
                    'Give a command its secrets through "env". Give a variable that is no secret another name.'
                )
    return None


def wait_seconds(state: State, name: Address, node: Wait) -> float:
    text = fill(node.duration, Names(state, name).tokens("shown", [node.duration], as_arguments=True)).strip()
    try:
        return seconds(text) if text else 0
    except ValueError as error:
        raise EvaluationError(f'Its "duration" must be {error}, but it is {quoted(text)}.') from error


def held_to_schema(node: Command, checked: ev.Checked, stdout: str) -> ev.Checked:
    """JSON that fits is the output, whatever the exit code. Anything else takes `fail`, and is no JSON to any name."""
    if node.output_schema is None:
        return checked
    text, faults = read_whole(stdout.removeprefix(BOM), node.output_schema)
    if not faults:
        return checked.model_copy(update={"output": text})
    if checked.branch != node.GOOD:  # it has said itself what is wrong
        return checked
    fault = f'Its stdout does not fit "outputSchema": {"; ".join(faults)}.'
    output = f"{checked.output.rstrip()}\n{fault}".lstrip()
    return checked.model_copy(update={"branch": node.BAD, "reason": fault, "output": output})
