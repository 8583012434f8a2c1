"""The three kinds of live input, each as a stream of samples. A string among them is a warning for the client."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from dataclasses import replace

from actiond.core.concurrency import cancel
from actiond.core.errors import CrashError, SourceError
from actiond.network.guard import Guard
from actiond.network.http import MAX_REDIRECTS, redirected
from actiond.network.links import RTSP, Link
from actiond.network.rtsp import relay_to
from actiond.schema.video import VideoInfo
from actiond.video.keypoints import KeypointFrame
from actiond.video.process import Child
from actiond.video.samples import Plan, RateLimiter, Sample
from actiond.video.stream import SILENCE_S, LoginError, watch_rtsp

HANDSHAKE_S = 8

Feed = AsyncGenerator[Sample | str, None]
Arrivals = AsyncIterator[tuple[float, bytes]]
"""What a client pushed, each with the time at which it reached the API."""


async def camera_feed(guard: Guard, link: Link, plan: Plan) -> AsyncGenerator[Sample, None]:
    """One connection to an RTSP source. It ends only by raising why."""
    address = link.address(RTSP)
    for _ in range(MAX_REDIRECTS + 2):
        async with relay_to(guard, address, verify_tls=link.verify_tls) as relay:
            child = await Child.start(watch_rtsp, plan, relay.url)
            try:
                yield await child.receive(patience_s=HANDSHAKE_S)
                while True:
                    yield await child.receive(patience_s=SILENCE_S)
            except CrashError:
                raise SourceError("The camera sends no video: it is silent, or its stream cannot be decoded.") from None
            except SourceError as error:
                if relay.location:
                    address = redirected(address, relay.location, RTSP)
                elif isinstance(error, LoginError) and len(address.logins) > 1:
                    address = replace(address, logins=address.logins[1:])
                else:
                    raise
            finally:
                child.kill()
    raise SourceError("The camera redirects too many times. Give the final URL.")


async def pushed_feed(watch: Callable[..., None], arrivals: Arrivals, plan: Plan) -> Feed:
    """Pictures or container chunks, decoded by `watch` in a process of its own."""
    child = await Child.start(watch, plan)

    async def forward() -> None:
        async for arrival in arrivals:
            await child.send(arrival)

    forwarding = asyncio.create_task(forward())
    try:
        while True:
            yield await child.receive(patience_s=None)  # a client may pause for as long as it likes
    finally:
        child.kill()
        await cancel([forwarding])


async def keypoint_feed(arrivals: Arrivals, plan: Plan) -> Feed:
    limiter, started_at = RateLimiter(plan.fps), None
    async for arrived_at, data in arrivals:
        started_at = started_at or arrived_at
        frame = KeypointFrame.model_validate_json(data)
        time_s = arrived_at - started_at if frame.time_s is None else frame.time_s
        if limiter.tick(time_s):
            yield Sample(time_s, arrived_at, (frame.poses(time_s),), (True,), VideoInfo(time_s, 0, 0, "keypoints"))
