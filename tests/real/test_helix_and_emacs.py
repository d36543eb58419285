"""Real Helix and Emacs in a terminal, set up with the text that the manual shows."""

import re
import shlex
import shutil
import time

import pytest

from tests.real.conftest import TOOLS
from tests.support.forking import forked
from tests.support.node_tools import put_on_path
from tests.support.project import REPOSITORY, SAMPLES, SPECFLOW, SPECFLOW_LS
from tests.support.terminal import terminal
from tests.support.waiting import until

YAML_MODE = "yaml-mode/usr/share/emacs/site-lisp/elpa-src/yaml-mode-0.0.15"
FLOW = """
    version: 2
    variables:
      specflow_task: {title: Task, defaultValue: a shed}
    sessions:
      main: {agentServerId: fake}
    nodes:
      start: {kind: start}
      work: {kind: step, title: 盖房😀, session: mian, prompt: Build <specflow_task>.}
      sign: {kind: gate, decidedBy: human, branches: {ship: {}, drop: {}}}
      done: {kind: end}
      dropped:
        kind: end
        outc
    edges:
      - {from: start, to: work}
      - {from: work, to: sign}
      - {from: sign, branch: ship, to: done}
      - {from: sign, branch: drop, to: dropped}
"""


def from_the_manual(editor):
    page = (REPOSITORY / "docs/guides/editors.md").read_text("utf-8")
    return re.search(rf"(?s)\n## {editor}\n.*?```\w+\n(.*?)```", page)[1]


def set_up(project, file, editor):
    put_on_path(project, "specflow-ls", f'exec {shlex.join(forked(SPECFLOW_LS))} "$@"')
    put_on_path(project, "specflow", f'exec {shlex.join(forked(SPECFLOW))} "$@"')
    (path := project.base / "home" / file).parent.mkdir(parents=True)
    path.write_text(from_the_manual(editor))
    return project.fake_agent(), project.workflow(FLOW)


@pytest.mark.needs("helix/bin/hx")
def test_helix_marks_completes_fixes_runs_answers_and_debugs(project):
    agent, path = set_up(project, ".config/helix/languages.toml", "Helix")

    def code_action(title, first):
        """`first` is in the menu's first row."""
        helix.type(" a", then=title)
        rows = helix.text.split("\n")
        top, wanted = (next(at for at, row in enumerate(rows) if f" {one}" in row) for one in (first, title))
        helix.child.send("\t" * (wanted - top) + "\r")

    with terminal(project, str(path), program=TOOLS / "helix/bin/hx") as helix:
        helix.sees("●  13")
        code_action("Rehearse", first="Rehearse")
        helix.sees("The workflow has errors, so it was not started")

        helix.type("13GA\x18", then="property")
        helix.type("\t\r", then="failure")  # the key's values open by themselves
        helix.type("\t\t\r", then="outcome: failure")
        helix.type("\x1b", then="NOR")
        helix.type("/mian\r", then='Did you mean "main"?')
        code_action("Change to main", first="Change to main")
        helix.type("gg", then="session: main")

        code_action("Run", first="Rehearse")
        helix.sees('repeat your command for "Run"')
        helix.sees("/flow.programs.txt")  # which is open
        assert agent.prompts == []
        time.sleep(0.7)  # or the second Run is half of a double click
        helix.type("ga", then="session: main")
        code_action("Run", first="Rehearse")
        helix.sees('Gate "sign" waits for your decision')
        helix.child.send("2G")
        code_action("sign: Answer ship", first="sign: ")
        helix.sees("Run of flow: success")
        assert agent.prompts == ["Build a shed."]

        helix.type(":w\r", then="written")
        helix.type("8G Gbl", then="rehearsal")
        helix.type("rehearsal", then="1/2")
        helix.type("\r", then="workflow:")
        helix.type("flow\r", then="stopped because of breakpoint")
        helix.type("v", then='prompt: string = "Build a shed."')
    assert project.status()["rehearsal"]


@pytest.mark.needs("emacs/bin/emacs", YAML_MODE)
def test_emacs_marks_completes_fixes_runs_and_answers(project):
    agent, path = set_up(project, ".emacs.d/init.el", "Emacs")
    shutil.copy(SAMPLES / "specflow.el", folder := project.base / "home/.emacs.d")
    (folder / "early-init.el").write_text("(setq native-comp-jit-compilation nil suggest-key-bindings nil)")
    project.env["EMACSLOADPATH"] = f"{TOOLS / YAML_MODE}:"
    complete, actions = "\x1b\t", "\x1bxeglot-code-actions\r"
    with terminal(project, "-nw", "--no-splash", str(path), program=TOOLS / "emacs/bin/emacs") as emacs:
        emacs.sees("Flymake[1 0]")
        emacs.type(f"\x1bgg13\r\x05{complete}", then="outcome:")
        emacs.type(f"f{complete}", then="outcome: failure")
        emacs.sees("!!  work")
        emacs.type("\x12mian\r\x06", then='Did you mean "main"?')
        emacs.type(actions, then="(default Change to main)")
        emacs.type("\r", then="Flymake[0 0]")

        emacs.type(actions, then="(default Rehearse)")
        emacs.type("Run\r", then="Task: a shed")
        emacs.type(" now\r", then="(Run, Cancel)")
        emacs.type("Run\r", then='Gate "sign" waits for your decision')
        emacs.child.send("\r")  # as if meant for the buffer
        until(lambda: "waits for your decision" not in emacs.text)
        emacs.type(f"{actions}sign\t\t", then="sign: Answer ship")
        assert project.status()["status"] == "paused"
        emacs.type("Answer\x11 ship\r", then="Run of flow: success")
    assert agent.prompts == ["Build a shed now."]
