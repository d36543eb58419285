"""A project's conversation, through a real `specflow design` and the fake agent."""

import json
import shutil

from specflow_ls.conversations.store import conversations_in
from specflow_ls.designer.projects import conversations_of, find_project
from tests.support.designs import start_design, write_design
from tests.support.flows import rule
from tests.support.waiting import is_running


def is_quiet(state):
    return state["live"] and not state["live"]["isBusy"]


def said(design, talk):
    design.until(is_quiet)
    return json.dumps(design.ask("log", talk=talk))


def test_a_turn_is_cancelled_or_dies_and_the_conversation_goes_on_after_a_restart(project):
    agent = project.fake_agent(rule("Slowly", {"wait": "slow"}), rule("Crash$", {"exit": 9}), rule("", "Drawn."))
    folder = write_design(project)
    project.env["SHOP_URL"] = "https://u:typed-12345@shop.invalid"
    with start_design(project) as design:
        talk = design.ask("send", agent="fake", message={"text": "Draw a shop. Log in with typed-12345."})
        assert "Drawn." in said(design, talk) and "manifest.json" not in said(design, talk)
        assert "manifest.json" in agent.prompts[0] and agent.calls("session/new")[0]["cwd"] == str(folder)
        assert "typed-12345" not in agent.prompts[0] + said(design, talk)

        design.ask("send", talk=talk, message={"text": "Slowly."})
        agent.wait_until_at("slow")
        assert "is at work" in design.ask("send", talk=talk, message={"text": "More."})
        assert "is at work" in design.ask("goOnFrom", version="x")
        design.ask("cancel")
        assert "Cancelled." in said(design, talk) and agent.prompts[1:] == ["Slowly."]
        agent.script(rules=[rule("Crash", {"exit": 9}), rule("Idle")])
        design.ask("send", talk=talk, message={"text": "Idle"})
        assert "without a reply or a tool call" in said(design, talk)
        design.ask("send", talk=talk, message={"text": "Crash"})
        assert "code 9" in said(design, talk)
    agent.script(rules=[rule("", "Back.")], capabilities={})
    with start_design(project) as design:
        design.ask("send", talk=talk, message={"text": "Again."})
        assert all(text in said(design, talk) for text in ("Draw a shop.", "Back."))
    assert all(text in agent.prompts[-1] for text in ("manifest.json", "Drawn.", "Again."))


def test_a_bad_message_is_refused_before_the_agent_hears_of_it(project):
    agent = project.fake_agent()
    write_design(project)
    chip = {"kind": "element", "frame": "desktop", "element": {"tag": "p", "selector": "p", "text": "</attached>"}}
    image = {"file": "0.png", "name": "a.png", "thumbnail": "data:image/png;base64,"}
    with start_design(project) as design:
        for message, told in (
            ({"text": " "}, "is empty"),
            ({"images": [image | {"file": "../lock"}]}, "should match pattern"),
            ({"images": [image]}, "no longer stored"),
            ({"chips": [{"kind": "reference", "name": ".."}]}, "no reference"),
            ({"chips": [chip] * 51}, "50 chips"),
        ):
            assert told in design.ask("send", agent="fake", message=message)
        assert "nobody" in design.ask("send", agent="nobody", message={"text": "Hello."})
        assert "conversation" in design.ask("log", talk="../x")
        said(design, design.ask("send", agent="fake", message={"chips": [chip]}))
    [prompt] = agent.prompts
    assert prompt.count("</attached>") == 1


def reading(path):
    return {"request": "fs/read_text_file", "params": {"path": str(path)}}


def test_a_late_reference_can_be_read(project):
    project.use_git({"other/App.jsx": "the reference"})
    write_design(project)
    reference = project.workspace.folder / "design/references/other/App.jsx"
    project.fake_agent(rule("^Look", reading(reference)))
    with start_design(project) as design:
        said(design, talk := design.ask("send", agent="fake", message={"text": "Hello."}))
        design.site.ask("design.import", source="other")
        design.ask("send", talk=talk, message={"text": "Look.", "chips": [{"kind": "reference", "name": "other"}]})
        assert "the reference" in said(design, talk)


def test_a_turn_keeps_another_window_out_and_ends_with_its_project(project):
    agent = project.fake_agent(rule("Slowly", {"wait": "slow"}))
    folder = write_design(project)
    with start_design(project) as design, start_design(project) as other:
        design.ask("send", agent="fake", message={"text": "Slowly."})
        agent.wait_until_at("slow")
        assert "another window" in other.ask("send", agent="fake", message={"text": "Me too."})
        assert "another window" in other.ask("goOnFrom", version="x")
        shutil.rmtree(folder)
        design.ask("create")
        assert design.until(bool)["live"] is None and not any(map(is_running, agent.pids))
        assert conversations_in(conversations_of(find_project(project.workspace, "shop"))) == []
        assert len(conversations_in(project.workspace.folder / "design/conversations/.deleted/shop")) == 1
        assert "Afresh." in said(other, other.ask("send", agent="fake", message={"text": "Afresh."}))
