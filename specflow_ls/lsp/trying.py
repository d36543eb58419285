"""Try, and what follows it: comparing, adopting and stopping attempts."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

import anyio
from anyio.to_thread import run_sync
from lsprotocol import types
from pydantic import Field, StrictBool

from specflow_ls.engine.addresses import Address, is_at_or_inside
from specflow_ls.engine.events import Permissions
from specflow_ls.engine.naming import shown_address
from specflow_ls.ide.going_back import has_adopted
from specflow_ls.lsp.changes import show_text
from specflow_ls.lsp.choosing import choose_attempts
from specflow_ls.lsp.comparison import Comparison, as_text, compare, in_brief
from specflow_ls.lsp.continuing import AskedContinue, continue_
from specflow_ls.lsp.dialogs import pick
from specflow_ls.lsp.messages import offer, tell
from specflow_ls.lsp.server import Server
from specflow_ls.lsp.starting import confirm_gained
from specflow_ls.lsp.watcher import Watcher
from specflow_ls.refusal import Refusal
from specflow_ls.runs.attempts import AttemptSummary, attempt_summary, attempts_of, comparison
from specflow_ls.runs.family import lineage
from specflow_ls.runs.observe import Run, find_attempt, open_run
from specflow_ls.runs.sleeping import RunSleeper
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.runs.store.journal import JournalError
from specflow_ls.service import control
from specflow_ls.service.arguments import OfActivation, OfRun
from specflow_ls.service.options import TryOptions
from specflow_ls.service.trying import try_node
from specflow_ls.text import one_line, quoted

_DOUBLE_CLICK_SECONDS = 1.0


class Try(OfRun, TryOptions):
    permissions: Permissions | None = None
    choose: StrictBool = False
    pick: StrictBool = False


class OfAttempt(OfRun):
    """With a node, the person picks among its attempts."""

    attempt: int | None = Field(None, ge=1)
    node: Address | None = None


class OfNode(OfRun):
    node: Address


class Trying:
    def __init__(self, server: Server, watcher: Watcher, open_: Callable[[str], Awaitable[Run]]) -> None:
        self._server = server
        self._watcher = watcher
        self._open = open_
        self._starting = anyio.Lock()
        self._under_way: dict[object, list[RunFolder]] = {}  # by all that a request has asked for

    async def try_(self, argument: Try) -> dict[str, list[str]]:
        """The same request, with the same prompts, starts nothing more while its attempts are under way."""
        server, run = self._server, await self._open(argument.run_id)
        if argument.choose:
            if (chosen := await choose_attempts(server, run, argument)) is None:
                return {"runIds": []}
            argument = argument.model_copy(update=chosen)
        buffers, present = server.buffers, await server.analysis_of(run.folder.workspace, run.path)
        if not await confirm_gained(server, run, present, runs_commands=False):
            return {"runIds": []}
        request = (run.id, argument.model_dump_json(exclude={"run_id"}), present.text, *sorted(present.files.items()))
        async with self._starting:
            if request in self._under_way:
                tell(
                    server,
                    f"{quoted(shown_address(run.record, argument.node))} is already being tried with this prompt.",
                )
            else:
                async with self._watcher.following(run):
                    self._under_way[request] = await run_sync(try_node, run, argument, present, argument.permissions)
                server.spawn(self._await_end(request, buffers))
            return {"runIds": [folder.id for folder in self._under_way[request]]}

    async def attempts(self, argument: OfActivation) -> list[AttemptSummary]:
        return await run_sync(comparison, await self._open(argument.run_id), argument.node, argument.activation)

    async def compare(self, argument: OfAttempt) -> Comparison | None:
        attempt = await self._chosen(argument, "compare with the original", lambda _, one: one.finished)
        return await self._show(attempt) if attempt else None

    async def adopt(self, argument: OfAttempt) -> dict[str, str | None]:
        if (attempt := await self._chosen(argument, "adopt", _can_be_adopted)) is None:
            return {"runId": None}
        run = await run_sync(open_run, attempt.folder.owner)
        how = {"runId": run.id, "attempt": int(attempt.folder.path.name), "stop": True, "confirm": True}
        async with self._watcher.following(run):
            return {"runId": await continue_(self._server, run, AskedContinue.model_validate(how))}

    async def stop(self, argument: OfNode) -> dict[str, list[str]]:
        attempts = await run_sync(_attempts_at, await self._open(argument.run_id), argument.node)
        unfinished = [one for one in attempts if not one.finished]
        for attempt in reversed(unfinished):  # or one that waits for its turn would begin
            await run_sync(control.stop, attempt)
        self._watcher.look()
        return {"runIds": [one.id for one in unfinished]}

    async def _chosen(self, argument: OfAttempt, purpose: str, fits: Callable[[Run, Run], bool]) -> Run | None:
        run = await self._open(argument.run_id)
        if argument.attempt is not None and argument.node is None:
            return await run_sync(lambda: open_run(find_attempt(run.folder, argument.attempt or 0)))
        if argument.attempt is not None or argument.node is None:
            raise Refusal('Give either "attempt" or "node".', "invalid-input")
        if not (attempts := [one for one in await run_sync(_attempts_at, run, argument.node) if fits(run, one)]):
            raise Refusal(f"{quoted(argument.node)} has no attempt to {purpose}. Try it first.", "not-found")
        return await self._pick(run.folder, attempts[::-1], purpose)

    async def _pick(self, present: RunFolder, attempts: list[Run], purpose: str) -> Run | None:
        if len(attempts) == 1:
            return attempts[0]
        rows, summaries = {}, await run_sync(lambda: [*map(attempt_summary, attempts)])
        for attempt, one in zip(attempts, summaries, strict=True):
            earlier = "" if attempt.folder.owner == present else f" of run {attempt.folder.owner.id[:6]}"
            which = f"activation {one['activation']}, " * (len({other["activation"] for other in summaries}) > 1)
            which = f"{one['nodeId']}, " * ("/" in one["nodeId"]) + which
            said = one_line(one["error"] or one["output"] or "", 80)
            rows[f"Attempt {one['attempt']}{earlier}"] = f"{which}{in_brief(one)}{said and f' · {said}'}"
        chosen = await pick(self._server, f"Choose the attempt to {purpose}", rows)
        return None if chosen is None else attempts[[*rows].index(chosen)]

    async def _show(self, attempt: Run) -> Comparison:
        compared = await run_sync(compare, attempt)
        if self._server.client_can("experimental", "specflow", "compare"):
            self._server.notify_plainly("specflow/comparison", dict(compared))
        else:
            show_text(self._server, attempt, "comparison.diff", await run_sync(as_text, attempt))
        return compared

    async def _await_end(self, request: object, buffers: object) -> None:
        earliest = anyio.current_time() + _DOUBLE_CLICK_SECONDS
        with suppress(JournalError):  # the run was removed
            try:
                attempts = await run_sync(lambda: [*map(open_run, self._under_way[request])])
                await anyio.sleep_until(earliest)
                with RunSleeper() as sleeper:
                    while under_way := [*filter(_is_under_way, attempts)]:
                        sleeper.follow(*under_way)
                        await sleeper.wait()
            finally:
                del self._under_way[request]
            try:
                await self._present([one for one in attempts if one.status in ("success", "error")], buffers)
            except Refusal as refusal:
                tell(self._server, str(refusal), types.MessageType.Warning)

    async def _present(self, attempts: list[Run], buffers: object) -> None:
        """Someone who has gone on typing must not lose the focus. A failure has been told already."""
        if not (good := [one for one in attempts if one.status == "success"]):
            return
        if len(attempts) > 1 or buffers != self._server.buffers:
            first = await run_sync(attempt_summary, good[0])
            node = quoted(first["nodeId"])
            text = (
                f"Attempt {first['attempt']} at {node} has ended: {in_brief(first)}."
                if len(attempts) == 1
                else f"{len(attempts)} attempts at {node} have ended, {len(good)} with success."
            )
            if not await offer(self._server, text, ["Compare"]):
                return
        if attempt := await self._pick(attempts[0].folder.owner, attempts, "compare with the original"):
            await self._show(attempt)


def _can_be_adopted(run: Run, attempt: Run) -> bool:
    return attempt.status == "success" and not has_adopted(run, attempt)


def _is_under_way(attempt: Run) -> bool:
    attempt.refresh(quietly=True)
    return attempt.status in ("running", "paused")


def _attempts_at(run: Run, node: Address) -> list[Run]:
    """Oldest first, with those inside it and those of the runs that it continues."""
    run.node_called(node)
    found = list[Run]()
    for folder in lineage(run.folder):
        with suppress(JournalError):
            found += (
                one for one in attempts_of(Run(folder)) if (of := one.header.attempt) and is_at_or_inside(of.node, node)
            )
    return found
