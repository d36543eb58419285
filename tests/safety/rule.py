"""The rule for people's files, held against generated cases. Usage: python -m tests.safety.rule FIRST_SEED END_SEED

- Every version of a file that the person had is in their tree, or in a folder that the run's output names.
- A run that says `success` has all of the agent's work in the tree. One that does not has none there, and keeps it.
- No ref reaches what was never committed, and the person's index and HEAD stay as they are.
- Where nothing stands in the way, the run succeeds and asks nothing.
"""

import random
import stat
from collections import Counter
from pathlib import Path

from specflow_ls.cli.narration import outcome_lines
from tests.safety.cases import Person, Runners, contents, main, named_files, set_up, users_git, write_script
from tests.safety.moments import kill, pick_moment
from tests.safety.scenario import plan_agent
from tests.support.flows import END, flow, step

WORKFLOW = flow(
    {"work": step("Work."), "land": {"kind": "merge", "session": "main"}, "done": END},
    ["start > work", "work > land", "land > done"],
    {"main": {"workspace": "worktree"}},
)


def check_case(seed, base):
    """Gives what the case was like."""
    project, one, agent = set_up(rng := random.Random(seed), base, WORKFLOW)
    plan_agent(one)
    write_script(base, one.script)
    person = Person(one, base / "saves")
    rounds = [[(pick_moment(rng), kill)] for _ in range(rng.choice([0, 0, 1, 1, 2]))] + [[]]
    for _ in range(rng.choice([0, 0, 1, 2, 3])):
        rng.choice(rounds).insert(0, person.plan())

    before, own_git = contents(project.root), users_git(one)
    runners = Runners(agent, rounds)
    run, kills = runners.start(project), runners.kills
    project.close()
    said = "\n".join([*outcome_lines(run), run.record.nodes["land"].output or ""])
    try:
        assert not (base / "failed").exists(), (
            f"the agent's commands fail in the worktree: {(base / 'said').read_text()}"
        )
        check_nothing_is_lost(one, before, person.saves, said)
        check_the_work(one, run, before, person.saves, said)
        assert users_git(one) == own_git, "the person's index or refs have changed"
        reached = one.git("log", "--all", "-p", "--text", "--no-textconv")
        assert not [line for line in one.uncommitted if line.encode() in reached], "a ref reaches uncommitted work"
        if not one.may_conflict and one.touched.isdisjoint(name for name, *_ in person.saves):
            assert run.status == "success", "an ordinary run has failed"
        assert run.finished and not run.record.asked, "the run has asked a question"
    except AssertionError as fault:
        saves = [save[:2] for save in person.saves]
        fault.add_note("\n".join(map(str, [f"seed {seed}", sorted(one.features), *one.script, saves, kills, said])))
        raise
    return Counter(
        {"cases": 1, run.status: 1, "kills": len(kills), "saves": len(person.saves)}
        | {f"kills after {event}": times for event, times in Counter(kills).items()}
    )


def check_nothing_is_lost(one, before, saves, said):
    versions = {*before.values()}
    for _, _, old, new in saves:
        versions = versions - {old} | {new}  # the person has replaced that one
    now = contents(one.root)
    assert not (lost := versions - {*now.values(), *named_files(one, said)}), f"lost: {[data[:200] for data in lost]}"
    edited = one.touched | {name for name, *_ in saves}
    assert {name: now.get(name) for name in before.keys() - edited} == {
        name: before[name] for name in before.keys() - edited
    }, "a file that nobody touched has changed"


def check_the_work(one, run, before, saves, said):
    now, saved = contents(one.root), {name for name, *_ in saves}
    elsewhere = b"".join(named_files(one, said))
    assert all(line.encode() in elsewhere for line in one.ignored.values()), "an ignored file of the agent's is lost"
    if run.status == "success":
        for name, line in one.written.items():
            assert line.encode() in now.get(name, b""), f"success without the work on {name}"
        assert not {*one.removed} & now.keys() - saved, "success without a removal"
        for name in one.modes.keys() - saved:
            assert stat.S_IMODE((one.root / name).stat().st_mode) == one.modes[name], f"{name} has other permissions"
        for name, line, _, _ in saves:
            # The agent may have removed or overwritten it, if the save came before the worktree.
            is_edited = name not in one.touched or (name in one.written and name in one.files)
            assert line.encode() in b"".join(now.values()) or not is_edited, f"a save of {name} is undone"
        assert not any((one.root.parent / "home").glob(".local/share/specflow-ls/worktrees/*/[!.]*")), (
            "a worktree stays"
        )
    else:
        worktree = run.summary()["worktrees"]["main"]["path"]
        for command in ("log", "-p"), ("diff", "--cached"):  # what the agent's own cone has put away
            elsewhere += one.git(*command, "--text", folder=worktree)
        assert all(line.encode() in elsewhere for line in one.written.values()), "unmerged work is lost"
        # A save into a folder that the merge had just made keeps the file of that name from coming back. It is kept.
        saved |= {str(folder) for name in saved for folder in Path(name).parents}
        assert {name: now[name] for name in now.keys() - saved} == {
            name: before[name] for name in before.keys() - saved
        }, "half a merge"


if __name__ == "__main__":
    main(check_case)
