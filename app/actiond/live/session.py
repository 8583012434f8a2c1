"""One live stream on its worker: samples in; predictions, events and status out."""

import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import aclosing
from functools import partial

from actiond.core.regions import Region
from actiond.live.backlog import Backlog
from actiond.live.clips import PacketRing
from actiond.live.rules import Rules
from actiond.live.sources import CameraSource
from actiond.live.zones import Alerts, Zone
from actiond.models.base import Model, Scorer
from actiond.network.guard import Guard
from actiond.network.links import Link
from actiond.recognition.answers import answer_of
from actiond.recognition.pipeline import Pipeline
from actiond.recognition.pool import InferencePool, Priority
from actiond.recognition.segments import Step
from actiond.schema.messages import Failure, LiveEvent, LivePrediction, Status
from actiond.schema.options import Options
from actiond.schema.video import VideoInfo
from actiond.video.samples import Feed, Plan, Sample

RECOVERY_S = 2
"""A stream stays `behind` for this long after it last dropped frames."""
LATE_S = 2
BACKLOG_S = 1
ACTORS_BACKLOG_S = 2
"""A model that follows actors needs every frame of a movement, and its work comes in bursts."""

Message = LivePrediction | LiveEvent | Status | Failure


class Session:
    def __init__(
        self,
        pool: InferencePool,
        model: Model,
        scorer: Scorer,
        options: Options,
        tell: Callable[[Message], Awaitable[None]],
        *,
        regions: Mapping[str, Region] | None = None,
        rules: Rules | None = None,
        keypoints: bool = False,
        snapshots: bool = False,
    ) -> None:
        self._labels, self._options, self._tell = scorer.labels, options, tell
        sampling, named = model.card.sampling, regions.items() if regions else [(None, options.region)]
        self._pace = sampling.live
        self.plan = Plan(
            tuple(sampling.view(region) for _, region in named), self._pace.fps, self._pace.frames, snapshots
        )
        self.zones: dict[str | None, Zone] = {}
        for name, _ in named:
            pipeline = Pipeline(pool, Priority.LIVE, model, scorer, self._pace, keypoints=keypoints)
            segmenter = partial(pipeline.segmenter, sensitivity=options.sensitivity)
            self.zones[name] = Zone(name, pipeline, Alerts(name, scorer.labels, rules or Rules(), segmenter))
        self.snapshot: bytes | None = None
        self.video: VideoInfo | None = None
        self.drops = 0
        self._status: Status | None = None
        self._started_at = 0.0
        self._behind_until = 0.0

    async def watch(self, guard: Guard, link: Link, ring: PacketRing | None = None) -> None:
        """Follow a camera for ever. With a `ring`, its packets are kept there, at the times that events carry."""
        await self.follow(CameraSource(guard, link, ring).feed(self.plan))

    async def follow(self, feed: Feed, *, lossless: bool = False) -> None:
        """Score a feed until it ends. What cannot be scored in time is dropped, unless the feed can be made to wait."""
        if self._status is None:
            await self._report(Status(state="connecting"))
        backlog_s = ACTORS_BACKLOG_S if self.plan.views[0].actors else BACKLOG_S
        backlog = Backlog(max(round(self.plan.fps * backlog_s), 2), lossless=lossless)
        sample = None
        async with aclosing(backlog.drain(feed)) as messages:
            async for message in messages:
                if isinstance(message, Sample):
                    await self._take(sample := message, lossless)
                elif isinstance(message, Status):
                    await self._interrupt(message)
                else:
                    await self._tell(Failure(detail=message))
        if sample:
            for zone in self.zones.values():
                await self._announce(zone, await zone.pipeline.finish(), sample)

    async def close(self) -> None:
        """End whatever events are open."""
        for zone in self.zones.values():
            for event in zone.alerts.close():
                await self._tell(event)

    async def _interrupt(self, status: Status) -> None:
        if status.state == "offline":
            await self.close()
        await self._report(status)

    async def _take(self, sample: Sample, lossless: bool) -> None:
        if self.video is None:
            self._started_at = time.monotonic() - sample.time_s
        self.video, self.snapshot = sample.video, sample.snapshot or self.snapshot
        self.drops += sample.skipped
        if sample.skipped or (lossless and self._is_late(sample)):
            self._behind_until = time.monotonic() + RECOVERY_S
        await self._report(Status(state="behind" if time.monotonic() < self._behind_until else "online"))
        for zone, frame in zip(self.zones.values(), sample.frames, strict=True):
            await self._announce(zone, await zone.pipeline.push([frame]), sample)

    def _is_late(self, sample: Sample) -> bool:
        """A recording that was sent at once has waited too, but is not late while it is scored faster than it plays."""
        waited_s = time.time() - sample.arrived_at
        overdue_s = time.monotonic() - self._started_at - sample.time_s
        return min(waited_s, overdue_s) > LATE_S

    async def _announce(self, zone: Zone, steps: list[Step], sample: Sample) -> None:
        for step in steps:
            prediction = LivePrediction(
                **dict(answer_of(step.scores, self._labels, self._options)),
                start_s=round(zone.window.frames[0].time_s, 3),
                end_s=round(sample.time_s, 3),
                lag_ms=max(round((time.time() - sample.arrived_at) * 1000), 0),
                zone=zone.name,
            )
            await self._tell(prediction)
            for event in zone.alerts.push(step):
                await self._tell(event)

    async def _report(self, status: Status) -> None:
        if status != self._status:
            self._status = status
            await self._tell(status)
