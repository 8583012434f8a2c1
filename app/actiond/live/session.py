"""One live stream on its worker: samples in; predictions, events and status out."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from contextlib import aclosing
from dataclasses import replace

from actiond.live.backlog import Backlog
from actiond.live.setups import Setup
from actiond.live.wrong import WrongFilter
from actiond.live.zones import Zone, scores_within
from actiond.recognition.answers import answer_of
from actiond.recognition.pipeline import Pipeline
from actiond.recognition.pool import InferencePool
from actiond.recognition.segments import Step, start_threshold
from actiond.schema.messages import Failure, LiveEvent, LivePrediction, Status
from actiond.schema.video import VideoInfo
from actiond.video.frames import View
from actiond.video.samples import Feed, Sample

RECOVERY_S = 2
"""A stream stays `behind` for this long after it last dropped frames."""
LATE_S = 2
KEPT_SNAPSHOTS = 3
BACKLOG_S = 1
ACTORS_BACKLOG_S = 2
"""A model that follows actors needs every frame of a movement, and its work comes in bursts."""

Message = LivePrediction | LiveEvent | Status | Failure


class Session:
    def __init__(
        self,
        pool: InferencePool,
        setup: Setup,
        tell: Callable[[Message], Awaitable[None]],
        wrong: WrongFilter | None = None,
    ) -> None:
        self._pool = pool
        self.setup = setup
        self.plan = setup.plan
        self._tell = tell
        self._wrong = wrong
        self._pipelines = {view: setup.pipeline(pool) for view in self.plan.views}
        self.zones = {name: setup.zone(name, self._pipelines[view]) for name, view in setup.views.items()}
        self._between_samples = asyncio.Lock()
        self._snapshots: deque[bytes] = deque(maxlen=KEPT_SNAPSHOTS)
        self.video: VideoInfo | None = None
        self.drops = 0
        self._status: Status | None = None
        self._started_at = 0.0
        self._behind_until = 0.0

    @property
    def snapshot(self) -> bytes | None:
        return self._snapshots[-1] if self._snapshots else None

    async def follow(self, feed: Feed, *, lossless: bool = False) -> None:
        """Score a feed until it ends, or until it no longer suits the plan.

        What cannot be scored in time is dropped, unless the feed can be made to wait.
        """
        if self._status is None:
            await self._report(Status(state="connecting"))
        plan = self.plan
        backlog_s = ACTORS_BACKLOG_S if plan.views[0].actors else BACKLOG_S
        backlog = Backlog(max(round(plan.fps * backlog_s), 2), lossless=lossless)
        sample = None
        async with aclosing(backlog.drain(feed)) as messages:
            async for message in messages:
                async with self._between_samples:
                    if self.plan != plan:
                        return
                    if isinstance(message, Sample):
                        await self._take(sample := message, lossless)
                    elif isinstance(message, Status):
                        await self._interrupt(message)
                    else:
                        await self._tell(Failure(detail=message))
        if sample:
            async with self._between_samples:
                for pipeline in self._pipelines.values():
                    await self._announce(pipeline, await pipeline.finish(), sample)

    async def change(self, setup: Setup) -> None:
        """Score what follows in another way. Open events and cooldowns carry on wherever their labels still exist."""
        async with self._between_samples:
            old_setup, old_zones = self.setup, dict(self.zones)
            self._pipelines = await self._pipelines_for(setup)
            self.setup, self.plan, self.zones = setup, setup.plan, {}
            ends = []
            for name, view in setup.views.items():
                zone = self.zones[name] = setup.zone(name, self._pipelines[view])
                old = old_zones.pop(name, None)
                if old and old.pipeline is zone.pipeline and setup.segments_like(old_setup):
                    zone.alerts = old.alerts  # with the actions that have yet to last long enough
                    zone.alerts.rules = setup.rules
                elif old:
                    ends += zone.alerts.take_over(old.alerts)
            await self._tell_each(ends + [event for zone in old_zones.values() for event in zone.alerts.close()])

    async def close(self) -> None:
        """End whatever events are open."""
        self._snapshots.clear()
        await self._tell_each([event for zone in self.zones.values() for event in zone.alerts.close()])

    async def start_afresh(self) -> None:
        """The feeds that follow are of another place."""
        await self.close()
        self._pipelines = {}
        await self.change(self.setup)
        await self._report(Status(state="connecting"))

    async def _pipelines_for(self, setup: Setup) -> dict[View, Pipeline]:
        """A new one starts with the old one's window, so that it does not take a long action for over."""
        follows_actors = setup.model.card.sampling.actors
        if follows_actors and setup.plan != self.plan:  # a new connection numbers its actors anew
            return {view: setup.pipeline(self._pool) for view in setup.plan.views}
        pipelines = {}
        for view in setup.plan.views:
            old = self._pipelines.get(view)
            if old and setup.scores_like(self.setup):
                pipelines[view] = old
                continue
            pipelines[view] = setup.pipeline(self._pool)
            if old and old.window.frames:
                await pipelines[view].push(old.window.frames)
        return pipelines

    async def _interrupt(self, status: Status) -> None:
        if status.state == "offline":
            await self.close()
        await self._report(status)

    async def _take(self, sample: Sample, lossless: bool) -> None:
        if self.video is None:
            self._started_at = time.monotonic() - sample.time_s
        self.video = sample.video
        if sample.snapshot:
            self._snapshots.append(sample.snapshot)
        self.drops += sample.skipped
        if sample.skipped or (lossless and self._is_late(sample)):
            self._behind_until = time.monotonic() + RECOVERY_S
        await self._report(Status(state="behind" if time.monotonic() < self._behind_until else "online"))
        for pipeline, frame in zip(self._pipelines.values(), sample.frames, strict=True):
            await self._announce(pipeline, await pipeline.push([frame]), sample)

    def _is_late(self, sample: Sample) -> bool:
        """A recording that was sent at once has waited too, but is not late while it is scored faster than it plays."""
        waited_s = time.time() - sample.arrived_at
        overdue_s = time.monotonic() - self._started_at - sample.time_s
        return min(waited_s, overdue_s) > LATE_S

    async def _announce(self, pipeline: Pipeline, steps: list[Step], sample: Sample) -> None:
        for step in steps:
            for zone in self.zones.values():
                if zone.pipeline is pipeline:
                    await self._announce_in(zone, step, sample)

    async def _announce_in(self, zone: Zone, step: Step, sample: Sample) -> None:
        scorer = self.setup.scorer
        if zone.polygon:
            step = replace(step, scores=scores_within(zone.polygon, step.scores, scorer))
        prediction = LivePrediction(
            **dict(answer_of(step.scores, scorer.labels, self.setup.options)),
            start_s=round(zone.pipeline.window.frames[0].time_s, 3),
            end_s=round(sample.time_s, 3),
            lag_ms=max(round((time.time() - sample.arrived_at) * 1000), 0),
            zone=zone.name,
        )
        await self._tell(prediction)
        for event in zone.alerts.push(step):
            if event.phase == "end":
                await self._tell(event)
            else:
                await self._raise_unless_wrong(zone, event, step)

    async def _raise_unless_wrong(self, zone: Zone, start: LiveEvent, step: Step) -> None:
        if self._wrong is None or self.snapshot is None:
            return await self._tell(start)
        label = list(self.setup.scorer.labels).index(start.label or "")
        threshold = start_threshold(self.setup.options.sensitivity)
        actors = sorted(step.scores.actors or (), key=lambda actor: -actor.confidences[label])
        boxes = [actor.box for actor in actors if actor.confidences[label] >= threshold]
        if passed := await self._wrong.screen(start, boxes, list(self._snapshots), step.end_s):
            return await self._tell(passed)
        return zone.alerts.hold_back(label)

    async def _tell_each(self, events: Iterable[LiveEvent]) -> None:
        for event in events:
            await self._tell(event)

    async def _report(self, status: Status) -> None:
        if status != self._status:
            self._status = status
            await self._tell(status)
