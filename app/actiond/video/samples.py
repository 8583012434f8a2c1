"""What is taken from a live source: which of its frames, and which views of each."""

import math
from dataclasses import dataclass, replace

from av.video.frame import VideoFrame

from actiond.schema.video import VideoInfo
from actiond.video.frame_files import to_jpeg
from actiond.video.frames import Frame, Poses, View
from actiond.video.framing import Framer
from actiond.video.picture import PictureConverter, shrink

SNAPSHOT_SIDE = 360


@dataclass(frozen=True)
class Plan:
    views: tuple[View, ...]
    fps: float
    memory: int
    """How many frames of motion guide each view's framing."""
    snapshots: bool = False


@dataclass(frozen=True)
class Sample:
    time_s: float
    arrived_at: float
    """When the frame reached us, by the wall clock."""
    frames: tuple[Frame | Poses, ...]
    """One for each view."""
    moved: tuple[bool, ...]
    video: VideoInfo
    snapshot: bytes | None = None
    """The whole picture as a JPEG, if the plan asks for it and something moved."""
    skipped: bool = False
    """Whether frames were dropped to catch up."""


class RateLimiter:
    """Picks frames at a steady rate from a source of any rate."""

    def __init__(self, fps: float) -> None:
        self._interval_s = 1 / fps
        self._due_s = -math.inf

    def is_due(self, time_s: float) -> bool:
        return time_s >= self._due_s - self._interval_s / 4  # a source at this very rate jitters around the beat

    def tick(self, time_s: float) -> bool:
        if not self.is_due(time_s):
            return False
        late = time_s - self._due_s > self._interval_s / 2
        self._due_s = (time_s if late else self._due_s) + self._interval_s
        return True


class Sampler:
    def __init__(self, plan: Plan, converter: PictureConverter) -> None:
        self._plan, self._converter = plan, converter
        self._framers = [Framer(replace(view, causal=True), memory=plan.memory) for view in plan.views]

    def sample(self, frame: VideoFrame, time_s: float, arrived_at: float, codec: str) -> Sample:
        picture = self._converter.to_rgb(frame, short_side=max(framer.short_side for framer in self._framers))
        frames = tuple(framer.follow(time_s, picture) for framer in self._framers)
        moved = tuple(frame.moved for frame in frames)
        snapshot = to_jpeg(shrink(picture, SNAPSHOT_SIDE), 80) if self._plan.snapshots and any(moved) else None
        video = VideoInfo(time_s, *self._converter.displayed_size(frame), codec)
        return Sample(time_s, arrived_at, frames, moved, video, snapshot)
