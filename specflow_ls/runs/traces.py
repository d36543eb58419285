"""What related runs have done to the files and the conversations. A run that is removed leaves that in the store."""

from pydantic import BaseModel, ValidationError

from specflow_ls.engine.evidence import WorkInterval
from specflow_ls.engine.rewinding import Turn, turns_in
from specflow_ls.refusal import Refusal
from specflow_ls.runs.deltas import work_of
from specflow_ls.runs.family import sharing_snapshots
from specflow_ls.runs.observe import Run
from specflow_ls.runs.trees import trees_of


class Trace(BaseModel, defer_build=True):
    """It has no prompt and no output."""

    work: list[tuple[str, WorkInterval]]  # with the tree's name in the store
    recorded: int  # how many of those have their own snapshot at their end
    turns: set[Turn]


def trace_of(run: Run) -> Trace:
    trees = trees_of(run)
    work = [(trees.name_of(one.tree), one) for one in work_of(run)]
    return Trace.model_construct(work=work, recorded=len(run.record.evidence.intervals), turns=turns_in(run.events()))


def leave_trace(run: Run) -> None:
    store = trees_of(run).store
    store.write(store.note("traces", run.id), trace_of(run).model_dump_json().encode())


def traces_of_others(run: Run) -> list[Trace]:
    try:
        removed = [
            Trace.model_validate_json(file.read_bytes()) for file in sorted(trees_of(run).store.path.glob("traces/*"))
        ]
    except ValidationError as error:
        raise Refusal(f"What removed runs did after run {run.id} cannot be read.", "damaged") from error
    return [*removed, *map(trace_of, sharing_snapshots(run))]
