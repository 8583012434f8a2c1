"""A client's own stream, between the API that holds its socket and the worker that it is leased to."""

import asyncio
import struct
import time
from contextlib import suppress

from actiond.broker import Broker
from actiond.errors import UnavailableError
from actiond.jobs.dispatch import Assignment
from actiond.jobs.orders import StreamOrder
from actiond.jobs.runner import Runner
from actiond.live.feeds import Arrivals, keypoint_feed, pushed_feed
from actiond.live.session import Message, Session
from actiond.recognition.workers import Priority
from actiond.services import Services
from actiond.video.stream import watch_container, watch_pictures

BACKLOG = 16
"""Messages that may wait between the API and the worker."""

_TIME = struct.Struct("!d")


def pipe_of(id: str) -> str:
    return f"pipe:{id}"


async def forward(broker: Broker, id: str, data: bytes, *, droppable: bool) -> None:
    """Pass a client's message on. A container cannot lose bytes, so its sender is made to wait instead."""
    chunk = _TIME.pack(time.time()) + data
    while not await broker.push(pipe_of(id), chunk, BACKLOG) and not droppable:
        await asyncio.sleep(0.02)


async def serve_stream(services: Services, runner: Runner, assignment: Assignment) -> None:
    order = StreamOrder.model_validate_json(assignment.payload)

    async def tell(message: Message) -> None:
        with suppress(UnavailableError):
            await assignment.reply(message.model_dump_json().encode())

    async def arrivals() -> Arrivals:
        while True:
            try:
                if chunk := await services.broker.pull(pipe_of(assignment.id), 2):
                    yield _TIME.unpack_from(chunk)[0], chunk[_TIME.size :]
            except UnavailableError:
                await asyncio.sleep(0.5)

    model, scorer = await runner.prepare(order.options, Priority.REQUEST)
    session = Session(runner.engine.workers, model, scorer, order.options, tell, keypoints=order.feed == "keypoints")
    try:
        if order.link:
            await session.watch(services.guard, order.link)
        elif order.feed == "keypoints":
            await session.follow(keypoint_feed(arrivals(), session.plan))
        else:
            watch = watch_pictures if order.feed == "pictures" else watch_container
            await session.follow(pushed_feed(watch, arrivals(), session.plan))
    finally:
        await session.close()
