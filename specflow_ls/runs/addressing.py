"""What a person or a program means by an address, and what to tell them of a wrong one."""

from specflow_ls.engine.addresses import Address, SessionId, holders, index_of, split, within
from specflow_ls.engine.naming import shown_address
from specflow_ls.engine.record import Record
from specflow_ls.refusal import Refusal
from specflow_ls.text import closest, counted, listed, quoted, suggestion


def advice_on(record: Record, wrong: str, *, of_session: bool = False) -> str:
    """It looks only where the address first goes astray, since a run may have many thousands."""
    name = next((one for one in reversed([*holders(wrong)]) if one not in record.nodes), wrong)
    scope, around, holder = split(name)[0], record.around(name), next(holders(name), None)
    of_session &= name == wrong
    names: list[str] = [*record.sessions] if of_session else [*record.nodes]
    beside = {split(one)[1]: one for one in names if split(one)[0] == scope}
    if holder is None:
        return suggestion(name, beside)
    if beside and not (around and around.items is not None):
        if near := closest(split(name)[1], beside):
            return f"Did you mean {quoted(shown_address(record, beside[near]))}?"
        return f"Use one of: {listed([shown_address(record, one) for one in beside.values()])}."
    called = quoted(shown_address(record, holder))
    if around is None and record.nodes[holder].inside:
        return f"{called} has had {counted(record.nodes[holder].activations, 'activation')}."
    if around is None or around.items is None:
        return f"Nothing has begun inside {called}."
    if (index := index_of(name)) is not None and index < len(around.items) and name == within(scope, index):
        return f"Item {index} of {called} has not begun."
    example = f", such as {quoted(shown_address(record, around.child(0)))}" if around.items else ""
    return f"{called} has {counted(len(around.items), 'item')}, numbered from 0{example}."


def meant_session(record: Record, name: Address) -> SessionId:
    """A node stands for its session, and a call or an item for the only one inside it that has spoken."""
    if SessionId(name) in record.sessions or (name not in record.nodes and "/" not in name):
        return SessionId(name)
    shown = quoted(shown_address(record, name))
    if name not in record.nodes:
        advice = advice_on(record, name, of_session=True)
        raise Refusal(f"Run {record.header.id} has no session or node {shown}. {advice}", "not-found")
    if session := record.header.nodes[name].session:
        return session
    scope = f"{inside.id}/" if (inside := record.nodes[name].inside) else None
    named = (info.session for node, info in record.header.nodes.items() if scope and node.startswith(scope))
    used = [one for one in dict.fromkeys(named) if one and record.sessions[one].used]
    if len(used) > 1:
        names = listed([shown_address(record, one) for one in used])
        raise Refusal(f"{shown} has several sessions. Name one of: {names}.", "ambiguous")
    if not used:
        raise Refusal(f"No agent has worked for {shown}, so there is nothing to resume.", "wrong-state")
    return used[0]
