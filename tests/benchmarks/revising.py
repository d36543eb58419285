"""An edit half-way through a run of 300 nodes, checks included: by `specflow edit`, and in a running process."""

import statistics

from specflow_ls.service.editing import apply_edit
from tests.benchmarks.lsp_client import timed
from tests.benchmarks.workload import chain, report, with_calls
from tests.support.flows import rule


def measure(project):
    _edit(project, chain(300), "plain", "specflow edit over validate")
    _edit(
        project, with_calls(300, project.workspace.workflow_folders[0]), "calls", "the same with calls and expressions"
    )


def _edit(project, text, name, what):
    reply = '{"grade": "good", "findings": []}'
    agent = project.fake_agent(rule("^(?!Decide)", reply, times=100), rule("^(?!Decide)", {"wait": name}))
    (agent.folder / "used.jsonl").unlink(missing_ok=True)
    path = project.workflow(text, name)
    project.start(flow=name)
    agent.wait_until_at(name)
    project.specflow("interrupt", "last")
    project.wait_for_runner_exit()
    rounds = []
    for number in range(5):
        project.write({"edit.yaml": f"{text}# {number}\n"})
        edit = timed(lambda: project.specflow("edit", "last", "edit.yaml"))
        rounds.append((edit, timed(lambda: project.specflow("validate", path))))
    edit, validate = (statistics.median(times) for times in zip(*rounds, strict=True))
    report(f"{what}: {edit:.0f} / {validate:.0f} ms", edit / validate, "x", 1.5)
    folder = project.folder()
    times = [timed(lambda base=base: apply_edit(folder, f"{text}# {base}\n", base)) for base in range(6, 11)]
    assert project.status()["revision"] == 11
    report("  a later edit, in a process that is running", statistics.median(times), "ms", 200)
