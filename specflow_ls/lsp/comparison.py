"""An attempt beside the original: as pairs for a diff editor, or as one text."""

from typing import TypedDict

from specflow_ls.engine.events import Attempt
from specflow_ls.engine.naming import shown_address
from specflow_ls.engine.rewinding import find_moment
from specflow_ls.engine.state import fold
from specflow_ls.runs.attempts import AttemptSummary, comparison
from specflow_ls.runs.changes import patch_of
from specflow_ls.runs.observe import Run, open_run
from specflow_ls.runs.status import ChangedFile
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.runs.store.snapshot import read_snapshot
from specflow_ls.text import counted, dollars, duration, inert, listed, one_line
from specflow_ls.workflow.nodes import Gate, Step


class ComparedText(TypedDict):
    name: str
    original: str
    attempt: str


class ComparedFile(TypedDict):
    """As each has left it: a blob, or null where there is no file."""

    path: str
    original: str | None
    attempt: str | None


class Comparison(TypedDict):
    original: AttemptSummary
    attempt: AttemptSummary
    texts: list[ComparedText]
    files: list[ComparedFile]


def compare(attempt: Run) -> Comparison:
    of = attempt.header.attempt
    assert of
    run = open_run(attempt.folder.owner)
    original, *others = comparison(run, of.node, of.activation)
    tried = next(one for one in others if one["attempt"] == of.number)
    sides = {
        "Summary": (_summary(original), _summary(tried)),
        "Prompt": (_prompt(run, of), _prompt(attempt, of)),
        "Reply": (original["output"] or "", tried["output"] or ""),
    }
    texts = [ComparedText(name=name, original=inert(old), attempt=inert(new)) for name, (old, new) in sides.items()]
    # Both began with the same files, so what only one has changed is still as it was for the other.
    before = _versions([*original["changes"], *tried["changes"]], is_after=False)
    left, right = (before | _versions(one["changes"], is_after=True) for one in (original, tried))
    files = [ComparedFile(path=path, original=left[path], attempt=right[path]) for path in sorted(before)]
    return {"original": original, "attempt": tried, "texts": texts, "files": files}


def as_text(attempt: Run) -> str:
    """With the other attempts at that activation. What agents wrote is indented, so it cannot pass for a heading."""
    of = attempt.header.attempt
    assert of
    rows = comparison(whole := open_run(owner := attempt.folder.owner), of.node, of.activation)
    table = [["", *_facts(rows[0])], *([_name(one), *_facts(one).values()] for one in rows)]
    columns = [column for column in zip(*table, strict=True) if any(column[1:])]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    lines = [f"{shown_address(whole.record, of.node)}, activation {of.activation}, in run {owner.id}", ""]
    lines += ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
    pair = [
        (open_run(RunFolder(owner.workspace, one["runId"])), one) for one in rows if one["attempt"] in (0, of.number)
    ]
    for title, texts in {
        "Error": [one["error"] or "" for _, one in pair],
        "Prompt": [_prompt(run, of) for run, _ in pair],
        "Reply": [one["output"] or "" for _, one in pair],
    }.items():
        for (_, one), text in zip(pair, texts, strict=True):
            indented = [f"    {line}" for line in inert(text).strip().split("\n")]
            lines += ["", f"# {title} of {_name(one)}", *indented] if text.strip() else []
    for run, one in (side for side in pair if side[1]["changes"]):
        lines += ["", f"# Changes of {_name(one)}", patch_of(run, of.node, of.activation).text.rstrip("\n")]
    return "\n".join([*lines, ""])


def in_brief(one: AttemptSummary) -> str:
    return ", ".join(filter(None, _facts(one).values()))


def _name(one: AttemptSummary) -> str:
    return f"attempt {one['attempt']}" if one["attempt"] else "the original"


def _facts(one: AttemptSummary) -> dict[str, str]:
    usage = one["usage"]
    tokens = f"{usage['tokens']:,} tokens" if usage["tokens"] is not None else ""
    return {
        "Status": one["status"],
        "Branch": one_line(one["branch"] or ""),
        "Agent": one_line(one["agent"] or ""),
        "Model": one_line(one["model"] or "", 60),
        "Changes": counted(len(one["changes"]), "file") if one["changes"] else "",
        "Time": duration(usage["seconds"]),
        "Cost": tokens if usage["costUsd"] is None else dollars(usage["costUsd"]),
    }


def _summary(one: AttemptSummary) -> str:
    facts = _facts(one) | {"Changes": listed([change["path"] for change in one["changes"]]), "Error": one["error"]}
    return "\n".join([_name(one).capitalize(), *(f"{name + ':':9}{fact}" for name, fact in facts.items() if fact)])


def _prompt(run: Run, of: Attempt) -> str:
    """As it was written when that activation began."""
    events = run.events()
    place = find_moment(run.header, events, of.node, of.activation).place
    state = fold(read_snapshot(run.folder, run.first_header), run.first_header, events[:place])
    node = state.node(of.node).model
    return node.prompt if isinstance(node, Step) else node.decision_criteria if isinstance(node, Gate) else ""


def _versions(changes: list[ChangedFile], *, is_after: bool) -> dict[str, str | None]:
    moved = {one["oldPath"]: None if is_after else one["before"] for one in changes if one["oldPath"]}
    return moved | {
        one["path"]: one["after"] if is_after else None if one["oldPath"] else one["before"] for one in changes
    }
