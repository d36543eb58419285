"""Questions to a person, and their answers."""

from dataclasses import replace

from specflow_ls.engine import events as ev
from specflow_ls.engine.activations import CheckActivation, StepActivation
from specflow_ls.engine.addresses import Address
from specflow_ls.engine.record import Record
from specflow_ls.engine.reducers import breakpoints, containers


def asked(record: Record, event: ev.Asked) -> list[Address]:
    record.asked = max(record.asked, event.number)
    record.questions[event.id] = event
    if event.kind == "breakpoint":
        breakpoints.paused(record)
    elif event.node in record.open and event.kind not in ("budget", "consent"):
        record.open[event.node].has_begun = True
    record.at_checkpoint &= event.kind not in ("checkpoint", "consent")
    return record.set_status([event.node] if event.node in record.open and event.kind != "consent" else [], "paused")


def answered(record: Record, event: ev.Answered) -> list[Address]:
    question = record.questions.pop(event.id)
    if question.kind in ("checkpoint", "consent"):
        return []
    if question.kind == "breakpoint":
        breakpoints.let_pass(record, question)
    elif question.kind == "budget" and record.is_open_call(question.node):
        containers.grant(record, record.inside(question.node))
    elif question.kind == "budget":
        record.usage_at_grant = replace(record.usage)
    else:
        match activation := record.open[question.node]:
            case CheckActivation() if activation.postponed:
                activation.postponed = None
            case CheckActivation(checked=ev.Checked(step=step)) if step and event.choice == ev.ACCEPT:
                record.evidence.accepted[step].update(question.paths)
                record.open[question.node] = CheckActivation()  # the audit is made again, without them
            case _:
                activation.answers[question.kind] = event.choice
                if question.kind in ("gate", "decision"):
                    activation.words = event.text or ""
    return record.set_status(record.unasked([question.node] if question.node in record.open else []), "running")


def decided(record: Record, event: ev.Decided) -> None:
    activation = record.activation(event.node, StepActivation)
    activation.decisions.append(event)
    activation.replies.clear()
    activation.answers.pop("decision", None)
    record.nodes[event.node].decisions.append(event)


def supervised(record: Record, _: ev.Supervised) -> None:
    record.at_checkpoint = False
