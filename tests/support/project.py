"""A workspace in a temporary folder, used through the real programs."""

import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
from contextlib import suppress
from pathlib import Path

import psutil

from specflow_ls.runs.observe import find_run, open_run
from specflow_ls.runs.store import liveness
from specflow_ls.runs.store.folder import RunFolder, run_ids
from specflow_ls.workspace.layout import Workspace
from tests.support.acp_schema import check_requests
from tests.support.forking import forked
from tests.support.waiting import until
from tests.support.windows import windows_variables

REPOSITORY = Path(__file__).parents[2]
SAMPLES = REPOSITORY / "samples"
SPECFLOW = str(Path(sys.executable).with_name("specflow"))
SPECFLOW_LS = str(Path(sys.executable).with_name("specflow-ls"))
_OUR_TRACEBACK = re.compile(r"(?s)Traceback.*File \"[^\"]*specflow_ls")  # a project's own tests print others


def plain_environment(base):
    """No variable of the machine, and none of its agents on PATH."""
    return {"PATH": str(base / "bin"), "HOME": str(base / "home"), "LANG": "C.UTF-8", "TERM": "xterm-256color"}


class FakeAgent:
    """See fake_agent.py for what a script can do."""

    def __init__(self, folder, script):
        self.folder = folder
        folder.mkdir(exist_ok=True)
        self.script(**script)
        program = str(Path(__file__).with_name("fake_agent.py"))
        self.entry = {"type": "custom", "command": sys.executable, "args": ["-IS", program, str(folder)]}

    def script(self, **script):
        (self.folder / "script.json").write_text(json.dumps(script))

    def calls(self, method):
        return [call.get("params") for call in self._lines("calls.jsonl") if call.get("method") == method]

    @property
    def methods(self):
        return [call["method"] for call in self._lines("calls.jsonl") if "method" in call]

    @property
    def prompts(self):
        return [call["prompt"][0]["text"] for call in self.calls("session/prompt")]

    @property
    def pids(self):
        return self._lines("pids.jsonl")

    def is_waiting(self, name):
        return (self.folder / f"{name}.waiting").exists()

    def wait_until_at(self, name):
        until(lambda: self.is_waiting(name), f"the agent to reach {name}")

    def release(self, name):
        (self.folder / name).touch()

    def _lines(self, name):
        path = self.folder / name
        return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


class Project:
    def __init__(self, base):
        self.base = base
        self.root = base / "my 项目"
        self.workspace = Workspace(self.root)
        self.workspace.workflow_folders[0].mkdir(parents=True)
        (base / "home").mkdir()
        (base / "bin").mkdir()
        self.env = plain_environment(base)
        self.wrapper = []  # a program that starts `specflow`
        self.provide("sh", "sleep", "cat")
        if sys.platform == "win32":
            self.env |= windows_variables(base)

    def provide(self, *programs):
        if sys.platform == "win32":
            return  # it has git on PATH, and none of the others
        for name in programs:
            (self.base / "bin" / name).symlink_to(shutil.which(name))

    def obey_permissions(self):
        """Root may read and write anything, unless it gives that up."""
        if os.geteuid() == 0:
            self.wrapper = [shutil.which("setpriv"), "--bounding-set=-dac_override,-dac_read_search,-fowner"]

    def workflow(self, text, name="flow"):
        path = self.workspace.workflow_folders[0] / f"{name}.yaml"
        path.write_text(textwrap.dedent(text).lstrip("\n"), "utf-8")
        return path

    def use_git(self, files=None):
        """Makes the root a repository, and commits `files` if there are any."""
        self.provide("git", "mkdir", "mv", "rm", "sed", "grep", "chmod", "ln")
        (self.base / "home" / ".gitconfig").write_text("[user]\nname = t\nemail = t@example.com\n")
        self.git("init", "-b", "main")
        self.write(files or {})
        if files:
            self.git("add", *files)
            self.git("commit", "-m", "First")

    def git(self, *args):
        return subprocess.run(
            ["git", *args], cwd=self.root, env=self.env, check=True, capture_output=True, encoding="utf-8"
        ).stdout

    def write(self, files):
        for name, content in files.items():
            (path := self.root / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def copy_samples(self):
        ignored = shutil.ignore_patterns("runs", "run-logs", "*.local.json")
        shutil.copytree(SAMPLES, self.root, dirs_exist_ok=True, ignore=ignored)

    def agents(self, **entries):
        self.workspace.agent_files[0].write_text(json.dumps({"agent_servers": entries}))

    def fake_agent(self, *rules, name="fake", entry=None, **script):
        agent = FakeAgent(self.base / f"agent-{name}", {"rules": rules, **script})
        self.agents(**{name: agent.entry | (entry or {})})
        return agent

    def specflow(self, *args, expect=0, input="", cwd=None):
        program = [*self.wrapper, SPECFLOW] if self.wrapper else forked(SPECFLOW)
        result = subprocess.run(
            [*program, *map(str, args)],
            cwd=cwd or self.root,
            env=self.env,
            input=input,
            capture_output=True,
            encoding="utf-8",
        )
        result.output = result.stdout + result.stderr
        assert not _OUR_TRACEBACK.search(result.output), result.output
        assert expect in (None, result.returncode), f"exit {result.returncode}:\n{result.output}"
        return result

    def start(self, *args, flow="flow"):
        return self.specflow("run", flow, "--detach", *args).stdout.strip()

    def status(self, run="last"):
        """What `status --json` prints, without the cost of a process."""
        return open_run(self.folder(run)).summary()

    def folder(self, run="last"):
        return find_run(self.workspace, run)

    def wait_for(self, status, run="last"):
        until(lambda: self.status(run)["status"] == status, f"the status {status}")
        return self.status(run)

    def wait_for_runner_exit(self, run="last"):
        until(lambda: self.status(run)["pid"] is None, "the runner to exit")

    def kill_runner(self, run="last"):
        psutil.Process(self.status(run)["pid"]).kill()
        self.wait_for_runner_exit(run)

    def events(self, run="last"):
        return [json.loads(line) for line in self.folder(run).journal.read_bytes().splitlines()[1:]]

    def close(self):
        """Ends this project's runners, and fails on anything that they complained of, or sent that is not ACP."""
        folders = [RunFolder(self.workspace, run_id) for run_id in run_ids(self.workspace)]
        for folder in folders:
            if (endpoint := liveness.announced(folder)) and liveness.is_alive(folder, endpoint):
                with suppress(psutil.NoSuchProcess):
                    psutil.Process(endpoint.pid).kill()
        for folder in folders:
            assert not folder.runner_stderr.exists() or folder.runner_stderr.read_text() == ""
        for calls in self.base.glob("agent-*/calls.jsonl"):
            check_requests(calls)
