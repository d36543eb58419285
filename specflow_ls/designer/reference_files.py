"""Tells which of a folder's files are source. Git judges the folder's own ignore rules."""

import os
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from specflow_ls.designer.skipping import HIDDEN, PACKAGES, SPECIAL
from specflow_ls.system.files import is_junction
from specflow_ls.system.programs import which
from specflow_ls.workspace.git.command import fields, git
from specflow_ls.workspace.git.enclosing import repository_around

UNREADABLE = "Cannot be read"
_IGNORED = "Ignored by git"
_LINK = "A link, which may lead anywhere"
_SUBMODULE = "A submodule that is not checked out"
_PACKAGE_FOLDERS = ("node_modules", "bower_components", "__pycache__")


@dataclass
class Source:
    """Names are from the folder's top."""

    files: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # with the reason
    has_rules: bool = True  # without git, no ignore rule is applied


def find_source(top: Path, scratch: Path) -> Source:
    """`scratch` is an empty folder. Nothing is written in `top`."""
    source = Source(has_rules=which("git") is not None)
    _add_tree(source, Path(os.path.realpath(top)), "", scratch)
    return source


def _add_tree(source: Source, top: Path, prefix: str, scratch: Path) -> None:
    listed = _not_ignored(top, scratch) if source.has_rules else set()
    wanted = listed | {str(folder) for name in listed for folder in PurePosixPath(name).parents}
    folders = [top]
    while folders:
        for path in sorted(folders.pop().iterdir()):
            if path.name == ".git":
                continue
            name, is_folder = path.relative_to(top).as_posix(), os.path.isdir(path)
            why = _never_copied(path) or (_IGNORED if source.has_rules and name not in wanted else None)
            if is_folder and why in (None, _IGNORED) and not os.listdir(path):
                if name in listed:
                    source.skipped[f"{prefix}{name}/"] = _SUBMODULE
            elif why:
                source.skipped[prefix + name + "/" * is_folder] = why
            elif not is_folder:
                source.files.append(prefix + name)
            elif name in listed:  # git names a folder only if it is a repository, and that has rules of its own
                _add_tree(source, path, f"{prefix}{name}/", scratch)
            else:
                folders.append(path)


def _never_copied(path: Path) -> str | None:
    if path.name.startswith("."):
        return HIDDEN
    if path.is_symlink() or is_junction(path):
        return _LINK
    if not (path.is_dir() or path.is_file()):
        return SPECIAL
    if not os.access(path, os.R_OK | os.X_OK if path.is_dir() else os.R_OK):
        return UNREADABLE
    return PACKAGES if path.name in _PACKAGE_FOLDERS or os.path.exists(path / "pyvenv.cfg") else None


def _not_ignored(folder: Path, scratch: Path) -> set[str]:
    """A tracked file is among them, even if a rule names it."""
    place = list[str]()
    if not _is_part_of_repository(folder):
        git(scratch, "init", "--quiet", "--bare", "--template=")
        place = [f"--git-dir={scratch}", f"--work-tree={folder}"]
    unwanted = ["--exclude-standard", *(f"--exclude={name}/" for name in _PACKAGE_FOLDERS)]
    listing = git(folder, *place, "ls-files", "-z", "--cached", "--others", *unwanted)
    return {name.removesuffix("/") for name in fields(listing)}


def _is_part_of_repository(folder: Path) -> bool:
    """Not if the repository around it ignores it as a whole, for the person has asked for this very folder."""
    if (top := repository_around(folder)) in (None, folder):
        return top is not None
    return bool(git(folder, "check-ignore", "--quiet", "--", ".", codes=(0, 1)).returncode)
