"""Before a run goes on, offers to apply the edits that it lacks, or names them if nobody can be asked."""

import sys

from specflow_ls.cli import questions
from specflow_ls.cli.notes import note
from specflow_ls.engine.events import Asked
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run, open_run
from specflow_ls.service.unapplied import Unapplied, check_still_asked, note_while_at_work, unapplied_edits


def settle_edits(run: Run, question: Asked | None = None, apply: bool | None = None, *, may_ask: bool = True) -> None:
    """Refuses if the person cancels. `run` is left as it was, so that whoever follows it tells of the revision."""
    run, settled = open_run(run.folder), set[str]()
    if question and apply is not False and (lacking := note_while_at_work(run)):
        note(lacking)
    while apply is not False:
        edits = unapplied_edits(run, None, question, with_declined=bool(apply))
        if (edit := next((one for one in edits if one.id not in settled), None)) is None:
            break
        settled.add(edit.id)
        if apply is None and not (may_ask and sys.stdin.isatty()):
            note(f"{edit.text} It goes on without it." + " --with-edits would apply it." * (not edit.fault))
        elif apply or _ask(edit):
            edit.apply()
        else:
            edit.decline()
    if settled and question:
        check_still_asked(run, question)


def _ask(edit: Unapplied) -> bool:
    print("\n".join([edit.text, *([] if edit.fault else edit.diff()), *edit.notes]), file=sys.stderr)
    labels = ({} if edit.fault else {"apply": "apply it, and go on"}) | {"skip": "go on without it"}
    if (choice := questions.choose(labels | {"wait": "leave the run waiting"})) in (None, "wait"):
        raise Refusal(f"Run {edit.run.id} still waits.")
    return choice == "apply"
