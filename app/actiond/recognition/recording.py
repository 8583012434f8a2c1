"""Footage that is already in memory: a few seconds of a camera, or a list of poses."""

from collections.abc import AsyncGenerator, Sequence
from dataclasses import replace
from typing import Any

from actiond.core.errors import InvalidError
from actiond.schema.options import Excerpt
from actiond.schema.video import VideoInfo
from actiond.video.decoders import BATCH
from actiond.video.frames import Frame, Poses
from actiond.video.sampling import PacketIndex, Span


class Recording:
    def __init__(self, frames: Sequence[Frame | Poses], video: VideoInfo, excerpt: Excerpt | None = None) -> None:
        self._frames, self._taken = frames, list[int]()
        self._index = PacketIndex([frame.time_s for frame in frames], range(len(frames)))
        first_s, last_s = frames[0].time_s, frames[-1].time_s
        end_s = last_s + max((last_s - first_s) / max(len(frames) - 1, 1), 1e-3)
        self._video = replace(video, duration_s=round(end_s, 3))
        excerpt = excerpt or Excerpt()
        if excerpt.start_s >= end_s:
            raise InvalidError(f"start_s is {excerpt.start_s:g}, but the frames end at {end_s:.2f} s.")
        self.span: Span = excerpt.start_s, min(excerpt.start_s + (excerpt.duration_s or end_s), end_s)
        self.has_pictures = isinstance(frames[0], Frame)

    async def refine(self, count: int, *, cheap: bool, then: Sequence[int] = ()) -> list[Any]:
        picks = self._index.spread(self.span, count, have=self._taken, cheap=False)
        self._taken += picks
        return [self._frames[pick] for pick in picks]

    async def frames(
        self, spans: Sequence[Span], count: int, *, cheap: bool, memory: int, edited: bool = False
    ) -> AsyncGenerator[list[Any], None]:
        picks = sorted({pick for span in spans for pick in self._index.spread(span, count, cheap=False)})
        for start in range(0, len(picks), BATCH):
            yield [self._frames[pick] for pick in picks[start : start + BATCH]]

    async def report(self) -> tuple[VideoInfo, list[str]]:
        return self._video, []
