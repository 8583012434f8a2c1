"""Poses as JSON, from users who run their own pose model or won't send pictures."""

from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from actiond.schema.options import Strict
from actiond.video.frames import Poses

MAX_FRAMES = 18_000


def _known_layout(joints: list[list[float]]) -> list[list[float]]:
    if len(joints) not in (17, 33):
        raise ValueError(f"a person has 17 joints (COCO order) or 33 (BlazePose order), not {len(joints)}")
    return joints


Joint = Annotated[list[Annotated[float, Field(ge=-1e6, le=1e6)]], Field(min_length=2, max_length=3)]
Skeleton = Annotated[list[Joint], AfterValidator(_known_layout)]


class KeypointFrame(Strict):
    people: list[Skeleton] = Field(max_length=4)
    """Each person's joints as `[x, y]` or `[x, y, visibility]`, in pixels or as fractions of the picture."""
    width: int = Field(gt=0, le=100_000)
    height: int = Field(gt=0, le=100_000)
    time_s: float | None = Field(None, ge=0, le=1e10)
    """By default, the time of arrival in a stream, or the frame's number over `fps` in a list."""

    def poses(self, time_s: float) -> Poses:
        people = [np.array([[*joint, 1][:3] for joint in person], np.float32) for person in self.people]
        for joints in people:
            if np.abs(joints[:, :2]).max() > 4:  # no fraction is this far outside the picture
                joints[:, :2] /= self.width, self.height
        return Poses(time_s, list(people), self.width / self.height)


class KeypointClip(Strict):
    frames: list[KeypointFrame] = Field(min_length=1, max_length=MAX_FRAMES)
    fps: float = Field(30, ge=0.1, le=1000)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if (np.diff(self._times_s()) <= 0).any():
            raise ValueError("the frames' times must increase; give time_s for every frame or for none")
        if np.ptp(self._times_s()) > 3600:
            raise ValueError("the frames span more than an hour; time_s is in seconds")
        return self

    def poses(self) -> list[Poses]:
        times_s = self._times_s()
        return [frame.poses(time_s - times_s[0]) for frame, time_s in zip(self.frames, times_s, strict=True)]

    def _times_s(self) -> list[float]:
        return [number / self.fps if f.time_s is None else f.time_s for number, f in enumerate(self.frames)]
