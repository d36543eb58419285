from xml.etree import ElementTree

from tests.support import flows


def test_a_run_is_drawn_from_its_snapshot_with_its_statuses_and_counts(project):
    project.fake_agent(flows.verdict("rework", times=1))
    path = project.workflow(flows.review_loop())
    project.specflow("run", "flow")
    run = project.status()["id"]
    path.write_text(flows.one_step())
    project.workflow(flows.one_step(), "other")
    project.specflow("run", "other")

    svg = ElementTree.fromstring(project.specflow("graph", "flow", "--run", "last").stdout)
    assert svg.find(".//*[@data-node='review']").get("data-status") == "success"
    assert svg.find(".//*[@data-edge='build>>review']").get("data-taken") == "2"
    assert "1 of 2" in "".join(svg.itertext())
    assert "rework<br/>1 of 2" in project.specflow("graph", "flow", "--run", run, "--format", "mermaid").stdout
    assert "not of this workflow" in project.specflow("graph", "other", "--run", run, expect=2).stderr
    assert "n2_work" in project.specflow("graph", path, "--format", "dot").stdout


def test_a_broken_file_prints_no_graph(project):
    project.workflow("version: 2\nnodes: [")
    result = project.specflow("graph", "flow", expect=1)
    assert (result.stdout, "cannot be drawn" in result.stderr) == ("", True)


def test_no_file_of_the_workspace_is_imported_for_a_layout(project):
    project.workflow(flows.one_step())
    for name in ("json.py", "pygraphviz.py"):
        (project.root / name).write_text("raise SystemExit")
    assert 'data-node="work"' in project.specflow("graph", "flow").stdout


def test_a_check_that_took_its_bad_branch_does_not_look_like_a_success(project):
    project.workflow(
        flows.flow({"it": flows.command("false"), "done": flows.END}, ["start > it", "it.fail > done"], ())
    )
    assert "it: fail (Exit code 1.)" in project.specflow("run", "flow").stdout
    assert 'data-node="it" data-status="turned-down"' in project.specflow("graph", "flow", "--run", "last").stdout
