"""Gets the person's consent to a tool's proposal. No argument of a tool can stand for it."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from anyio.to_thread import run_sync
from mcp import MCPError, types
from mcp.server import ServerRequestContext
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from specflow_ls.conversations.asking import Ask
from specflow_ls.mcp.tools import Proposal, Result
from specflow_ls.refusal import Refusal

# With a box to tick, since some clients accept an empty form without showing it.
_AGREE = "agree"
_FORM = {
    "type": "object",
    "properties": {_AGREE: {"type": "boolean", "title": "Yes, do this", "default": False}},
    "required": [_AGREE],
}
_LONGEST_IN_FORM = 10_000  # characters. Nobody knows where a client cuts a message


class Consenting:
    def __init__(self, ask_at_terminal: Ask | None) -> None:
        self._ask_at_terminal = ask_at_terminal
        self._asked: dict[str, str] = {}  # the key of each proposal, by the state that its answer comes back with

    async def call(
        self,
        tool: Callable[[], Result | Proposal],
        context: ServerRequestContext[Any, Any],
        params: types.CallToolRequestParams,
    ) -> Result | types.InputRequiredResult:
        """Since protocol 2026-07-28 a server sends no requests. It returns its question, and is called again."""
        proposal = await run_sync(tool, abandon_on_cancel=True)
        if not isinstance(proposal, Proposal):
            return proposal
        key, agrees = proposal.key, None
        if self._ask_at_terminal:
            agrees = await self._ask_at_terminal(proposal.question)
        elif len(proposal.question) > _LONGEST_IN_FORM:
            raise Refusal(
                "Only the person can agree to this, and it is too long to show them whole in a form. Nothing was "
                f"changed. Tell them that this does it: {proposal.command}",
                "needs-person",
            )
        elif _shows_forms(context) and context.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            with suppress(MCPError):
                agrees = _agrees(await context.session.elicit_form(proposal.question, _FORM, context.request_id))
        elif _shows_forms(context):
            if (asked := self._asked.pop(params.request_state or "", None)) is None:
                return self._question(proposal)
            key, agrees = asked, _agrees((params.input_responses or {}).get(_AGREE))
        if agrees is None:
            raise Refusal(
                f"Only the person can agree to this, and no answer came from them. Nothing was changed.\n"
                f"{proposal.question}\nTell them that this does it: {proposal.command}",
                "needs-person",
            )
        if not agrees:
            raise Refusal("The person has declined. Nothing was changed.", "needs-person")
        # The person may have taken long, and the agent may have gone on working.
        if not isinstance(now := await run_sync(tool), Proposal):
            return now
        if now.key != key:
            raise Refusal(
                "The files or the workflow changed while the person was asked. Nothing was changed. Ask again.",
                "outdated",
            )
        return await run_sync(now.carry_out)

    def _question(self, proposal: Proposal) -> types.InputRequiredResult:
        self._asked[state := secrets.token_hex(16)] = proposal.key
        form = types.ElicitRequestFormParams(message=proposal.question, requested_schema=_FORM)
        return types.InputRequiredResult(input_requests={_AGREE: types.ElicitRequest(params=form)}, request_state=state)


def _shows_forms(context: ServerRequestContext[Any, Any]) -> bool:
    """A client that names no mode has forms."""
    modes = capabilities.elicitation if (capabilities := context.session.client_capabilities) else None
    return modes is not None and (modes.form is not None or modes.url is None)


def _agrees(answer: object) -> bool | None:
    if not isinstance(answer, types.ElicitResult) or answer.action == "cancel":
        return None
    return answer.action == "accept" and (answer.content or {}).get(_AGREE) is True
