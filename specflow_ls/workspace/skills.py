"""Finds skills: in the package, then the user's home, then the workspace. The later wins."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

from specflow_ls.refusal import Refusal
from specflow_ls.text import listed, quoted
from specflow_ls.workflow.front_matter import BadFrontMatter
from specflow_ls.workflow.skill_file import filled_in
from specflow_ls.workflow.skills import BAD_NAME, BUNDLED, Skill, Skills, can_be_called
from specflow_ls.workspace.layout import Workspace, shared_listing, stamp
from specflow_ls.workspace.preferences import read_preferences
from specflow_ls.workspace.reading import read_text
from specflow_ls.workspace.skill_folders import has_skill_name, searched_paths, skill_files

_FOLDER = Path(".agents", "skills")
_last_read: dict[Workspace, tuple[object, Skills]] = {}


@shared_listing
def known_skills(workspace: Workspace) -> Skills:
    """The same object for as long as nothing that it is read from has changed."""
    files = {origin: skill_files(top) for origin, top in _tops(workspace).items()}
    found = [path for named in files.values() for paths in named.values() for path in paths]
    stamps = {path: stamp(path) for path in (workspace.settings, *found, *(path.parent for path in found))}
    if workspace not in _last_read or _last_read[workspace][0] != stamps:
        _last_read[workspace] = stamps, Skills(partial(_read_all, workspace, files))
    return _last_read[workspace][1]


def skill_sources(workspace: Workspace) -> list[Path]:
    return [workspace.settings, *(path for top in _tops(workspace).values() for path in searched_paths(top))]


def _tops(workspace: Workspace) -> dict[str, Path]:
    return {"user": Path.home() / _FOLDER, "workspace": workspace.root / _FOLDER}


def is_skill_file(path: Path) -> bool:
    return has_skill_name(path) and any(folder.parts[-2:] == _FOLDER.parts for folder in path.parents[1:])


def _read_all(workspace: Workspace, files: dict[str, dict[str, list[Path]]]) -> dict[str, Skill]:
    skills = _read_place(BUNDLED, skill_files(Path(__file__).with_name("bundled_skills")))
    try:
        skills = skills if read_preferences(workspace).bundled_skills else []
    except Refusal as refusal:
        skills = [replace(skill, fault=f"It is not known whether it is turned on: {refusal}") for skill in skills]
    skills += [skill for origin, named in files.items() for skill in _read_place(origin, named)]
    return {skill.name: skill for skill in sorted(skills, key=lambda skill: skill.name)}


def _read_place(origin: str, named: dict[str, list[Path]]) -> list[Skill]:
    skills = []
    for name, paths in named.items():
        skill = Skill(name, str(paths[0]), origin)
        if len(paths) == 1:
            skills.append(_read(skill))
        else:
            calls = [f"/{other}" for other, its in named.items() if other != name and its[0] in paths]
            advice = f"Call one of: {listed(calls)}." if calls else "Rename one."
            skills.append(replace(skill, fault=f"Several skills have the name {quoted(name)}. {advice}"))
    return skills


def _read(skill: Skill) -> Skill:
    """A broken skill still hides an earlier one of its name, which its author does not mean."""
    path = Path(skill.path)
    if not can_be_called(skill.name):
        return replace(skill, fault=BAD_NAME)
    try:
        has_files = any(name != path.name and not name.startswith(".") for name in os.listdir(path.parent))
        return filled_in(replace(skill, has_files=has_files), text := read_text(path))
    except BadFrontMatter as fault:
        return replace(skill, fault=f"{fault} See its line {text.count(chr(10), 0, fault.span.start) + 1}.")
    except UnicodeDecodeError:
        return replace(skill, fault="It is not UTF-8. Save it as UTF-8.")
    except OSError as error:
        return replace(skill, fault=f"It cannot be read: {error.strerror}.")
