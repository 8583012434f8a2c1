"""A client's own stream, between the API that holds its socket and the worker that it is leased to."""

import asyncio
from contextlib import suppress

from actiond.core.errors import UnavailableError
from actiond.jobs.dispatch import Assignment
from actiond.jobs.orders import StreamOrder
from actiond.live.feeds import Arrivals, keypoint_feed, pushed_feed
from actiond.live.pipes import ARRIVAL_TIME, pipe_of
from actiond.live.session import Message, Session
from actiond.recognition.pool import Priority
from actiond.services import Services
from actiond.video.stream import watch_container, watch_pictures
from actiond.worker.runner import Runner


async def serve_stream(services: Services, runner: Runner, assignment: Assignment) -> None:
    order = StreamOrder.model_validate_json(assignment.payload)

    async def tell(message: Message) -> None:
        with suppress(UnavailableError):
            await assignment.reply(message.model_dump_json().encode())

    async def arrivals() -> Arrivals:
        while True:
            try:
                if chunk := await services.broker.pull(pipe_of(assignment.id), 2):
                    yield ARRIVAL_TIME.unpack_from(chunk)[0], chunk[ARRIVAL_TIME.size :]
            except UnavailableError:
                await asyncio.sleep(0.5)

    model, scorer = await runner.prepare(order.options, Priority.REQUEST)
    session = Session(runner.engine.pool, model, scorer, order.options, tell, keypoints=order.feed == "keypoints")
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
