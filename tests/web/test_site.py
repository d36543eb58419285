import json
import signal

import pytest

from tests.support import flows
from tests.support.flows import rule
from tests.support.site import start_site


def test_only_the_page_itself_is_answered(project):
    project.workflow(flows.one_step())
    with start_site(project) as site:
        own, port = f"/{site.token}", site.host.partition(":")[2]
        assert site.host.startswith("127.0.0.1:")
        for path, body in (("/", None), ("/events", None), ("/web/page/main.js", None), ("/ask/lists", "{}")):
            good = f"/?token={site.token}" if path == "/" else own + path
            assert site.request(good, body, Origin=f"http://{site.host}").status == 200
            refused = [
                site.request(path, body),
                site.request(good.replace(site.token, site.token[:-1] + "%C3%A9"), body),
                site.request(good, body, Host=f"example.test:{port}"),
                site.request(good, body, Origin="http://example.test"),
                site.request(good, body, Origin="http://127.0.0.1:1"),
                site.request(good, body, Origin="null"),
            ]
            assert [reply.status for reply in refused] == [403] * 6
            assert not any(site.token.encode() in reply.read() for reply in refused)
        policy = site.request(f"/?token={site.token}").headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'")
        assert "unsafe" not in policy
        assert [site.request(own + path).status for path in ("/text.py", "/web/page/../feed.py")] == [404, 404]


def test_a_bad_request_gets_its_cause_and_changes_nothing(project):
    project.fake_agent()
    path = project.workflow(flows.one_step())
    (outside := project.base / "outside.specflow.yaml").write_text(flows.one_step())
    with start_site(project) as site:
        assert "not JSON" in json.load(site.request(f"/{site.token}/ask/run", "{"))["error"]
        assert 'no request "fly"' in site.ask("fly")
        assert "rehearse: Field required" in site.ask("run", path=path, rehears=True)
        for other in (outside, project.root / ".." / outside.name, project.workspace.agent_files[0]):
            assert "is not a workflow of" in site.ask("run", path=other, rehearse=True)
        assert "There are no runs" in site.ask("stop", runId="../x")
        assert "changed meanwhile" in site.ask("deleteNode", path=path, version="old", node="work")
        assert "nothing to undo" in site.ask("go", path=path, direction="undo")
        assert "exists already" in site.ask("create", id="flow", template="one-step")
        assert "cannot name a workflow" in site.ask("create", id="../up", template="one-step")
        assert "Open the folder" in site.ask("create", root=project.base, id="up", template="one-step")
        assert "no run" in site.feed_until(lambda state: state.get("broken"), path=path, run="abc")["broken"]
    assert path.read_text() == flows.one_step()
    assert not project.workspace.runs.exists()


def test_an_edit_and_its_undo_keep_the_bom_the_line_ends_and_saved_positions(project):
    project.copy_samples()
    path = project.workspace.find_workflow("review-loop")
    path.write_bytes(before := b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    (canvas := project.workspace.folder / "agentflow/canvas").mkdir()
    (canvas / "review-loop.json").write_text("{}")
    with start_site(project) as site:
        assert site.fill(path, "node", "implement", prompt="A\nB\n")["outcome"] == "sound"
        after = path.read_bytes()
        assert after.startswith(b"\xef\xbb\xbf")
        assert b"prompt: |\r\n      A\r\n      B\r\n\r\n" in after
        assert site.ask("go", path=path, direction="undo") is None
    assert path.read_bytes() == before
    assert [(file.name, file.read_text()) for file in canvas.iterdir()] == [("review-loop.json", "{}")]


@pytest.mark.parametrize("template", ["review-loop", "approved-plan", "one-step"])
def test_each_template_is_free_of_findings_and_rehearses(project, template):
    project.fake_agent()
    with start_site(project) as site:
        assert template in site.ask("templates")
        path = site.ask("create", id="mine", template=template)["path"]
    assert project.specflow("validate", path, "--format", "json").stdout.strip() == "[]"
    project.specflow("run", "mine", "--rehearse", "-Dtask=Go.")


def test_a_dead_runner_shows_as_interrupted_and_a_long_log_comes_in_portions(project):
    agent = project.fake_agent(rule("Work", {"say": "x" * 1_500_000}, {"wait": "here"}))
    path = project.workflow(flows.one_step())
    with start_site(project) as site:
        run = site.ask("run", path=path, rehearse=False)["runId"]
        agent.wait_until_at("here")
        site.feed_until(lambda state: (state.get("logged") or [0, 0])[1] > 1_500_000, path=path)
        project.kill_runner()
        state = site.feed_until(lambda state: state.get("run"), path=path)
        assert (state["run"]["status"], state["run"]["open"]["work"]["status"]) == ("interrupted", "interrupted")
        assert (state["run"]["controls"], state["lists"]["runs"][0]["status"]) == (["play", "stop"], "interrupted")
        first = site.ask("log", runId=run, node="work")
        second = site.ask("log", runId=run, node="work", offset=first["offset"])
    assert (first["more"], second["more"]) == (True, False)
    assert "".join(entry["text"] for entry in first["entries"] + second["entries"]) == "Work." + "x" * 1_500_000


def test_ctrl_c_ends_it_quietly_with_a_page_open_and_a_busy_port_is_named(project):
    with start_site(project, "serve") as site:
        port = site.host.partition(":")[2]
        assert f"Port {port} is in use" in project.specflow("serve", "--port", port, expect=2).stderr
        events = site.request(f"/{site.token}/events")
        site.process.send_signal(signal.SIGINT)
        assert site.process.wait() == 0
        assert events.read().startswith(b"retry")
