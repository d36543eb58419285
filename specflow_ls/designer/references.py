"""Imports a reference: the source of another interface, for the agent to look at."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from specflow_ls.designer.projects import design_folder, free_folder
from specflow_ls.refusal import Refusal
from specflow_ls.system.programs import HIDDEN_CONSOLE, startable
from specflow_ls.text import one_line, quoted
from specflow_ls.workspace.layout import Workspace
from specflow_ls.workspace.local_files import make_local_folder

_URL = re.compile(r"(?:(?:https?|ssh|git)://[^\s/-]\S*|file://.+|\w[\w.-]*@\w[\w.-]*:[^\s-]\S*)")
_LOGIN = re.compile(r"(?<=://)[^/@\s]+@")
_NOT_SOURCE = {"node_modules", "bower_components", "dist", "build", "out", "target", "coverage", "venv", "__pycache__"}
_MOST_BYTES, _CLONE_SECONDS = 300 * 1024 * 1024, 300


def import_reference(workspace: Workspace, source: str, name: str = "") -> str:
    """`source` is a git URL or a folder. It appears whole or not at all. Gives its name."""
    if (source := source.strip()).startswith("-"):
        raise Refusal(f"{quoted(source)} looks like an option, and is no git URL or folder.")
    folder = None if _URL.fullmatch(source) else workspace.root / os.path.expanduser(source)
    if not source or "\0" in source or (folder and not os.path.isdir(folder)):
        raise Refusal(f"{quoted(source)} is neither a folder nor a git URL, such as https://host/team/app.git.")
    last = folder.resolve().name if folder else re.split("[/:]", source.rstrip("/"))[-1].removesuffix(".git")
    target = free_folder(home := design_folder(workspace, "references"), name.strip() or last, "reference")
    make_local_folder(workspace, home)
    with TemporaryDirectory(dir=home, prefix=".") as scratch:
        _copy_source(folder or _clone(source, Path(scratch, "clone")), copy := Path(scratch, "copy"))
        copy.rename(target)
    return target.name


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


def _copy_source(top: Path, copy: Path) -> None:
    """Without dependencies, build output, links, and hidden files, which may hold keys."""
    size = 0
    for folder, subfolders, names in os.walk(top):
        subfolders[:] = [name for name in subfolders if name not in _NOT_SOURCE and not name.startswith(".")]
        for path in (Path(folder, name) for name in names if not name.startswith(".")):
            if path.is_file() and not path.is_symlink():
                if (size := size + path.stat().st_size) > _MOST_BYTES:
                    raise Refusal("Its source is larger than the limit of 300 MB. Import a folder of it.")
                (target := copy / path.relative_to(top)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, target)
    if not copy.exists():
        raise Refusal("It has no source file.")
