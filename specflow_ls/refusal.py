"""The one exception that fronts show to people as it is."""

from typing import Literal

RefusalCode = Literal[
    "refused",  # of no particular family
    "not-found",  # a name stands for nothing
    "ambiguous",  # a name stands for several things
    "invalid-input",  # an argument, an answer or a file of the user's
    "invalid-workflow",
    "wrong-state",  # the request does not apply to the run as it stands
    "outdated",  # it was made on a text or a question that has changed since
    "conflict",  # it would replace lines that somebody else has changed
    "busy",  # it may succeed later as it is
    "needs-person",  # an agent may not do it
    "untrusted",  # it would rely on what came with a clone
    "damaged",  # a stored file cannot be understood
    "storage",  # a file cannot be read or written
    "unavailable",  # a program or a server is missing, or does not answer
    "git",
]


class Refusal(Exception):
    """A request that cannot be carried out. The message names the cause and what to do, and `code` is for programs.

    Raise it `from` its cause, unless that may quote a secret, as a ValidationError or a command line does.
    """

    code: RefusalCode = "refused"  # a subclass may have its own

    def __init__(self, message: str, code: RefusalCode | None = None) -> None:
        super().__init__(message)
        self.code = code or self.code
