"""What a builder gets of a design, and how long it keeps it."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from specflow_ls.designer import contents, handover
from specflow_ls.designer.creating import create_project
from specflow_ls.designer.handover import copy_design
from specflow_ls.designer.projects import find_project
from specflow_ls.refusal import Refusal
from specflow_ls.runs.given import prune_copies, restore_copies
from specflow_ls.service.pruning import prune
from tests.support.designs import SHOP, screen, start_design, write_design
from tests.support.editing import FLOW
from tests.support.flows import END, flow, rule, step

ASSETS = {"img/logo.png": b"\x89PNG", "fonts/a.woff2": b"\0font", "help/faq.html": "FAQ", "dist/kit.css": "kit"}


def files_in(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if not path.is_dir()}


def copied(project, name="shop"):
    """The note for the builder, and the copy's folder."""
    note, copy, *_ = map(Path, copy_design(find_project(project.workspace, name), saves=False))
    return note.read_text("utf-8"), copy


def copies(project):
    return [*project.workspace.runs.glob(".given/*")]


def test_the_copy_has_all_that_frames_load_and_nothing_that_a_link_leads_out_to(project):
    project.write({"private/key": "KEY"})
    loads = {"app.js": 'import "/node_modules/@a/chart/index.js"', "node_modules/@a/chart/index.js": "chart"}
    ignored = {".gitignore": "img/\n"}
    folder = write_design(project, SHOP | ASSETS | loads | ignored | {".env": "KEY", "node_modules/unused/a.js": ""})
    links = {"out": project.root / "private", "key.css": project.root / "private/key", "env.js": ".env"}
    for name, target in (links | {".babelrc": ".env", "icons": "img", "help/up": "..", "lost": "nowhere"}).items():
        (folder / name).symlink_to(target)
    os.mkfifo(folder / "pipe")
    note, copy = copied(project)
    whole = SHOP | ASSETS | loads | ignored | {"icons/logo.png": ASSETS["img/logo.png"]}
    assert files_in(copy) == {name: data if isinstance(data, bytes) else data.encode() for name, data in whole.items()}
    for path in (path for path in copy.rglob("*") if not path.is_dir()):
        assert not path.is_symlink() and path.stat().st_nlink == 1 and not path.stat().st_mode & 0o222
    assert "to a hidden file: env.js, key.css, out/" in note and "may hold keys: .babelrc, .env" in note
    assert "holds it: help/up/" in note and str(copy) in note and str(folder) not in note


def test_a_react_copy_has_what_it_needs_to_run(project):
    folder = create_project(project.workspace, "app", react=True).folder
    needed = {"package-lock.json": "{}", "public/logo.svg": "", ".postcssrc.json": "{}", "src/dist/a.js": ""}
    write_design(project, needed | {"node_modules/a.js": "", "dist/a.js": "", ".npmrc": "token"}, "app")
    note, copy = copied(project, "app")
    assert {*needed, "package.json", "vite.config.js", "index.html", "src/main.jsx"} <= files_in(copy).keys()
    lacking = {path.name for path in folder.iterdir()} - {path.name for path in copy.iterdir()}
    assert lacking - {".git"} == {".aflow-design", ".npmrc", "dist", "node_modules"}
    assert "`npm install` and then `npm run dev -- --host 127.0.0.1 --port 5173`" in note


@pytest.mark.parametrize("fault", ["No space left", "changed while", "larger than"])
def test_a_copy_is_whole_or_absent(project, monkeypatch, fault):
    folder, copy_file = write_design(project), shutil.copyfile

    def copy(source, target):
        copy_file(source, target)
        if fault == "No space left":
            raise OSError(28, fault)
        (folder / "desktop.html").write_text("saved meanwhile")

    monkeypatch.setattr(handover.shutil, "copyfile", copy)
    if fault == "larger than":
        monkeypatch.setattr(contents, "_MOST_FILES", 2)
    with pytest.raises(Refusal, match=fault):
        copied(project)
    assert copies(project) == []


@pytest.mark.parametrize("harm", ["rm -r shop/help", "echo mine >shop/new.html", 'rm -r "$PWD"'])
def test_a_copy_that_has_changed_is_put_back_once(project, harm):
    write_design(project, SHOP | ASSETS)
    paths = copy_design(find_project(project.workspace, "shop"), saves=False)
    before = files_in(folder := Path(paths[0]).parent)
    assert restore_copies(project.workspace, paths) == []
    sealed, probe = (folder.with_suffix(".spare") / "sealed").stat().st_mtime_ns, project.root / "probe"
    while probe.touch() or probe.stat().st_mtime_ns <= sealed:
        pass  # until the file system's clock has ticked
    subprocess.run(["sh", "-c", harm], cwd=folder, check=True)
    harmed = [files_in(folder)] * folder.exists()
    assert [*map(files_in, restore_copies(project.workspace, paths))] == harmed
    assert files_in(folder) == before and restore_copies(project.workspace, paths) == []


def test_prune_takes_only_an_old_copy_that_no_run_may_name(project):
    write_design(project)
    old, new = copied(project)[1].parent, copied(project)[1].parent
    os.utime(old, (0, 0))
    project.write({(journal := project.workspace.runs / "0123456789/journal.jsonl"): "damaged\n"})
    prune_copies(project.workspace)
    assert old.exists()
    journal.unlink()
    prune(project.workspace, 0)
    assert {path.stem for path in copies(project)} == {new.name}


def test_the_copy_outlasts_versions_the_design_play_and_the_run_that_is_continued(project):
    project.use_git({"README": "A shop."})
    nodes = {"first": step("Lay.", pauseAfterRun=True), "second": step("Raise.", "apart"), "done": END}
    sessions = {"main": {}, "apart": {"workspace": "worktree"}}
    path = project.workflow(flow(nodes, ["start > first", "first > second", "second > done"], sessions))
    agent = project.fake_agent(rule("Lay", {"wait": "copy"}))
    folder = write_design(project, SHOP | {"desktop.html": screen("Old")})
    with start_design(project) as design:
        design.ask("saveVersion")
        write_design(project, SHOP | ASSETS)
        first = design.ask("implement", path=path)
        agent.wait_until_at("copy")
        handed, old = design.ask("versions")
        assert handed["occasion"] == "before a hand-over"
        assert design.ask("goOnFrom", version=old["id"]) is None
    shutil.rmtree(folder)

    def attached():
        return [Path(unquote(urlsplit(block["uri"]).path)) for block in agent.calls("session/prompt")[-1]["prompt"][1:]]

    given = attached()
    page, linked = given[1] / "desktop.html", given[1] / "help/faq.html"
    assert page in given and page.read_text("utf-8") == screen()
    writing = {"request": "fs/write_text_file", "params": {"path": str(page), "content": "mine"}}
    reading = {"request": "fs/read_text_file", "params": {"path": str(linked)}}
    last = rule("Raise", writing, reading, {"sh": f"sed -i s/offer/deal/ '{given[1]}/shop.md'"})
    agent.script(rules=[rule("Raise", writing, reading, {"exit": 9}, times=1), last])
    agent.release("copy")
    project.wait_for("paused")
    assert "code 9" in project.specflow("play", first, expect=None).output and attached() == given
    project.specflow("continue", first)
    second = project.wait_for("success")
    assert second["id"] != first and attached() == given
    output = second["nodes"]["second"]["output"]
    assert "to be read only" in output and json.dumps({"content": "FAQ"}) in output
    assert "was put back" not in project.specflow("status", first).output
    assert "had changed, and was put back" in project.specflow("status", second["id"]).output
    assert (given[1] / "shop.md").read_text("utf-8") == SHOP["shop.md"]
    (changed,) = project.workspace.runs.glob(".given/*/changed-*/shop/shop.md")
    assert "deal" in changed.read_text("utf-8")

    project.specflow("rm", "--force", first)
    assert page.read_text("utf-8") == screen()
    project.specflow("rm", "--force", second["id"])
    assert copies(project) == []


def test_a_failed_save_or_a_turn_under_way_stops_the_hand_over(project):
    project.use_git()
    agent, path = project.fake_agent(rule("Slowly", {"wait": "slow"})), project.workflow(FLOW)
    folder = write_design(project)
    with start_design(project) as design:
        design.ask("saveVersion")
        write_design(project, {"desktop.html": "later", ".git/index.lock": ""})
        refusal = design.ask("implement", path=path)
        assert "could not be saved as a version, so no run was started" in refusal and "index.lock" in refusal
        (folder / ".git/index.lock").unlink()
        design.ask("send", agent="fake", message={"text": "Slowly."})
        agent.wait_until_at("slow")
        assert "is at work" in design.ask("implement", path=path)
    assert not project.workspace.runs.exists()


def test_a_start_that_fails_leaves_no_copy(project, monkeypatch):
    def refuse(*_, **__):
        raise Refusal("No agent.")

    write_design(project)
    paths = copy_design(find_project(project.workspace, "shop"), saves=False)
    monkeypatch.setattr(handover, "start_run", refuse)
    with pytest.raises(Refusal, match="No agent"):
        handover.start_with(find_project(project.workspace, "shop"), {}, paths)
    assert copies(project) == []
