"""A run of three steps that each change a file, for the tests of undo, rewind and try."""

import os
import stat

from tests.support.flows import END, command, flow, rule, sh, step

LINES = "".join(f"line {number}\n" for number in range(20))


def state_of(root):
    """Each file's bytes and permissions, and each link's target."""
    paths = (path for path in root.rglob("*") if not {".git", ".aflow", ".worktrees"} & {*path.relative_to(root).parts})
    return {
        str(path.relative_to(root)): os.readlink(path)
        if path.is_symlink()
        else (path.read_bytes(), stat.S_IMODE(path.stat().st_mode))
        for path in paths
        if path.is_symlink() or path.is_file()
    }


def three_steps(build="Build.", sessions=("planner", "main"), **top):
    nodes = {
        "plan": step("Plan.", "planner"),
        "sketch": step("Sketch."),
        "build": step(build),
        "check": command("echo checked > checked.txt"),
        "done": END,
    }
    return flow(
        nodes, ["start > plan", "plan > sketch", "sketch > build", "build > check", "check > done"], sessions, **top
    )


def set_up_three_steps(project, *rules, **script):
    """Gives the agent. Its reply to "Better." is another build."""
    project.use_git({"code.txt": LINES})
    project.workflow(three_steps())
    return project.fake_agent(
        *rules,
        rule(r"Better\.\s*$", sh("sed -i 's/line 10$/better/' code.txt; echo better > better.txt"), "Built it better."),
        rule(
            r"Build\.(\s*$|\s+This task)",
            sh("sed -i 's/line 10$/messy/' code.txt; echo mess > mess.txt"),
            "Built a mess.",
        ),
        rule(r"Sketch\.$", sh("sed -i 's/line 5$/sketched/' code.txt"), "Sketched it."),
        rule(r"Plan\.$", sh("echo plan > plan.txt"), "Planned it."),
        **script,
    )


def run_shell(project, line, **fields):
    """A run whose only work is that line."""
    project.workflow(flow({"work": command(line, **fields), "done": END}, ["start > work", "work > done"], ()))
    project.specflow("run", "flow")
