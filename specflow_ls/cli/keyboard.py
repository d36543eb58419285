"""Keys that are pressed while nothing is being asked."""

import os
import signal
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


def discard_typeahead() -> None:
    """Keys pressed before a question appeared must not answer it."""
    from prompt_toolkit.input import create_input, typeahead

    if sys.platform != "win32" and _owns_terminal():
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)
    typeahead.clear_typeahead(create_input())


@contextmanager
def deferred_ctrl_c() -> Iterator[None]:
    """The first Ctrl-C takes effect when the block has ended, and a second one at once."""
    usual = signal.signal(signal.SIGINT, lambda *_: signal.signal(signal.SIGINT, usual))
    try:
        yield
    finally:
        pressed = signal.signal(signal.SIGINT, usual) is usual
    if pressed:
        signal.raise_signal(signal.SIGINT)


def _owns_terminal() -> bool:
    """A background job that changed the terminal would be stopped."""
    with suppress(OSError):
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    return False
