"""Score one video: as a whole, or moment by moment."""

import asyncio
import math
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import Protocol, TypeVar

from actiond.core.errors import InvalidError
from actiond.models.base import Encoded, Model, Scorer, TellsScenes, Window, encoder_for
from actiond.models.cards import Pace
from actiond.models.detector import Detector
from actiond.models.scores import Scores
from actiond.recognition.averages import Average
from actiond.recognition.pipeline import Pipeline, encode_changes
from actiond.recognition.pool import InferencePool, Priority
from actiond.recognition.scene_pipeline import ScenePipeline
from actiond.recognition.timeline import Timeline
from actiond.schema.options import ClassifyOptions
from actiond.schema.results import Segment
from actiond.schema.video import VideoInfo
from actiond.video.frames import Frame, View
from actiond.video.sampling import Span, cover

T = TypeVar("T")

MOST_WINDOWS = 64
"""Without a timeline, a longer file is represented by this many windows, spread over all of it."""
PROBES = (0.1, 0.5, 0.9)
"""Where in a recording to look whether its camera is fixed."""
OTHER_SPOTS, FRAMES_A_SPOT = 4, 4
"""What is spent at most on the rest of a fixed camera's picture."""
SPOT_ODDS = 1 / 3
"""Each further look is a further chance to be wrong, so it needs more evidence."""
UNDECODABLE = "No frame of this video could be decoded. It is damaged or encrypted; save it again."


def follows_stream(model: Model, options: ClassifyOptions) -> bool:
    """Whether the video is to be scored moment by moment, as a camera is."""
    return options.timeline or isinstance(model, Detector)


def view_for(model: Model, options: ClassifyOptions) -> View:
    view = model.card.sampling.view(options.region)
    if follows_stream(model, options):
        return replace(view, causal=True)
    if options.labels:  # whoever names a label is looking for it, wherever in the picture it is
        return replace(view, others=OTHER_SPOTS)
    return replace(view, scenery=isinstance(model, TellsScenes))


class Footage(Protocol):
    """Frames on demand, from a file or from a recording of a live source."""

    span: Span
    has_pictures: bool
    """False if the frames are `Poses`."""

    async def refine(self, count: int, *, cheap: bool, then: Sequence[int] = ()) -> list[Frame]: ...

    def frames(
        self, spans: Sequence[Span], count: int, *, cheap: bool, memory: int, edited: bool = False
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
        self.frames = 0
        self.seconds = {"decode": 0.0, "model": 0.0}
        """Time spent waiting for each."""

    async def run(self) -> tuple[Scores, list[Segment] | None]:
        average = Average()
        spans = cover(self._footage.span, window_s=self._sampling.window_s, most=MOST_WINDOWS)
        if len(spans) > 1:
            self._priority = Priority.JOB  # long work yields to short requests, however it was asked for
            self._on_progress(0)  # tells the worker at once that this is long
        if follows_stream(self._model, self._options):
            scores, segments = await self._timeline()
            return scores, segments if self._options.timeline else None
        if len(spans) > 1:
            await self._several_windows(spans, average)
        else:
            await self._one_window(average)
        if not average:
            raise InvalidError(UNDECODABLE)
        return average.scores(), None

    async def _one_window(self, average: Average) -> None:
        """Fill the window coarse to fine, and stop when sure. Then look at a fixed camera's other spots."""
        window: list[Encoded] = []
        scores = None
        latest: list[Frame] = []
        steps = self._sampling.steps if self._cheap else ((self._sampling.frames, 0),)
        for count, sure in steps:
            then = [more for more, _ in steps if more > count]
            if frames := await self._timed("decode", self._footage.refine(count, cheap=self._cheap, then=then)):
                window = sorted([*window, *await self._encode(frames)], key=lambda frame: frame.time_s)
                scores = await self._score(window)
                latest = frames
            if scores and len(window) >= count and scores.certainty >= sure:
                break
        if scores:
            average.add(scores)
        if self._footage.has_pictures:
            await self._other_spots(latest, average)

    async def _other_spots(self, frames: list[Frame], average: Average) -> None:
        some = frames[:: max(math.ceil(len(frames) / FRAMES_A_SPOT), 1)]
        for spot in zip(*(frame.others for frame in some), strict=True):
            encoded = await self._timed("model", self._pool.encode(self._priority, self._encoder, spot, in_order=True))
            scores = await self._score(encoded)
            odds_for = SPOT_ODDS * scores.confidences
            cautious = replace(scores, confidences=odds_for / (odds_for + 1 - scores.confidences))
            average.add(cautious, scores.presence / max(cautious.presence, 1e-9))  # its say in the ranking stays whole

    async def _several_windows(self, spans: list[Span], average: Average) -> None:
        # Many windows correct each other, so each can do with a middling number of frames.
        steps = self._sampling.steps
        count = steps[(len(steps) - 1) // 2][0] if self._cheap else self._sampling.frames
        ends_s = (span[1] for span in spans[:-1])
        end_s, window = next(ends_s), list[Encoded]()
        scoring: list[asyncio.Future[Scores]] = []  # queued at once, to run beside the next windows' decoding
        async with aclosing(self._encoded(spans, count)) as batches:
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

    async def _timeline(self) -> tuple[Scores, list[Segment]]:
        span, pace = self._footage.span, await self._pace()
        pipeline = self._pipeline(pace)
        timeline = Timeline(pipeline, self._scorer, span, self._options.sensitivity)
        count = max(round((span[1] - span[0]) * pace.fps), pace.frames)
        edited = isinstance(pipeline, ScenePipeline)
        async with aclosing(self._decoded([span], count, memory=pace.frames, edited=edited)) as batches:
            async for frames in batches:
                await self._timed("model", timeline.push(self._counted(frames)))
        if finished := await self._timed("model", timeline.finish()):
            return finished
        raise InvalidError(UNDECODABLE)

    def _pipeline(self, pace: Pace) -> Pipeline | ScenePipeline:
        pool, priority, model, scorer = self._pool, self._priority, self._model, self._scorer
        every_frame = self._options.all_frames
        if pace != self._sampling.live and isinstance(model, TellsScenes):
            return ScenePipeline(pool, priority, model, scorer, self._footage.span, every_frame=every_frame)
        keypoints = not self._footage.has_pictures
        return Pipeline(pool, priority, model, scorer, pace, keypoints=keypoints, every_frame=every_frame)

    async def _pace(self) -> Pace:
        """A camera's own pace for its recordings. Footage that is edited or hand-held may do with fewer frames."""
        live, timeline = self._sampling.live, self._sampling.timeline
        start_s, end_s = self._footage.span
        if live == timeline:
            return live
        length_s = min(live.span_s / 2, end_s - start_s)
        starts_s = sorted({start_s + share * (end_s - start_s - length_s) for share in PROBES})
        probes = [(probe_s, probe_s + length_s) for probe_s in starts_s]
        async with aclosing(self._footage.frames(probes, 2, cheap=True, memory=2)) as batches:
            fixed = [frame.fixed async for frames in batches for frame in frames]
        return live if sum(fixed) > len(fixed) / 2 else timeline

    async def _decoded(
        self, spans: list[Span], count: int, *, memory: int, edited: bool = False
    ) -> AsyncGenerator[list[Frame], None]:
        start_s, end_s = self._footage.span
        decoding = self._footage.frames(spans, count, cheap=self._cheap, memory=memory, edited=edited)
        async with aclosing(decoding) as batches:
            while frames := await self._timed("decode", anext(batches, [])):
                yield frames
                self._on_progress(min(max((frames[-1].time_s - start_s) / max(end_s - start_s, 1e-3), 0), 1))

    async def _encoded(self, spans: list[Span], count: int) -> AsyncGenerator[list[Encoded], None]:
        """A frame that shows the same as the one before shares its features: a camera's archive is mostly still."""
        every_frame = self._options.all_frames or self._model.stateful
        last = None
        async with aclosing(self._decoded(spans, count, memory=count)) as batches:
            async for frames in batches:
                counted = self._counted(frames)
                encoding = encode_changes(
                    self._pool,
                    self._priority,
                    self._encoder,
                    counted,
                    last,
                    every_frame=every_frame,
                    in_order=self._model.stateful,
                )
                encoded = await self._timed("model", encoding)
                last = encoded[-1]
                yield encoded

    def _counted(self, frames: list[Frame]) -> list[Frame]:
        """Count the frames, and mirror every second one if the model likes that."""
        if self._sampling.mirror:
            numbered = enumerate(frames, self.frames)
            frames = [_mirrored(frame) if number % 2 else frame for number, frame in numbered]
        self.frames += len(frames)
        return frames

    async def _encode(self, frames: list[Frame]) -> list[Encoded]:
        frames = self._counted(frames)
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


def _mirrored(frame: Frame) -> Frame:
    return replace(frame, picture=frame.picture[:, ::-1], mirrored=True)
