"""What a command tells the person besides its answer."""

import sys

from specflow_ls.text import inert


def note(text: object) -> None:
    print(inert(str(text)), file=sys.stderr)


def complain(text: object) -> None:
    note(f"specflow: {text}")
