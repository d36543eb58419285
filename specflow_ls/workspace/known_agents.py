"""Agent programs that are known to speak ACP."""

from dataclasses import dataclass


@dataclass(frozen=True)
class KnownProgram:
    id: str
    command: str
    args: tuple[str, ...] = ()


KNOWN_PROGRAMS = (
    KnownProgram("opencode", "opencode", ("acp",)),
    KnownProgram("claude-acp", "claude-agent-acp"),
    KnownProgram("codex-acp", "codex-acp"),
    KnownProgram("gemini", "gemini", ("--acp",)),
    KnownProgram("qwen-code", "qwen", ("--acp",)),
)
