"""Finds a gate's decision in an agent's reply."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass

from specflow_ls.wording import quoted

_OBJECT_START = re.compile(r'\{\s*"')
_VERDICT_START = re.compile(r'\{\s*"(branchId|reason)"')
_ATTEMPT = re.compile(r"""["']?branchId["']?\s*:""")
# Each failed attempt to decode costs a pass over the text, so only the end of a reply is searched.
_SEARCHED_CHARACTERS, _SEARCHED_OBJECTS = 200_000, 2_000
_DECODER = json.JSONDecoder(strict=False)  # models put raw line breaks into "reason"


@dataclass(frozen=True)
class Verdict:
    branch: str
    reason: str


@dataclass(frozen=True)
class Unusable:
    why: str


def read_verdict(reply: str, branches: Collection[str]) -> Verdict | Unusable:
    """The last object with a "branchId" counts. If that one is faulty, an earlier one never stands in."""
    reply = reply[-_SEARCHED_CHARACTERS:]
    last, end, faulty = None, 0, None
    for start in list(_OBJECT_START.finditer(reply))[-_SEARCHED_OBJECTS:]:
        if start.start() < end:
            continue
        try:
            value, value_end = _DECODER.raw_decode(reply, start.start())
        except (ValueError, RecursionError):
            faulty = start.start() if _VERDICT_START.match(reply, start.start()) else faulty
            continue
        before = reply[faulty : start.start()] if faulty is not None else ""
        if "branchId" in value and before.count("{") <= before.count("}"):  # not quoted inside a faulty verdict
            last, end = value, value_end
    if _ATTEMPT.search(reply, end):
        return Unusable('the last object with a "branchId" is not valid JSON')
    if last is None:
        return Unusable('there is no JSON object with a "branchId"')
    branch = str(last["branchId"]).strip()
    if branch not in branches:
        return Unusable(f"{quoted(branch)} is not one of the branches ({', '.join(branches)})")
    reason = str(last.get("reason") or "")
    return Verdict(branch, reason.encode("utf-8", "replace").decode())  # an escape may be half a surrogate pair
