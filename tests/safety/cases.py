"""What the generated cases of rule.py and going_back.py share."""

import gc
import json
import os
import pickle
import re
import shutil
import sys
import tempfile
import traceback
from collections import Counter
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import open_run
from specflow_ls.service import control
from specflow_ls.service.options import RunOptions
from specflow_ls.service.start import plan_run, start_run
from tests.safety.moments import RUNNER_PHASES, fork_runner, pick_moment
from tests.safety.scenario import Scenario, build_repository, save
from tests.support.flows import rule, sh
from tests.support.preloading import preload
from tests.support.project import Project
from tests.support.waiting import is_running, until

PATH = os.environ["PATH"]


def contents(top):
    """The bytes of each file, and the target of each link."""
    found = {}
    for folder, subfolders, names in os.walk(top):
        subfolders[:] = [name for name in subfolders if name not in (".git", ".aflow")]
        for path in (Path(folder, name) for name in (*names, *subfolders) if name != ".git"):
            if path.is_symlink() or path.is_file():
                found[str(path.relative_to(top))] = (
                    os.readlink(path).encode() if path.is_symlink() else path.read_bytes()
                )
    return found


class Person:
    """Saves files from inside the runner's process, and notes each save for this one."""

    def __init__(self, one, notes):
        self._one, self._notes = one, notes

    def plan(self, phases=RUNNER_PHASES, ways=("append", "rename"), who="person"):
        one = self._one
        name = one.rng.choice([*one.files, *sorted(one.touched), *sorted(one.touched)])
        line, how = one.line(who), one.rng.choice(ways)

        def act():
            path = one.root / name
            if path.parent.is_dir() and not (path.is_symlink() or path.is_dir()):
                old, new = save(path, line, how)
                with self._notes.open("ab") as file:
                    pickle.dump((name, line, old, new), file)

        return pick_moment(one.rng, phases), act

    @property
    def saves(self):
        saves = []
        with suppress(FileNotFoundError, EOFError), self._notes.open("rb") as file:
            while True:
                saves.append(pickle.load(file))
        return saves


class Runners:
    """Each one that is launched takes the next of `rounds` as its happenings."""

    def __init__(self, agent, rounds):
        self.rounds, self.kills = rounds, []  # the last event before each kill
        self._agent, self._started = agent, []

    def launch(self, folder, journal=b""):
        self._started.append((fork_runner(folder, journal, self.rounds.pop(0) if self.rounds else []), folder))

    def start(self, project):
        path = project.workspace.workflow_folders[0] / "flow.yaml"
        with patch("specflow_ls.service.start.launch", self.launch):
            start_run(plan_run(project.workspace, path, RunOptions(permissions="allow")), {})
        return self.finish()

    def finish(self):
        """Plays the run after each kill. None if no runner was launched."""
        run = None
        while self._started:
            pid, folder = self._started.pop()
            if os.WIFSIGNALED(os.waitpid(pid, 0)[1]):
                self.kills.append(json.loads(folder.journal.read_bytes().splitlines()[-1]).get("type", "header"))
                until(lambda: not any(map(is_running, self._agent.pids)), "the agent to end")
            if (run := open_run(folder)).status == "interrupted" and not self._started:
                assert self.kills, run.error
                with suppress(Refusal), patch("specflow_ls.runs.channel.launch", self.launch):
                    control.play(run)
        return run


def set_up(rng, base, workflow):
    """Gives the project, its scenario, and an agent that runs what `write_script` has last written."""
    project = Project(base)
    os.environ.clear()
    os.environ.update(project.env, PATH=PATH, GIT_CONFIG_NOSYSTEM="1")
    os.chdir(project.root)
    (base / "home/.gitconfig").write_text("[user]\nname = t\nemail = t@example.com\n")
    project.workflow(workflow)
    agent = project.fake_agent(
        rule("Work", sh(f"sh -e '{base}/agent.sh' 2> '{base}/said' || : > '{base}/failed'"), "Done.")
    )
    build_repository(one := Scenario(project.root, dict(os.environ), rng))
    return project, one, agent


def write_script(base, lines):
    """A cut-off turn is asked again, and the script then goes on where it was."""
    marks = tempfile.mkdtemp(dir=base)
    once = (f"test -e '{marks}/{place}' || {{ {line}; : > '{marks}/{place}'; }}" for place, line in enumerate(lines))
    (base / "agent.sh").write_text("trap '' TERM\n" + "\n".join(once))


def users_git(one):
    index = one.root / ".git/index"
    return index.exists() and index.read_bytes(), one.git("for-each-ref"), (one.root / ".git/HEAD").read_bytes()


def named_files(one, said):
    folders = re.findall(r"(?:are|is kept|kept) in (\.git/[^\s:]+?|/.+?-main)[.:]?(?:\s|$)", said)
    return [data for folder in folders for data in contents(one.root / folder).values()]


def main(check_case):
    """Of the seeds that the arguments name. A case that fails leaves its folder."""
    preload()
    gc.freeze()
    total = Counter()
    for seed in range(*map(int, sys.argv[1:])):
        base = Path(tempfile.mkdtemp(prefix=f"seed-{seed}-")).resolve()
        try:
            total += check_case(seed, base)
            shutil.rmtree(base)
        except Exception:
            print(f"Seed {seed} failed, in {base}:\n{traceback.format_exc(-2)}", file=sys.stderr, flush=True)
            total["failed"] += 1
    print(json.dumps(total))
    sys.exit(bool(total["failed"]))
