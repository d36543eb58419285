"""Prints log entries as plain text."""

import sys

from specflow_ls.runs.log_lines import side_lines
from specflow_ls.runs.store.log import Entry
from specflow_ls.text import inert


class PlainTranscript:
    """Without prompts, stdout gets the replies alone, and the rest goes to stderr."""

    def __init__(self, *, with_prompts: bool) -> None:
        self._with_prompts = with_prompts
        self._tools: dict[str, tuple[str, str]] = {}
        self._in_line = False
        self._speaker: str | None = None

    def show(self, entry: Entry) -> None:
        speaker = entry.get("node")
        if self._with_prompts and speaker and speaker != self._speaker and entry["kind"] in ("text", "tool", "plan"):
            self.end_turn()
            print(f"\n── {inert(speaker)}, going on")  # nodes work side by side
        self._speaker = speaker if entry["kind"] in ("prompt", "text", "tool", "plan") else self._speaker
        if entry["kind"] == "text":
            print(inert(entry["text"]), end="", flush=True)
            self._in_line = not entry["text"].endswith("\n")
        elif entry["kind"] == "prompt":
            self.end_turn()
            self._tools.clear()
            place = ", ".join(
                filter(None, [entry.get("node"), entry["purpose"], entry["session"] and f"session {entry['session']}"])
            )
            quotation = "\n".join(f"> {line}".rstrip() for line in inert(entry["text"]).strip().splitlines())
            print(f"\n── {inert(place)}\n{quotation}\n")
        elif lines := side_lines(entry, self._tools):
            self.end_turn()
            print("\n".join(lines), file=sys.stdout if self._with_prompts else sys.stderr)

    def end_turn(self) -> None:
        if self._in_line:
            print()
        self._in_line = False
