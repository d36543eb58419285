"""The rule of rule.py for a merge of three items. Usage: python -m tests.safety.items FIRST_SEED END_SEED

The first item does all that rule.py's agent does. The other two change the same line, so the last worktree has to take
in the first one's work before an agent resolves its conflict. No conflict marker may reach the person's tree.
"""

import random
from collections import Counter

from specflow_ls.cli.narration import outcome_lines
from tests.safety.cases import Person, Runners, contents, main, set_up, users_git, write_script
from tests.safety.moments import kill, pick_moment
from tests.safety.rule import check_nothing_is_lost, check_the_work
from tests.safety.scenario import plan_agent
from tests.support.flows import chain, rule, sh, step

PHASES = ("items", "merge", "resolving", "resolving", "resolving")
WORKFLOW = chain(
    {
        "fix": step("<specflow_item>.", forEach=["Work", "One", "Other"], workspace="worktree"),
        "land": {"kind": "merge", "items": "fix", "resolveWith": "main"},
    }
)


def check_case(seed, base):
    project, one, agent = set_up(rng := random.Random(seed), base, WORKFLOW)
    plan_agent(one)
    write_script(base, one.script)
    (project.root / "clash.md").write_text("first\nsame\nlast\n")
    one.touched.add("clash.md")
    _script(agent, base, is_careless=rng.random() < 0.4)
    person = Person(one, base / "saves")
    rounds = [[(pick_moment(rng, PHASES), kill)] for _ in range(rng.choice([0, 1, 1, 2]))] + [[]]
    for _ in range(rng.choice([0, 0, 1, 2])):
        rng.choice(rounds).insert(0, person.plan(PHASES))

    before, own_git = contents(project.root), users_git(one)
    runners = Runners(agent, rounds)
    run = runners.start(project)
    project.close()
    tried = [event.output for event in run.events() if event.type == "merge-tried"]
    said = "\n".join([*outcome_lines(run), *run.record.evidence.notices, *tried])
    try:
        assert not (base / "failed").exists(), (base / "said").read_text()
        check_nothing_is_lost(one, before, person.saves, said)
        now = contents(project.root)
        assert b"=======" not in now["clash.md"] and "stray.md" not in now, "a refused resolution is merged"
        if run.status == "success":
            check_the_work(one, run, before, person.saves, said)
            assert b"one\nother\n" in now["clash.md"], "success without the resolved work"
        elif not one.may_conflict:
            assert not one.touched.isdisjoint(name for name, *_ in person.saves), "an ordinary run has failed"
        for tree in (tree for tree in run.summary()["worktrees"].values() if not tree["merged"]):
            assert b"=======" not in contents(tree["path"])["clash.md"], "a worktree is not as it was"
        assert users_git(one) == own_git, "the person's index or refs have changed"
        assert run.finished and not run.record.asked, "the run has asked a question"
    except AssertionError as fault:
        saves = [save[:2] for save in person.saves]
        told = [f"seed {seed}", sorted(one.features), *one.script, saves, runners.kills, said]
        fault.add_note("\n".join(map(str, told)))
        raise
    return Counter({"cases": 1, run.status: 1, "kills": len(runners.kills), "saves": len(person.saves)})


def _script(agent, base, *, is_careless):
    """Each line can be run again after a kill. A careless resolver's first try changes another file."""
    stray = f"test -e '{base}/strayed' || {{ : > stray.md; : > '{base}/strayed'; }}; " * is_careless
    rules = [
        rule("Each conflict is marked", sh(stray + r"sed -i '/^[<=>]\{7\}/d' clash.md"), "Done."),
        *(rule(f"{word}[.]", sh(f"sed -i s/same/{word.lower()}/ clash.md"), "Done.") for word in ("One", "Other")),
        rule("Work[.]", sh(f"sh -e '{base}/agent.sh' 2> '{base}/said' || : > '{base}/failed'"), "Done."),
    ]
    agent.script(rules=rules)


if __name__ == "__main__":
    main(check_case)
