"""A client's own stream, between the API that holds its socket and the worker that it is leased to."""

from contextlib import suppress

from actiond.core.concurrency import race
from actiond.core.errors import UnavailableError
from actiond.jobs.dispatch import Assignment
from actiond.jobs.orders import StreamOrder
from actiond.live.feeds import keypoint_feed, pushed_feed
from actiond.live.pipes import FINISHED, read_pipe
from actiond.live.session import Message, Session
from actiond.recognition.pool import Priority
from actiond.services import Services
from actiond.video.keypoints import KeypointFrame
from actiond.video.stream import Arrivals, watch_container, watch_pictures
from actiond.worker.runner import Runner


async def serve_stream(services: Services, runner: Runner, assignment: Assignment) -> None:
    order = StreamOrder.model_validate_json(assignment.payload)
    arrivals = read_pipe(services.broker, assignment.id)

    async def tell(message: Message) -> None:
        with suppress(UnavailableError):
            await assignment.reply(message.model_dump_json().encode())

    model, scorer = await runner.prepare(order.options, Priority.REQUEST)
    session = Session(runner.engine.pool, model, scorer, order.options, tell, keypoints=order.feed == "keypoints")
    try:
        if order.link:
            await race(session.watch(services.guard, order.link), _until_ended(arrivals))
        elif order.feed == "keypoints":
            await _follow_keypoints(session, arrivals)
        elif order.feed == "pictures":
            await session.follow(pushed_feed(watch_pictures, arrivals, session.plan))
        else:
            await session.follow(pushed_feed(watch_container, arrivals, session.plan), lossless=True)
    finally:
        await session.close()
    await assignment.reply(FINISHED)


async def _until_ended(arrivals: Arrivals) -> None:
    async for _ in arrivals:
        pass


async def _follow_keypoints(session: Session, arrivals: Arrivals) -> None:
    """Keypoints with their own times may be a recording, sent faster than it plays, so none is dropped."""
    if (first := await anext(arrivals, None)) is None:
        return

    async def from_the_first() -> Arrivals:
        yield first
        async for arrival in arrivals:
            yield arrival

    timed = KeypointFrame.model_validate_json(first[1]).time_s is not None
    await session.follow(keypoint_feed(from_the_first(), session.plan), lossless=timed)
