"""What others are told of a camera's state: its status, its messages, and the events of its troubles."""

import asyncio
import logging
import time
from contextlib import suppress

from pydantic import BaseModel

from actiond.core import metrics
from actiond.core.concurrency import every, race
from actiond.core.errors import UnavailableError
from actiond.live.cameras import EVENTS_CHANNEL, CameraStatus, channel_of
from actiond.live.event_list import COUNTERPARTS, Event
from actiond.live.events import Audience
from actiond.live.health import Timeliness
from actiond.schema.messages import LivePrediction, Phase, State, Status
from actiond.services import Services
from actiond.storage.broker import Inbox
from actiond.worker.recorder import EventRecorder

CHECK_EVERY_S = 0.5
REPORT_EVERY_S = 2
PUBLISH_REST_S = 0.5
IMPAIRED_AFTER_S = 3
"""A label is renamed in its model and in its cameras one after the other."""
BEHIND = "Its worker cannot keep up, so actions may be missed. Give it more cores, fewer cameras or smaller streams."

log = logging.getLogger(__name__)


class CameraReporter:
    """None of its `note` methods waits."""

    def __init__(self, services: Services, name: str, audience: Audience) -> None:
        self._services = services
        self._name = name
        self.status = CameraStatus()
        self.recorder = EventRecorder(services.events, name, audience, self.publish)
        self._unpublished = Inbox()
        self._unpublished_events = Inbox()
        self._timeliness = Timeliness()
        self._state: State = "connecting"
        """As the session last said. The one that is shown is `behind` if it has since stalled."""
        self._lag_ms = 0
        self._troubles: dict[Phase, bool] = {}
        self._impairment: str | None = None
        self._impaired_at: float | None = None

    async def run(self) -> None:
        """Raises `LeaseLostError` once another worker has the camera."""
        await race(
            self.recorder.run(),
            every(0, self._publish_next),
            every(0, self._publish_next_event),
            every(CHECK_EVERY_S, self._check),
            every(REPORT_EVERY_S, self._report),
        )

    async def finish(self, *, removed: bool) -> None:
        for metric in (metrics.CAMERA_LAG, metrics.CAMERA_DROPS, metrics.CAMERA_ONLINE):
            metric.remove(self._name)
        await self.recorder.flush(removed=removed)
        with suppress(TimeoutError):
            async with asyncio.timeout(PUBLISH_REST_S):
                while not self._unpublished_events.empty():
                    await self._publish_next_event()
                while not self._unpublished.empty():
                    await self._publish_next()
                if removed:
                    await self._services.cameras.report(self._name, CameraStatus())

    def publish(self, message: BaseModel) -> None:
        encoded = message.model_dump_json().encode()
        self._unpublished.deliver(encoded)
        if isinstance(message, Event):
            self._unpublished_events.deliver(encoded)

    def note_prediction(self, prediction: LivePrediction) -> None:
        self._timeliness.predicted(time.monotonic())
        self.status.prediction = prediction
        self.status.lag_ms = self._lag_ms = prediction.lag_ms
        if prediction.zone:
            self.status.zone_predictions[prediction.zone] = prediction
        self.publish(prediction)

    def note_state(self, change: Status) -> None:
        self._state = change.state
        self._show(change)
        status = self.status
        metrics.CAMERA_ONLINE.labels(self._name).set(status.is_up)
        if change.state != "connecting":
            self._note_trouble("offline", not status.is_up, change.detail)
        if not status.is_up:
            self._timeliness.pause()
            status.lag_ms, status.prediction, status.zone_predictions = None, None, {}

    def note_impairment(self, detail: str | None) -> None:
        """Why the camera cannot do just what its settings say; or None, if it can."""
        self._impairment = detail
        self._impaired_at = time.monotonic()

    def _note_trouble(self, trouble: Phase, is_so: bool, detail: str | None) -> None:
        """At first it is not known what an earlier worker said. The database keeps only what is news."""
        if self._troubles.get(trouble) != is_so:
            self._troubles[trouble] = is_so
            phase = trouble if is_so else COUNTERPARTS[trouble]
            self.recorder.add(Event(phase=phase, camera=self._name, detail=detail if is_so else None))

    def _show(self, change: Status) -> None:
        if (change.state, change.detail) != (self.status.state, self.status.detail):
            log.info("Camera %s is %s. %s", self._name, change.state, change.detail or "")
            self.status.state, self.status.detail = change.state, change.detail
            self.publish(change)

    async def _check(self) -> None:
        now = time.monotonic()
        if self._impaired_at is not None and now - self._impaired_at > IMPAIRED_AFTER_S:
            self._note_trouble("impaired", self._impairment is not None, self._impairment)
        if not self.status.is_up:
            return
        has_stayed_behind = self._timeliness.check(now, dropping=self._state == "behind")
        if has_stayed_behind is not None:
            self._note_trouble("behind", has_stayed_behind, BEHIND)
        self._show(Status(state="behind" if self._timeliness.is_stalled(now) else self._state))
        self.status.lag_ms = max(self._lag_ms, self._timeliness.overdue_ms(now))
        metrics.CAMERA_LAG.labels(self._name).set(self.status.lag_ms / 1000)

    async def _publish_next(self) -> None:
        message = await self._unpublished.get()
        with suppress(UnavailableError):
            await self._report()
            await self._services.broker.publish(channel_of(self._name), message)

    async def _publish_next_event(self) -> None:
        message = await self._unpublished_events.get()
        with suppress(UnavailableError):
            await self._services.broker.publish(EVENTS_CHANNEL, message)

    async def _report(self) -> None:
        detail = self.status.detail or self.recorder.problem or self._impairment
        await self._services.cameras.report(self._name, self.status.model_copy(update={"detail": detail}))
