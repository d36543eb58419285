"""Character offsets to editor positions and back."""

import re
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate, count
from operator import add

from specflow_ls.text import BOM

# LSP lines end only here. `str.splitlines` would also split at U+2028, U+0085 and form feed.
_LINE_END = re.compile(r"\r\n?|\n")
_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Lines:
    """Positions are zero-based, with columns counted in the code units of `encoding`."""

    def __init__(self, text: str, encoding: str = "utf-16") -> None:
        self.text = text
        self._codec, self._unit = _CODECS[encoding]

    @cached_property
    def _starts(self) -> list[int]:
        lines = self.text.replace("\r\n", " \n").replace("\r", "\n").split("\n")  # three times as fast as `_LINE_END`
        return [*map(add, accumulate(map(len, lines[:-1]), initial=0), count())]

    def position(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._starts, offset) - 1
        before = self.text[self._starts[line] : offset]
        return line, len(before) if before.isascii() else self._width(before)

    def offset(self, line: int, column: int) -> int:
        """A position past the end of its line, or of the text, means that end."""
        if line >= len(self._starts):
            return len(self.text)
        start, end = line_around(self.text, self._starts[line])
        columns = range(start, end + 1)
        return start + bisect_right(columns, column, key=lambda at: self._width(self.text[start:at])) - 1

    def _width(self, text: str) -> int:
        return len(text.encode(self._codec, "surrogatepass")) // self._unit


def line_around(text: str, offset: int) -> tuple[int, int]:
    """The start and end of the line that holds `offset`, without its line break."""
    start = text.rfind("\n", 0, offset) + 1
    start = max(start, text.rfind("\r", start, offset) + 1)
    end = _LINE_END.search(text, offset)
    return start, end.start() if end else len(text)


def line_start(text: str, offset: int) -> int:
    """Where the content of the line that holds `offset` starts. An editor may leave a BOM in its text."""
    return line_around(text, offset)[0] or int(text.startswith(BOM))
