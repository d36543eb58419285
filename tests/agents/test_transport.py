from types import SimpleNamespace

import anyio
import pytest

from specflow_ls.agents.acp import transport

REPLY = b'{"id": 1, "result": 2}'


@pytest.mark.parametrize(
    ("chunks", "count", "overflowed"),
    [
        ([REPLY[:5], REPLY[5:] + b"\n" + REPLY + b"\n"], 2, False),
        ([REPLY + b"\n", REPLY], 2, False),
        ([REPLY + b" \n"], 0, True),
        ([REPLY, b" ", b"\n"], 0, True),
    ],
)
def test_lines_are_read_up_to_the_limit_and_the_last_needs_no_end(monkeypatch, chunks, count, overflowed):
    monkeypatch.setattr(transport, "MAX_MESSAGE_BYTES", len(REPLY))

    async def read():
        send, stdout = anyio.create_memory_object_stream(len(chunks))
        with send:
            for chunk in chunks:
                send.send_nowait(chunk)
        with stdout:
            reader = transport.Transport(SimpleNamespace(stdout=stdout), print)
            assert [await reader.receive() for _ in range(count + 1)] == [*[{"id": 1, "result": 2}] * count, None]
        assert reader.overflowed == overflowed

    anyio.run(read)
