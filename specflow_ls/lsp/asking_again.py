"""Asks for one text, and lets the person correct it."""

from collections.abc import Callable
from typing import TypeVar

from anyio.to_thread import run_sync

from specflow_ls.lsp.questions import ask_variables
from specflow_ls.lsp.server import Server
from specflow_ls.refusal import Refusal
from specflow_ls.workflow.model import Variable

_T = TypeVar("_T")


async def ask_until_valid(server: Server, uri: str, key: str, asked: Variable, read: Callable[[str], _T]) -> _T | None:
    """`read` refuses a text that will not do, which then comes back with the reason. None if the person cancels."""
    refused = None
    while (answer := await ask_variables(server, uri, {key: asked})) is not None:
        typed = answer.get(key, asked.default_value).strip()
        try:
            return await run_sync(read, typed)
        except Refusal as refusal:
            if typed == refused:  # or a client that always answers the same would be asked for ever
                raise
            refused, asked = typed, asked.model_copy(update={"description": str(refusal), "default_value": typed})
    return None
