"""A client's own stream, between the API that holds its socket and the worker that it is leased to."""

from contextlib import suppress

from actiond.core.concurrency import patiently, race
from actiond.core.errors import ConflictError, UnavailableError
from actiond.jobs.dispatch import Assignment
from actiond.jobs.orders import StreamOrder
from actiond.live.feeds import keypoint_feed, pushed_feed
from actiond.live.pipes import FINISHED, read_pipe
from actiond.live.session import Message, Session
from actiond.live.setups import Setup, until_changed
from actiond.live.sources import CameraSource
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

    async def prepare() -> Setup:
        model, scorer = await runner.prepare(order.options, Priority.REQUEST)
        return Setup(model, scorer, order.options, keypoints=order.feed == "keypoints")

    async def follow_model() -> None:
        """Take up each new fit. A deleted model's error ends the stream."""
        while True:
            await until_changed(services.catalog, session.setup.model.card)
            setup = await patiently(prepare)
            if setup.plan != session.plan:
                raise ConflictError("The model was replaced by one that needs other frames. Open the socket again.")
            await session.change(setup)

    session = Session(runner.engine.pool, await prepare(), tell)
    try:
        await race(_follow(services, session, order, arrivals), follow_model())
    finally:
        await session.close()
    await assignment.reply(FINISHED)


async def _follow(services: Services, session: Session, order: StreamOrder, arrivals: Arrivals) -> None:
    if order.link:
        feed = CameraSource(services.guard, order.link).feed(session.plan)
        await race(session.follow(feed), _until_ended(arrivals))
    elif order.feed == "keypoints":
        await _follow_keypoints(session, arrivals)
    elif order.feed == "pictures":
        await session.follow(pushed_feed(watch_pictures, arrivals, session.plan))
    else:
        await session.follow(pushed_feed(watch_container, arrivals, session.plan), lossless=True)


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
