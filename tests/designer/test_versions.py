"""What the person and the agents learn of a design's versions."""

import json
import shutil

import pytest

from specflow_ls.conversations.news import owed_news
from specflow_ls.conversations.store import conversations_in
from specflow_ls.designer.creating import create_project
from specflow_ls.designer.projects import conversations_of, find_project
from specflow_ls.designer.saving import go_on_from, keep_unsaved, saved_state, signs_of_history, tell_of_checkouts
from specflow_ls.designer.versions import History
from specflow_ls.refusal import Refusal
from specflow_ls.workspace.layout import stamp
from tests.designer.test_conversations import said
from tests.designer.test_projects import STORED
from tests.support.designs import start_design, write_design
from tests.support.flows import rule

NEWS = "<version-change>"


@pytest.fixture
def design(project):
    project.use_git()
    write_design(project, {"a.html": "one", "b.html": "one"})
    History(design := find_project(project.workspace, "shop")).save("First")
    return design


def test_a_commit_that_moves_only_a_nested_branch_shows_in_the_signs_of_history(project, design):
    project.git("-C", design.folder, "checkout", "-b", "mine/idea")
    before = [stamp(path) for path in signs_of_history(design) if path.name != "index"]
    project.git("-C", design.folder, "commit", "--amend", "-m", "Renamed")
    assert [stamp(path) for path in signs_of_history(design) if path.name != "index"] != before


def test_each_conversation_marks_a_change_and_its_agent_is_told_until_it_has_heard(project, design):
    drawing = rule("Draw", {"sh": "echo two > a.html; echo new > c.html; rm b.html"}, "Drawn.")
    agent = project.fake_agent(drawing, rule("Crash", {"exit": 9}), rule("", "Yes."), commands=["compact"])

    def prompt_for(text, talk):
        said(page, page.ask("send", talk=talk, message={"text": text}))
        return agent.prompts[-1]

    with start_design(project) as page:
        said(page, other := page.ask("send", agent="fake", message={"text": "Hello."}))
        said(page, talk := page.ask("send", agent="fake", message={"text": "Draw more."}))
        assert page.until(lambda state: "saved" in state)["saved"]["unsaved"] == ["a.html", "b.html", "c.html"]
        page.ask("goOnFrom", version=page.ask("versions")[0]["id"])
        assert page.ask("versions")[0]["note"] == "Unsaved work after: Draw more."
        for name in (talk, other):
            mark = page.ask("log", talk=name)["entries"][-1]["text"]
            assert "from the version “First”" in mark and "kept as “Unsaved work after: Draw more.”" in mark
        assert "“First”" in (told := prompt_for("Crash", talk)) and told.startswith(NEWS)
        assert "Changed: a.html. Added: b.html. Removed: c.html." in told
    with start_design(project) as page:
        assert prompt_for("/compact", talk).startswith(f"/compact\n\n{NEWS}")
        assert prompt_for("Again.", talk).count(NEWS) == 1
        assert prompt_for("And again.", talk) == "And again."
        assert prompt_for("And you?", other).count(NEWS) == 1
        agent.script(rules=[rule("", "Yes.")], capabilities={})  # so it is given the history instead
        history = prompt_for("Once more.", talk)
        assert history.index("Drawn.") < history.index(NEWS) < history.index("Again.") and history.count(NEWS) == 1
        project.git("-C", design.folder, "checkout", "main")
        assert "Changed: a.html. Added: c.html. Removed: b.html." in prompt_for("By hand.", talk)


def test_a_checkout_with_git_itself_is_told_once_and_a_commit_is_not(project, design):
    shutil.copytree(STORED / "design-with-news/conversations/shop", conversations_of(design))
    [stored] = conversations_in(conversations_of(design))

    def news_after(*command):
        project.git("-C", design.folder, *command)
        tell_of_checkouts(design)
        return owed_news(stored)

    write_design(project, {"a.html": "two"})
    [earlier] = news_after("commit", "-am", "Second")
    assert "“Stored”" in earlier
    _, told = news_after("checkout", "HEAD^")
    assert "“First”" in told and "Changed: a.html." in told
    go_on_from(design, History(design).versions()[0].id, "")
    assert len(news_after("status")) == 3


def test_no_version_holds_a_file_of_keys(project, design):
    write_design(project, dict.fromkeys((".env", "api/.env.test.local", ".npmrc", ".env.example"), "KEY"))
    History(design).save("Second")
    assert History(design).versions()[0].files == [".env.example"]


def test_automatic_versions_say_when_and_what(project, design):
    first = (history := History(design)).current()
    write_design(project, {"a.html": "two"})
    keep_unsaved(design, "before a hand-over")
    write_design(project, {"b.html": "two"})
    go_on_from(design, first.id, " ")
    assert [(one.note, one.occasion, one.files) for one in history.versions()] == [
        ("Unsaved work in b.html", f"before going to {first.id[:7]}", ["b.html"]),
        ("Unsaved work in a.html", "before a hand-over", ["a.html"]),
        ("First", "", ["a.html", "b.html"]),
    ]
    project.git("-C", design.folder, "commit", "--allow-empty", "-m", "Unsaved work, kept before the hand-over")
    assert history.current().occasion == "before the hand-over"


@pytest.mark.parametrize("changes", [{"a.html": "two"}, {}])
def test_a_note_names_what_is_left_behind_once(project, design, changes):
    first = (history := History(design)).current()
    (design.folder / "b.html").unlink()
    write_design(project, {".gitignore": "b.html"})
    history.save("Second")
    write_design(project, changes | {"b.html": "in the way"})
    with pytest.raises(Refusal, match="would overwrite"):
        go_on_from(design, first.id, "The dark one")
    (design.folder / "b.html").unlink()
    go_on_from(design, first.id, "The dark one")
    assert [(one.note, one.occasion) for one in history.versions()] == [
        (note, "") for note in ("The dark one", "Second", "First")
    ]


def test_unsaved_work_is_what_a_save_would_take(project, design):
    write_design(project, {"node_modules/a.js": "", "a.html": "one", "kit/.keep": ""})
    (design.folder / "kit/.keep").unlink()
    project.git("-C", design.folder / "kit", "init")
    index = (design.folder / ".git/index").read_bytes()
    assert saved_state(design)["count"] == 0 and saved_state(design)["version"].startswith("“First”")
    assert (design.folder / ".git/index").read_bytes() == index
    write_design(project, {".gitignore": "*.log", "x.log": "", "kit/k.css": "", "a.html": "two"})
    assert saved_state(design)["unsaved"] == [".gitignore", "a.html", "kit/"]
    History(design).save("")
    assert saved_state(design)["count"] == 0
    shutil.rmtree(design.folder / ".git")
    assert saved_state(design)["version"] is None and saved_state(design)["count"] > 0
    assert saved_state(create_project(project.workspace, "new", react=False))["count"] == 0


def test_a_stored_conversation_is_marked_but_not_one_that_came_with_a_clone(project, design):
    home = project.workspace.folder / "design/conversations/shop"
    for name in ("own", "cloned"):
        shutil.copytree(STORED / "design/conversations/shop/7d0ee7d3", home / name)
    project.git("add", "--force", home / "cloned")
    before = (home / "own/log.jsonl").read_text("utf-8")
    go_on_from(design, first := History(design).current().id, "")
    assert (home / "own/log.jsonl").read_text("utf-8") == before  # nothing has changed
    write_design(project, {"a.html": "two"})
    go_on_from(design, first, "")
    assert NEWS in json.loads((home / "own/log.jsonl").read_text("utf-8").removeprefix(before))["news"]
    assert (home / "cloned/log.jsonl").read_text("utf-8") == before
