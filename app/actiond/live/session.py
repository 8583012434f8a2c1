"""One live stream on its worker: samples in; predictions, events and status out."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from contextlib import aclosing
from dataclasses import replace
from functools import partial
from typing import NoReturn

from actiond.core.concurrency import race
from actiond.core.errors import ForbiddenError, InvalidError, SourceError
from actiond.core.regions import Region
from actiond.live.feeds import Feed, camera_feed
from actiond.live.zones import Alerts, Rules, Zone
from actiond.models.base import Model, Scorer
from actiond.network.guard import Guard
from actiond.network.links import Link
from actiond.recognition.answers import answer_of
from actiond.recognition.pipeline import STEPS_PER_S, Pipeline
from actiond.recognition.pool import InferencePool, Priority
from actiond.schema.messages import Failure, LiveEvent, LivePrediction, State, Status
from actiond.schema.options import Options
from actiond.schema.video import VideoInfo
from actiond.video.samples import Plan, Sample
from actiond.video.stream import LoginError

RECOVERY_S = 2
"""A stream stays `behind` for this long after it last dropped frames."""
MAX_PAUSE_S = 3
LOGIN_PAUSE_S = 30
"""Cameras lock out a user who keeps failing."""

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
        self._opened_at = time.monotonic()
        self._behind_until = 0.0

    async def watch(self, guard: Guard, link: Link) -> NoReturn:
        """Follow a camera for ever, reconnecting with backoff."""
        pause_s = 0.25
        while True:
            try:
                await self.follow(camera_feed(guard, link, self.plan))
            except (SourceError, ForbiddenError, InvalidError) as error:
                was_up = self._status is not None and self._status.state in ("online", "behind")
                pause_s = 0.25 if was_up else min(2 * pause_s, MAX_PAUSE_S)
                await self.close()
                await self._report("offline", str(error))
                await asyncio.sleep(LOGIN_PAUSE_S if isinstance(error, LoginError) else pause_s)

    async def follow(self, feed: Feed) -> None:
        """Score a feed until it ends. It is read at its own speed, and what cannot be scored in time is dropped."""
        waiting: deque[Sample] = deque()
        arrived = asyncio.Event()
        room = max(round(self._pace.fps / STEPS_PER_S), 1) + 1

        async def read() -> None:
            shift_s = None
            async with aclosing(feed):
                async for sample in feed:
                    if isinstance(sample, str):
                        await self._tell(Failure(detail=sample))
                        continue
                    if shift_s is None:  # a new connection carries on the stream's time
                        shift_s = (time.monotonic() - self._opened_at if self.video else 0) - sample.time_s
                    waiting.append(replace(sample, time_s=sample.time_s + shift_s))
                    if len(waiting) > room:
                        dropped = waiting.popleft()
                        waiting[0] = _absorbing(waiting[0], dropped)
                    arrived.set()

        async def score() -> None:
            while await arrived.wait():
                arrived.clear()
                while waiting:
                    await self._take(waiting.popleft())

        if self._status is None:
            await self._report("connecting")
        await race(read(), score())

    async def close(self) -> None:
        """End whatever events are open."""
        for zone in self.zones.values():
            for event in zone.alerts.close():
                await self._tell(event)

    async def _take(self, sample: Sample) -> None:
        if self.video is None:
            self._opened_at = time.monotonic()
        self.video, self.snapshot = sample.video, sample.snapshot or self.snapshot
        if sample.skipped:
            self.drops += 1
            self._behind_until = time.monotonic() + RECOVERY_S
        await self._report("behind" if time.monotonic() < self._behind_until else "online")
        for zone, frame, moved in zip(self.zones.values(), sample.frames, sample.moved, strict=True):
            for step in await zone.pipeline.push([replace(frame, time_s=sample.time_s, moved=moved)]):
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

    async def _report(self, state: State, detail: str | None = None) -> None:
        if (status := Status(state=state, detail=detail)) != self._status:
            self._status = status
            await self._tell(status)


def _absorbing(kept: Sample, dropped: Sample) -> Sample:
    """`kept`, answering also for whatever moved in the sample dropped before it."""
    moved = tuple(a or b for a, b in zip(kept.moved, dropped.moved, strict=True))
    return replace(kept, moved=moved, snapshot=kept.snapshot or dropped.snapshot, skipped=True)
