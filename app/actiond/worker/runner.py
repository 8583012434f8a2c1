"""Carry out an order on this machine. Requests, jobs and the command line all come through here."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from actiond.core import metrics
from actiond.core.errors import InvalidError, SourceError
from actiond.core.regions import Region
from actiond.core.settings import Settings
from actiond.jobs import cache
from actiond.jobs.orders import ClassifyOrder, ExampleOrder, IndexOrder, Input, SearchOrder
from actiond.jobs.uploads import Upload, Uploads
from actiond.live.feeds import camera_feed
from actiond.models.base import Model, Scorer
from actiond.models.cards import Card, shipped_cards
from actiond.network.guard import Guard
from actiond.network.http import EndlessError, download
from actiond.network.links import RTSP, Link
from actiond.recognition.engine import Engine
from actiond.recognition.pool import Priority
from actiond.recognition.recording import Recording
from actiond.schema.examples import Example
from actiond.schema.library import Hits, Video
from actiond.schema.options import Excerpt, Options
from actiond.schema.results import Result
from actiond.schema.video import VideoInfo
from actiond.storage.blobs import Blobs
from actiond.storage.broker import Broker
from actiond.storage.broker.memory import MemoryBroker
from actiond.video.frames import View
from actiond.video.samples import Plan

if TYPE_CHECKING:
    from actiond.library.service import Library
    from actiond.services import Services
    from actiond.teaching.teacher import Teacher

LIVE_S, MAX_LIVE_S = 4, 60
KEYFRAME_WAIT_S = 75


class Runner:
    """Classifying with a shipped model needs no records, so a command does not even import the database for it."""

    def __init__(
        self, settings: Settings, engine: Engine, broker: Broker, uploads: Uploads, services: "Services | None" = None
    ) -> None:
        self._settings, self.engine = settings, engine
        self._broker, self._uploads, self._services = broker, uploads, services
        self._guard = Guard(settings.allow_hosts)

    @classmethod
    @asynccontextmanager
    async def alone(cls, settings: Settings) -> AsyncIterator["Runner"]:
        """A runner that shares its records with any server, but not its broker."""
        settings, broker = settings.model_copy(update={"redis_url": None}), MemoryBroker()
        with tempfile.TemporaryDirectory() as scratch:  # a server would take downloads in its folder for orphans
            private = settings.model_copy(update={"data_dir": Path(scratch), "store_url": None})
            async with Engine.start(settings) as engine:
                runner = cls(settings, engine, broker, Uploads(private, Blobs(private), broker))
                try:
                    yield runner
                finally:
                    if runner._services:
                        await runner._services.close()

    @property
    def services(self) -> "Services":
        from actiond.services import Services

        if self._services is None:
            self._services = Services(self._settings)
        return self._services

    @cached_property
    def teacher(self) -> "Teacher":
        from actiond.teaching.teacher import Teacher

        return Teacher(self.engine, self.services.examples)

    @cached_property
    def library(self) -> "Library":
        from actiond.library.service import Library

        services = self.services
        return Library(self._settings, self.engine, services.database, services.videos, services.events)

    async def prepare(self, options: Options, priority: Priority) -> tuple[Model, Scorer]:
        await self._current_card(options.model)
        return await self.engine.prepare(options, priority)

    async def classify(
        self, order: ClassifyOrder, priority: Priority, on_progress: Callable[[float], None] = lambda _: None
    ) -> Result:
        options, broker = order.options, self._broker
        card = await self._current_card(options.model)
        async with self._open(order.input, card, options.region, options) as (source, digest):
            key = digest and cache.result_key(digest, card, options)
            result = await cache.recall(broker, key) if key and not order.fresh else None
            if result is None:
                result = await self.engine.classify(source, options, priority=priority, on_progress=on_progress)
                metrics.STAGE.labels("decode").observe(result.timing_ms.decode / 1000)
                metrics.STAGE.labels("model").observe(result.timing_ms.model / 1000)
                if key and result.model_version == card.version:
                    await cache.remember(broker, key, result)
        return result.model_copy(update={"source": order.input.name})

    async def add_example(self, order: ExampleOrder) -> Example:
        base = await self.teacher.base_of(order.model, order.base)
        async with self._open(order.input, base, order.region, order) as (source, _):
            return await self.teacher.add(order, base, source, order.input.name)

    async def index(self, job_id: str, order: IndexOrder, on_progress: Callable[[float], None]) -> Video:
        input = order.input
        add = partial(self.library.add_upload, job_id, source=input.name, folder=order.folder, on_progress=on_progress)
        if input.link is None:
            async with self._uploads.local(input.upload or job_id) as path:
                return await add(path, digest=input.digest or "")
        async with self._uploads.create() as copy:
            if not await self._download(input.link, copy):
                raise InvalidError("This is a camera, not a file. Its events are indexed once it is in /cameras.")
            return await add(copy.path, digest=copy.digest.hexdigest())

    async def search(self, order: SearchOrder) -> Hits:
        if order.text:
            return await self.library.find_text(order.text, order.options)
        if order.input and order.input.upload:
            async with self._uploads.local(order.input.upload) as path:
                return await self.library.find_like_file(path, order.example, order.options)
        return await self.library.find_like_moment(order.example, order.options)

    async def _current_card(self, name: str) -> Card:
        card = await self.engine.catalog.card(name)
        return card if name in shipped_cards() else await self.teacher.current(card)

    @asynccontextmanager
    async def _open(
        self, input: Input, card: Card, region: Region, excerpt: Excerpt
    ) -> AsyncIterator[tuple[Path | Recording, str | None]]:
        """The video, and a digest of its content if that is fixed."""
        uploads = self._uploads
        if input.upload:
            async with uploads.local(input.upload) as path:
                yield path, input.digest
        elif input.keypoints:
            first = input.keypoints.frames[0]
            poses = await asyncio.to_thread(input.keypoints.poses)
            yield Recording(poses, VideoInfo(0, first.width, first.height, "keypoints"), excerpt), None
        elif input.event:
            yield await self.services.events.recording(input.event, card.sampling.view()), None
        elif input.link and input.link.address().scheme in RTSP:
            yield await self._record(input.link, card, card.sampling.view(region), excerpt), None
        elif input.link:
            async with uploads.create() as copy:
                if await self._download(input.link, copy):
                    yield copy.path, copy.digest.hexdigest()
                else:
                    yield await self._record(input.link, card, card.sampling.view(region), excerpt), None

    async def _download(self, link: Link, copy: Upload) -> bool:
        """False if it is an MJPEG or FLV camera. A file is fetched every time, so a changed one is never stale."""
        try:
            async with download(self._guard, link.address(), verify_tls=link.verify_tls) as body:
                copy.expect(int(body.headers.get("content-length", 0)))
                async for chunk in body.aiter_raw():
                    copy.write(chunk)
        except EndlessError:
            return False
        copy.finish()
        return True

    async def _record(self, link: Link, card: Card, view: View, excerpt: Excerpt) -> Recording:
        length_s = excerpt.duration_s or LIVE_S
        if excerpt.start_s or length_s > MAX_LIVE_S:
            raise InvalidError(f"A live source is read from now, for up to {MAX_LIVE_S} s. For more, use /live.")
        sampling = card.sampling
        fps = max(sampling.frames / min(length_s, sampling.window_s), sampling.timeline.fps)
        frames, start_s = [], None
        try:
            async with (
                asyncio.timeout(length_s + KEYFRAME_WAIT_S),
                aclosing(camera_feed(self._guard, link, Plan((view,), fps, sampling.frames))) as feed,
            ):
                async for sample in feed:
                    start_s = sample.time_s if start_s is None else start_s
                    frames.append(replace(sample.frames[0], time_s=sample.time_s - start_s))
                    if frames[-1].time_s + 1.25 / fps >= length_s:
                        break
        except TimeoutError:
            raise SourceError("The camera sends no keyframe. Shorten its keyframe interval.") from None
        return Recording(frames, sample.video)
