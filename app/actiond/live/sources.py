"""A camera at a URL: RTSP, or MJPEG or FLV over HTTP."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, suppress
from dataclasses import replace

import httpx

from actiond.core.concurrency import cancel
from actiond.core.errors import CrashError, ForbiddenError, InvalidError, SourceError
from actiond.live.clips import PacketRing
from actiond.network.endless import stream_kind
from actiond.network.guard import Guard
from actiond.network.http import MAX_REDIRECTS, get, redirected
from actiond.network.links import RTSP, Address, Link
from actiond.network.logins import Attempts, LoginError
from actiond.network.rtsp import RedirectError, relay_to
from actiond.schema.messages import Status
from actiond.video.live_decoder import Update
from actiond.video.process import Child
from actiond.video.samples import Feed, Plan, Sample
from actiond.video.stream import SILENCE_S, Arrivals, send_all, watch_http, watch_rtsp

FIRST_PACKET_S = 10
GATHER_S = 0.2
MIN_PAUSE_S, MAX_PAUSE_S = 0.25, 3
LOGIN_PAUSE_S = 10
LOCKOUT_PAUSE_S = 1800
"""Once logins have failed too often, one is tried this often."""

_LEFT_ALONE = (
    "So that the camera does not lock this machine out, it is left alone "
    f"for {LOCKOUT_PAUSE_S // 60} minutes, or until its settings are changed."
)


class CameraSource:
    """What outlasts a camera's connections: its count of failed logins, its stream time, and its latest packets."""

    def __init__(self, guard: Guard, link: Link, ring: PacketRing | None = None) -> None:
        self._guard, self._link, self._ring = guard, link, ring
        self._attempts = Attempts()
        self._zero_at: float | None = None
        """When the first picture came, by the monotonic clock."""
        self._latest_s = 0.0

    def moved(self, link: Link, ring: PacketRing | None) -> "CameraSource":
        """The source at another URL or with another login, whose stream time carries on from this one's."""
        source = CameraSource(self._guard, link, ring)
        source._zero_at, source._latest_s = self._zero_at, self._latest_s
        return source

    async def feed(self, plan: Plan) -> Feed:
        """Samples for ever, reconnecting with backoff. Each failure is an `offline` status that says why."""
        pause_s = MIN_PAUSE_S
        while True:
            pause_s = min(2 * pause_s, MAX_PAUSE_S)
            try:
                async with aclosing(self.connect(plan)) as connection:
                    async for message in connection:
                        if isinstance(message, Sample):
                            pause_s = MIN_PAUSE_S
                        yield message
            except (SourceError, ForbiddenError, InvalidError) as error:
                detail = str(error)
                if isinstance(error, LoginError):
                    pause_s = LOGIN_PAUSE_S
                    if self._attempts.exhausted:
                        detail, pause_s = f"{detail} {_LEFT_ALONE}", LOCKOUT_PAUSE_S
                yield Status(state="offline", detail=detail)
                await asyncio.sleep(pause_s)

    async def connect(self, plan: Plan) -> Feed:
        """One connection's samples, timed from the first picture of all. It ends only by raising why."""
        address = self._link.address()
        opening = self._open_rtsp if address.scheme in RTSP else self._open_http
        if self._ring:
            self._ring.reconnected()
        async with opening(address, plan) as child:
            sample, shift_s, patience_s = None, 0.0, FIRST_PACKET_S
            while True:
                update = await _receive(child, patience_s)
                if isinstance(update, Status):
                    yield update
                    continue
                if sample is None:
                    shift_s, patience_s = self._resumed_s() - update.sample.time_s, SILENCE_S
                sample = update.sample_after(sample)
                self._latest_s = max(self._latest_s, sample.time_s + shift_s)
                if self._ring and update.footage:
                    packets = [packet._replace(time_s=packet.time_s + shift_s) for packet in update.footage.packets]
                    self._ring.add(replace(update.footage, packets=packets))
                yield sample.at(sample.time_s + shift_s)

    def _resumed_s(self) -> float:
        """The stream time at which a new connection carries on: never before where the last one left off."""
        if self._zero_at is None:
            self._zero_at = time.monotonic()
            return 0.0
        return max(time.monotonic() - self._zero_at, self._latest_s + 1)

    @asynccontextmanager
    async def _open_rtsp(self, address: Address, plan: Plan) -> AsyncIterator[Child]:
        for redirects in range(MAX_REDIRECTS + 1):
            async with AsyncExitStack() as stack:
                relay = await stack.enter_async_context(
                    relay_to(self._guard, address, self._attempts, verify_tls=self._link.verify_tls)
                )
                child = await Child.start(watch_rtsp, plan, self._ring is not None, relay.url)
                stack.callback(child.kill)
                try:
                    await relay.set_up()
                except RedirectError as redirect:
                    if redirects == MAX_REDIRECTS:
                        raise
                    address = redirected(address, redirect.location, RTSP)
                    continue
                stack.push_async_callback(cancel, [asyncio.create_task(relay.play(GATHER_S))])
                yield child
                return

    @asynccontextmanager
    async def _open_http(self, address: Address, plan: Plan) -> AsyncIterator[Child]:
        async with get(self._guard, address, self._attempts, verify_tls=self._link.verify_tls) as response:
            if (kind := await stream_kind(response)) is None:
                raise SourceError(
                    f"{address} is a page, a single picture or a file, not an MJPEG or FLV stream. "
                    "The camera's manual gives its stream's URL."
                )
            child = await Child.start(watch_http, plan, self._ring is not None, kind)
            forwarding = asyncio.create_task(send_all(_arrivals(response), child))
            try:
                yield child
            finally:
                child.kill()
                await cancel([forwarding])


async def _receive(child: Child, patience_s: float) -> Update | Status:
    try:
        message: Update | Status = await child.receive(patience_s=patience_s)
    except CrashError:
        raise SourceError("The camera sends no video: it is silent, or its stream cannot be decoded.") from None
    return message


async def _arrivals(response: httpx.Response) -> Arrivals:
    with suppress(httpx.HTTPError, OSError):  # the decoder then says that the camera has stopped
        async for chunk in response.aiter_raw():
            if chunk:
                yield time.time(), chunk
