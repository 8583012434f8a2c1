"""Watch one camera. Scoring waits for neither Redis nor the database: other tasks pass on what it finds."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from actiond.core import metrics
from actiond.core.concurrency import every, patiently, race, surviving
from actiond.core.errors import ActiondError
from actiond.core.labels import same_key
from actiond.live.camera_settings import CameraSettings
from actiond.live.cameras import channel_of
from actiond.live.event_list import Event
from actiond.live.events import Audience
from actiond.live.rules import unknown
from actiond.live.session import Message, Session
from actiond.live.setups import Setup, until_changed
from actiond.live.sources import CameraSource
from actiond.live.wrong import WrongFilter
from actiond.recognition.pool import Priority
from actiond.schema.messages import LiveEvent, LivePrediction, Status
from actiond.schema.video import VideoInfo
from actiond.services import Services
from actiond.storage.broker.leases import exclusively
from actiond.video.frames import Frame, View
from actiond.worker.clipper import Clipper
from actiond.worker.recorder import Pictures
from actiond.worker.reporter import CameraReporter
from actiond.worker.runner import Runner

SNAPSHOT_EVERY_S = 2
SNAPSHOT_TTL_S = 10
MARKS_WAIT_S = 15
"""How long a camera's start waits for what it needs to recognise the scenes that were marked as wrong."""
MARKS_RETRY_S = 30


class CameraWatcher:
    def __init__(self, services: Services, runner: Runner, name: str, settings: CameraSettings, revision: str) -> None:
        self._services = services
        self._runner = runner
        self._name = name
        self._settings = settings
        self._revision = revision
        self.is_removed = False
        """Set this before cancelling, so that an outage ends too."""
        self._settings_changed = asyncio.Event()
        self._marks_changed = asyncio.Event()
        self._marks_read = asyncio.Event()
        self._reporter = CameraReporter(services, name, _audience_of(settings))
        self._clipper = Clipper(services.events.clips)
        self._wrong = WrongFilter(services.events.marks, runner.engine.loader, runner.engine.pool, name)
        self._link = settings.link()
        self._source = CameraSource(services.guard, self._link, self._clipper.ring)
        self._session: Session | None = None
        self._open: dict[tuple[str | None, str], Event] = {}
        """The actions that are going on, by zone and the label's key."""

    @property
    def is_quiet(self) -> bool:
        """Whether the camera can move to another worker without splitting or losing an event."""
        return self._reporter.recorder.is_idle and self._clipper.is_idle

    def update(self, settings: CameraSettings, revision: str) -> None:
        if revision != self._revision:
            self._settings, self._revision = settings, revision
            self._reporter.recorder.audience = _audience_of(settings)
            self._settings_changed.set()
            self._marks_changed.set()

    async def run(self) -> None:
        """Watch until cancelled, or until another worker has the camera."""
        with surviving():
            await exclusively(self._services.broker, channel_of(self._name), self._run_with_lease)

    async def _run_with_lease(self) -> None:
        try:
            await race(
                every(1, self._watch),
                self._reporter.run(),
                every(0, self._follow_marks),
                every(SNAPSHOT_EVERY_S, self._report_video),
            )
        finally:
            with surviving():
                await asyncio.gather(self._reporter.finish(removed=self.is_removed), self._clipper.flush())

    async def _watch(self) -> None:
        try:
            await self._watch_until_failure()
        except ActiondError as error:
            self._reporter.note_state(Status(state="offline", detail=str(error)))
        except Exception as error:
            cause = error.strerror if isinstance(error, OSError) and error.strerror else "its log has the details"
            self._reporter.note_state(Status(state="offline", detail=f"The worker cannot watch this camera: {cause}."))
            raise

    async def _watch_until_failure(self) -> None:
        setup = await self._prepare()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._marks_read.wait(), MARKS_WAIT_S)
        session = self._session = Session(self._runner.engine.pool, setup, self._tell, self._wrong)
        try:
            while True:
                if self._settings.link() != self._link:
                    await self._move(session)
                self._took_up(session.setup)
                feed = self._source.feed(session.plan)
                await race(session.follow(feed), self._follow_changes(session))
        finally:
            await session.close()

    async def _prepare(self) -> Setup:
        self._settings_changed.clear()
        settings = self._settings
        model, scorer = await self._runner.prepare(settings, Priority.REQUEST)
        return Setup(model, scorer, settings, settings.rules(), settings.zones, snapshots=True)

    async def _follow_changes(self, session: Session) -> None:
        """Take up new settings and models while the old go on scoring, until a new connection is needed.

        A camera that is offline gets one with every change, since that is how a user says "try again".
        """
        plan = session.plan
        while session.plan == plan and self._settings.link() == self._link:
            await race(self._until_settings_change(), until_changed(self._services.catalog, session.setup.model.card))
            await session.change(await patiently(self._prepare))
            self._took_up(session.setup)
            if self._reporter.status.state == "offline":
                return

    async def _until_settings_change(self) -> None:
        await self._settings_changed.wait()

    async def _move(self, session: Session) -> None:
        """The URL or the login has changed, so it may be another camera altogether."""
        await session.start_afresh()
        self._clipper.start_afresh()
        self._link = self._settings.link()
        self._source = self._source.moved(self._link, self._clipper.ring)

    def _took_up(self, setup: Setup) -> None:
        labels, status = setup.scorer.labels, self._reporter.status
        self._clipper.reach_back(max(setup.rules.min_lengths_s(labels).values(), default=0))
        status.zone_predictions = {zone: each for zone, each in status.zone_predictions.items() if zone in setup.shapes}
        impairment = None
        if lost := unknown(setup.rules.alert_on or (), labels):
            impairment = (
                f"The model {setup.model.card.name} no longer has the label {lost[0]!r}. "
                "Until this camera's alert_on is changed, all of the model's labels raise events."
            )
        self._reporter.note_impairment(impairment)

    async def _follow_marks(self) -> None:
        self._marks_changed.clear()
        retry_s: float | None = MARKS_RETRY_S
        with surviving():
            await self._wrong.refresh()
            retry_s = None
        self._marks_read.set()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._marks_changed.wait(), retry_s)

    async def _tell(self, message: Message) -> None:
        """Take a message from the session. This never waits."""
        if isinstance(message, LiveEvent):
            self._note_action(message)
        elif isinstance(message, LivePrediction):
            self._reporter.note_prediction(message)
        elif isinstance(message, Status):
            self._reporter.note_state(message)
        else:
            self._reporter.publish(message)

    def _note_action(self, happened: LiveEvent) -> None:
        event = Event(**dict(happened), camera=self._name)
        key = event.zone, same_key(event.label or "")
        if event.phase == "start":
            self._open[key] = event
            if self._clipper.start(event.id, event.at_s or 0):
                event.clip_url = f"/events/{event.id}/clip"
            self._reporter.recorder.add(event, self._pictures(event.zone))
        elif start := self._open.pop(key, None):
            event.closes, event.clip_url = start.id, start.clip_url
            self._clipper.end(start.id, event.at_s or 0)
            self._reporter.recorder.add(event)
        self._reporter.status.set_active(self._open.values())

    def _pictures(self, zone: str | None) -> Pictures | None:
        if self._session is None:
            return None
        window = self._session.zones[zone].pipeline.window.frames
        frames = [frame for frame in window if isinstance(frame, Frame) and frame.picture.size]
        return Pictures(self._session.snapshot, frames)

    async def _report_video(self) -> None:
        session, status = self._session, self._reporter.status
        if session is None or session.video is None:
            return
        status.video, status.advice = session.video, _advice(session.video, session.plan.views)
        metrics.CAMERA_DROPS.labels(self._name).inc(session.drops)
        session.drops = 0
        if session.snapshot:
            await self._services.cameras.report_snapshot(self._name, self._link, session.snapshot, SNAPSHOT_TTL_S)


def _audience_of(settings: CameraSettings) -> Audience:
    return Audience(settings.webhook_url, settings.notify)


def _advice(video: VideoInfo, views: Sequence[View]) -> str | None:
    """Decoding costs in proportion to pixels, and the model sees only a few of them."""
    scale = 0.0
    for view in views:
        x0, y0, x1, y1 = view.region
        scale = max(scale, 1.6 * view.size / min((x1 - x0) * video.width, (y1 - y0) * video.height))
    if scale > 0.5:
        return None
    return f"A substream about {round(scale * video.height, -1):.0f} pixels high would do, at far less cost in CPU."
