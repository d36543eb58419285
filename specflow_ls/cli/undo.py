"""`specflow undo` and `specflow redo`."""

import sys
from argparse import Namespace

from specflow_ls.cli import exits
from specflow_ls.cli.named_run import named_run
from specflow_ls.cli.notes import note
from specflow_ls.refusal import Refusal
from specflow_ls.runs.restore_report import Clash, RestoreReport, report_lines
from specflow_ls.service import undoing
from specflow_ls.service.options import UndoOptions, options_among
from specflow_ls.text import counted, inert


def undo(arguments: Namespace) -> int:
    return _carry_out(arguments, "undo")


def redo(arguments: Namespace) -> int:
    return _carry_out(arguments, "redo")


def _carry_out(arguments: Namespace, direction: undoing.Direction) -> int:
    run, shown = named_run(arguments), None
    options = options_among(UndoOptions, vars(arguments), node=arguments.node and run.node_at(arguments.node))
    if arguments.dry_run or (sys.stdin.isatty() and not arguments.yes):
        report = undoing.preview_undo(run, options, direction)
        lines = _lines(report, f"{direction.capitalize()} of run {run.id} would change", direction)
        if arguments.dry_run:
            print(inert("\n".join(lines)))
            return exits.FAILED if report["conflicts"] else exits.SUCCESS
        if report["conflicts"]:
            raise Clash(report["conflicts"], forced=options.force)
        if report["files"]:
            from specflow_ls.cli.questions import confirm  # a script need not wait for that import

            note("\n".join(lines))
            if not confirm(f"{direction.capitalize()}?"):
                raise Refusal("Nothing was changed.")
            shown = lines
    report = undoing.undo(run, options, direction)
    first, *rest = _lines(report, f"{direction.capitalize()} of run {run.id} has changed", direction)
    rest = [line for line in rest if line not in (shown or ())]
    print(inert("\n".join([first.replace(":", ".") if shown else first, *rest])))
    if report["files"] and direction == "undo":
        print(f"  Bring it back: specflow redo {run.id}")
    return exits.SUCCESS


def _lines(report: RestoreReport, opening: str, direction: str) -> list[str]:
    if report["files"] or report["conflicts"]:
        return [f"{opening} {counted(len(report['files']), 'file')}:", *report_lines(report)]
    return [f"There is nothing to {direction}.", *report["notes"]]
