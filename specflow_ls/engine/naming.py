"""Addresses as people write them, where `fix/2` is in the latest activation of `fix`, and `fix@1/2` in its first."""

import re

from specflow_ls.engine.addresses import TOP, Address, scope_of, split, within
from specflow_ls.engine.record import Record

_PART = re.compile(r"(.*?)(?:@([0-9]{1,9}))?", re.DOTALL)


def stored_address(record: Record, written: str) -> Address:
    """Also of a session. One that the run does not have is left for the caller to refuse."""
    scope, (*around, last) = TOP, written.split("/")
    for name, number in (part.groups() for part in map(_PART.fullmatch, around) if part):
        known = record.nodes.get(node := Address(within(scope, name)))
        scope = scope_of(node, int(number) if number else max(known.activations, 1) if known else 1)
    return Address(within(scope, last))


def shown_address(record: Record, stored: str) -> str:
    """The shortest that `stored_address` turns back into it, for as long as the run stays as it is."""
    return _spelt(record, stored) if "/" in stored else stored


def lasting_address(stored: str) -> str:
    """One that `stored_address` turns back into it, whatever the run does later."""
    *around, last = stored.split("/")
    return "/".join([*(part if "@" in part else f"{part}@1" for part in around), last])


def _spelt(record: Record, stored: str) -> str:
    scope, last = split(stored)
    if not scope:
        return last
    around, own = split(scope)
    name, _, number = own.partition("@")
    known = record.nodes.get(node := Address(within(around, name)))
    is_latest = known is None or known.activations == int(number or 1)
    return f"{_spelt(record, node)}{'' if is_latest else f'@{number or 1}'}/{last}"
