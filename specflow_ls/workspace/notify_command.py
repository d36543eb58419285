"""Finds the user's own `notify.command`. It runs unasked, so nothing that came with a repository may set it."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from specflow_ls.refusal import Refusal
from specflow_ls.system.programs import which
from specflow_ls.workflow.preferences import LocalPreferences, Notify, Preferences
from specflow_ls.workspace.git.command import GitError
from specflow_ls.workspace.git.enclosing import repository_around, tracked_names
from specflow_ls.workspace.layout import Workspace, home_workspace, is_home
from specflow_ls.workspace.preferences import read_preferences, read_settings_file

_HOME_FILE = "~/.aflow/.specflow/settings.json"


@dataclass(frozen=True)
class NotifyCommand:
    line: str | list[str]
    timeout: float
    in_home: bool  # it then also runs there, so that no project's file can stand in for one that it names


def find_notify_command(workspace: Workspace) -> tuple[NotifyCommand | None, list[str]]:
    """With a sentence for each setting that was passed over."""
    faults = []
    with suppress(Refusal):  # whoever needs the shared settings reports their faults
        if not is_home(workspace) and read_preferences(workspace).notify:
            name = workspace.relative(workspace.settings)
            faults.append(f'"notify" in {name} is ignored, since that file is shared. Move it to settings.local.json.')
    for in_home, read in ((False, _local), (True, _home)):
        try:
            if notify := read(workspace):
                return NotifyCommand(notify.command, notify.timeout, in_home) if notify.command else None, faults
        except Refusal as refusal:
            faults.append(f'{refusal} Its "notify" is ignored.')
    return None, faults


def _local(workspace: Workspace) -> Notify | None:
    if not os.path.lexists(path := workspace.local_settings):
        return None
    name = workspace.relative(path)
    if Path(os.path.realpath(path)) != Path(os.path.realpath(workspace.root), name):
        raise Refusal(f"{name} is a link, or lies behind one.")
    _check_untracked(path, name)
    return read_settings_file(path, name, LocalPreferences).notify


def _home(workspace: Workspace) -> Notify | None:
    """A repository of dotfiles may hold it, as long as that is not what the run works on."""
    notify = read_settings_file(path := home_workspace().settings, _HOME_FILE, Preferences).notify
    top = repository_around(Path(os.path.realpath(workspace.root)))
    if notify and top and (real := Path(os.path.realpath(path))).is_relative_to(top):
        _check_untracked(real, _HOME_FILE)
    return notify


def _check_untracked(path: Path, name: str) -> None:
    if which("git") is None and repository_around(path.parent):
        raise Refusal(f"{name} may have come with the repository, and git is not on PATH to tell.", "untrusted")
    try:
        if path.name.casefold() in tracked_names(path.parent):
            raise Refusal(f'Git tracks {name}. If it is yours, take it out with "git rm --cached".')
    except GitError as error:
        raise Refusal(f"{name} may have come with the repository, and git cannot tell. {error}", "untrusted") from error
