"""A client's own stream, on its way from the API that holds its socket to a worker."""

import asyncio
import struct
import time

from actiond.storage.broker import Broker

BACKLOG = 16
"""Messages that may wait between the API and the worker."""


ARRIVAL_TIME = struct.Struct("!d")


def pipe_of(id: str) -> str:
    return f"pipe:{id}"


async def forward(broker: Broker, id: str, data: bytes, *, droppable: bool) -> None:
    """Pass a client's message on. A container cannot lose bytes, so its sender is made to wait instead."""
    chunk = ARRIVAL_TIME.pack(time.time()) + data
    while not await broker.push(pipe_of(id), chunk, BACKLOG) and not droppable:
        await asyncio.sleep(0.02)
