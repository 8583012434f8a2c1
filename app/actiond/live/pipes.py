"""A client's own stream, on its way from the API that holds its socket to a worker."""

import asyncio
import struct
import time
from collections import deque
from typing import NoReturn

from actiond.core.errors import UnavailableError
from actiond.storage.broker import Broker
from actiond.video.stream import Arrivals

BACKLOG = 16
"""Messages that may wait between the API and the worker."""
READ_AHEAD_BYTES = 32 << 20
"""What the API holds for a worker before it makes the sender wait. A client's pings queue behind what is unread."""
FINISHED = b""
"""A worker's last reply, once the input has ended and everything about it has been said."""

_ARRIVAL_TIME = struct.Struct("!d")
_MESSAGE_OVERHEAD_BYTES = 100


class PipeWriter:
    """The API's end. `run` moves what has been written to the broker as fast as the worker takes it."""

    def __init__(self, broker: Broker, id: str) -> None:
        self._broker, self._pipe = broker, _pipe_of(id)
        self._waiting: deque[bytes] = deque()
        self._size = 0
        self._changed = asyncio.Condition()

    async def write(self, data: bytes) -> None:
        """Pass on what must not be lost, waiting for room."""
        async with self._changed:
            await self._changed.wait_for(lambda: self._size < READ_AHEAD_BYTES)
            self._waiting.append(_stamped(data))
            self._size += len(self._waiting[-1]) + _MESSAGE_OVERHEAD_BYTES
            self._changed.notify_all()

    async def offer(self, data: bytes) -> None:
        """Pass on what is worthless when late, unless the worker is behind."""
        await self._broker.push(self._pipe, _stamped(data), BACKLOG)

    async def end(self) -> None:
        await self.write(b"")

    async def run(self) -> NoReturn:
        while True:
            async with self._changed:
                await self._changed.wait_for(lambda: self._waiting)
            while not await self._broker.push(self._pipe, self._waiting[0], BACKLOG):
                await asyncio.sleep(0.02)
            if len(self._waiting[0]) == _ARRIVAL_TIME.size:
                await asyncio.sleep(2)  # the end is repeated, for a worker that takes over from one that had read it
                continue
            async with self._changed:
                self._size -= len(self._waiting.popleft()) + _MESSAGE_OVERHEAD_BYTES
                self._changed.notify_all()

    async def close(self) -> None:
        await self._broker.delete(self._pipe)


async def read_pipe(broker: Broker, id: str) -> Arrivals:
    """The worker's end."""
    while True:
        try:
            chunk = await broker.pull(_pipe_of(id), 2)
        except UnavailableError:
            await asyncio.sleep(0.5)
            continue
        if chunk is None:
            continue
        if len(chunk) == _ARRIVAL_TIME.size:
            return
        yield _ARRIVAL_TIME.unpack_from(chunk)[0], chunk[_ARRIVAL_TIME.size :]


def _pipe_of(id: str) -> str:
    return f"pipe:{id}"


def _stamped(data: bytes) -> bytes:
    return _ARRIVAL_TIME.pack(time.time()) + data
