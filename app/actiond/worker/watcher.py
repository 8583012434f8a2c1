"""Watch one camera. Scoring waits for neither Redis nor the database: other tasks pass on what it finds."""

import asyncio
import logging
import math
import time
from collections.abc import Sequence
from contextlib import suppress

from pydantic import BaseModel

from actiond.core import metrics
from actiond.core.concurrency import every, race, surviving
from actiond.core.errors import ActiondError, UnavailableError
from actiond.live.camera_settings import CameraSettings
from actiond.live.cameras import CameraStatus, channel_of
from actiond.live.event_list import Event
from actiond.live.events import Audience
from actiond.live.session import Message, Session
from actiond.models.cards import Card
from actiond.recognition.pool import Priority
from actiond.schema.messages import LiveEvent, LivePrediction, Status
from actiond.schema.video import VideoInfo
from actiond.services import Services
from actiond.storage.broker import Inbox
from actiond.storage.broker.leases import exclusively
from actiond.video.frames import Frame, View
from actiond.worker.recorder import EventRecorder, Pictures
from actiond.worker.runner import Runner

SNAPSHOT_EVERY_S = 10
MODEL_CHECK_S = 5
PUBLISH_REST_S = 0.5

log = logging.getLogger(__name__)


class CameraWatcher:
    def __init__(self, services: Services, runner: Runner, name: str, settings: CameraSettings) -> None:
        self._services, self._runner, self._name, self.settings = services, runner, name, settings
        self._status = CameraStatus()
        self._session: Session | None = None
        self._open_ids: dict[tuple[str | None, str | None], str] = {}
        """The actions that are going on, by zone and label."""
        self._recorder = EventRecorder(
            services.events, name, Audience(settings.webhook_url, settings.notify), self._publish
        )
        self._unpublished = Inbox()
        self._snapshot_at = -math.inf

    @property
    def is_quiet(self) -> bool:
        """Whether the camera can move to another worker without splitting or losing an event."""
        return self._recorder.is_idle

    async def run(self) -> None:
        """Watch until cancelled, or until another worker has the camera."""
        with surviving():
            await exclusively(self._services.broker, channel_of(self._name), self._run_with_lease)

    async def _run_with_lease(self) -> None:
        try:
            await race(
                every(1, self._watch), self._recorder.run(), every(0, self._publish_next), every(2, self._report)
            )
        finally:
            for metric in (metrics.CAMERA_LAG, metrics.CAMERA_DROPS, metrics.CAMERA_ONLINE):
                metric.remove(self._name)
            with surviving():
                await self._recorder.flush(removed=False)
                await self._publish_rest()

    async def _watch(self) -> None:
        """Watch until the model changes, as when a taught one is fitted again."""
        try:
            await self._watch_with_one_model()
        except ActiondError as error:
            await self._tell(Status(state="offline", detail=str(error)))
        except Exception as error:
            cause = error.strerror if isinstance(error, OSError) and error.strerror else "its log has the details"
            await self._tell(Status(state="offline", detail=f"The worker cannot watch this camera: {cause}."))
            raise

    async def _watch_with_one_model(self) -> None:
        settings, engine = self.settings, self._runner.engine
        model, scorer = await self._runner.prepare(settings, Priority.REQUEST)
        rules = settings.rules()
        session = self._session = Session(
            engine.pool, model, scorer, settings, self._tell, regions=settings.zones, rules=rules, snapshots=True
        )
        try:
            await race(session.watch(self._services.guard, settings), self._until_changed(model.card))
        finally:
            await session.close()

    async def _until_changed(self, card: Card) -> None:
        while True:
            await asyncio.sleep(MODEL_CHECK_S)
            with suppress(UnavailableError):
                if await self._runner.engine.catalog.find(card.name) != card:
                    return

    async def _tell(self, message: Message) -> None:
        """Take a message from the session. This never waits."""
        if isinstance(message, LiveEvent):
            self._note_action(message)
            return
        if isinstance(message, LivePrediction):
            self._note_prediction(message)
        elif isinstance(message, Status):
            self._note_state(message)
        self._publish(message)

    def _note_prediction(self, prediction: LivePrediction) -> None:
        self._status.prediction, self._status.lag_ms = prediction, prediction.lag_ms
        if prediction.zone:
            self._status.zone_predictions[prediction.zone] = prediction
        metrics.CAMERA_LAG.labels(self._name).set(prediction.lag_ms / 1000)

    def _note_state(self, change: Status) -> None:
        status = self._status
        if (change.state, change.detail) != (status.state, status.detail):
            log.info("Camera %s is %s. %s", self._name, change.state, change.detail or "")
        is_up = change.state in ("online", "behind")
        if change.state == "offline" and status.state != "offline":
            self._recorder.add(Event(phase="offline", camera=self._name, detail=change.detail))
        elif is_up and status.state not in ("online", "behind"):
            self._recorder.add(Event(phase="online", camera=self._name))  # kept only if it ends an outage
        status.state, status.detail = change.state, change.detail
        metrics.CAMERA_ONLINE.labels(self._name).set(is_up)
        if not is_up:
            status.lag_ms, status.prediction, status.zone_predictions = None, None, {}

    def _note_action(self, happened: LiveEvent) -> None:
        event = Event(**dict(happened), camera=self._name)
        key = event.zone, event.label
        if event.phase == "start":
            self._open_ids[key] = event.id
            self._recorder.add(event, self._pictures(event.zone))
        else:
            event.closes = self._open_ids.pop(key)
            self._recorder.add(event)
        self._status.active = sorted({label for _, label in self._open_ids if label})

    def _pictures(self, zone: str | None) -> Pictures | None:
        if self._session is None:
            return None
        window = self._session.zones[zone].window.frames
        frames = [frame for frame in window if isinstance(frame, Frame) and frame.picture.size]
        return Pictures(self._session.snapshot, frames)

    def _publish(self, message: BaseModel) -> None:
        self._unpublished.deliver(message.model_dump_json().encode())

    async def _publish_next(self) -> None:
        message = await self._unpublished.get()
        with suppress(UnavailableError):
            await self._services.cameras.report(self._name, self._shown_status())
            await self._services.broker.publish(channel_of(self._name), message)

    async def _publish_rest(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(PUBLISH_REST_S):
                while not self._unpublished.empty():
                    await self._publish_next()

    async def _report(self) -> None:
        """Keep the status and the snapshot fresh, even while nothing happens."""
        session = self._session
        if session and session.video:
            self._status.video, self._status.advice = session.video, _advice(session.video, session.plan.views)
            metrics.CAMERA_DROPS.labels(self._name).inc(session.drops)
            session.drops = 0
            if session.snapshot and time.monotonic() - self._snapshot_at > SNAPSHOT_EVERY_S:
                await self._services.cameras.report_snapshot(
                    self._name, self.settings, session.snapshot, 3 * SNAPSHOT_EVERY_S
                )
                self._snapshot_at = time.monotonic()
        await self._services.cameras.report(self._name, self._shown_status())

    def _shown_status(self) -> CameraStatus:
        return self._status.model_copy(update={"detail": self._status.detail or self._recorder.problem})


def _advice(video: VideoInfo, views: Sequence[View]) -> str | None:
    """Decoding costs in proportion to pixels, and the model sees only a few of them."""
    scale = 0.0
    for view in views:
        x0, y0, x1, y1 = view.region
        scale = max(scale, 1.6 * view.size / min((x1 - x0) * video.width, (y1 - y0) * video.height))
    if scale > 0.5:
        return None
    return f"A substream about {round(scale * video.height, -1):.0f} pixels high would do, at far less cost in CPU."
