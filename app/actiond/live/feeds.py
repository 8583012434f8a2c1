"""The kinds of live input, each as a stream of samples."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing

from actiond.core.concurrency import cancel
from actiond.core.errors import SourceError
from actiond.live.sources import CameraSource
from actiond.network.guard import Guard
from actiond.network.links import Link
from actiond.schema.messages import Status
from actiond.schema.video import VideoInfo
from actiond.video.keypoints import KeypointFrame
from actiond.video.live_decoder import Update
from actiond.video.process import Child
from actiond.video.samples import Feed, Plan, RateLimiter, Sample
from actiond.video.stream import Arrivals, send_all


async def camera_feed(guard: Guard, link: Link, plan: Plan) -> AsyncGenerator[Sample, None]:
    """One connection's samples, for a caller that will not wait for a blind camera. It ends only by raising why."""
    async with aclosing(CameraSource(guard, link).connect(plan)) as feed:
        async for message in feed:
            if isinstance(message, Sample):
                yield message
            elif isinstance(message, Status) and message.state == "offline":
                raise SourceError(message.detail)


async def pushed_feed(watch: Callable[..., None], arrivals: Arrivals, plan: Plan) -> Feed:
    """Pictures or container chunks, decoded by `watch` in a process of its own."""
    child, sample = await Child.start(watch, plan), None
    forwarding = asyncio.create_task(send_all(arrivals, child))
    try:
        while (message := await child.receive(patience_s=None)) is not None:  # a client may pause as long as it likes
            if isinstance(message, Update):
                yield (sample := message.sample_after(sample))
            else:
                yield message
    finally:
        child.kill()
        await cancel([forwarding])


async def keypoint_feed(arrivals: Arrivals, plan: Plan) -> Feed:
    limiter, first_s = RateLimiter(plan.fps), None
    started_at = None
    async for arrived_at, data in arrivals:
        started_at = started_at or arrived_at
        frame = KeypointFrame.model_validate_json(data)
        given_s = arrived_at - started_at if frame.time_s is None else frame.time_s
        first_s = given_s if first_s is None else first_s
        if limiter.tick(time_s := given_s - first_s):
            yield Sample(time_s, arrived_at, (frame.poses(time_s),), VideoInfo(time_s, 0, 0, "keypoints"))
