"""What the page is told about a run must not mislead."""

from concurrent.futures import ThreadPoolExecutor

from specflow_ls.runs.observe import open_run
from specflow_ls.web.timeline import Timeline
from tests.lsp.going_back import desk
from tests.support.flows import chain, failure, flow, rule, step
from tests.support.site import start_site
from tests.support.waiting import until


def told_of(project, name):
    frames = Timeline(open_run(project.folder())).read()
    return [(frame["nodes"][name]["status"], frame["text"]) for frame in frames if name in frame["nodes"]]


def test_a_budget_holds_its_node_until_a_play_that_has_seen_the_pause(project):
    agent = project.fake_agent()
    project.workflow(chain({name: step(name) for name in "abc"}, budget={"turns": 1}))
    project.specflow("run", "flow", expect=3)
    run = project.folder().id
    assert told_of(project, "b") == [("paused", "b: paused")]
    with start_site(project) as site:
        seen = site.feed_until(lambda state: state.get("run"), run=run)["run"]["asked"]
        assert site.ask("play", runId=run, seen=seen) is None
        site.feed_until(lambda state: state.get("run") and state["run"]["asked"] > seen, run=run)
        assert "has come to another pause" in site.ask("play", runId=run, seen=seen)
        assert site.ask("stop", runId=run) is None
    assert agent.prompts == ["a", "b"]
    assert [status for status, _ in told_of(project, "b")] == ["paused", "pending", "running", "success"]
    assert told_of(project, "c")[-1][0] != "paused"


async def test_a_failure_end_is_never_told_as_a_success(project):
    project.workflow(flow({"rest": {"kind": "wait"}, "bad": failure()}, ["start > rest", "rest > bad"], {}))
    project.specflow("run", "flow", expect=1)
    assert told_of(project, "bad")[-1] == ("error", "bad: error")
    async with desk(project) as at:
        assert await at.titles('"bad": {') == ["✗ reached"]
        marks = await at.editor.client.protocol.send_request_async("specflow/marks", {"uri": at.uri})
        assert [mark["status"] for mark in marks] == ["success", "success", "error"]


def test_a_chat_reply_that_a_killed_runner_cut_off_is_marked_as_unfinished(project):
    project.fake_agent(rule("More", {"say": "Half"}, {"wait": "never"}))
    project.workflow(chain({"a": step("a", pauseAfterRun=True)}))
    project.specflow("run", "flow", expect=3)
    of = {"runId": project.folder().id, "session": "main"}
    with start_site(project) as site, ThreadPoolExecutor() as pool:
        turn = pool.submit(site.ask, "chat", **of, text="More")
        until(lambda: site.ask("log", **of)["entries"][-1].get("text") == "Half")
        project.kill_runner()
        assert "The runner has ended" in turn.result()
        assert site.ask("log", runId=of["runId"], node="a")["entries"][-1]["unfinished"]
