"""What a reference takes of its source, and what is left when changing it fails."""

import os
import shutil
from pathlib import Path

import pytest

from specflow_ls.designer import references
from specflow_ls.designer.references import import_reference, list_references, refresh_reference, remove_reference
from specflow_ls.refusal import Refusal

NAMESAKES = {f"src/{name}/a.js": "" for name in ("build", "coverage", "out", "dist", "target", "venv")}


def home(project):
    return project.workspace.folder / "design/references"


def taken(project, name="app"):
    top = home(project) / name
    return {path.relative_to(top).as_posix(): path.read_text() for path in top.rglob("[!.]*") if not path.is_dir()}


def skipped(project):
    [reference] = list_references(project.workspace)
    return {group["why"].split(",")[0]: group["paths"] for group in reference["skipped"]}


def write(project, files, folder="../app"):
    project.write({f"{folder}/{name}": text for name, text in files.items()})
    return (project.root / folder).resolve()


@pytest.mark.parametrize("kind", ["plain", "repository", "part of one", "ignored by one"])
def test_the_folders_own_rules_decide_and_what_is_skipped_is_named(project, kind):
    project.use_git({".gitignore": "vendor/\n"})
    folder = {"part of one": "web/app", "ignored by one": "vendor/app"}.get(kind, "../app")
    rules = {".gitignore": "/dist\n*.log\n", "src/.gitignore": "!kept.log\nmade/\n"}
    unwanted = dict.fromkeys(["dist/a.js", "a.log", "src/made/a.js", ".env", "node_modules/a.js", "py/pyvenv.cfg"], "")
    top = write(project, NAMESAKES | rules | unwanted | {"src/kept.log": ""}, folder)
    (top / "key").symlink_to(top / ".env")
    (top / "empty").mkdir()
    if kind == "repository":
        project.git("-C", top, "init")
    import_reference(project.workspace, folder)
    assert taken(project) == NAMESAKES | {"src/kept.log": ""}
    assert skipped(project) == {
        "Ignored by git": ["a.log", "dist/", "src/made/"],
        "Hidden": [".env", ".gitignore", "src/.gitignore"],
        "A link": ["key"],
        "Installed packages and caches": ["node_modules/", "py/"],
    }
    assert (top / ".git").exists() == (kind == "repository")


def test_tracked_files_outer_rules_and_inner_repositories_count(project):
    project.use_git({"app/dist/tracked.js": ""})
    project.write({".gitignore": "dist/\n*.pem\n"})
    inner = {"kit/.gitignore": "out/", "kit/out/a.js": "", "kit/dist/a.js": ""}
    top = write(project, inner | {"dist/made.js": "", "key.pem": ""}, "app")
    project.git("-C", top / "kit", "init")
    (top / "absent").mkdir()
    project.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},app/absent")
    import_reference(project.workspace, "app")
    assert taken(project).keys() == {"dist/tracked.js", "kit/dist/a.js"}
    assert skipped(project)["Ignored by git"] == ["key.pem", "dist/made.js", "kit/out/"]
    assert skipped(project)["A submodule that is not checked out"] == ["absent/"]


def test_without_git_no_rule_applies_and_that_is_said(project, monkeypatch):
    write(project, NAMESAKES | {".gitignore": "src", "node_modules/a.js": ""})
    monkeypatch.setenv("PATH", project.env["PATH"])
    import_reference(project.workspace, "../app")
    assert taken(project) == NAMESAKES and not list_references(project.workspace)[0]["hasRules"]


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("https://me:p@ss@host.invalid/app.git?token=1", "https://host.invalid/app.git"),
        ("https://token@host.invalid/app.git", "https://host.invalid/app.git"),
        ("ssh://git:pass@host.invalid:22/app.git", "ssh://git@host.invalid:22/app.git"),
        ("git@host.invalid:team/app.git", "git@host.invalid:team/app.git"),
    ],
)
def test_a_login_is_not_stored(project, monkeypatch, typed, stored):
    monkeypatch.setattr(references, "_clone", lambda *_: write(project, {"a.js": ""}))
    assert import_reference(project.workspace, typed) == "app"
    assert list_references(project.workspace)[0]["source"] == stored


def test_a_reference_of_an_earlier_release_is_refreshed_and_removed(project):
    project.use_git({"new.js": "new"})
    write(project, {"old.js": "old"}, home(project) / "app")
    assert [(one["name"], one["source"]) for one in list_references(project.workspace)] == [("app", "")]
    refresh_reference(project.workspace, "app", project.root.as_uri())
    assert taken(project) == {"new.js": "new"}
    assert list_references(project.workspace)[0]["source"] == project.root.as_uri()
    (home(project) / "linked").symlink_to(project.root)
    for name in ("..", "", "linked", "app/.."):
        with pytest.raises(Refusal, match="no reference"):
            remove_reference(project.workspace, name)
    remove_reference(project.workspace, "app")
    assert sorted(os.listdir(home(project))) == [".lock", "linked"] and project.read("new.js") == "new"


def test_a_refresh_or_removal_that_fails_leaves_the_copy_as_it_was(project, monkeypatch):
    top = write(project, old := {"a.js": "old", "src/b.js": "old"})
    import_reference(project.workspace, "../app")
    write(project, {"a.js": "new"})
    write(project, {".env": ""}, "../bare")
    rename, access = Path.rename, os.access

    def fail(*_):
        raise OSError(28, "No space left")

    def refused(words, action, *arguments, breaking=()):
        with monkeypatch.context() as patch, pytest.raises(Refusal, match=words):
            for change in breaking:
                patch.setattr(*change)
            action(project.workspace, "app", *arguments)
        assert taken(project) == old and sorted(os.listdir(home(project))) == [".lock", "app"]

    refused("neither a folder", refresh_reference, "../gone")
    refused("no source file. Hidden", refresh_reference, "../bare")
    refused("clone failed", refresh_reference, (project.base / "gone.git").as_uri())
    refused("No space", refresh_reference, "../app", breaking=[(shutil, "copyfile", fail)])
    last_move = Path, "rename", lambda path, to: (fail if path.name == "copy" else rename)(path, to)
    refused("No space", refresh_reference, "../app", breaking=[last_move])
    unreadable = os, "access", lambda path, mode: path != top / "src" and access(path, mode)
    refused("src/ can no longer be read", refresh_reference, "../app", breaking=[unreadable])
    refused("No space", remove_reference, breaking=[(Path, "rename", fail)])

    (home(project) / "app").rename(home(project) / ".replaced-app")  # as a kill between the two moves leaves it
    assert len(list_references(project.workspace)) == 1 and taken(project) == old


def test_a_stored_reference_opens(project):
    shutil.copytree(Path(__file__).parents[1] / "stored/design-with-news/references", home(project))
    [reference] = list_references(project.workspace)
    assert (reference["source"], reference["files"], skipped(project)) == ("app", 1, {"Ignored by git": ["dist/"]})
