import shutil
from pathlib import Path

import pexpect

from tests.support.flows import one_step
from tests.support.project import SPECFLOW
from tests.support.terminal import COLUMNS, ROWS, Terminal


def test_bash_completes_commands_flags_and_a_workspaces_names(project):
    project.provide("bash", "touch")
    project.agents(**{"fake": {"command": "sh"}, "odd $(touch ran) `touch ran`": {"command": "sh"}})
    variables = {"specflow_task": {"defaultValue": "x"}}
    project.workflow(one_step("<specflow_task>", top={"variables": variables}))
    project.workflow(one_step(), "fl\x1b[2J")
    run = project.start("--rehearse")
    project.wait_for("success")
    env = project.env | {"PATH": f"{Path(SPECFLOW).parent}:{project.env['PATH']}", "PS1": "ready>"}
    child = pexpect.spawn(shutil.which("bash"), ["--norc"], cwd=project.root, env=env, dimensions=(ROWS, COLUMNS))
    try:
        shell = Terminal(child)
        shell.prompted("ready>", 'eval "$(specflow completion bash)"; PS1="go>"\n')
        for keys, line in [
            ("specflow appl\t--plan-o\t", "specflow apply --plan-only"),
            ("specflow run fl\t-D \t", "specflow run flow -D task="),
            (f"specflow output {run[:4]}\tw\t", f"specflow output {run} work"),
            ("specflow run flow --agent m\tf\t--output \t", "specflow run flow --agent main=fake --output result="),
            ("specflow resume m\t", "specflow resume main"),
            ("aflow --agent f\t", "aflow --agent fake"),
            ("specflow agents remove o\t", r"specflow agents remove odd\ \$\(touch\ ran\)\ \`touch\ ran\`"),
        ]:
            shell.prompted("go>", keys)
            shell.prompted(line, "\n" if "remove" in line else "\x15")
        shell.sees("Removed odd $(touch ran) `touch ran`")
        assert not (project.root / "ran").exists()
    finally:
        child.close(force=True)
