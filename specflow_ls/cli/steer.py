"""The controls."""

from argparse import Namespace
from collections.abc import Callable

from specflow_ls.cli import exits
from specflow_ls.cli.follow import follow
from specflow_ls.cli.following import follows_a_run
from specflow_ls.cli.named_run import named_run
from specflow_ls.cli.narration import label, outcome_lines
from specflow_ls.cli.notes import note
from specflow_ls.cli.output_files import check_output_files
from specflow_ls.cli.parser import LAST
from specflow_ls.cli.run import split_pair
from specflow_ls.cli.unapplied import settle_edits
from specflow_ls.engine.addresses import is_at_or_inside
from specflow_ls.runs.front import run_in_front
from specflow_ls.runs.observe import Run, list_runs, open_run, tell_revision
from specflow_ls.service import control
from specflow_ls.service.breakpoints import play_to


@follows_a_run
def play(arguments: Namespace) -> Run:
    run = _checked_run(arguments)
    settle_edits(run, None, arguments.with_edits, may_ask=not arguments.ci)
    return _go_on(arguments, run, lambda run: play_to(run, arguments.breakpoints))


@follows_a_run
def answer(arguments: Namespace) -> Run:
    """A rehearsal that asks nothing does not cover the run of its workflow that waits."""
    values = dict(split_pair("-D", pair) for pair in arguments.values)
    if arguments.run == LAST and (last := named_run(arguments)).header.rehearsal and not last.waiting:
        runs = [run for run in list_runs(last.folder.workspace) if run.path == last.path]
        arguments.run = front.id if runs and (front := run_in_front(runs)).waiting else LAST
    run = _checked_run(arguments)
    question = control.find_question(run, _question(run, arguments.to))
    settle_edits(run, question, arguments.with_edits, may_ask=not arguments.ci)
    return _go_on(arguments, run, lambda run: control.answer(run, arguments.choice, question.id, values))


def _question(run: Run, typed: str | None) -> str | None:
    """By its id, or by the address of its node or of an item or call around that."""
    if typed is None or any(one.id == typed for one in run.waiting):
        return typed
    address = run.address(typed)
    found = [one for one in run.waiting if one.node == address]
    found = found or [one for one in run.waiting if is_at_or_inside(one.node, address)]
    if len(found) > 1:
        raise control.several_questions(run, found)
    return found[0].id if found else typed


def _checked_run(arguments: Namespace) -> Run:
    run = named_run(arguments)
    check_output_files(arguments.output_files, run.header.outputs, run.folder.workspace.root)
    return run


def _go_on(arguments: Namespace, earlier: Run, action: Callable[[Run], None]) -> Run:
    def begin() -> Run:
        run = open_run(earlier.folder)
        if run.record.revision > earlier.record.revision:
            note(f"Run {run.id} is at {tell_revision(run.record.revision, run.record.revisions[-1])}")
        action(run)
        return run

    return follow(begin, in_chat=arguments.in_chat, job=arguments.job)


def pause(arguments: Namespace) -> int:
    return _halt(arguments, control.pause)


def interrupt(arguments: Namespace) -> int:
    return _halt(arguments, control.interrupt)


def stop(arguments: Namespace) -> int:
    return _halt(arguments, control.stop)


def _halt(arguments: Namespace, action: Callable[[Run], None]) -> int:
    run = named_run(arguments)
    if run.finished:
        print(f"{label(run)} had already ended: {run.status}")
        return exits.SUCCESS
    action(run)
    run.refresh()
    print("\n".join(outcome_lines(run)))
    return exits.SUCCESS
