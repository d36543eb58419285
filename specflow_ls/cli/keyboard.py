"""The terminal's keyboard while a live view is drawn."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def without_echo() -> Iterator[None]:
    """An echoed key, even `^C`, moves the cursor from under a live view."""
    if sys.platform == "win32" or not _owns_terminal():
        yield
        return
    import termios

    usual = termios.tcgetattr(sys.stdin)
    termios.tcsetattr(sys.stdin, termios.TCSANOW, [*usual[:3], usual[3] & ~termios.ECHO, *usual[4:]])
    try:
        yield
    finally:
        with suppress(termios.error):  # the terminal may have closed
            termios.tcsetattr(sys.stdin, termios.TCSANOW, usual)


def _owns_terminal() -> bool:
    """A background job that changed the terminal would be stopped."""
    with suppress(OSError):
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    return False
