"""A run in the shapes that `messages` has."""

from specflow_ls.engine.addresses import Address, holders, index_of
from specflow_ls.engine.events import SUPERVISOR
from specflow_ls.engine.naming import shown_address
from specflow_ls.engine.record import Record
from specflow_ls.runs.handled import other_notices
from specflow_ls.runs.observe import Run, tell_revision
from specflow_ls.runs.outputs import final_outputs, own_exit_code
from specflow_ls.runs.questions import describe
from specflow_ls.runs.revising import why_not_editable
from specflow_ls.runs.undone import main_work
from specflow_ls.service.replies import page_question
from specflow_ls.text import counted, one_line
from specflow_ls.web import messages as m
from specflow_ls.web.named_values import item_label, named_values

_MOST_NOTICES, _MOST_HANDLED, _MOST_QUESTIONS = 5, 5, 50


def describe_questions(run: Run) -> list[m.RunQuestion]:
    return [
        {
            **page_question(asked, describe(run, asked)),
            "nodeId": asked.node,
            "files": asked.show,
            "session": run.header.nodes[asked.node].session,
            "canChat": run.header.paused_session(asked) is not None,
            "item": _item_at(run.record, next(filter(run.record.is_item, (asked.node, *holders(asked.node))), None)),
        }
        for asked in run.waiting[:_MOST_QUESTIONS]
    ]


def _item_at(record: Record, name: Address | None) -> str | None:
    around = record.around(name) if name else None
    return item_label(around.items[index_of(name) or 0]) if name and around and around.items else None


def _origin(record: Record) -> str | None:
    """Of a run that went back to a node."""
    header = record.header
    if not (header.continued_from and (rewind := header.rewind)):
        return None
    earlier = f"run {header.continued_from[:6]}"
    node = shown_address(record, header.again_from or "") + f", activation {rewind.activation}" * (
        rewind.activation > 1
    )
    if rewind.attempt:
        return f"This goes on from {earlier}, with attempt {rewind.attempt} adopted for {node}."
    return f"This repeats {earlier} from {node}. The files were {'restored' if rewind.restored else 'kept'}."


def describe_run(run: Run) -> m.RunState:
    record, header = run.record, run.header
    busy = set() if run.abandoned else {turn.session for turn in record.turns}
    sessions = {name: session for name, session in record.sessions.items() if "/" not in name}
    used = record.usage.seconds and not header.rehearsal
    return {
        "id": run.id,
        "status": run.status,
        "finished": run.finished,
        "pausing": record.pause_requested and run.status == "running",
        "error": run.error,
        "exitCode": own_exit_code(run),
        "outputs": named_values({key: one for key, one in final_outputs(run).items() if header.outputs or one}),
        "dir": str(run.folder.artifacts),
        "handled": [
            {"nodeId": one.node, "error": one_line(one.error, 600), "item": _item_at(record, one.node)}
            for one in record.handled[:_MOST_HANDLED]
        ],
        "handledCount": len(record.handled),
        "agents": {name: session.agent for name, session in sessions.items() if name != SUPERVISOR},
        "hasSnapshots": header.git and not header.rehearsal,
        "notices": other_notices(record)[-_MOST_NOTICES:],
        "rehearsal": header.rehearsal,
        "continuedFrom": header.continued_from,
        "origin": _origin(record),
        "changing": len({(work.node, work.activation) for work in main_work(record) if work.activation}),
        "used": f"{counted(record.usage.turns, 'turn')}, {record.usage}" if used else "",
        "controls": [] if run.damage else run.record.controls(abandoned=run.abandoned),
        "canEdit": not (run.damage or why_not_editable(record, abandoned=run.abandoned)),
        "revisions": [
            tell_revision(number, one) for number, one in enumerate(record.revisions, 2) if not one.from_file
        ],
        "waiting": describe_questions(run),
        "waitingCount": len(run.waiting),
        "asked": record.asked,
        "resumable": [name for name, session in sessions.items() if session.used and name not in busy],
        "busy": sorted(busy),
        "open": {
            name: {"status": run.node_status(name), "blocked": activation.blocked}
            for name, activation in record.open.items()
            if activation.blocked or run.abandoned
        },
    }
