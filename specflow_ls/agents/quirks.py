"""What single agents do differently from the protocol, or add to it. No other module names an agent for that."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from specflow_ls.agents.json_fields import field, items, tokens_in


@dataclass(frozen=True)
class Restart:
    """The message under way is void, and the model begins it again."""

    message_id: str = ""  # if the agent names the message


@dataclass(frozen=True)
class ModeNote:
    """The update is no part of the reply: it says that the mode has changed."""

    mode: str


@dataclass(frozen=True)
class ModelHealth:
    failed: bool


@dataclass(frozen=True)
class Tokens:
    """Of one model request."""

    count: int


@dataclass(frozen=True)
class OwnTurn:
    """The update belongs to a turn that the agent began by itself."""


Signal = Restart | ModeNote | ModelHealth | Tokens | OwnTurn


@dataclass(frozen=True)
class Quirks:
    # An agent is known by its id in `known_agents`, or by the name or a login method that it gives in `initialize`.
    id: str = ""
    name: str = ""
    login_method: str = ""

    env: tuple[tuple[str, str], ...] = ()  # unless the user sets them
    reads_files_itself: bool = False
    takes_links_literally: bool = False  # it does not percent-decode them
    folder_argument: str = ""  # opens one more folder, for one that keeps to its own and ignores ACP's way to add any
    unannounced_commands: tuple[str, ...] = ()
    fork_cost_starts_at_zero: bool = False
    null_usage_is_zero: bool = False
    session_meta: Callable[[Mapping[str, str]], dict[str, Any]] | None = None  # given the `env` that its process lacks
    own_updates: str = ""  # a method whose `message` is read like an update
    acp_argument: str = ""  # the subcommand that makes it speak ACP. Its login takes that place
    login_status_args: tuple[str, ...] = ()  # for one that opens sessions with no login. They print `loggedIn` in JSON
    error_as_reply: re.Pattern[str] | None = None

    # These two cannot be mistaken for anything else, so they are understood from any agent, forks and wrappers too.
    signals: Callable[[Any], Iterator[Signal]] | None = None
    plan_request: str = ""  # a method by which it hands over a plan, and waits for approval


def _claude(update: Any) -> Iterator[Signal]:
    if field(update, "_meta", "_claude/origin", "kind") == "task-notification":
        yield OwnTurn()
    if message_id := field(update, "abandoned_blocks", "api_message_id"):
        yield Restart(str(message_id))


def _claude_session(env: Mapping[str, str]) -> dict[str, Any]:
    # Only its raw stream says that a broken message was given up. A prompt suggestion is a paid request after a turn.
    options = {"env": dict(env), "promptSuggestions": False}
    return {"claudeCode": {"options": options, "emitRawSDKMessages": [{"type": "stream_event"}]}}


def _codex(update: Any) -> Iterator[Signal]:
    # It gives a model's failure as the reply, and ends the turn as usual.
    if (status := field(update, "_meta", "codex", "threadStatus", "type")) in ("systemError", "active"):
        yield ModelHealth(failed=status == "systemError")
    if field(update, "_meta", "codex", "error", "willRetry") is True:
        yield Restart()


def _gemini(update: Any) -> Iterator[Signal]:
    # A thought says so at once, and then the first chunk of the new message, if one comes.
    is_chunk = field(update, "sessionUpdate") == "agent_message_chunk"
    if field(update, "_meta", "reset" if is_chunk else "retry") is True:
        yield Restart()
    if is_chunk and (note := re.fullmatch(r"\[MODE_UPDATE\] (\w+)", str(field(update, "content", "text")))):
        yield ModeNote(note[1])


def _qwen(update: Any) -> Iterator[Signal]:
    if (count := tokens_in(field(update, "_meta", "usage"))) is not None:
        yield Tokens(count)


QUIRKS = (
    Quirks(
        "claude-acp",
        name="@agentclientprotocol/claude-agent-acp",
        # A background shell does not hold its turn open, so the step would end before its work does.
        env=(("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1"),),
        fork_cost_starts_at_zero=True,
        session_meta=_claude_session,
        own_updates="_claude/sdkMessage",
        login_status_args=("--cli", "auth", "status", "--json"),
        signals=_claude,
    ),
    Quirks("codex-acp", name="@agentclientprotocol/codex-acp", null_usage_is_zero=True, signals=_codex),
    Quirks(
        "cursor",
        login_method="cursor_login",
        # A lost connection comes as the reply, or as its last paragraph, and the turn ends as usual.
        error_as_reply=re.compile(r"\A\s*Error: RetriableError:.*|^Error: (?:\w*RetriableError|T):.*(?=\s*\Z)", re.M),
        plan_request="cursor/create_plan",
    ),
    Quirks(
        "gemini",
        name="gemini-cli",
        reads_files_itself=True,  # it takes our "not found" for a failure, and so could create no file
        takes_links_literally=True,
        folder_argument="--include-directories",
        signals=_gemini,
    ),
    Quirks("opencode", name="OpenCode", acp_argument="acp", unannounced_commands=("compact",)),
    Quirks("qwen-code", signals=_qwen),
)
LOGIN_STATUS = "_auth/status_update"  # a notification of Claude and Codex
PLAN_REQUESTS = [quirks.plan_request for quirks in QUIRKS if quirks.plan_request]


def quirks_of(known_id: str, greeting: Any = None) -> Quirks:
    """`greeting` is the agent's answer to `initialize`."""
    name, logins = field(greeting, "agentInfo", "name"), [one.get("id") for one in items(greeting, "authMethods")]
    for quirks in QUIRKS:
        if (quirks.name and quirks.name == name) or (quirks.login_method and quirks.login_method in logins):
            return quirks
    return next((quirks for quirks in QUIRKS if quirks.id == known_id), Quirks())


def default_env(known_id: str, inherited: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in quirks_of(known_id).env if name not in inherited}


def signals_in(update: Any) -> list[Signal]:
    return [signal for quirks in QUIRKS if quirks.signals for signal in quirks.signals(update)]
