"""Frames in, scores out: the one way by which both a recording's timeline and a live stream are scored."""

import asyncio
from collections.abc import Mapping, Sequence
from itertools import compress, zip_longest
from typing import cast

from actiond.models.base import Encoded, Encoder, Model, Scorer, TellsScenes, Window, encoder_for
from actiond.models.cards import Pace
from actiond.models.detector import DetectorScorer
from actiond.models.scores import Scores
from actiond.recognition.pool import InferencePool, Priority
from actiond.recognition.repeats import Repeats
from actiond.recognition.segments import Segmenter, Step
from actiond.recognition.windows import SlidingWindow
from actiond.video.frames import Frame, Poses
from actiond.video.samples import RateLimiter

STEPS_PER_S = 2


class Pipeline:
    """One view of one stream. A still picture is not encoded again, nor scored for long."""

    def __init__(
        self,
        pool: InferencePool,
        priority: Priority,
        model: Model,
        scorer: Scorer,
        pace: Pace,
        *,
        keypoints: bool = False,
        every_frame: bool = False,
    ) -> None:
        """With `every_frame`, still ones are encoded too."""
        self._pool = pool
        self._priority = priority
        self._scorer = scorer
        self._in_order = model.stateful
        self._encoder = encoder_for(model, keypoints=keypoints)
        self._every_frame = every_frame
        if isinstance(scorer, DetectorScorer):
            self._encoder = scorer.encoder()
            self._every_frame = True
        self._repeats = Repeats() if isinstance(model, TellsScenes) and not self._every_frame else None
        self.window = SlidingWindow(model, pace)
        self._limiter = RateLimiter(STEPS_PER_S)
        self._interval_s = 1 / pace.fps
        self._scored_s: float | None = None
        self._scoring: asyncio.Future[Scores] | None = None

    def segmenter(self, min_lengths_s: Mapping[int, float], sensitivity: float) -> Segmenter:
        """A segmenter for this pipeline's steps."""
        if isinstance(self._scorer, DetectorScorer):
            return Segmenter(min_lengths_s, sensitivity=sensitivity, rivals=False, latched=self._scorer.latched)
        return Segmenter(min_lengths_s, sensitivity=sensitivity)

    async def push(self, frames: Sequence[Frame | Poses]) -> list[Step]:
        """Take the next frames, and give the steps that fell due."""
        last = next(reversed(self.window.encoded), None)
        repeats = [self._repeats.is_repeat(frame) if self._repeats else False for frame in frames]
        batch = await encode_changes(
            self._pool,
            self._priority,
            self._encoder,
            frames,
            last,
            every_frame=self._every_frame,
            in_order=self._in_order,
            repeats=repeats,
        )
        pending = []
        for encoded in batch:
            self.window.add(encoded)
            if not self.window.settled:
                self._scoring = None
            if self._limiter.tick(encoded.time_s):
                pending.append(self._step())
        return [await step for step in pending]

    async def finish(self) -> list[Step]:
        """The last step, if frames have come since the one before."""
        window = self.window.encoded
        if not window or window[-1].time_s == self._scored_s:
            return []
        return [await self._step()]

    def _step(self) -> "asyncio.Future[Step]":
        """Start scoring the window as it is now, so that a batch's windows are scored side by side."""
        window = self.window.encoded
        now_s = window[-1].time_s
        length_s = self._interval_s if self._scored_s is None else now_s - self._scored_s
        self._scored_s = now_s
        start_s, end_s = self.window.speaks_for(length_s)
        still = self.window.still
        if self._scoring is None:
            self._scoring = self._score(window)
        scoring = self._scoring

        async def scored() -> Step:
            return Step(length_s, max(start_s, 0), end_s, located(await scoring, window), still)

        return asyncio.ensure_future(scored())

    def _score(self, window: Window) -> "asyncio.Future[Scores]":
        return self._pool.run(self._priority, self._scorer.sliding or self._scorer.score, window)


async def encode_changes(
    pool: InferencePool,
    priority: Priority,
    encoder: Encoder,
    frames: Sequence[Frame | Poses],
    last: Encoded | None,
    *,
    every_frame: bool,
    in_order: bool,
    repeats: Sequence[bool] = (),
) -> list[Encoded]:
    """A frame that shows the same as the one before, which for the first is `last`, shares its features.

    So do those that `repeats` marks, though something moves in them.
    """
    is_new = [(frame.moved or every_frame) and not is_repeat for frame, is_repeat in zip_longest(frames, repeats)]
    if last is None:
        is_new[0] = True
    new_frames = cast(list[Frame], list(compress(frames, is_new)))
    fresh = iter(await pool.encode(priority, encoder, new_frames, in_order=in_order))
    encoded = []
    for frame, new in zip(frames, is_new, strict=True):
        if new or last is None:
            last = next(fresh)
        encoded.append(Encoded(frame.time_s, last.features, frame))
    return encoded


def located(scores: Scores, window: Window) -> Scores:
    """If the model does not say where things happen, it is where a fixed camera's main actor is."""
    frame = window[-1].frame
    if scores.actors is None and isinstance(frame, Frame) and frame.subject:
        return scores.at(frame.subject)
    return scores
