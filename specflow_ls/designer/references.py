"""References: copies of other interfaces' source, for the agent to look at. Each changes as a whole or not at all."""

import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock
from pydantic import BaseModel, ConfigDict

from specflow_ls.designer.projects import design_folder, folders_in, free_folder
from specflow_ls.designer.reference_files import UNREADABLE, Source, find_source
from specflow_ls.designer.replies import Reference
from specflow_ls.designer.skipping import by_reason
from specflow_ls.refusal import Refusal
from specflow_ls.system.programs import HIDDEN_CONSOLE, startable
from specflow_ls.text import listed, one_line, quoted
from specflow_ls.workspace.layout import Workspace
from specflow_ls.workspace.local_files import make_local_folder
from specflow_ls.workspace.reading import read_bytes
from specflow_ls.workspace.writing import check_writable

_URL = re.compile(r"(?:(?:https?|ssh|git)://[^\s/-]\S*|file://.+|\w[\w.-]*@\w[\w.-]*:[^\s-]\S*)")
_LOGIN = re.compile(r"(?<=://)[^/\s]+@")
_MOST_BYTES, _CLONE_SECONDS = 300 * 1024 * 1024, 300
_ABOUT = ".specflow-reference.json"  # inside the copy, so that the two change together
_ASIDE = ".replaced-"  # before the name of a copy that is being replaced


class _Group(BaseModel):
    model_config = ConfigDict(defer_build=True)

    why: str
    paths: list[str]
    count: int


class _About(BaseModel):
    """It is stored, so it changes only by addition. A reference of an earlier release has none."""

    model_config = ConfigDict(defer_build=True)

    source: str = ""
    at: int = 0
    files: int = 0
    skipped: list[_Group] = []
    has_rules: bool = True


def import_reference(workspace: Workspace, source: str, name: str = "") -> str:
    """`source` is a git URL or a folder. Gives the reference's name."""
    folder = _folder_of(workspace, source := source.strip())
    url = _without_login(source).rstrip("/")
    last = folder.resolve().name if folder else re.split("[/:]", url)[-1].removesuffix(".git")
    with _settled(workspace) as home:
        target = free_folder(home, name.strip() or last, "reference")
    with _copied(home, source, folder) as (copy, _), _settled(workspace):
        copy.rename(free_folder(home, target.name, "reference"))
    return target.name


def refresh_reference(workspace: Workspace, name: str, source: str) -> None:
    """`source` comes from the person, who has seen it: an agent or a clone may have written the stored one."""
    with _settled(workspace) as home:
        _find(home, name)
    folder = _folder_of(workspace, source := source.strip())
    with _copied(home, source, folder) as (copy, found), _settled(workspace):
        target = _find(home, name)
        if lost := [path for path, why in found.skipped.items() if why == UNREADABLE and (target / path).exists()]:
            raise Refusal(f"The reference stays as it was, since {listed(lost)} can no longer be read.")
        target.rename(home / f"{_ASIDE}{name}")
        copy.rename(target)


def remove_reference(workspace: Workspace, name: str) -> None:
    with _settled(workspace) as home, _scratch(home) as scratch:
        _find(home, name).rename(scratch / "removed")


def list_references(workspace: Workspace) -> list[Reference]:
    if not design_folder(workspace, "references").is_dir():
        return []
    with _settled(workspace) as home:
        return [_describe(home / name) for name in folders_in(home)]


def _describe(folder: Path) -> Reference:
    about = _About()
    with suppress(OSError, ValueError):
        about = _About.model_validate_json(read_bytes(folder / _ABOUT))
    return {
        "name": folder.name,
        "source": about.source,
        "at": about.at,
        "files": about.files,
        "skipped": [{"why": one.why, "paths": one.paths, "count": one.count} for one in about.skipped],
        "hasRules": about.has_rules,
    }


def _find(home: Path, name: str) -> Path:
    if name not in folders_in(home):
        raise Refusal(f"There is no reference {quoted(name)} any more.", "not-found")
    return home / name


@contextmanager
def _settled(workspace: Workspace) -> Iterator[Path]:
    """The references' folder, locked. A refresh that failed or was killed between its two moves is taken back."""

    def settle() -> None:
        for aside in home.glob(f"{_ASIDE}*"):
            if os.path.lexists(target := home / aside.name.removeprefix(_ASIDE)):
                with _scratch(home) as scratch:  # so that half of one is never put back
                    aside.rename(scratch / "replaced")
            else:
                aside.rename(target)

    try:
        home = make_local_folder(workspace, design_folder(workspace, "references"))
        with FileLock(check_writable(workspace.root, home / ".lock")):
            settle()
            try:
                yield home
            finally:
                settle()
    except OSError as error:
        raise Refusal(f"The references could not be changed. {error}.", "storage") from error


@contextmanager
def _scratch(home: Path) -> Iterator[Path]:
    with TemporaryDirectory(dir=home, prefix=".", ignore_cleanup_errors=True) as scratch:
        yield Path(scratch)


def _folder_of(workspace: Workspace, source: str) -> Path | None:
    """None for a URL."""
    if source.startswith("-"):
        raise Refusal(f"{quoted(source)} looks like an option, and is no git URL or folder.")
    folder = None if _URL.fullmatch(source) else workspace.root / os.path.expanduser(source)
    if not source or "\0" in source or (folder and not os.path.isdir(folder)):
        raise Refusal(f"{quoted(source)} is neither a folder nor a git URL, such as https://host/team/app.git.")
    return folder


def _without_login(source: str) -> str:
    """Over HTTP, the user's name or the query may be a token too."""
    if source.startswith(("http://", "https://")):
        return _LOGIN.sub("", source, 1).partition("?")[0]
    return re.sub(r"(?<=://)([^/:@]*):[^/]*@", r"\1@", source, count=1)


@contextmanager
def _copied(home: Path, source: str, folder: Path | None) -> Iterator[tuple[Path, Source]]:
    """A whole copy, in a place that is cleared afterwards."""
    try:
        with _scratch(home) as scratch:
            top = folder or _clone(source, scratch / "clone")
            (rules := scratch / "rules").mkdir()
            _copy_source(top, found := find_source(top, rules), copy := scratch / "copy")
            about = {
                "source": source if folder else _without_login(source),
                "at": int(time.time()),
                "files": len(found.files),
                "skipped": by_reason(found.skipped),
                "has_rules": found.has_rules,
            }
            (copy / _ABOUT).write_text(json.dumps(about, indent=2), "utf-8")
            yield copy, found
    except OSError as error:
        raise Refusal(f"The source could not be copied, so nothing has changed. {error}.", "storage") from error


def _clone(url: str, folder: Path) -> Path:
    env = {**os.environ, "GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file"}
    command = ["git", "clone", "--quiet", "--depth=1", "--", url, str(folder)]
    try:
        # In a session of its own it has no terminal, so that ssh asks nobody for a password.
        result = subprocess.run(
            startable(command, folder),
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_CLONE_SECONDS,
            start_new_session=True,
            creationflags=HIDDEN_CONSOLE,
        )
    except FileNotFoundError as error:
        raise Refusal("Cloning needs git, which was not found on PATH.", "unavailable") from error
    except subprocess.TimeoutExpired:
        raise Refusal(
            f"The clone did not finish within {_CLONE_SECONDS} s. Clone it yourself, and import the folder."
        ) from None
    if result.returncode:
        raise Refusal(f"The clone failed. {one_line(_LOGIN.sub('', result.stderr.decode(errors='replace')), 600)}")
    return folder


def _copy_source(top: Path, source: Source, copy: Path) -> None:
    if not source.files:
        groups = (f" {one['why']}: {listed(one['paths'])}." for one in by_reason(source.skipped))
        raise Refusal(f"It has no source file.{''.join(groups)}")
    if sum((top / name).stat().st_size for name in source.files) > _MOST_BYTES:
        raise Refusal("Its source is larger than the limit of 300 MB. Import a folder of it.")
    for name in source.files:
        (target := copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(top / name, target)
