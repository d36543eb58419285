"""Words what an agent wants for the person, who is to agree to it or to do it."""

import hashlib
import shlex
from collections.abc import Callable, Sequence

from specflow_ls.checks.analysis import Analysis
from specflow_ls.mcp.tools import Proposal, Result
from specflow_ls.runs.observe import Run
from specflow_ls.runs.restore_report import RestoreReport, report_lines
from specflow_ls.runs.store.origin import claim
from specflow_ls.text import counted, flat, spelt_out
from specflow_ls.workspace.agent_files import read_agents
from specflow_ls.workspace.workflow_files import analyse_file


def present_workflow(run: Run) -> Analysis:
    claim(run.folder)  # before the file that its journal names is read
    workspace = run.folder.workspace
    return analyse_file(run.path, workspace.root, read_agents(workspace))


def command_line(*words: str, **flags: str | int | None) -> str:
    """A flag that is None or false is left out."""
    parts = ["specflow", *words]
    for name, value in flags.items():
        if value:
            parts += [f"--{name.strip('_').replace('_', '-')}", *[str(value)] * (value is not True)]
    return shlex.join(parts)


def proposing(
    run: Run,
    wish: str,
    command: str,
    carry_out: Callable[[], Result],
    *,
    report: RestoreReport | None = None,
    edits: Sequence[str] = (),
    passed: Sequence[str] = (),
    present: Analysis | None = None,
) -> Proposal:
    """`wish` completes "The agent wants to", and each of `edits` "It"."""
    lines = [f"The agent wants to {wish}.", *passed]
    if report:
        count = len(report["files"])
        lines += [f"That changes {counted(count, 'file')} in {run.folder.workspace.root}{':' if count else '.'}"]
        lines += report_lines(report)
    if edits:
        lines += [f"It takes an edit of {run.header.path}, which:", *(f"  {flat(one)}" for one in edits)]
    whole = repr((wish, command, report and report["files"], lines, present and (present.text, present.files)))
    return Proposal(spelt_out("\n".join(lines)), command, hashlib.sha256(whole.encode()).hexdigest(), carry_out)
