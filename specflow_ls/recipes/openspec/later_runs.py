"""What a newer `apply` of the same change has done, for an older run that is continued after it."""

from contextlib import suppress

from pydantic import ValidationError

from specflow_ls.recipes.openspec.plan import ApplyPlan
from specflow_ls.recipes.openspec.progress import GroupProgress
from specflow_ls.recipes.openspec.variables import PLAN
from specflow_ls.runs.family import lineage
from specflow_ls.runs.observe import Run, open_run
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.runs.store.journal import JournalError, JournalReader
from specflow_ls.runs.store.origin import own_run_ids


def ticked_by_later_runs(run: Run, plan: ApplyPlan) -> set[str]:
    """This plan's keys of those tasks. Their ticks rest on that run's evidence, and are not this one's to take back."""
    workspace, texts = run.folder.workspace, set[str]()
    origin, began = lineage(run.folder)[0], run.header.created_at
    with suppress(JournalError):  # it may have been pruned
        began = JournalReader(origin.journal).header.created_at
    for folder in (RunFolder(workspace, name) for name in own_run_ids(workspace)):
        with suppress(JournalError, ValidationError):
            header = JournalReader(folder.journal).header
            if header.created_at <= began or header.rehearsal or lineage(folder)[0] == origin:
                continue
            if (theirs := ApplyPlan.model_validate_json(header.variables.get(PLAN, ""))).change == plan.change:
                later = open_run(folder)
                texts |= {theirs.tasks[key] for one in theirs.groups for key in GroupProgress(later, one).may_be_ticked}
    return {key for key, text in plan.tasks.items() if text in texts}
