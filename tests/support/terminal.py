"""A command in a real pseudo-terminal, read as a person would see it."""

from contextlib import contextmanager, suppress
from pathlib import Path

import pexpect
import pyte

from tests.support.project import SPECFLOW
from tests.support.waiting import until

ROWS, COLUMNS = 70, 160


class Terminal:
    def __init__(self, child):
        self.child = child
        self.raw = b""
        self._text = ""
        self._screen = pyte.Screen(COLUMNS, ROWS)
        self._screen.write_process_input = child.send
        self._stream = pyte.ByteStream(self._screen)

    @property
    def text(self):
        with suppress(pexpect.TIMEOUT, pexpect.EOF):
            while data := self.child.read_nonblocking(65536, 0):
                self.raw += data
                self._stream.feed(data)
        if self._screen.dirty:  # reading the screen is slow
            self._screen.dirty.clear()
            self._text = "\n".join(line.rstrip() for line in self._screen.display).rstrip()
        return self._text

    def sees(self, words):
        self._until(lambda: words in self.text, repr(words))

    def type(self, keys, then):
        self.child.send(keys)
        self.sees(then)

    def prompted(self, words, keys):
        """Types once the last line is this prompt."""
        self._until(lambda: self.text.endswith(words), f"the prompt {words!r}")
        self.child.send(keys)

    def exit_code(self):
        until(lambda: self.text is not None and not self.child.isalive(), "the command to exit")
        assert "Traceback" not in self.text
        return self.child.exitstatus

    def _until(self, condition, what):
        try:
            until(condition)
        except AssertionError:
            raise AssertionError(f"{what} never appeared in:\n{self.text}") from None


@contextmanager
def terminal(project, *args, program="specflow"):
    """`program` is one of Specflow's, or any other by its full path."""
    child = pexpect.spawn(
        str(Path(SPECFLOW).parent / program),
        list(args),
        cwd=project.root,
        env=project.env,
        dimensions=(ROWS, COLUMNS),
    )
    try:
        yield Terminal(child)
    finally:
        child.close(force=True)
