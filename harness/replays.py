"""A file played to a live session as a camera would send it, but without waiting for real time."""

import itertools
import time
from contextlib import asynccontextmanager

import av

from actiond.live.camera_settings import CameraSettings
from actiond.live.event_list import Event
from actiond.live.session import Session
from actiond.live.setups import Setup
from actiond.live.wrong import WrongFilter
from actiond.recognition.engine import Engine
from actiond.recognition.pool import Priority
from actiond.schema.messages import LiveEvent
from actiond.services import Services
from actiond.video.picture import PictureConverter
from actiond.video.samples import Sampler

NAME = "replay"


class Replayer:
    """One camera, which starts afresh with each file."""

    def __init__(self, services, engine):
        self.services = services
        self.engine = engine
        self.wrong = WrongFilter(services.events.marks, engine.loader, engine.pool, NAME)
        self._clock_s = 0

    async def starts(self, path, *, phase=0.0, hold_s=3, **fields):
        """Each `start` with its snapshot. `phase` shifts the frames that are taken, as a share of their interval."""
        settings = CameraSettings(url="rtsp://127.0.0.1/unused", **fields)
        model, scorer = await self.engine.prepare(settings, Priority.LIVE)
        raised = []

        async def tell(message):
            if isinstance(message, LiveEvent) and message.phase == "start":
                raised.append((Event(**dict(message), camera=NAME), session.snapshot))

        setup = Setup(model, scorer, settings, settings.rules(), settings.zones, snapshots=True)
        session = Session(self.engine.pool, setup, tell, self.wrong)
        self._clock_s += 1000
        await session.follow(_feed(path, session.plan, phase, hold_s, self._clock_s), lossless=True)
        return raised

    async def mark_wrong(self, event, snapshot):
        await self.services.events.marks.add(event, snapshot)
        await self.wrong.refresh()


@asynccontextmanager
async def replaying(settings):
    services = Services(settings)
    try:
        await services.cameras.put(NAME, CameraSettings(url="rtsp://127.0.0.1/unused"))
        async with Engine.start(settings, services.catalog) as engine:
            yield Replayer(services, engine)
    finally:
        await services.close()


async def _feed(path, plan, phase, hold_s, from_s):
    """The first picture is held for a second, and the last for `hold_s`."""
    sampler = Sampler(plan, PictureConverter(None))
    with av.open(path) as container:
        frames = container.decode(video=0)
        shown, coming = next(frames), next(frames, None)
        first_s = shown.time
        for number in itertools.count():
            time_s = (number + phase) / plan.fps
            while coming and coming.time - first_s <= time_s - 1:
                shown, coming = coming, next(frames, None)
            if coming is None and time_s - 1 > shown.time - first_s + hold_s:
                return
            yield sampler.sample(shown, from_s + time_s, time.time(), "h264")
