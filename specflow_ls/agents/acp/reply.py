"""Puts a reply together from the chunks of its messages, and reports it as it grows."""

from collections.abc import Callable

from specflow_ls.agents.masking import MaskedStream, Secrets
from specflow_ls.agents.turn import Report
from specflow_ls.text import listed

_LONGEST_SECRET = 8192  # characters on each side of a break, in which a secret that spans it is looked for


class Reply:
    def __init__(self, report: Report, secrets: Secrets, mask_reply: Callable[[str], str] | None) -> None:
        self._report = report
        self._secrets = secrets
        self._mask_reply = mask_reply
        self._stream = MaskedStream(secrets)
        self._chunks: list[str] = []
        self._message_id = ""
        self._has_ended = False  # the last message
        self._first_chunk = 0  # of the last message
        self._shown = 0  # characters of it

    @property
    def unmasked(self) -> str:
        return "".join(self._chunks)

    def add(self, text: str, message_id: str = "") -> None:
        """Ids say where a message ends. Without them, it ends at `end_message`."""
        if not text:
            return
        if message_id != self._message_id if message_id and self._message_id else self._has_ended:
            self._begin_message(text)
        self._message_id, self._has_ended = message_id or self._message_id, False
        self._append(text)

    def end_message(self) -> None:
        self._has_ended = True

    def restart_message(self, message_id: str = "") -> None:
        if self._has_ended or self._first_chunk == len(self._chunks) or message_id not in ("", self._message_id):
            return
        del self._chunks[self._first_chunk :]
        self._report("notice", text="The agent begins this message again.", takes_back=self._shown)
        self._stream, self._shown = MaskedStream(self._secrets), 0

    def finish(self) -> str:
        self._show(self._stream.flush())
        self._chunks = [self.unmasked]  # so that a long reply is held once
        if not self._mask_reply:
            reply = self._secrets.mask(self.unmasked)
        elif reply := self._mask_reply(Secrets().mask(self.unmasked)):
            self._report("text", text=reply)
        if names := self._secrets.names_in(reply):
            self._report("notice", text=f"The reply has a mask in place of {listed(names)}.")
        return reply

    def _begin_message(self, text: str) -> None:
        before = "".join(chunk[-_LONGEST_SECRET:] for chunk in self._chunks[-_LONGEST_SECRET:])[-_LONGEST_SECRET:]
        both, seam = before + text[:_LONGEST_SECRET], len(before)
        if any(found.start < seam < found.end for found in self._secrets.find(both)) or any(
            place < seam for place in self._secrets.undecided(both, 0)
        ):
            return  # a break would cut a secret into two halves that nothing masks
        if before.strip():
            breaks = len(before) - len(before.rstrip("\n")) + len(text) - len(text.lstrip("\n"))
            self._append("\n" * (2 - breaks))
        self._first_chunk, self._shown = len(self._chunks), 0

    def _append(self, text: str) -> None:
        self._chunks.append(text)
        self._show(self._stream.feed(text))

    def _show(self, text: str) -> None:
        if text and not self._mask_reply:
            self._shown += len(text)
            self._report("text", text=text)
