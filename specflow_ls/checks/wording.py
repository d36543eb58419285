"""Tells an edit that only changes words from one that may change what a workflow does."""

import re
from collections import abc

from specflow_ls.syntax.tree import KeyPath, Mapping, Node, Scalar, Sequence, to_data

# A token, or nearly one, with the marks around it.
_TOKEN = re.compile(r"[<{$ ]{0,4}specflow_[\w.-]*[ />}]{0,4}")


def is_reworded(old: Node, new: Node, path: KeyPath = ()) -> bool:
    """Whether the two hold the same data, but for the words around the tokens of prompts and labels."""
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        if (old := old.origin or old) is (new := new.origin or new):
            return True
        pairs = zip(old.values.items(), new.values.values(), strict=True)
        return [*old.values] == [*new.values] and all(
            one is other or is_reworded(one, other, (*path, key)) for (key, one), other in pairs
        )
    if isinstance(old, Sequence) and isinstance(new, Sequence):
        if (old := old.origin or old) is (new := new.origin or new):
            return True
        return len(old.items) == len(new.items) and all(
            one is other or is_reworded(one, other, (*path, 0)) for one, other in zip(old.items, new.items, strict=True)
        )
    if not (isinstance(old, Scalar) and isinstance(new, Scalar)):
        return False
    if old.text == new.text and old.plain == new.plain:
        return True
    return _is_prose(path) and None not in (to_data(old), to_data(new)) and _has_same_tokens(old.text, new.text)


def are_reworded(old: abc.Mapping[str, str], new: abc.Mapping[str, str]) -> bool:
    """Of prompt files."""
    return old.keys() == new.keys() and all(_has_same_tokens(old[name], text) for name, text in new.items())


def _has_same_tokens(old: str, new: str) -> bool:
    # Rules ask whether a text is empty, and whether it is blank.
    return old == new or (bool(old.strip() and new.strip()) and _TOKEN.findall(old) == _TOKEN.findall(new))


def _is_prose(path: KeyPath) -> bool:
    match path:
        case (
            ("name" | "description",)
            | ("variables", _, "title" | "description")
            | ("nodes", _, "prompt" | "decisionCriteria" | "title")
            | ("nodes", _, "branches", _, "label" | "description")
            | ("edges", _, "handoffPrompt")
        ):
            return True
    return False
