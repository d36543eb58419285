"""Projects, frames, versions and references, through a real `specflow design`."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.designs import DESKTOP, MOBILE, SHOP, design_folder, manifest, screen, start_design, write_design
from tests.support.editor import start_editor
from tests.support.waiting import eventually

STORED = Path(__file__).parents[1] / "stored"


def places(design):
    return [(one["id"], one["width"], one["height"], one["x"], one["y"]) for one in design.shown()["frames"]]


def test_a_name_stays_inside_and_is_never_taken_twice(project):
    assert "projects/Café 2" in project.specflow("design", "new", "Café 2").stdout
    assert "already" in project.specflow("design", "new", "Café 2", expect=2).output
    (design_folder(project, "linked")).symlink_to(project.base)
    with start_design(project) as design:
        for name in ("../out", "/out", "a/b", ".git", "", "-x", "a\0", "x" * 300):
            assert "cannot name" in design.site.ask("design.create", project=name)
        for name in ("..", "linked", "Café 2/.."):
            assert "no design project" in design.site.ask("design.versions", project=name)
        assert design.site.feed_until(lambda state: "projects" in state, design="")["projects"] == ["Café 2"]


def test_without_a_manifest_each_root_page_is_a_frame_and_keeps_its_place(project):
    write_design(project, {"a-mobile.html": "", "b.html": "", "parts/c.html": "", "d.txt": ""})
    with start_design(project) as design:
        assert places(design) == [("a-mobile", 390, 844, 0, 0), ("b", 1440, 1024, 510, 0)]
        design.ask("move", frame="a-mobile", x=-900, y=40)
        assert places(design) == [("a-mobile", 390, 844, -900, 40), ("b", 1440, 1024, 510, 0)]


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n").replace("  ", "\t")])
def test_a_move_changes_only_the_frames_place(project, saved):
    written = manifest(DESKTOP | {"x": 7, "y": 8, "mine": "é"})
    folder = write_design(project, SHOP | {"manifest.json": saved(written)})
    with start_design(project) as design:
        assert design.ask("move", frame="desktop", x=-5, y=60) is None
    assert (folder / "manifest.json").read_bytes().decode() == saved(written.replace("7", "-5").replace("8", "60"))


def test_a_faulty_frame_is_named_and_the_others_show(project):
    faulty = [{"id": "gone", "designPath": "gone.html"}, {"id": "wide", "width": "very"}, 3, DESKTOP]
    folder = write_design(project, SHOP | {"manifest.json": manifest(DESKTOP, *faulty, MOBILE)})
    with start_design(project) as design:
        shown = design.shown()
        assert [(one["id"], "path" in one["design"]) for one in shown["frames"]] == [
            ("desktop", True),
            ("gone", False),
            ("mobile", True),
        ]
        causes = ['"gone.html" does not exist', 'a wrong "width"', "is not an object", "the id of an earlier one"]
        assert all(cause in problem for cause, problem in zip(causes, shown["problems"], strict=True))
        (folder / "manifest.json").write_text("{oops")
        assert "not valid JSON" in design.shown()["problems"][0] and len(places(design)) == 2
        assert "is broken" in design.ask("move", frame="mobile", x=1, y=1)
    assert (folder / "manifest.json").read_text() == "{oops"


def test_the_frames_origin_has_the_projects_files_and_nothing_else(project):
    project.write({"private.html": "private"})
    outside = {"id": "out", "designPath": "link.html", "descriptionPath": "../../../../../private.html"}
    folder = write_design(project, SHOP | {".env": "private", "manifest.json": manifest(DESKTOP, outside)})
    (folder / "link.html").symlink_to(project.root / "private.html")
    (folder / "up").symlink_to(project.root)
    with start_design(project) as design:
        status, page = design.fetch("/desktop.html")
        assert status == 200 and page.startswith('<!doctype html><script src="/__specflow/bridge.js">')
        up = "/.." * 5 + "/private.html"
        for path in ("/link.html", "/up/private.html", "/.env", up, up.replace(".", "%2e"), "/%00"):
            assert design.fetch(path)[0] == 404
        assert design.fetch(f"/{design.site.token}/events")[0] == 404
        assert design.ask("description", frame="out") == []
        assert design.site.request("/desktop.html", Host="guess.localhost").status == 403
        assert design.site.request("/design").status == 403


def test_going_back_makes_a_branch_and_loses_nothing(project):
    project.use_git({"README": "mine"})
    folder = write_design(project, SHOP | {"node_modules/a.js": ""})
    with start_design(project) as design:
        assert design.ask("versions") == []
        design.ask("saveVersion", note="--first 木")
        assert "Nothing has changed" in design.ask("saveVersion")
        write_design(project, {"desktop.html": screen("Later"), "new.html": "new"})
        design.ask("goOnFrom", version=design.ask("versions")[0]["id"])
        assert ((folder / "desktop.html").read_text(), (folder / "new.html").exists()) == (screen(), False)
        write_design(project, {"mobile.html": "other"})
        design.ask("saveVersion", note="Another way")
        versions = {one["note"].split()[0]: one for one in design.ask("versions")}
        assert versions["Another"]["parents"] == versions["Unsaved"]["parents"] == [versions["--first"]["id"]]
        design.ask("goOnFrom", version=versions["Unsaved"]["id"])
        assert (folder / "new.html").read_text() == "new"
        assert "has no version" in design.ask("goOnFrom", version="--force")
    assert "node_modules" not in project.git("-C", folder, "ls-files")
    assert project.git("log", "--all", "--format=%s") == "First\n"


def test_ignored_files_stay_through_every_version_and_a_nested_repository_is_saved(project):
    project.use_git()
    folder = write_design(project, {"a.html": "one"})
    ignored = {".env": "KEY", "my [big] photos/a.png": "photo"}
    with start_design(project) as design:
        design.ask("saveVersion")
        write_design(project, ignored | {".gitignore": ".env\nmy*/\n", "kit/k.css": "k", "dist/app.css": "d"})
        project.git("-C", folder / "kit", "init")
        design.ask("saveVersion")
        second, first = design.ask("versions")
        for version in (first, first, second):
            assert design.ask("goOnFrom", version=version["id"]) is None
        assert len(design.ask("versions")) == 2
    assert {name: (folder / name).read_text() for name in ignored} == ignored
    assert project.git("-C", folder, "ls-files").split() == [".gitignore", "a.html", "dist/app.css", "kit/k.css"]


def test_a_new_file_beside_ignored_ones_is_saved_and_an_ignored_one_is_never_overwritten(project):
    project.use_git()
    folder = write_design(project, {"a.html": "one", "notes.md": "old"})
    with start_design(project) as design:
        design.ask("saveVersion")
        (folder / "notes.md").unlink()
        write_design(project, {".gitignore": "*.log\nnotes.md\nphotos/\n", "assets/x.log": "", "photos/a.png": ""})
        design.ask("saveVersion")
        first = design.ask("versions")[1]["id"]
        write_design(project, {"notes.md": "new"})
        assert "would overwrite notes.md, which is ignored here" in design.ask("goOnFrom", version=first)
        (folder / "notes.md").unlink()
        assert design.ask("goOnFrom", version=first) is None
        write_design(project, {"assets/logo.svg": "", "photos/b.png": ""})
        design.ask("saveVersion")
    assert project.git("-C", folder, "ls-files").split() == ["a.html", "assets/logo.svg", "notes.md", "photos/b.png"]


def test_opening_and_saving_run_nothing_of_the_project(project):
    project.use_git()
    mark, config = project.base / "ran", {"kind": "react", "devCommand": {"command": "./run", "args": ["{port}"]}}
    script = f"#!/bin/sh\n: > '{mark}'\necho It broke\nexit 3\n"
    files = {".aflow-design/project.json": json.dumps(config), ".gitattributes": "* filter=own", "run": script}
    folder = write_design(project, SHOP | files)
    project.git("-C", folder, "init")
    for name in ("run", ".git/hooks/post-commit", ".git/hooks/post-checkout"):
        (folder / name).write_text(script)
        (folder / name).chmod(0o755)
    for key in ("filter.own.clean", "filter.own.smudge", "core.fsmonitor"):
        project.git("-C", folder, "config", key, "./run")
    with start_design(project) as design:
        assert design.until(lambda state: state["preview"])["preview"]["commands"] == ["./run '{port}'"]
        assert design.ask("saveVersion") is None
        (folder / "desktop.html").write_text("changed")
        assert design.ask("goOnFrom", version=design.ask("versions")[0]["id"]) is None
        assert "have changed" in design.ask("startPreview", commands=["npm run dev"])
        assert "needs Node.js" in design.ask("startPreview", commands=["./run '{port}'"])
        assert not mark.exists()

        (project.base / "bin/node").symlink_to(folder / "run")
        design.ask("startPreview", commands=["./run '{port}'"])
        fault = design.until(lambda state: state["preview"]["fault"])["preview"]["fault"]
        assert "has ended" in fault and "It broke" in fault and mark.exists()


def test_a_reference_is_source_alone_and_whole_or_absent(project):
    kept = {"src/App.jsx": "app"}
    project.use_git(kept | {"node_modules/a.js": "", ".env": "KEY=1"})
    project.write({f"../folder/{name}": "dist" for name in (*kept, "node_modules/a.js", "dist/b.js", ".gitignore")})
    (project.base / "folder/link").symlink_to(project.root / ".env")
    home = project.workspace.folder / "design/references"
    with start_design(project) as design:
        for given, told in (
            ({"source": project.root.as_uri(), "name": "cloned"}, "cloned"),
            ({"source": "../folder"}, "folder"),
            ({"source": "../folder"}, "already"),
            ({"source": "../folder", "name": "../x"}, "cannot name"),
            ({"source": "--upload-pack=x"}, "looks like an option"),
            ({"source": "ssh://-oProxyCommand=x/y"}, "neither a folder nor a git URL"),
            ({"source": f"file://{project.base}/none.git"}, "The clone failed"),
        ):
            assert told in design.site.ask("design.import", **given)
    found = sorted(str(path.relative_to(home)) for path in home.rglob("[!.]*") if not path.is_dir())
    assert found == ["cloned/src/App.jsx", "folder/src/App.jsx"] and len([*home.glob("*/")]) == 2


def test_stored_projects_and_conversations_open_whole_and_unchanged(project):
    project.use_git()
    shutil.copytree(STORED / "design", home := project.workspace.folder / "design")
    folder = design_folder(project, "original")
    project.git("-C", folder, "init")
    project.git("-C", folder, "add", ".")
    project.git("-C", folder, "commit", "-m", "version: 2026-05-01T10:00:00.000Z [Warm colours]")
    with start_design(project, "original") as design:
        assert places(design) == [("home", 1440, 1024, 0, 0), ("home-mobile", 390, 844, 1560, 0)]
        assert design.shown()["problems"] == [] and design.ask("description", frame="home") == [["h1", "Home"]]
        assert [one["note"] for one in design.ask("versions")] == ["Warm colours"]
        design.name = "shop"
        assert places(design) == [("desktop", 1440, 1024, 30, 40)]
        [talk] = design.until(lambda state: "talks" in state)["talks"]
        assert talk["title"] == "Draw a shop." and "Drawn." in json.dumps(design.ask("log", talk=talk["id"]))
    for path in (path for path in (STORED / "design").rglob("*") if path.is_file()):
        assert (home / path.relative_to(STORED / "design")).read_bytes() == path.read_bytes()


async def test_the_editor_marks_a_missing_file_until_it_is_there(project):
    folder = write_design(project, {"manifest.json": manifest(MOBILE)})
    async with start_editor(project) as editor:
        [found] = await editor.diagnostics(uri := editor.open(folder / "manifest.json"))
        assert (found.code, found.range.start.line) == ("missing-frame-file", 6)
        (folder / "mobile.html").write_text("")
        await eventually(lambda: not editor.published(uri).diagnostics)
        assert "/design?token=" in (await editor.command("showDesigner"))["url"]
