"""What came of a run, for the end of a followed one: its outputs and the files that it changed."""

from specflow_ls.cli.workspace import shown
from specflow_ls.engine import events as ev
from specflow_ls.runs.course import change_name, course_of
from specflow_ls.runs.items import owner
from specflow_ls.runs.observe import Run
from specflow_ls.runs.outputs import declared_outputs, output_text
from specflow_ls.text import counted, inert, listed, one_line
from specflow_ls.workflow.value_types import as_text

_MOST_LINES = 40
_MOST_CHARACTERS = 4000
_MOST_FILES = 20
_MOST_WORKTREES = 5
_WIDEST_VALUE = 100


def work_lines(run: Run) -> list[str]:
    lines = output_lines(run) if run.header.outputs else _result_lines(run)
    if run.header.git and not run.damage:
        course = course_of(run)
        if course.changes:
            root = run.folder.workspace.root
            where = "" if run.checkout or shown(root) == "." else inert(f" in {root}")
            lines += [f"Changed {counted(len(course.changes), 'file')}{where}:", *_file_lines(course.changes)]
        elif run.finished and not course.unmerged:
            lines.append("No file was changed.")
        if len(course.unmerged) > _MOST_WORKTREES:
            paths = {change.path for changes in course.unmerged.values() for change in changes}
            lines.append(f"Changed in {len(course.unmerged):,} worktrees: {listed(sorted(paths))}")
        else:
            for tree, changes in course.unmerged.items():
                lines += [inert(f"Changed in the worktree of {owner(run.record, tree)}:"), *_file_lines(changes)]
    return lines


def output_lines(run: Run) -> list[str]:
    """Those that the workflow declares. They share the room of one result."""
    outputs, lines = declared_outputs(run), []
    for name, value in outputs.items():
        if "\n" not in (short := as_text(value).strip("\n")) and len(short) <= _WIDEST_VALUE:
            lines.append(inert(f"  {one_line(name)}: {short}"))
            continue
        text = output_text(value).strip("\n")
        part = "\n".join(text[:_MOST_CHARACTERS].split("\n")[: max(5, _MOST_LINES // len(outputs))])
        lines += [f"  {one_line(name)}:", *(f"    {line}".rstrip() for line in inert(part).split("\n"))]
        if part != text:
            lines.append(f"    … All of it: specflow wait {run.id} --output {one_line(name)}=FILE")
    return ["Outputs:", *lines] if lines else []


def _result_lines(run: Run) -> list[str]:
    if run.status != "success" or not run.result or not (text := run.result.text.strip("\n").rstrip()):
        return []
    node, part = run.shown(run.result.node), "\n".join(text[:_MOST_CHARACTERS].split("\n")[:_MOST_LINES])
    if (info := run.header.nodes.get(run.result.node)) and info.each and len(text) > 4 * _WIDEST_VALUE:
        return [f"Result, a list of {node}'s items: specflow output {run.id} {node}"]
    rest = [inert(f"… All of it: specflow output {run.id} {node}")] * (part != text)
    return [
        inert(f"Result, from {node}:"),
        *(f"  {line}".rstrip() for line in inert(part).split("\n")),
        *rest,
    ]


def _file_lines(changes: list[ev.FileChange]) -> list[str]:
    lines = [f"  {change.status:8} {one_line(change_name(change), 300)}" for change in changes[:_MOST_FILES]]
    return lines + [f"  and {len(changes) - _MOST_FILES} more"] * (len(changes) > _MOST_FILES)
