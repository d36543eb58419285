"""The same YAML, as different people write it."""

import json
import re
from copy import deepcopy
from functools import lru_cache

from ruamel.yaml import YAML


def load(text):
    """By a parser other than ours."""
    return deepcopy(_load(text))


@lru_cache(64)
def _load(text):
    return YAML(typ="safe", pure=True).load(text)


def wide(text):
    return re.sub("(?m)^( +)(- )?", lambda lead: lead[1] * 2 + ("-   " if lead[2] else ""), text)


def unindented_lists(text):
    head, found, edges = text.partition("\nedges:\n")
    return head + found + re.sub("(?m)^  ", "", edges)


STYLES = {
    "plain": str,
    "wide": wide,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip(),
    "unindented lists": unindented_lists,
    "json": lambda text: json.dumps(load(text), indent=2),
}
