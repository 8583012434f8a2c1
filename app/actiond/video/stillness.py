"""Spare a still camera's frames from being converted, framed and sent."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from av.video.frame import VideoFrame

from actiond.core.arrays import Pixels
from actiond.video.frames import View

SIDE = 180
"""Brightness is compared on pictures halved until the smallest view's short side would fall below this."""
CHANGE = 8
"""One pixel that differs by more than this is a change: less than any model counts as motion."""
SETTLE_S = 2
"""After motion, every frame is sampled for this long, so that whatever tracks it sees it stop."""
REFRESH_S = 1

_PLANAR_FORMATS = {"gray", "nv12", *(f"yuv{range}{chroma}p" for range in ("", "j") for chroma in (420, 422, 444))}


class StillnessGate:
    """Judges by pixels. A packet's size cannot tell: a distant person adds fewer bytes to it than noise does."""

    def __init__(self, views: Sequence[View]) -> None:
        self._side = SIDE / min(min(x1 - x0, y1 - y0) for x0, y0, x1, y1 in (view.region for view in views))
        self._sampled: Pixels | None = None
        self._sampled_s = -math.inf
        self._moved_s = -math.inf

    def admits(self, frame: VideoFrame, time_s: float) -> bool:
        """Whether to sample this frame. It is compared with the last that was, so that slow change adds up."""
        if frame.format.name not in _PLANAR_FORMATS or time_s - self._moved_s < SETTLE_S:
            self._sampled = None
            return True
        brightness, last = _brightness(frame, self._side), self._sampled
        comparable = last is not None and last.shape == brightness.shape and time_s - self._sampled_s < REFRESH_S
        if last is not None and comparable and cv2.norm(brightness, last, cv2.NORM_INF) <= CHANGE:
            return False
        self._sampled, self._sampled_s = brightness, time_s
        return True

    def saw_motion(self, time_s: float) -> None:
        self._moved_s = time_s


def _brightness(frame: VideoFrame, side: float) -> Pixels:
    plane = frame.planes[0]
    rows = np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)  # type: ignore[call-overload]
    picture = rows[: frame.height, : frame.width]
    while min(picture.shape) >= 2 * side:
        picture = cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return np.asarray(picture)
