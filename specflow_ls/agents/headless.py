"""A headless agent: one process per turn, whose stdout is the reply."""

import re
from collections.abc import Callable
from contextlib import suppress

import anyio

from specflow_ls.agents.idle_limit import IdleLimit
from specflow_ls.agents.masking import Secrets
from specflow_ls.agents.processes.process import PIPE_ERRORS, AgentProcess, NotStarted
from specflow_ls.agents.processes.time_limit import TimeLimit
from specflow_ls.agents.program import Program
from specflow_ls.agents.turn import MAX_MESSAGE_BYTES, TOO_MUCH, Consumption, EmptyTurn, Listener, Prompt
from specflow_ls.system.cmd import UnsafeArgument, check_is_text, is_cmd
from specflow_ls.text import quoted
from specflow_ls.workflow.settings import Settings

_PLACEHOLDER = re.compile(r"\{\{prompt\}\}|\{prompt\}")


async def headless_turn(program: Program, prompt: Prompt, secrets: Secrets, listener: Listener) -> str:
    text = prompt.text
    if attached := [*prompt.paths, *(image.path for image in prompt.images)]:
        text += "\n\nFiles for this task:\n" + "".join(f"- {prompt.root / path}\n" for path in attached)
    if prompt.leniency:
        for dropped in _named(prompt.settings):
            prompt.leniency.on_dropped(dropped)
    elif prompt.settings.mode or prompt.settings.options:
        listener.report("notice", text='A headless agent has no "modeId" or "configOptions", so they are not applied.')
    command, *template = program.argv
    on_stdin = not any(_PLACEHOLDER.search(argument) for argument in template)
    if is_cmd(command) and not on_stdin:  # the placeholder may be inside a line of code
        try:
            check_is_text(text, command)
        except UnsafeArgument as unsafe:
            raise NotStarted(program, str(unsafe), is_about_arguments=True) from None
    argv = [command, *(_PLACEHOLDER.sub(lambda _: text, argument) for argument in template)]
    process = await AgentProcess.start(program, argv, secrets, listener.report)
    reply, watching = None, anyio.CancelScope(shield=True)
    idle = IdleLimit(prompt.idle_timeout)

    async def watch() -> None:
        with watching:
            await process.watch(on_stderr=idle.heard)

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(watch)
        tasks.start_soon(_feed, process, text if on_stdin else "")
        try:
            with TimeLimit(program.timeout).start() as limit, idle.watching():
                reply = await _read_reply(process, listener, prompt.mask_reply, idle)
        finally:
            listener.consumed(Consumption())
            await process.end()
            watching.cancel()
            tasks.cancel_scope.cancel()
    if limit.expired:
        raise process.failure(f'did not finish within its "timeoutMs" of {program.timeout:g} s.')
    idle.check(process)
    if reply is None:
        raise process.failure(f"{TOO_MUCH}.", lasting=True)
    if process.exit_code:
        raise process.exit_failure()
    if not reply.strip():
        raise EmptyTurn(process.failure(f"exited without a reply.{process.last_words}"), reply)
    return reply


def _named(settings: Settings) -> list[str]:
    modes = [f"mode {quoted(settings.mode)}"] if settings.mode else []
    return [*modes, *(f"option {quoted(key)}" for key in settings.options)]


async def _feed(process: AgentProcess, text: str) -> None:
    with suppress(*PIPE_ERRORS):  # it need not read its input
        await process.stdin.send(text.encode())
        await process.stdin.aclose()


async def _read_reply(
    process: AgentProcess, listener: Listener, mask_reply: Callable[[str], str] | None, idle: IdleLimit
) -> str | None:
    pieces, size = [], 0
    async for piece in process.masked(process.stdout, Secrets() if mask_reply else None):
        idle.heard()
        size += len(piece.encode())
        if size > MAX_MESSAGE_BYTES:
            return None
        pieces.append(piece)
        if piece and not mask_reply:
            listener.report("text", text=piece)
    await process.wait()
    reply = "".join(pieces)
    if mask_reply and (reply := mask_reply(reply)):
        listener.report("text", text=reply)
    return reply
