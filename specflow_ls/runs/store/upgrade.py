"""Reads a journal of format 1 as format 2, which is the only one that the engine knows. The file stays as it is.

This release adds its own events to such a journal, and those have every field already.
"""

import re

from specflow_ls.engine import events as ev


def upgraded_header(header: ev.Header) -> ev.Header:
    return header.model_copy(update={"format": 2, "reading": 1})


def upgraded_event(event: ev.Event, header: ev.Header) -> ev.Event:
    if isinstance(event, ev.Revised) and "reading" not in event.model_fields_set:
        return event.model_copy(update={"reading": 1})
    if isinstance(event, ev.Checked) and event.exit_code is None:
        if (info := header.nodes.get(event.node)) and info.kind != "command":
            return event
        code = re.match(r"Exit code (-?[0-9]+)\.", event.reason)  # the only place in which format 1 has it
        return event.model_copy(update={"exit_code": 0 if event.branch == "pass" else int(code[1]) if code else None})
    return event
