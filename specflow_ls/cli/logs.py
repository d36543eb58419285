"""`specflow logs`."""

from argparse import Namespace

from specflow_ls.cli import exits
from specflow_ls.cli.named_run import run_and_node
from specflow_ls.cli.narration import heading, outcome_lines
from specflow_ls.cli.transcript import PlainTranscript
from specflow_ls.engine.addresses import is_at_or_inside, is_inside, outermost
from specflow_ls.runs.observe import Run
from specflow_ls.runs.sleeping import RunSleeper
from specflow_ls.runs.store.log import Entry, LogReader


def logs(arguments: Namespace) -> int:
    run, node = run_and_node(arguments)
    if node is not None:
        run.node_called(outermost(node) if arguments.follow and not run.finished else node)  # an item may yet begin
    log, transcript = LogReader(run.folder.log), PlainTranscript(with_prompts=True)
    print(heading(run))
    with RunSleeper() as sleeper:
        while True:
            for entry in log.read():
                if (
                    node is None
                    or is_at_or_inside(entry.get("node") or "", node)
                    or is_inside(entry.get("session") or "", node)
                ):
                    transcript.show(_as_shown(run, entry))
            if not arguments.follow or run.status != "running":
                break
            sleeper.follow(run)
            sleeper.sleep()
            run.refresh()
    transcript.end_turn()
    print("\n" + "\n".join(outcome_lines(run)[: 2 if run.error else 1]))
    return exits.SUCCESS


def _as_shown(run: Run, entry: Entry) -> Entry:
    return entry | {key: run.shown(entry[key]) for key in ("node", "session") if entry.get(key)}
