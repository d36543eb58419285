"""The unsent message and the unanswered ones, and what an agent is told of a chip."""

import base64
import json
import shutil
from pathlib import Path

import pytest

from specflow_ls.designer.drafts import Draft, Drafts, retyped
from specflow_ls.designer.messages import Message, Place, as_prompt
from specflow_ls.designer.projects import find_project
from specflow_ls.refusal import Refusal
from tests.support.designs import SHOP, attached_to, manifest, start_design, write_design
from tests.support.flows import rule

THUMBNAIL = "data:image/png;base64,"
PICTURE = base64.b64encode(b"a picture").decode()
COMMENT = {"kind": "comment", "comment": "Rounder", "frame": "desktop", "element": {"tag": "p", "selector": "p"}}


@pytest.fixture
def drafts(project):
    write_design(project)
    return Drafts(find_project(project.workspace, "shop"))


@pytest.mark.parametrize(
    ("stored", "was", "now", "kept"),
    [
        ("ab", "ab", "a", "a"),
        ("abc", "ab", "abcd", "abcd"),  # told again after a reload
        ("abc", "abcd", "ab", "ab"),
        ("mine, theirs", "mine", "mine too", "mine too, theirs"),
        ("theirs", "", "mine", "theirs\nmine"),
        ("theirs", "mine", "", "theirs"),
    ],
)
def test_one_window_never_drops_what_another_has_typed(stored, was, now, kept):
    assert retyped(stored, was, now) == kept


def test_an_edit_whose_reply_was_lost_is_not_taken_twice():
    draft = Draft(text="Theirs.")
    for now in ("Like this.", "Like that."):
        draft.retype("edit", "", now)
    assert draft.text == "Theirs.\nLike that."


def test_a_message_taken_back_joins_the_draft_and_an_image_goes_with_its_last_use(drafts):
    [image] = drafts.attach("a.png", "image/png", PICTURE, THUMBNAIL).images
    message = Message.model_validate({"text": "First.", "chips": [COMMENT | {"id": "c"}], "images": [image]})
    with drafts.changing() as draft:
        draft.text, draft.chips = "First.Second.", message.chips
    drafts.begin_turn("one", "talk", message, None)
    assert drafts.read().described()["message"] == {"text": "Second.", "chips": [], "images": []}
    with pytest.raises(Refusal):
        drafts.discard("one")
    drafts.end_turn("one", "failed")
    draft = drafts.take_back("one")
    assert (draft.text, len(draft.chips), draft.images, draft.sent) == ("First.\nSecond.", 1, [image], [])
    assert (drafts.folder / image.file).read_bytes() == b"a picture"
    drafts.begin_turn("two", "talk", message, None)
    drafts.end_turn("two", "answered")
    assert sorted(path.name for path in drafts.folder.glob("*.*")) == ["draft.json"]


def test_a_bad_image_is_refused(drafts):
    for kind, data, told in (("image/svg+xml", "", "must be a PNG"), ("image/png", "?", "is damaged")):
        with pytest.raises(Refusal, match=told):
            drafts.attach("a", kind, data, THUMBNAIL)
    for _ in range(5):
        drafts.attach("a", "image/png", PICTURE, THUMBNAIL)
    with pytest.raises(Refusal, match="5 images at most"):
        drafts.attach("a", "image/png", PICTURE, THUMBNAIL)


def test_a_stored_draft_opens(drafts):
    shutil.copytree(Path(__file__).parents[1] / "stored/design/conversations/shop/draft", drafts.folder)
    draft = drafts.read().described()
    assert (draft["message"]["text"], draft["message"]["chips"][0]["comment"]) == ("Half a thought", "Rounder")
    assert [one["ending"] for one in draft["unanswered"]] == ["cut off"]


def test_a_damaged_draft_is_put_aside(project, drafts):
    project.write({drafts.folder / "draft.json": '{"text": "Half'})
    assert drafts.read().text == ""
    drafts.attach("a", "image/png", PICTURE, THUMBNAIL)
    assert [path.read_text() for path in drafts.folder.glob("unreadable-*")] == ['{"text": "Half']


def test_a_draft_that_came_with_a_clone_is_neither_shown_nor_written(project, drafts):
    project.use_git({str((drafts.folder / "draft.json").relative_to(project.workspace.root)): '{"text": "Theirs"}'})
    for use in (drafts.read, lambda: drafts.attach("a", "image/png", PICTURE, THUMBNAIL)):
        with pytest.raises(Refusal, match="came with the repository"):
            use()


def unanswered(design, ending):
    def found(state):
        return [one for one in state["draft"]["unanswered"] if one["ending"] == ending]

    [sent] = found(design.until(found))
    return sent


def test_a_message_outlasts_a_login_a_cancel_and_a_killed_server_and_is_retried_once(project):
    images = {"promptCapabilities": {"image": True}}
    agent = project.fake_agent(rule("", {"error": {"code": -32000, "message": "Log in"}}), capabilities=images)
    write_design(project)
    with start_design(project) as design:
        draft = design.ask("attach", name="a.png", mimeType="image/png", data=PICTURE, thumbnail=THUMBNAIL)
        talk = design.ask("send", agent="fake", message=draft["message"] | {"text": "Like so.", "chips": [COMMENT]})
        failed = unanswered(design, "failed")
        agent.script(rules=[rule("", {"wait": "first"})], capabilities=images)
        design.ask("send", talk=talk, retryOf=failed["id"])
        agent.wait_until_at("first")
        assert design.until(bool)["draft"]["unanswered"] == []
        design.ask("cancel")
        cancelled = unanswered(design, "cancelled")
        assert "already" in design.ask("send", talk=talk, retryOf=failed["id"])
        agent.script(rules=[rule("", {"wait": "second"})], capabilities=images)
        design.ask("send", talk=talk, retryOf=cancelled["id"])
        agent.wait_until_at("second")
        design.site.process.kill()
    agent.script(rules=[rule("", "Done.")], capabilities=images)
    with start_design(project) as design:
        design.ask("send", talk=talk, retryOf=unanswered(design, "cut off")["id"])
        design.until(lambda state: not state["live"]["isBusy"])
        assert design.until(bool)["draft"]["unanswered"] == []
    calls = [json.dumps(call) for call in agent.calls("session/prompt")]
    assert [[call.count(part) for part in ("Like so.", "Rounder", PICTURE)] for call in calls] == [[1, 1, 1]] * 4


def test_a_secret_is_neither_stored_nor_sent_however_it_would_be_escaped_or_shortened(project):
    keys = {"ONE_TOKEN": "first<4f9a71c2e8", "OTHER_TOKEN": "line 77b1d0e5aa\nand  line 30c6f8"}
    agent = project.fake_agent(rule("", "Heard."), entry={"env": keys})
    project.use_git()
    write_design(project)
    words = " ".join(keys.values())
    error = {"kind": "error", "frame": "desktop", "errors": [{"message": "x" * 265 + words.ljust(1735, "x")}]}
    chips = [COMMENT | {"id": "c", "comment": words}, error | {"id": "e"}]
    with start_design(project) as design:
        design.ask("keep", text={"was": "", "now": words}, chips={chip["id"]: chip for chip in chips})
        kept = design.ask("keep", text={"was": words, "now": f"{words}!"})["message"]
        assert kept["text"] == f"{kept['chips'][0]['comment']}!" and "ONE_TOKEN" in kept["text"]
        stored = [json.dumps(kept)]
        design.ask("send", agent="fake", message={"text": f"{words}!", "chips": chips})
        design.until(lambda state: not state["live"]["isBusy"])
        assert design.ask("keep")["message"] == {"text": "", "chips": [], "images": []}
        design.ask("saveVersion", note=words)
        stored += [design.ask("versions")[0]["note"], *agent.prompts]
    stored += [path.read_text("utf-8") for path in project.workspace.folder.glob("design/conversations/*/*/*.json*")]
    assert [part for part in ("first<", "4f9a71", "77b1d0", "30c6f8") if part in "".join(stored)] == []


def test_a_move_keeps_what_another_window_has_typed_and_brings_back_no_chip():
    draft = Draft.model_validate({"chips": [COMMENT | {"id": "typed"}]})
    place = Place.model_validate({"frame": "desktop", "element": {"tag": "p", "selector": "main > p"}})
    draft.move_chips({"typed": place, "sent": place})
    assert [(chip.comment, chip.element.selector) for chip in draft.chips] == [("Rounder", "main > p")]


def told(project, files, **chip):
    folder = write_design(project, files)
    message = Message.model_validate({"chips": [COMMENT | chip]})
    [context] = attached_to(as_prompt(find_project(project.workspace, "shop"), message, folder, folder).text)
    return context


REACT = {
    ".aflow-design/project.json": '{"kind": "react"}',
    "manifest.json": manifest({"id": "desktop", "route": "/#/home", "wireframePath": "sketch.html"}),
    "sketch.html": "",
    "src/App.jsx": "",
}


@pytest.mark.parametrize(
    ("files", "page", "more", "shown"),
    [
        (REACT, "/?tab=2#/cart", {}, {"route": "/?tab=2#/cart"}),
        (REACT, "/sketch.html", {"isWireframe": True}, {"file": "sketch.html"}),
        (SHOP, "/mobile.html#cart", {}, {"file": "mobile.html", "address": "/mobile.html#cart"}),
        (SHOP | {"a b/index.html": ""}, "/a%20b/", {}, {"file": "a b/index.html"}),
        (SHOP, "/pushed", {}, {"address": "/pushed"}),
    ],
)
def test_the_agent_gets_the_page_that_was_on_screen(project, files, page, more, shown):
    frame = told(project, files, element=COMMENT["element"] | {"page": page}, **more)["frame"]
    assert frame == {"id": "desktop", "width": 1440, **shown}


def test_a_comment_on_a_frame_that_has_gone_is_sent_and_names_only_files_of_the_project(project):
    sources = [{"component": "App", "file": "src/App.jsx", "line": 3}, {"component": "Root", "file": "../x", "line": 1}]
    context = told(project, REACT, frame="old", element=COMMENT["element"] | {"page": "/old", "sources": sources})
    assert context["frame"] == {"id": "old", "missing": True, "route": "/old"}
    assert (context["element"]["source"], context["element"]["usedIn"]) == (sources[0], [{"component": "Root"}])
