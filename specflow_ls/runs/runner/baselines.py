"""Lets a command pass that fails only as its `baseline` did."""

from pathlib import Path

from anyio.to_thread import run_sync

from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import split
from specflow_ls.engine.record import Record
from specflow_ls.engine.scope import Scope
from specflow_ls.runs.runner.run_writer import RunWriter
from specflow_ls.runs.runner.trees import Trees
from specflow_ls.text import listed, quoted
from specflow_ls.workflow.nodes import Command, shown_line
from specflow_ls.workspace.testing.completeness import result_of
from specflow_ls.workspace.testing.detection import text_of
from specflow_ls.workspace.testing.failures import Result, failures_in, judge_command


async def with_baseline(writer: RunWriter, trees: Trees, checked: ev.Checked) -> ev.Checked:
    if checked.branch == Command.GOOD or checked.exit_code == 0:  # the latter has failed its schema
        return checked
    at = writer.state.node(checked.node)
    checked = await run_sync(judge_failure, writer.record, at.scope, checked, trees.root(at.tree))
    if checked.branch == Command.GOOD:
        trees.notice(f"Command {quoted(checked.node)} was let through. {checked.reason}")
    return checked


def judge_failure(record: Record, scope: Scope, checked: ev.Checked, root: Path) -> ev.Checked:
    """A failure that cannot be shown to be old stays one, unless a person has agreed to go on without this check."""
    commands = {scope.address(name): node for name, node in scope.graph.nodes.items() if isinstance(node, Command)}
    if (node := commands.get(checked.node)) is None:
        return checked  # of an item
    line, name = shown_line(node.run), quoted(node.baseline)

    def result(exit_code: int | None, output: str | None) -> Result:
        return result_of(line, exit_code, output or "", lambda path: text_of(root / path))

    later = [quoted(key) for key, other in commands.items() if scope.address(other.baseline) == checked.node]
    if not (later or node.baseline):
        return checked
    now = result(checked.exit_code, checked.output)
    if later and now.is_blind and scope.graph.taken(split(checked.node)[1], node.BAD):
        doubt = (
            f"Command {quoted(checked.node)} fails already, and may not reach all its tests. {checked.reason}\n"
            f"So {listed(later)} may verify nothing. Play goes on all the same. Or stop the run, and fix the command."
        )
        return checked.model_copy(update={"doubt": doubt})
    if not node.baseline or (earlier := record.nodes[scope.address(node.baseline)]).branch != node.BAD:
        return checked
    base = result(earlier.exit_code, earlier.output)
    match judge_command(line, now, base).state:
        case "old":
            reason = f"It has only the failures that {name} already had: {listed(failures_in(now.output))}."
        case "blind" if base.is_blind:
            reason = f"It fails as {name} did, and may not reach its tests, so it verifies nothing. {checked.reason}"
        case _:
            old = failures_in(now.output) & failures_in(base.output)
            note = f"\nThese are not new, since they failed in {name} too: {listed(old)}.\n" if old else ""
            return checked.model_copy(update={"output": checked.output + note})
    return checked.model_copy(update={"branch": node.GOOD, "reason": reason})
