"""Tells those who follow a run that its files have news, so that they need not poll."""

import anyio

from specflow_ls.runs.runner.peer import Peer
from specflow_ls.runs.runner.run_writer import RunWriter

_PAUSE_SECONDS = 0.01  # so that a flood of output is few messages


async def tell_follower(writer: RunWriter, peer: Peer) -> None:
    """Until it hangs up. It is no visitor, and keeps no runner from leaving."""
    news = anyio.Event()

    def hear() -> None:
        news.set()

    async def tell() -> None:
        nonlocal news
        while True:
            await peer.send({})
            await anyio.sleep(_PAUSE_SECONDS)
            await news.wait()
            news = anyio.Event()

    writer.followers.add(hear)
    try:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(tell)
            await peer.receive(1024)
            tasks.cancel_scope.cancel()
    finally:
        writer.followers.discard(hear)
