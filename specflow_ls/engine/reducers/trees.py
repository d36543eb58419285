"""What git has seen of the run's trees."""

from specflow_ls.engine import events as ev
from specflow_ls.engine.record import Record


def take_evidence(record: Record, event: ev.Event) -> None:
    evidence = record.evidence
    match event:
        case ev.TreeBefore():
            evidence.begin(event)
            together = {name for name, other in evidence.working.items() if other.tree == event.tree}
            for name in together & record.open.keys():
                record.open[name].beside |= together - {name}
        case ev.TreeAfter() if event.node not in record.open:  # of an activation that is to be run again
            evidence.end(event, None)
        case ev.TreeAfter():
            activation = record.open[event.node]
            activation.changed |= evidence.end(event, record.nodes[event.node].activations)
            activation.unseen = activation.unseen or event.error
        case ev.ScratchSet():
            evidence.set_scratch(event)
            record.open[event.node].has_scratch = True
        case ev.WorktreeMade():
            evidence.made(event)
        case ev.CheckoutReady():
            evidence.checkout_is_ready = True
        case ev.Merged():
            evidence.merged(event)
        case ev.RunDirChanged():
            evidence.run_dir.append(event.changes)
        case ev.Noticed():
            evidence.notices.append(event.text)
