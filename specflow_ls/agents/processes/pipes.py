"""Our ends of a program's pipes, as anyio's streams.

asyncio's transports carry them, since a message that is being sent must arrive whole even if its sender is cancelled.
"""

import asyncio
from io import FileIO

import anyio
from anyio.abc import ByteReceiveStream, ByteSendStream


class ReadEnd(ByteReceiveStream):
    def __init__(self, transport: asyncio.ReadTransport, reader: asyncio.StreamReader) -> None:
        self._transport, self._reader = transport, reader

    @classmethod
    async def open(cls, pipe: FileIO) -> "ReadEnd":
        protocol = asyncio.StreamReaderProtocol(reader := asyncio.StreamReader())
        return cls((await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, pipe))[0], reader)

    async def receive(self, max_bytes: int = 65536) -> bytes:
        await anyio.lowlevel.checkpoint_if_cancelled()
        if data := await self._reader.read(max_bytes):
            return data
        raise anyio.EndOfStream

    async def aclose(self) -> None:
        self._transport.close()


class WriteEnd(ByteSendStream):
    def __init__(self, writer: asyncio.StreamWriter) -> None:
        self._writer = writer

    @classmethod
    async def open(cls, pipe: FileIO) -> "WriteEnd":
        loop, protocol = asyncio.get_running_loop(), asyncio.StreamReaderProtocol(asyncio.StreamReader())
        transport, _ = await loop.connect_write_pipe(lambda: protocol, pipe)
        return cls(asyncio.StreamWriter(transport, protocol, None, loop))

    async def send(self, item: bytes) -> None:
        await anyio.lowlevel.checkpoint_if_cancelled()
        if self._writer.is_closing():
            raise anyio.ClosedResourceError
        self._writer.write(item)
        await self._writer.drain()

    async def aclose(self) -> None:
        self._writer.close()
