"""What the last check of a file leaves for the next. It saves time, and never changes a result."""

from dataclasses import dataclass
from types import ModuleType

from specflow_ls.syntax.reparsing import Reparser
from specflow_ls.syntax.tree import Mapping
from specflow_ls.workflow.graph import Graph


class Design:
    """Checks of a file give the same one for as long as only words change, so it can be the key of a cache."""


@dataclass(frozen=True)
class Checked:
    root: Mapping
    graph: Graph
    files: dict[str, str]
    faulty: set[str]  # the nodes that the models have refused, in whole or in part
    plain_tokens: dict[str, frozenset[str] | None]  # see `checks.plain_texts`
    outside: object  # all else that the rules were told
    design: Design
    silent: dict[ModuleType, int]  # the rules that found nothing, with their share of the spelling budget


class Memory:
    """Of one file and those that it calls. Threads may share it, since what it holds is replaced and never changed."""

    def __init__(self, parser: Reparser | None = None) -> None:
        self.checked: Checked | None = None
        self.called: dict[str, Memory] = {}  # by path
        self.parser = parser or Reparser()
