"""Fails a node of a read-only session if its tree changed while it worked."""

from functools import partial

from specflow_ls.engine import events as ev
from specflow_ls.engine.activations import Activation
from specflow_ls.engine.addresses import Address
from specflow_ls.engine.questions import ask_whose_changes
from specflow_ls.engine.state import State
from specflow_ls.text import listed, quoted


def breach_of_read_only(state: State, name: Address, activation: Activation) -> ev.Event | None:
    answer = activation.answers.get("own-changes")
    if state.node(name).place != "read-only" or not (activation.changed or activation.unseen) or answer == ev.ACCEPT:
        return None
    if activation.continued and answer is None:
        return ask_whose_changes(state, name, activation.changed)
    failed = partial(ev.NodeFailed, node=name, fatal=state.record.around(name) is not None or None)
    if activation.unseen:
        return failed(error=f"Its session is read-only. {activation.unseen} Nothing was put back.")
    paths, readers = listed(sorted(activation.changed)), _possible_writers(state, name, activation)
    advice = "Nothing was put back. If the changes are your own, Continue and accept them."
    advice = "Only the attempt's own tree has them." if state.record.header.attempt else advice
    if len(readers) == 1:
        error = f"Its session is read-only. These changed while it worked: {paths}. {advice}"
        return failed(error=error)
    error = (
        f"These changed while the read-only nodes {listed([quoted(one) for one in readers])} worked side by side, so "
        f'it is not known who changed them: {paths}. {advice} With "workspace: scratch", each works in its own copy.'
    )
    return failed(error=error, blameless=True)


def _possible_writers(state: State, name: Address, activation: Activation) -> list[str]:
    """Not a node that has ended without seeing the change."""
    evidence = state.record.evidence
    saw_it = {interval.node for interval in evidence.intervals if interval.paths & activation.changed}
    return sorted({name} | (activation.beside & (saw_it | evidence.working.keys())))
