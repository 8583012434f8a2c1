"""Score one video: as a whole, or moment by moment."""

import asyncio
import math
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import Protocol, TypeVar

from actiond.core.arrays import Pixels
from actiond.core.errors import InvalidError
from actiond.models.base import Encoded, Model, Scorer, TellsScenes, Window, encoder_for
from actiond.models.scores import Scores
from actiond.recognition.pool import InferencePool, Priority
from actiond.recognition.scenes import scenes
from actiond.recognition.segments import Change, Segmenter
from actiond.recognition.windows import Average, sliding_windows
from actiond.schema.options import ClassifyOptions
from actiond.schema.results import Segment
from actiond.schema.video import VideoInfo
from actiond.video.frames import Frame
from actiond.video.framing import differs, thumbnail_of
from actiond.video.sampling import Span, cover

T = TypeVar("T")

MOST_WINDOWS = 64
"""Without a timeline, a longer file is represented by this many windows, spread over all of it."""
STEP_S = 1.0
MIN_SEGMENT_S = 1.5
MAX_GAP_S = 2.0


class Footage(Protocol):
    """Frames on demand, from a file or from a recording of a live source."""

    span: Span
    has_pictures: bool
    """False if the frames are `Poses`."""

    async def refine(self, count: int, *, cheap: bool, then: Sequence[int] = ()) -> list[Frame]: ...

    def frames(
        self, spans: Sequence[Span], count: int, *, cheap: bool, memory: int
    ) -> AsyncGenerator[list[Frame], None]: ...

    async def report(self) -> tuple[VideoInfo, list[str]]: ...


class Analysis:
    def __init__(
        self,
        footage: Footage,
        model: Model,
        scorer: Scorer,
        options: ClassifyOptions,
        pool: InferencePool,
        priority: Priority,
        on_progress: Callable[[float], None],
    ) -> None:
        self._footage, self._model, self._scorer, self._options = footage, model, scorer, options
        self._pool, self._priority, self._on_progress = pool, priority, on_progress
        self._sampling = model.card.sampling
        self._encoder = encoder_for(model, keypoints=not footage.has_pictures)
        self._cheap = bool(self._sampling.steps) and not options.all_frames
        self._thumbnail: Pixels | None = None
        self._features: object = None
        """Both are of the last frame that `_encode_changes` encoded."""
        self.frames = 0
        self.seconds = {"decode": 0.0, "model": 0.0}
        """Time spent waiting for each."""

    async def run(self) -> tuple[Scores, list[Segment] | None]:
        average, segments = Average(), None
        spans = cover(self._footage.span, window_s=self._sampling.window_s, most=MOST_WINDOWS)
        if len(spans) > 1:
            self._priority = Priority.JOB  # long work yields to short requests, however it was asked for
        if self._options.timeline:
            segments = await self._timeline(average)
        elif len(spans) > 1:
            await self._several_windows(spans, average)
        else:
            await self._one_window(average)
        if not average:
            raise InvalidError("No frame of this video could be decoded. It is damaged or encrypted; save it again.")
        return average.scores(), segments

    async def _one_window(self, average: Average) -> None:
        """Fill the window coarse to fine, and stop when sure."""
        window: list[Encoded] = []
        scores = None
        steps = self._sampling.steps if self._cheap else ((self._sampling.frames, 0),)
        for count, sure in steps:
            then = [more for more, _ in steps if more > count]
            if frames := await self._timed("decode", self._footage.refine(count, cheap=self._cheap, then=then)):
                window = sorted([*window, *await self._encode(frames)], key=lambda frame: frame.time_s)
                scores = await self._score(window)
            if scores and len(window) >= count and scores.certainty >= sure:
                break
        if scores:
            average.add(scores)

    async def _several_windows(self, spans: list[Span], average: Average) -> None:
        # Many windows correct each other, so each can do with a middling number of frames.
        steps = self._sampling.steps
        count = steps[(len(steps) - 1) // 2][0] if self._cheap else self._sampling.frames
        ends_s = (span[1] for span in spans[:-1])
        end_s, window = next(ends_s), list[Encoded]()
        scoring: list[asyncio.Future[Scores]] = []  # queued at once, to run beside the next windows' decoding
        async with aclosing(self._encoded(spans, count, memory=count)) as batches:
            async for batch in batches:
                for frame in batch:
                    if window and (frame.time_s >= end_s or len(window) == count):
                        scoring.append(self._pool.run(self._priority, self._scorer.score, window))
                        window = []
                    while frame.time_s >= end_s:
                        end_s = next(ends_s, math.inf)
                    window.append(frame)
        if window:
            scoring.append(self._pool.run(self._priority, self._scorer.score, window))
        for scores in await self._timed("model", asyncio.gather(*scoring)):
            average.add(scores)

    async def _timeline(self, average: Average) -> list[Segment]:
        span, pace = self._footage.span, self._sampling.timeline
        length_s = span[1] - span[0]
        count = max(round(length_s * pace.fps), pace.frames)
        hop = pace.frames if count == pace.frames else min(max(round(STEP_S * pace.fps), 1), pace.frames)
        segmenter = Segmenter(
            sensitivity=self._options.sensitivity, min_length_s=min(MIN_SEGMENT_S, length_s / 2), max_gap_s=MAX_GAP_S
        )
        changes: list[Change] = []
        async with aclosing(self._encoded([span], count, memory=pace.frames)) as batches:
            if isinstance(self._model, TellsScenes):
                tiling = scenes(batches, span, looks=self._model.looks, most=self._sampling.frames)
            else:
                tiling = sliding_windows(batches, span, size=pace.frames, hop=hop)
            async for steps in tiling:
                scored = [self._pool.run(self._priority, self._scorer.score, step.window) for step in steps]
                for step, scores in zip(steps, await self._timed("model", asyncio.gather(*scored)), strict=True):
                    average.add(scores, step.end_s - step.start_s)
                    changes += segmenter.push(step.start_s, step.end_s, scores)
        return [
            Segment(
                start_s=round(episode.start_s, 3),
                end_s=round(episode.end_s, 3),
                label=self._scorer.labels[episode.label],
                score=round(episode.score, 4),
            )
            for phase, episode in changes + segmenter.close()
            if phase == "end"
        ]

    async def _encoded(self, spans: list[Span], count: int, *, memory: int) -> AsyncGenerator[list[Encoded], None]:
        start_s, end_s = self._footage.span
        encode = self._encode if self._model.stateful or self._options.all_frames else self._encode_changes
        async with aclosing(self._footage.frames(spans, count, cheap=self._cheap, memory=memory)) as batches:
            while frames := await self._timed("decode", anext(batches, [])):
                yield await encode(frames)
                self._on_progress(min(max((frames[-1].time_s - start_s) / max(end_s - start_s, 1e-3), 0), 1))

    async def _encode_changes(self, frames: list[Frame]) -> list[Encoded]:
        """A frame that looks like the last one encoded shares its features: a camera's archive is mostly still."""
        changed = {}
        for number, frame in enumerate(frames):
            if differs(thumbnail := thumbnail_of(frame.picture), self._thumbnail):
                changed[number], self._thumbnail = frame, thumbnail
        fresh, encoded = iter(await self._encode(list(changed.values()))), []
        self.frames += len(frames) - len(changed)
        for number, frame in enumerate(frames):
            if number in changed:
                self._features = next(fresh).features
            encoded.append(Encoded(frame.time_s, self._features))
        return encoded

    async def _encode(self, frames: list[Frame]) -> list[Encoded]:
        if self._sampling.mirror:
            numbered = enumerate(frames, self.frames)
            frames = [replace(frame, picture=frame.picture[:, ::-1]) if n % 2 else frame for n, frame in numbered]
        self.frames += len(frames)
        encoding = self._pool.encode(self._priority, self._encoder, frames, in_order=self._model.stateful)
        return await self._timed("model", encoding)

    async def _score(self, window: Window) -> Scores:
        return await self._timed("model", self._pool.run(self._priority, self._scorer.score, window))

    async def _timed(self, stage: str, work: Awaitable[T]) -> T:
        started = time.perf_counter()
        try:
            return await work
        finally:
            self.seconds[stage] += time.perf_counter() - started
