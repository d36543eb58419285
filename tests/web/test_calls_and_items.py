"""What the page is told about calls, items and their merges."""

import json
from xml.etree import ElementTree

from specflow_ls.runs.observe import open_run
from specflow_ls.web.descriptions import describe_run
from specflow_ls.web.diagrams import draw_run
from specflow_ls.web.timeline import Timeline
from tests.support.flows import END, call, chain, command, flow, route, step, variables
from tests.support.site import start_site


def folded(frames, part):
    return {key: value for frame in frames for key, value in frame.get(part, {}).items()}


def test_calls_open_inside_each_other_from_the_files_or_from_a_runs_own_copies(project):
    inner = project.workflow(chain({"lint": command("echo old", env={"API_TOKEN": "hunter2-hunter2"})}, {}), "inner")
    project.workflow(chain({"verify": call("./inner.yaml")}, {}), "outer")
    path = project.workflow(chain({"fix": call("outer")}, {}))
    project.specflow("run", "flow", "--rehearse")
    with start_site(project) as site:
        before = site.picture(path)
        inner.write_text(inner.read_text().replace('"echo old"', '"echo new", "session": "nobody"'))
        assert site.picture(path)["calledVersion"] != before["calledVersion"]
        for run, text, errors in ((None, "echo new", 1), (project.folder().id, "echo old", 0)):
            picture = site.ask("openCalls", path=path, runId=run, calls=["fix", "fix/verify"])
            drawn = [*ElementTree.fromstring(picture["svg"]).iter()]
            for part, mark in (("nodes", "data-node"), ("edges", "data-edge")):
                assert [one["id"] for one in picture[part]] == [one.get(mark) for one in drawn if one.get(mark)]
            [lint] = [node for node in picture["nodes"] if node["id"] == "fix/verify/lint"]
            assert (lint["text"], len(lint["findings"])) == (text, errors)
            assert "hunter2" not in json.dumps(picture)
        assert site.ask("findCalled", path=path, file=lint["file"]) == {"path": str(inner)}
        assert site.feed_until(lambda state: "problems" in state, path=path)["problems"][0]["call"] == "fix"


def test_each_item_of_a_call_has_its_own_edges_conditions_and_values(project):
    nodes = {"pick": route(big="n > 1", small={}), "done": END}
    edges = ["start > rest", "rest > pick", "pick.big > done", "pick.small > done"]
    top = {"variables": variables(n={"type": "integer"}), "outputs": {"way": "<specflow_pick.branch>"}}
    project.workflow(flow({"rest": {"kind": "wait"}, **nodes}, edges, {}, **top), "one")
    project.workflow(chain({"fix": call("one", {"n": "<specflow_item>"}, forEach=[1, 2])}, {}))
    project.specflow("run", "flow")
    run = open_run(project.folder())
    frames, in_parts = Timeline(run).read(), Timeline(run)
    assert [frame for part in iter(lambda: in_parts.read(4), []) for frame in part] == frames
    taken = {key for key, mark in folded(frames, "edges").items() if mark["taken"] and "/pick>" in key}
    assert taken == {"fix/0/pick>small>done", "fix/1/pick>big>done"}
    marks = folded(frames, "nodes")
    assert [(one["edges"], one["holds"]) for one in marks["fix/1/pick"]["evaluations"]] == [
        (["fix/pick>big>done"], True)
    ]
    assert (marks["fix/1"]["inputs"], marks["fix/1"]["outputs"]) == (
        [{"name": "n", "text": "2"}],
        [{"name": "way", "text": "big"}],
    )


def test_a_merge_tells_what_became_of_each_item(project):
    project.use_git({"code.txt": "old\n"})
    script = "case $0 in a|b) echo $0 > code.txt;; bad) exit 1;; esac"
    items = ["a", "b", "bad", "unwanted"]
    fix = command(["sh", "-c", script, "<specflow_item>"], forEach=items, workspace="worktree", continueOnError=True)
    land = {"kind": "merge", "items": "fix", "where": "item != 'unwanted'"}
    project.workflow(chain({"fix": fix, "land": land}, {}))
    project.specflow("run", "flow", expect=1)
    frames = Timeline(run := open_run(project.folder())).read()
    assert folded(frames, "lists")["land"] == {"labels": items, "of": "fix"}
    results = {key: one["status"] for key, one in folded(frames, "results").items()}
    assert results == {"land/0": "merged", "land/1": "conflict"}
    assert [(one["nodeId"], one["item"]) for one in describe_run(run)["handled"]] == [("fix/2", "bad")]
    assert "4 items, 3 done, 1 failed" in draw_run(run, run.path, "dot")


def test_the_state_of_a_run_leaves_the_sessions_of_items_to_their_marks(project):
    project.workflow(chain({"fix": step("Fix <specflow_item>.", forEach=["a", "b"])}))
    project.specflow("run", "flow", "--rehearse")
    run = open_run(project.folder())
    assert "fix/1/main" in run.record.sessions and "fix/1/main" not in json.dumps(describe_run(run))
    assert folded(Timeline(run).read(), "nodes")["fix/1"]["session"]["id"] == "fix/1/main"
