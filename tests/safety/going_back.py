"""The rule for undo, redo, rewind and try, on generated cases. Usage: python -m tests.safety.going_back FIRST END

- Every version of a file that the person had is in their tree, or in a folder that the output names. After a kill,
  that is the next call's output. Without force, each line that they wrote is in the tree.
- All of a change happens, or none. Apart from the person's lines, the files are then exactly as before the run.
- Undo and then redo give the same bytes and permissions.
- The index, HEAD and the refs stay. An attempt finds the files as they were, and changes none of the person's.
- Where nothing stands in the way, each succeeds.
"""

import random
import re
import shlex
from collections import Counter
from pathlib import Path

from specflow_ls.cli.narration import outcome_lines
from tests.safety.cases import Person, Runners, contents, main, named_files, set_up, users_git, write_script
from tests.safety.moments import COMMAND_PHASES, RUNNER_PHASES, kill, pick_moment, run_command
from tests.safety.scenario import plan_agent
from tests.support.flows import END, command, flow, step

STORIES = (
    "undo redo",
    "undo redo undo",
    "undo rewind",
    "rewind",
    "rewind rewind",
    "rewind undo",
    "try adopt",
    "try adopt undo redo",
    "undo try adopt",
)
EARLY, AGAIN = b"early-line\n", b"again-line\n"


def workflow(in_main_tree, has_early_node):
    nodes = {"early": command("echo early-line > early.txt", session="main")} if has_early_node else {}
    nodes |= {"work": step("Work.")} | ({} if in_main_tree else {"land": {"kind": "merge", "session": "main"}})
    edges = [f"{origin} > {target}" for origin, target in zip(["start", *nodes], [*nodes, "done"], strict=True)]
    return flow(nodes | {"done": END}, edges, {"main": {} if in_main_tree else {"workspace": "worktree"}})


class Case:
    def __init__(self, seed, base):
        self.rng = rng = random.Random(seed)
        self.in_main_tree, self.has_early_node = rng.random() < 0.6, rng.random() < 0.4
        self.project, self.one, agent = set_up(rng, base, workflow(self.in_main_tree, self.has_early_node))
        self.person, self.runners = Person(self.one, base / "saves"), Runners(agent, [])
        self.is_disturbed = rng.random() < 0.6  # by the person
        self.counts, self.told, self._unknown = Counter(cases=1), [], set()
        plan_agent(self.one, in_main_tree=self.in_main_tree)

    def begin(self):
        one, base = self.one, self.project.base
        self.before = contents(one.root)
        write_script(base, one.script)
        self.runners.rounds = [[(pick_moment(self.rng), kill)]] * (self.rng.random() < 0.2)
        self.first = self.last = self.runners.start(self.project)
        assert self.first.status == "success" or one.may_conflict, "the run has failed"
        self.git = users_git(one)
        # What no snapshot holds is left alone.
        outside = ("data.bin", "sub/", "node_modules/", *one.ignored)
        after = contents(one.root)
        self.target = {name: data for name, data in self.before.items() if not name.startswith(outside)}
        self.target |= {name: data for name, data in after.items() if name.startswith(outside)}
        self.is_blocked = self.in_main_tree and "lib/tracked.txt/inside.txt" in one.ignored
        self.edited = self.rng.choice([name for name in one.files if name != "data.bin"])
        one.touched |= {self.edited, *(name for name in self.before if after.get(name) != self.before[name])}

    def undo(self):
        had, saves = self._exact(), len(self.person.saves)
        is_done = self._change(["undo", self.last.id], self.target)
        self._undone = (had, saves) if is_done else None

    def redo(self):
        if self._undone:
            had, saves = self._undone
            self._change(["redo", self.last.id], {name: data for name, (data, _) in had.items()})
            assert len(self.person.saves) > saves or self._exact() == had, "redo gives other bytes or permissions"

    def rewind(self):
        self._go_on("--from", "work", "--restore")

    def adopt(self):
        self._go_on("--attempt", self._attempt.folder.path.name)

    def try_(self):
        had, seen = self._exact(), self.project.base / "seen"
        self._write_second_script(f"cp -a . '{seen}'")
        self.runners.rounds = [[(pick_moment(self.rng, ["any"]), kill)]] * (self.rng.random() < 0.4)
        self._call(["try", self.first.id, "work"])
        self._attempt = self.runners.finish()
        assert self._attempt and self._attempt.status == "success", "the attempt has failed"
        assert self._exact() == had, "an attempt has changed the person's files"
        lacking = ("data.bin", "sub/", ".env", "lib/mine.txt", "src/out.log")
        expected = self.before | ({"early.txt": EARLY} if self.has_early_node else {})
        found, expected = (
            {name: data for name, data in files.items() if not name.startswith(lacking)}
            for files in (contents(seen), expected)
        )
        assert found == expected, f"the attempt has other files: {_differences(found, expected)}"

    def _go_on(self, *words):
        self._write_second_script()
        if self._change(["continue", self.first.id, "--detach", *words], self.target):
            now = contents(self.one.root)
            if self.last.status == "success":
                assert AGAIN in now.pop("again.txt"), "success without the new file"
                assert AGAIN in b"".join(now.values()) or self.edited in self._unknown, "success without the edit"
                assert ("early.txt" in now) == self.has_early_node, "the earlier node's work is gone"
            else:
                assert self._is_in_the_way(), "the new run has failed"

    def _write_second_script(self, *first):
        path = shlex.quote(f"./{self.edited}")
        edit = f"if test -f {path}; then sed -i '1i again-line' {path}; else echo again-line > other.txt; fi"
        write_script(self.project.base, [*first, edit, "echo again-line > again.txt"])

    def _change(self, words, target):
        """Gives whether it has happened."""
        rng, said = self.rng, ""
        for _ in range(rng.choice([0, 1, 2]) * self.is_disturbed):
            self.person.plan(ways=("append", "append", "prepend"))[1]()
        words += ["--force"] * (is_forced := rng.random() < 0.35)
        had, earlier = contents(self.one.root), len(self.person.saves)
        lines = [line.encode() for _, line, *_ in self.person.saves if line.encode() in b"".join(had.values())]
        self.runners.rounds = [self._happenings(RUNNER_PHASES, "meanwhile")]
        code, said = self._call(words, self._happenings(COMMAND_PHASES))
        said += self._finish_runners()
        if was_killed := code < 0:
            self.counts["kills"] += 1
            if rng.random() < 0.5:
                said += self._call(["undo", self.first.id, "--dry-run"])[1]
                self._check_all_or_none([had, target], earlier)
            self._write_second_script()
            code, more = self._call(words)
            said += more + self._finish_runners()

        saves, now = self.person.saves[earlier:], contents(self.one.root)
        versions = _before_the_agent(*had.values())
        for _, _, old, new in saves:
            versions = versions - _before_the_agent(old) | _before_the_agent(new)  # the person has replaced that one
        lost = versions - _before_the_agent(*now.values(), *named_files(self.one, said)) - {b""}
        assert not lost, f"lost: {[data[:200] for data in lost]}"
        if not is_forced and all(old is not None for _, _, old, _ in saves):
            lines += [line.encode() for _, line, *_ in saves]
            own = (line for line in lines if line.startswith(b"person"))  # a save meanwhile counts as the node's
            assert all(line in b"".join(now.values()) for line in own), "a line of the person's has left the tree"
        assert code == 0 or (code == 1 and self._is_in_the_way()), "it has failed, with nothing in the way"
        if code:
            self._check_all_or_none([had, target] if was_killed else [had], earlier)
        else:
            assert not (differences := self._differing(target)), f"other files than before the run: {differences}"
        self.counts["conflicts" if code else words[0]] += 1
        self.counts["saves"] += len(saves)
        return code == 0

    def _check_all_or_none(self, allowed, earlier_saves):
        """A save into a file that the change had just written stays, also when the change is taken back."""
        saved = {name for name, *_ in self.person.saves[earlier_saves:]}
        differences = [self._differing(files, saved) for files in allowed]
        assert not all(differences), f"half a change: {differences}"

    def _happenings(self, phases, who="person"):
        saves = [self.person.plan(phases, who=who) for _ in range(self.rng.choice([0, 1, 2, 3]) * self.is_disturbed)]
        return saves + [(pick_moment(self.rng, phases), kill)] * (self.rng.random() < 0.5)

    def _call(self, words, happenings=()):
        code, said = run_command(words, happenings, self.runners.launch)
        self.told.append(f"$ specflow {' '.join(words)}: {code}\n{said}")
        return code, said

    def _finish_runners(self):
        if not (run := self.runners.finish()):
            return ""
        self.last = run
        self.told.append("\n".join([*outcome_lines(run), *(one.output or "" for one in run.record.nodes.values())]))
        return self.told[-1]

    def _is_in_the_way(self):
        return self.is_blocked or not self.one.touched.isdisjoint(name for name, *_ in self.person.saves)

    def _differing(self, expected, saved=()):
        """Apart from the lines of the person and the other nodes, and from a file that the person has begun anew."""
        self._unknown |= {*saved, *(name for name, _, old, _ in self.person.saves if old is None)}
        anew = {str(one) for name in self._unknown for one in (name, *Path(name).parents)}

        def plain(files):
            stripped = {
                name: re.sub(rb"(person-\w+|meanwhile-\w+|early-line|again-line)\n", b"", data)
                for name, data in files.items()
            }
            return {
                name: data
                for name, data in stripped.items()
                if data and anew.isdisjoint((name, name.rpartition("/")[0]))
            }

        return _differences(plain(contents(self.one.root)), plain(expected))

    def _exact(self):
        root = self.one.root
        return {name: (data, (root / name).lstat().st_mode) for name, data in contents(root).items()}


def _before_the_agent(*versions):
    """Its own tools keep no copy of what they replace."""
    return {data.replace(AGAIN, b"") for data in versions if data}


def _differences(found, expected):
    names = {name for name, _ in found.items() ^ expected.items()}
    return {name: (found.get(name, b"")[:80], expected.get(name, b"")[:80]) for name in names}


def check_case(seed, base):
    """Gives what the case was like."""
    case = Case(seed, base)
    try:
        case.begin()
        for word in case.rng.choice(STORIES).split():
            getattr(case, word.replace("try", "try_"))()
            assert users_git(case.one) == case.git, "the person's index or refs have changed"
        assert not (base / "failed").exists(), f"the agent's commands fail: {(base / 'said').read_text()}"
    except AssertionError as fault:
        one, saves = case.one, [save[:2] for save in case.person.saves]
        about = [f"seed {seed}, main tree: {case.in_main_tree}", sorted(one.features), *one.script, saves, *case.told]
        fault.add_note("\n".join(map(str, about)))
        raise
    finally:
        case.project.close()
    return case.counts + Counter({"kills of a runner": len(case.runners.kills)})


if __name__ == "__main__":
    main(check_case)
