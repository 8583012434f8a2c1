"""A worker's share of the cameras, each watched under a lease."""

import asyncio
import logging
import math
import random
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from actiond.core import metrics
from actiond.core.concurrency import cancel, every, race, surviving
from actiond.core.errors import ActiondError, UnavailableError
from actiond.jobs.dispatch import READY
from actiond.live.cameras import CameraSettings, CameraStatus, channel_of, snapshot_key
from actiond.live.events import Event
from actiond.live.session import Message, Session
from actiond.live.zones import Rules
from actiond.recognition.pool import Priority
from actiond.schema.messages import LiveEvent, LivePrediction, Status
from actiond.schema.video import VideoInfo
from actiond.services import Services
from actiond.storage.broker.leases import exclusively, lease_key
from actiond.video.frames import Frame, View
from actiond.worker.runner import Runner

SNAPSHOT_EVERY_S = 10
MODEL_CHECK_S = 5

log = logging.getLogger(__name__)


class Fleet:
    def __init__(self, services: Services, runner: Runner, worker: str) -> None:
        """`worker` is this one's name among the ready workers, each of which ends in `/` and its cores."""
        self._services, self._runner, self._worker = services, runner, worker
        self._posts: dict[str, tuple[CameraWatcher, asyncio.Task[None]]] = {}
        self._rounds = 0

    async def run(self) -> None:
        try:
            await every(0.5, self._rebalance)
        finally:
            await cancel(task for _, task in self._posts.values())

    async def _rebalance(self) -> None:
        broker, cameras = self._services.broker, await self._services.cameras.all()
        stale = [
            name for name, (post, task) in self._posts.items() if task.done() or cameras.get(name) != post.settings
        ]
        await cancel(self._posts.pop(name)[1] for name in stale)
        cores = {worker: int(worker.rpartition("/")[2]) for worker in await broker.members(READY)}
        if self._worker not in cores:
            return
        spare = math.ceil(len(cameras) * cores[self._worker] / sum(cores.values())) - len(self._posts)
        if spare > 0:
            others = [name for name in cameras if name not in self._posts]
            leases = await broker.get_many([lease_key(channel_of(name)) for name in others])
            free = [name for name, lease in zip(others, leases, strict=True) if lease is None]
            for name in random.sample(free, min(spare, len(free))):  # at random, so that workers seldom collide
                post = CameraWatcher(self._services, self._runner, name, cameras[name])
                self._posts[name] = post, asyncio.create_task(post.hold())
        self._rounds += 1
        if self._rounds % 10 == 0:
            # Seldom, so that a moment in which other workers have not yet announced themselves moves nothing.
            quiet = [name for name, (post, _) in self._posts.items() if not post.status.active]
            await cancel(self._posts.pop(name)[1] for name in quiet[: max(-spare, 0)])
            for name in await self._services.events.cameras_with_open() - set(cameras):
                await exclusively(
                    broker, channel_of(name), partial(self._services.events.abandon, name, None, removed=True)
                )


class CameraWatcher:
    """Watches one camera, and passes on what its session says."""

    def __init__(self, services: Services, runner: Runner, name: str, settings: CameraSettings) -> None:
        self._services, self._runner, self._name, self.settings = services, runner, name, settings
        self.status = CameraStatus()
        self._session: Session | None = None
        self._open: dict[tuple[str | None, str | None], Event] = {}
        """By zone and label; an outage has neither."""
        self._unrecorded: deque[tuple[Event, bytes | None, list[Frame]]] = deque(maxlen=100)
        self._recording = asyncio.Lock()
        self._snapshot_at = -math.inf

    async def hold(self) -> None:
        with surviving():
            await exclusively(self._services.broker, channel_of(self._name), self._run)

    async def _run(self) -> None:
        events = self._services.events
        await events.abandon(self._name, self.settings.webhook_url, removed=False)
        self._open = {(event.zone, event.label): event for event in await events.open(self._name)}
        try:
            await race(every(1, self._watch), every(2, self._keep_up))
        finally:
            await self._record()
            for metric in (metrics.CAMERA_LAG, metrics.CAMERA_DROPS, metrics.CAMERA_ONLINE):
                metric.remove(self._name)

    async def _watch(self) -> None:
        """Watch until the model changes, as when a taught one is fitted again."""
        settings, engine = self.settings, self._runner.engine
        try:
            model, scorer = await self._runner.prepare(settings, Priority.REQUEST)
        except ActiondError as error:
            return await self._tell(Status(state="offline", detail=str(error)))
        rules = Rules(settings.alert_on, settings.min_duration_s, settings.cooldown_s)
        session = self._session = Session(
            engine.pool, model, scorer, settings, self._tell, regions=settings.zones, rules=rules, snapshots=True
        )

        async def until_changed() -> None:
            while True:
                await asyncio.sleep(MODEL_CHECK_S)
                with suppress(UnavailableError):
                    if await engine.catalog.find(settings.model) != model.card:
                        return

        try:
            await race(session.watch(self._services.guard, settings), until_changed())
        finally:
            await session.close()

    async def _tell(self, message: Message) -> None:
        """Never fails: a camera is watched, and its events kept, even while Redis or the store is away."""
        status, told = self.status, [message]
        if isinstance(message, LivePrediction):
            status.prediction, status.lag_ms = message, message.lag_ms
            if message.zone:
                status.zone_predictions[message.zone] = message
            metrics.CAMERA_LAG.labels(self._name).set(message.lag_ms / 1000)
        elif isinstance(message, LiveEvent):
            told = [self._raise(message)]
        elif isinstance(message, Status):
            told += self._change_state(message)
        await self._record()
        with suppress(UnavailableError):
            await self._services.cameras.report(self._name, status)
            for each in told:
                await self._services.broker.publish(channel_of(self._name), each.model_dump_json().encode())

    def _change_state(self, change: Status) -> list[Event]:
        if (change.state, change.detail) != (self.status.state, self.status.detail):
            log.info("Camera %s is %s. %s", self._name, change.state, change.detail or "")
        self.status.state, self.status.detail = change.state, change.detail
        up, outage = change.state in ("online", "behind"), (None, None) in self._open
        metrics.CAMERA_ONLINE.labels(self._name).set(up)
        if not up:
            self.status.lag_ms, self.status.prediction, self.status.zone_predictions = None, None, {}
        if change.state == "offline" and not outage:
            return [self._raise(LiveEvent(phase="offline"), change.detail)]
        return [self._raise(LiveEvent(phase="online"))] if up and outage else []

    def _raise(self, happened: LiveEvent, detail: str | None = None) -> Event:
        event, key = Event(**dict(happened), camera=self._name, detail=detail), (happened.zone, happened.label)
        snapshot, frames = None, []
        if event.phase in ("end", "online"):
            event.closes = self._open.pop(key).id
        else:
            self._open[key] = event
        if event.phase == "start" and self._session:
            snapshot = self._session.snapshot
            frames = [frame for frame in self._session.zones[event.zone].window.frames if isinstance(frame, Frame)]
        self.status.active = sorted({label for _, label in self._open if label})
        self._unrecorded.append((event, snapshot, frames))
        return event

    async def _record(self) -> None:
        async with self._recording:
            with surviving():
                while self._unrecorded:
                    event, snapshot, frames = self._unrecorded[0]
                    await self._services.events.record(event, self.settings.webhook_url, snapshot, frames)
                    self._unrecorded.popleft()

    async def _keep_up(self) -> None:
        session = self._session
        if session and session.video:
            self.status.video, self.status.advice = session.video, _advice(session.video, session.plan.views)
            metrics.CAMERA_DROPS.labels(self._name).inc(session.drops)
            session.drops = 0
            if session.snapshot and time.monotonic() - self._snapshot_at > SNAPSHOT_EVERY_S:
                await self._services.broker.set(snapshot_key(self._name), session.snapshot, 3 * SNAPSHOT_EVERY_S)
                self._snapshot_at = time.monotonic()
        await self._record()
        await self._services.cameras.report(self._name, self.status)


def _advice(video: VideoInfo, views: Sequence[View]) -> str | None:
    """Decoding costs in proportion to pixels, and the model sees only a few of them."""
    scale = 0.0
    for view in views:
        x0, y0, x1, y1 = view.region
        scale = max(scale, 1.6 * view.size / min((x1 - x0) * video.width, (y1 - y0) * video.height))
    if scale > 0.5:
        return None
    return f"A substream about {round(scale * video.height, -1):.0f} pixels high would do, at far less cost in CPU."
