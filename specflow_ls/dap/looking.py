"""The requests that only look at a run."""

import re
from contextlib import suppress

from specflow_ls.dap import arguments as a
from specflow_ls.dap.connection import Body
from specflow_ls.dap.sources import Sources
from specflow_ls.dap.target import Target
from specflow_ls.engine.addresses import Address, holders
from specflow_ls.refusal import Refusal
from specflow_ls.service.stepping import activation_of
from specflow_ls.text import inert, one_line
from specflow_ls.workflow.value_types import item_name

_NAME_BEING_TYPED = re.compile(r"(?:([\w.]+)\.)?(\w*)$")


def threads(target: Target | None) -> Body:
    if target is None:
        return {"threads": []}
    whole = one_line(target.run.header.name)
    return {"threads": [{"id": key, "name": target.run.shown(node) or whole} for key, node in target.threads.items()]}


def stack_trace(target: Target, sources: Sources, thread: a.OfThread, client: a.Initialize) -> Body:
    node, frames = target.node_of(thread.thread_id), []
    for name in (node, *holders(node)) if node else ():
        frame: Body = {"id": target.id_of(name), "name": _frame_name(target, name), "line": 0, "column": 0}
        if place := sources.place_of(name):
            frame["source"] = {"name": place[0].name, "path": str(place[0])}
            frame |= {"line": place[1] + client.lines_start_at1, "column": int(client.columns_start_at1)}
        frames.append(frame)
    return {"stackFrames": frames, "totalFrames": len(frames)}


def _frame_name(target: Target, name: Address) -> str:
    record, own = target.run.record, name.rpartition("/")[2]
    if (around := record.around(name)) and around.items:
        return f"item {own}: {one_line(item_name(around.items[int(own)]), 80)}"
    count = activation_of(target.run, name)
    return own + f", activation {count}" * (count > 1)


def scopes(target: Target, frame: a.OfFrame) -> Body:
    node, seen = target.node_of(frame.frame_id), target.inspection
    own = {"This node": values} if node and (values := seen.own(node)) else {}
    values_by_scope = own | {"Variables": seen.variables(node), "Nodes": seen.nodes(node)}
    return {"scopes": [target.tree.scope(name, values) for name, values in values_by_scope.items()]}


def variables(target: Target, wanted: a.Variables) -> Body:
    page = wanted.filter, wanted.start or 0, wanted.count or 0
    return {"variables": target.tree.children(wanted.variables_reference, *page)}


def evaluate(target: Target, wanted: a.Evaluate) -> Body:
    # An editor finds the word under the pointer by a rule of its own, which cuts a token's brackets off.
    text = re.sub(r"^<?(specflow_[\w.-]+)>?$", r"<\1>", wanted.expression.strip())
    value = target.inspection.evaluate(target.node_of(wanted.frame_id), text)
    return target.tree.result(value, text, is_whole=wanted.context in ("repl", "clipboard"))


def completions(target: Target, typed: a.Completions, client: a.Initialize) -> Body:
    node, seen = target.node_of(typed.frame_id), target.inspection
    found = _NAME_BEING_TYPED.search(typed.text[: max(typed.column - client.columns_start_at1, 0)][-200:])
    whole: object = None
    with suppress(Refusal):
        if found and found[1]:
            whole = seen.evaluate(node, found[1])
        elif found:
            whole = (seen.own(node) if node else {}) | seen.variables(node) | seen.nodes(node)
    names = [key for key in whole if key.isidentifier()] if isinstance(whole, dict) else []
    return {"targets": [{"label": name, "type": "field", "length": len(found[2]) if found else 0} for name in names]}


def exception_info(target: Target, thread: a.OfThread) -> Body:
    if (node := target.node_of(thread.thread_id)) is None or not (error := target.run.record.nodes[node].error):
        raise Refusal("This node has not failed.", "wrong-state")
    return {
        "exceptionId": f"{target.run.shown(node)} has failed",
        "description": inert(error),
        "breakMode": "unhandled",
    }
