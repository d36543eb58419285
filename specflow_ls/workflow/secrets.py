"""Which values are secrets, and what stands in their place."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote

from specflow_ls.workflow.calls import variable_of, with_callees
from specflow_ls.workflow.mcp_servers import McpServer
from specflow_ls.workflow.model import Workflow
from specflow_ls.workflow.nodes import Call, Command
from specflow_ls.workflow.tokens import PREFIX, TOKEN, fill, token_name
from specflow_ls.workflow.value_types import as_text

# A mask names its variable, so that a failure can, and so that no typed "[masked]" is taken for one.
MASK = re.compile(r"\[masked:([\w.-]+)\]", re.ASCII)
SECRET_NAME = re.compile(
    r"key|token|secret|passw|credential|cookie|headers|authorization|(^|[_-])(pat|pass|auth)([_-]|$)", re.IGNORECASE
)
_INHERITED_NAME = re.compile("(_KEY|_TOKEN|_SECRET|PASSWORD)$")
_PASSWORD_NAME = re.compile("pass|secret", re.IGNORECASE)
# Masking `USE_KEYRING=true`, `TOKEN=$GH_TOKEN` or `MAX_TOKENS=4096` would only garble ordinary text.
_NO_SECRET = re.compile(r"|(?i:true|false|null|none|yes|no|on|off)|[01]|\$[A-Z_][A-Z0-9_]*|\$\{\w+\}")
_SETTING = re.compile(r".{0,3}|\d{1,6}")
_COMMON = re.compile(r".{0,7}|[A-Za-z][a-z]{0,14}|[A-Z]{1,15}|\d{1,11}", re.DOTALL)
_SHORTEST_INHERITED, _SHORTEST_PART = 12, 16
_URL_PASSWORD = re.compile(r"://[^/:\s]*:([^/\s]+)@")
_URL_TOKEN = re.compile(r"://(?=[\w-]*\d)([\w-]{20,})@")  # in the place of the user's name
_URL_PARAMETER = re.compile(r"[?&]([\w-]+)=([^&#\s]+)")
_CREDENTIALS = re.compile(r"\b(?:bearer|basic|token) +([^\s,;]+)", re.IGNORECASE)
_KEY_OPTION = re.compile(r"\0--([\w-]*(?:key|token|secret|password))[=\0](?=[\w+=-]*\d)([\w+=-]{12,})(?=\0)")
_PAIR = re.compile(r"(?:^|[;,\n]) *([\w-]+)(?:=|: )([^\s;,]+)")  # of a cookie, or a list of headers


class Secret(NamedTuple):
    name: str
    value: str
    is_common: bool  # short, or an ordinary word: it is masked only beside its name and in URLs


def mask_for(name: str) -> str:
    return f"[masked:{re.sub(r'[^A-Za-z0-9_.-]', '_', name) or '_'}]"


def could_be(masked: str, text: str) -> bool:
    """Whether masking could have made `masked` of `text`."""
    first, *rest = MASK.split(masked)[::2]
    if not (rest and text.startswith(first) and text.endswith(rest[-1])):
        return masked == text
    place = len(first)
    for piece in rest:
        if (place := text.find(piece, place + 1)) < 0:
            return False
        place += len(piece)
    return True


def is_secret(name: str, value: str) -> bool:
    """As a whole. Any other value may still hold a URL with a password."""
    if not SECRET_NAME.search(name) or _NO_SECRET.fullmatch(value := value.strip()):
        return False
    return bool(_PASSWORD_NAME.search(name) or not _SETTING.fullmatch(value))


def secrets_in(pairs: Iterable[tuple[str, str]]) -> Iterator[Secret]:
    """Of variables or headers that somebody has set for a process."""
    for name, value in pairs:
        yield from _in_urls(name, value)
        if is_secret(name, value):
            yield from as_secrets(name, value)


def as_secrets(name: str, value: str) -> list[Secret]:
    """Whatever its name."""
    return [_secret(name, part) for part in (value.strip(), *_parts(value))]


def inherited_secrets(env: Mapping[str, str]) -> Iterator[Secret]:
    """A shell has many variables that merely sound secret, so the rule for names is narrower."""
    for name, value in env.items():
        if not _INHERITED_NAME.search(name):
            yield from _in_urls(name, value)
        elif len(value) >= _SHORTEST_INHERITED:
            yield from secrets_in([(name, value)])
        elif is_secret(name, value):
            yield Secret(name, value.strip(), is_common=True)


def server_secrets(servers: Iterable[McpServer]) -> Iterator[Secret]:
    for server in servers:
        yield from secrets_in((one.name, one.value) for one in (*server.env, *server.headers))
        for text in (server.url, *server.args):
            yield from _in_urls(f"{server.name}.url", text)
        yield from argument_secrets(server.args)


def argument_secrets(arguments: Iterable[str]) -> Iterator[Secret]:
    """As in `--api-key VALUE`. Most options that sound secret take a name or a path, so the rule is narrow."""
    for option, value in _KEY_OPTION.findall("\0".join(["", *arguments, ""])):
        yield _secret(option, value)


def command_secrets(command: Command, values: Mapping[str, str]) -> Iterator[Secret]:
    """`values` are those of its tokens, as far as they are known yet."""
    filled = ((name, fill(text, values)) for name, text in command.env.items())
    yield from (secret for secret in secrets_in(filled) if not TOKEN.search(secret.value))
    for token, name in secret_tokens(command).items():
        if _is_secret_token(name, value := values.get(token, "")):
            yield from as_secrets(name, value)


def secret_tokens(command: Command) -> dict[str, str]:
    """The tokens whose text becomes a secret or a part of one, each with the name in `env` that gets it."""
    found: dict[str, str] = {}
    for name, text in command.env.items():
        for part in [text] if SECRET_NAME.search(name) else [secret.value for secret in _in_urls(name, text)]:
            found |= dict.fromkeys(map(token_name, TOKEN.finditer(part)), name)
    return found


def _is_secret_token(name: str, value: str) -> bool:
    """For one of `secret_tokens`. Under a name that is not secret, it is a URL's password."""
    return is_secret(name if SECRET_NAME.search(name) else "password", value)


def commands_of(
    workflow: Workflow, known: dict[int, list[tuple[str, Command]]] | None = None
) -> list[tuple[str, Command]]:
    """Those that have an `env`, by id. A call stands for those that it calls, with its `with` filled in."""
    known = {} if known is None else known
    if id(workflow) not in known:
        found = known[id(workflow)] = []
        for name, node in workflow.nodes.items():
            if type(node) is Command and node.env:
                found.append((name, node))
            elif type(node) is Call and node.callee:
                envs = {_inlined(node, node.callee, one): None for _, one in commands_of(node.callee, known)}
                found += [
                    (name, Command.model_construct(kind="command", run="", env=dict(env), let=node.let)) for env in envs
                ]
    return known[id(workflow)]


def _inlined(call: Call, callee: Workflow, command: Command) -> tuple[tuple[str, str], ...]:
    """Its `env` in the caller's tokens. Any token of the callee's own becomes one that means nothing."""
    values = {name: variable.default_value for name, variable in callee.variables.items()}
    values |= {variable_of(key, callee): as_text(value) for key, value in call.with_.items()}
    return tuple(
        (name, TOKEN.sub(lambda token: values.get(token_name(token), f"<{PREFIX}.>"), text))
        for name, text in command.env.items()
    )


def workflow_secrets(workflow: Workflow, values: Mapping[str, str]) -> Iterator[Secret]:
    """All that its text holds, and what it makes of these values of its variables."""
    values = {name: variable.default_value for name, variable in workflow.variables.items()} | dict(values)
    for _, command in commands_of(workflow):
        yield from command_secrets(command, values)
    for session in (session for one in with_callees(workflow) for session in one.sessions.values()):
        yield from server_secrets(session.mcp_servers)


def shown_values(workflow: Workflow, values: Mapping[str, str]) -> dict[str, str]:
    """With a mask for each variable that feeds a secret, however short its value is."""
    return dict(values) | {
        token: mask_for(name)
        for _, command in commands_of(workflow)
        for token, name in secret_tokens(command).items()
        if _is_secret_token(name, values.get(token, ""))
    }


def _secret(name: str, value: str) -> Secret:
    return Secret(name, value, _COMMON.fullmatch(value) is not None)


def _in_urls(name: str, text: str) -> Iterator[Secret]:
    if "://" in text:
        found = [*_URL_PASSWORD.findall(text), *_URL_TOKEN.findall(text)]
        found += [value for key, value in _URL_PARAMETER.findall(text) if is_secret(key, value)]
        for value in (value for value in found if not _NO_SECRET.fullmatch(value)):
            yield from (_secret(name, spelling) for spelling in (value, unquote(value)) if spelling.strip())


def _parts(value: str) -> Iterator[str]:
    """What is printed apart from the rest: the x of `Bearer x`, a field of JSON, the lines of a key in a diff."""
    with suppress(ValueError, RecursionError):
        if isinstance(fields := json.loads(value), dict):
            texts = ((key, text) for key, text in fields.items() if isinstance(text, str))
            yield from (secret.value for secret in secrets_in(texts))
            return
    yield from (found for found in _CREDENTIALS.findall(value) if not _NO_SECRET.fullmatch(found))
    for key, text in _PAIR.findall(value):
        looks_random = len(text) >= _SHORTEST_PART and "/" not in text  # unlike a media type or a path
        if not _COMMON.fullmatch(text) and (SECRET_NAME.search(key) or looks_random):
            yield text
    yield from (line for line in map(str.strip, value.splitlines()) if len(line) >= _SHORTEST_PART)
