"""What is taken from a live source: which of its frames, and which views of each."""

import math
from collections.abc import AsyncGenerator
from dataclasses import dataclass, replace

from av.video.frame import VideoFrame

from actiond.schema.messages import Status
from actiond.schema.video import VideoInfo
from actiond.video.frame_files import to_jpeg
from actiond.video.frames import Frame, Poses, View
from actiond.video.framing import Framer
from actiond.video.picture import PictureConverter, shrink

SNAPSHOT_SIDE = 360
SNAPSHOTS_PER_S = 2
STILL_SNAPSHOT_S = 5
"""How often a picture in which no view sees motion is taken: its light changes, and so does what no view shows."""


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
    video: VideoInfo
    snapshot: bytes | None = None
    """The whole picture as a JPEG, now and then, if the plan asks for it."""
    skipped: bool = False
    """Whether frames were dropped to catch up."""

    @property
    def moved(self) -> bool:
        return any(frame.moved for frame in self.frames)

    def at(self, time_s: float) -> "Sample":
        return replace(self, time_s=time_s, frames=tuple(replace(frame, time_s=time_s) for frame in self.frames))

    def repeated(self, time_s: float, arrived_at: float) -> "Sample":
        """A later sample in which nothing has changed."""
        frames = tuple(_at_rest(frame) for frame in self.frames)
        return Sample(time_s, arrived_at, frames, replace(self.video, duration_s=time_s)).at(time_s)

    def absorbing(self, dropped: "Sample") -> "Sample":
        """This sample, answering also for whatever moved in the one dropped before it."""
        frames = tuple(map(_absorbing, self.frames, dropped.frames))
        return replace(self, frames=frames, snapshot=self.snapshot or dropped.snapshot, skipped=True)


Feed = AsyncGenerator[Sample | Status | str, None]
"""A live input. A string is a warning for the client, and a status says why no samples are coming."""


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
        self._snapshots = RateLimiter(SNAPSHOTS_PER_S)
        self._snapshot_s = -math.inf
        self._snapshot_stale = False

    def sample(self, frame: VideoFrame, time_s: float, arrived_at: float, codec: str) -> Sample:
        picture = self._converter.to_rgb(frame, short_side=max(framer.short_side for framer in self._framers))
        frames = tuple(framer.follow(time_s, picture) for framer in self._framers)
        if any(each.moved for each in frames) or time_s - self._snapshot_s > STILL_SNAPSHOT_S:
            self._snapshot_stale = True
        snapshot = None
        if self._plan.snapshots and self._snapshot_stale and self._snapshots.tick(time_s):
            snapshot = to_jpeg(shrink(picture, SNAPSHOT_SIDE), 80)
            self._snapshot_s, self._snapshot_stale = time_s, False
        video = VideoInfo(time_s, *self._converter.displayed_size(frame), codec)
        return Sample(time_s, arrived_at, frames, video, snapshot)


def _at_rest(frame: Frame | Poses) -> Frame | Poses:
    if isinstance(frame, Poses):
        return replace(frame, moved=False)
    return replace(frame, moved=False, actors=tuple(replace(actor, moving=None) for actor in frame.actors))


def _absorbing(kept: Frame | Poses, dropped: Frame | Poses) -> Frame | Poses:
    kept = replace(kept, moved=kept.moved or dropped.moved)
    if isinstance(kept, Poses) or isinstance(dropped, Poses):
        return kept
    crops = {actor.id: actor.moving for actor in dropped.actors}
    return replace(kept, actors=tuple(replace(each, moving=each.moving or crops.get(each.id)) for each in kept.actors))
