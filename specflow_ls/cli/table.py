"""Prints rows in columns."""

import shutil
import sys
from collections.abc import Sequence


def print_table(rows: Sequence[Sequence[str]]) -> None:
    print("\n".join(table_lines(rows)))


def table_lines(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    room = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return [line if len(line) <= room else line[: room - 1] + "…" for line in lines]
