"""Attempts in words, each beside the original."""

import shlex

from specflow_ls.cli.table import table_lines
from specflow_ls.runs.attempts import AttemptSummary
from specflow_ls.text import counted, dollars, duration, inert, listed, one_line

_MOST_LINES = 15


def comparison_lines(original: AttemptSummary, attempts: list[AttemptSummary]) -> list[str]:
    every, run, node = [original, *attempts], original["runId"], original["nodeId"]
    rows = [("ATTEMPT", "AGENT", "MODEL", "STATUS", "BRANCH", "CHANGES", "TIME", "COST"), *map(_row, every)]
    used = [place for place in range(len(rows[0])) if any(row[place] for row in rows[1:])]
    lines = [
        f"{node}, activation {original['activation']}, in run {run}",
        *table_lines([[row[place] for place in used] for row in rows]),
    ]
    for one in every:
        lines += [
            "",
            f"{_name(one).capitalize() if not one['attempt'] else f'Attempt {_name(one)}'}:",
            *(f"    {line}" for line in _details(one)),
        ]
    ways = [("Diff", f"diff {run} {node} --activation {original['activation']}")] * bool(original["changes"])
    for one in attempts:
        for question in one["waiting"]:
            ways += [
                ("Answer", f"answer {one['runId']} {inert(shlex.quote(choice))}") for choice in question["choices"]
            ]
        ways += [("Go on", f"play {one['runId']}")] * (one["status"] == "interrupted")
    if done := [one for one in attempts if one["status"] == "success"]:
        number = done[0]["attempt"] if len(done) == 1 else "N"
        ways += [("Diff", f"diff {run} --attempt {number}")] * any(one["changes"] for one in done)
        ways += [("Read", f"logs {run}-{number}"), ("Adopt", f"continue {run} --attempt {number}")]
    return [*lines, *[""] * bool(ways), *(f"  {purpose + ':':8}specflow {command}" for purpose, command in ways)]


def _name(one: AttemptSummary) -> str:
    return str(one["attempt"] or "original")


def _row(one: AttemptSummary) -> tuple[str, ...]:
    usage, changes = one["usage"], one["changes"]
    tokens = f"{usage['tokens']:,} tokens" if usage["tokens"] is not None else ""
    return (
        _name(one),
        one_line(one["agent"] or ""),
        one_line(one["model"] or "", 40),
        one["status"],
        one["branch"] or "",
        counted(len(changes), "file") if changes else "",
        duration(usage["seconds"]),
        tokens if usage["costUsd"] is None else dollars(usage["costUsd"]),
    )


def _details(one: AttemptSummary) -> list[str]:
    lines = inert(one["output"] or "").strip().split("\n") if one["output"] else []
    more = [f"[{counted(len(lines) - _MOST_LINES, 'more line')}]"] if len(lines) > _MOST_LINES else []
    changed = listed([f"{change['path']} ({change['status']})" for change in one["changes"]])
    asked = [inert(question["text"]) for question in one["waiting"]]
    return [
        *lines[:_MOST_LINES],
        *more,
        *inert(one["error"] or "").splitlines(),
        *asked,
        *[f"Changed: {changed}"] * bool(changed),
    ]
