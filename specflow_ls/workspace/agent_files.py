"""Reads and changes the agent files: a workspace's two, and the user's own, which serves every workspace."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from specflow_ls.checks.agent_files import check_agent_file
from specflow_ls.checks.context import KnownAgents
from specflow_ls.checks.finding import Finding
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.jsonc import Jsonc
from specflow_ls.syntax.lines import Lines
from specflow_ls.syntax.tree import Span
from specflow_ls.text import BOM, quoted
from specflow_ls.workflow.agent_capabilities import AgentCapabilities
from specflow_ls.workflow.agent_file import USER_FILE, AgentEntry, RegistryAgent
from specflow_ls.workflow.agent_reading import (
    Fault,
    agent_lists,
    merged_entries,
    parse_agent_file,
    read_entry,
    written_agents,
)
from specflow_ls.workspace.agent_cache import cache_folder, offer_file, read_offer
from specflow_ls.workspace.layout import Workspace, absolute, is_agent_file, stamp
from specflow_ls.workspace.reading import read_bytes
from specflow_ls.workspace.writing import replace_file


def user_agent_file() -> Path:
    """Beside the user's skills. In ~/.aflow/.specflow it would make the home folder a workspace."""
    path = Path.home() / USER_FILE.removeprefix("~/")
    return Path(os.path.realpath(path.parent), path.name)


def is_user_agent_file(path: Path) -> bool:
    return path.name == Path(USER_FILE).name and absolute(path) == user_agent_file()


def read_agents(workspace: Workspace) -> KnownAgents:
    """A workspace's entry replaces the user's whole. Merged, a clone could hand the user's keys to its own program."""
    try:
        files = {path.name: _read(path) for path in workspace.agent_files}
        of_user = merged_entries([_read(user_agent_file())])
    except Refusal as refusal:
        return KnownAgents(problem=str(refusal))
    own, ids = merged_entries(files.values()), {name: merged_entries([file]) for name, file in files.items()}
    entries, broken, offers, origins = {}, {}, {}, {}
    for name in own | of_user:
        origins[name] = [file for file in files if name in ids[file]] or [USER_FILE]
        try:
            if name in own:
                entry = read_entry(name, own[name], hides=USER_FILE if name in of_user else "")
            else:
                entry = _anchored(read_entry(name, of_user[name]))
        except Fault as fault:
            broken[name] = f"Agent {quoted(name)} in {' and '.join(origins[name])} {fault.what}"
            continue
        entries[name] = entry
        if offer := AgentCapabilities() if entry.type == "headless" else read_offer(offer_file(workspace.root, entry)):
            offers[name] = offer
    return KnownAgents(entries, broken, offers=offers, origins=origins)


def readable(known: KnownAgents) -> KnownAgents:
    """Refuses if a whole file is broken."""
    if known.problem:
        raise Refusal(known.problem, "invalid-input")
    return known


def _anchored(entry: AgentEntry) -> AgentEntry:
    """A relative path in the user's file starts from that file, so that no workspace supplies the program."""

    def anchored(program: str) -> str:
        is_relative = os.path.dirname(program) and not program.startswith("~")
        return str(user_agent_file().parent / program) if is_relative else program

    if isinstance(entry, RegistryAgent):
        return entry
    update: dict[str, object] = {"command": anchored(entry.command)}
    if entry.type == "custom" and entry.resume_command:
        update["resume_command"] = [anchored(entry.resume_command[0]), *entry.resume_command[1:]]
    return entry.model_copy(update=update)


def agent_sources(workspace: Workspace) -> list[Path]:
    return [*workspace.agent_files, user_agent_file(), cache_folder() / "offers"]


class AgentsCache:
    def __init__(self) -> None:
        self._read: dict[Workspace, tuple[object, KnownAgents]] = {}

    def of(self, workspace: Workspace) -> KnownAgents:
        """The same object for as long as nothing that it was read from has changed."""
        stamps = [stamp(path) for path in agent_sources(workspace)]
        if workspace not in self._read or self._read[workspace][0] != stamps:
            self._read[workspace] = stamps, read_agents(workspace)
        return self._read[workspace][1]


def agent_file_text(path: Path) -> str:
    return _saved_text(path).removeprefix(BOM)


def _merged_with(path: Path) -> tuple[Path, ...]:
    """The files whose entries make up those of `path`, itself included."""
    pair = tuple(path.parent / one.name for one in Workspace(path.parent).agent_files)
    return pair if path in pair and not is_user_agent_file(path) else (path,)


def agent_file_findings(path: Path, buffers: Mapping[Path, str]) -> tuple[str, list[Finding]]:
    """Of an agent file in any place. Gives its text too."""
    files, texts = _merged_with(path), []
    for file in files:
        try:
            texts.append(buffers[file] if file in buffers else agent_file_text(file))
        except Refusal as refusal:
            if file == path:
                return "", [Finding("broken-agent-file", str(refusal), Span(0, 0))]
            texts.append("unreadable")
    of_user: list[str] = []
    with suppress(Refusal):
        of_user = agents_in(user_agent_file()) if is_agent_file(path) else []
    return texts[which := files.index(path)], check_agent_file(texts, which, of_user)


def ignored_keys(workspace: Workspace) -> list[str]:
    """A message for each, with its place, from all the files that this workspace reads."""
    messages = []
    for path in (*workspace.agent_files, user_agent_file()):
        text, findings = agent_file_findings(path, {})
        for finding in (one for one in findings if one.code in ("unknown-key", "duplicate-key")):
            line = Lines(text).position(finding.span.start)[0] + 1
            messages.append(f"{_named(path)}, line {line}: {finding.message}")
    return messages


def agents_in(path: Path) -> list[str]:
    return list(merged_entries([_read(path)]))


def add_agents(workspace: Workspace, path: Path, entries: dict[str, dict[str, Any]]) -> None:
    """The file keeps its comments and its layout. An entry of the same id is replaced."""
    file = _read(path)
    if not agent_lists(file):
        file = file.with_member(None, "agent_servers", {})
    for name, entry in entries.items():
        file = _without(file, name)
        file = file.with_member(agent_lists(file)[-1], name, entry)
    _write(workspace, path, file)


def remove_agent(workspace: Workspace, path: Path, name: str) -> bool:
    before = _read(path)
    if (after := _without(before, name)) is not before:
        _write(workspace, path, after)
    return after is not before


def _without(file: Jsonc, name: str) -> Jsonc:
    while found := next((agent for agent in written_agents(file) if agent.name == name), None):
        file = file.without_member(found)
    return file


def _named(path: Path) -> str:
    return USER_FILE if is_user_agent_file(path) else path.name


def _saved_text(path: Path) -> str:
    if is_user_agent_file(path) and not os.path.lexists(path):
        return ""  # a container's HOME may be a folder that its user cannot enter
    try:
        return read_bytes(path).decode()
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except UnicodeDecodeError as error:
        raise Refusal(f"{_named(path)} is not UTF-8. Save it as UTF-8.", "invalid-input") from error
    except OSError as error:
        raise Refusal(f"{_named(path)} cannot be read: {error.strerror}.", "storage") from error


def _read(path: Path) -> Jsonc:
    try:
        return parse_agent_file(_saved_text(path))
    except Fault as fault:
        raise Refusal(f"{_named(path)} {fault.what}") from fault


def _write(workspace: Workspace, path: Path, file: Jsonc) -> None:
    from specflow_ls.workspace.local_files import PRIVATE_FILE, protect_local_files  # which brings in git

    data = file.text.encode(errors="backslashreplace")  # which JSON reads as the same lone surrogate
    if is_user_agent_file(path):
        real = Path(os.path.realpath(path))  # the user made any link here, perhaps to their dotfiles
        replace_file(real.parent, real, data, mode=PRIVATE_FILE)
    else:
        protect_local_files(workspace)
        replace_file(workspace.root, path, data, mode=PRIVATE_FILE if path == workspace.agent_files[1] else 0o666)
