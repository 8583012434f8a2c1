"""Score footage that is edited or hand-held: each scene once, when it has ended."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace

from actiond.models.base import Encoded, Scorer, TellsScenes, Window
from actiond.models.shots import TYPICAL_PROMINENCE, shot_of
from actiond.recognition.pipeline import encode_changes, located
from actiond.recognition.pool import InferencePool, Priority
from actiond.recognition.scenes import first_scene
from actiond.recognition.segments import Segmenter, Step
from actiond.video.frames import Frame
from actiond.video.sampling import Span


class ScenePipeline:
    """Its steps tile `span`, one to a scene. It looks ahead, so it is for recordings only."""

    def __init__(
        self,
        pool: InferencePool,
        priority: Priority,
        model: TellsScenes,
        scorer: Scorer,
        span: Span,
        *,
        every_frame: bool = False,
    ) -> None:
        self._pool = pool
        self._priority = priority
        self._model = model
        self._scorer = scorer
        self._encoder = model.encoder()
        self._every_frame = every_frame
        self._most = model.card.sampling.frames
        self._start_s, self._end_s = span
        self._held: list[Encoded] = []

    def segmenter(self, min_lengths_s: Mapping[int, float], sensitivity: float) -> Segmenter:
        return Segmenter(min_lengths_s, sensitivity=sensitivity)

    async def push(self, frames: Sequence[Frame]) -> list[Step]:
        """Take the next frames, and give the steps of the scenes that later frames can no longer change."""
        last = next(reversed(self._held), None)
        self._held += await encode_changes(
            self._pool,
            self._priority,
            self._encoder,
            frames,
            last,
            every_frame=self._every_frame,
            in_order=self._model.stateful,
        )
        return await self._steps(leaving=2 * self._most - 1)

    async def finish(self) -> list[Step]:
        return await self._steps(leaving=0)

    async def _steps(self, *, leaving: int) -> list[Step]:
        pending = []
        while len(self._held) > leaving:
            length = first_scene(self._model.looks(self._held[: 2 * self._most]), self._most)
            scene, self._held = self._held[:length], self._held[length:]
            end_s = _cut_s(scene[-1], self._held[0]) if self._held else self._end_s
            pending.append(self._step(scene, self._start_s, end_s))
            self._start_s = end_s
        return await asyncio.gather(*pending)

    async def _step(self, scene: Window, start_s: float, end_s: float) -> Step:
        scores = await self._pool.run(self._priority, self._scorer.score, _as_filmed(scene))
        return Step(end_s - start_s, start_s, end_s, located(scores, scene))


def _as_filmed(scene: Window) -> Window:
    """A tripod shot of a large, busy actor was framed on purpose, and needs no more evidence than a hand-held one."""
    if (shot_of(scene).prominence < TYPICAL_PROMINENCE).any():
        return scene
    return [replace(each, frame=replace(each.frame, fixed=False)) for each in scene if isinstance(each.frame, Frame)]


def _cut_s(before: Encoded, after: Encoded) -> float:
    if isinstance(after.frame, Frame) and after.frame.cut_s is not None:
        return after.frame.cut_s
    return (before.time_s + after.time_s) / 2
