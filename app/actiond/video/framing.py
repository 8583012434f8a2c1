"""Point a model's square at what moves, since a centre crop is blind to the sides of a wide picture."""

from collections import deque

import cv2
import numpy as np

from actiond.core.arrays import Pixels
from actiond.video.frames import Frame, View
from actiond.video.picture import resize, shrink

THUMBNAIL = 64
"""Motion is measured on grey pictures with this short side."""
CHANGE = 14
"""Grey levels by which a thumbnail's pixel must vary to count as moving; codec and sensor noise stay below."""
MIN_MOVING_PIXELS = 4
CENTRE_CROP = 0.875
"""The usual square's side, as a share of the picture's short side."""
CLOSEST_CROP = 0.4
MARGIN = 1.05


class Framer:
    """Cuts one view out of a stream's pictures, guided by the motion among the latest `memory` of them."""

    def __init__(self, view: View, *, memory: int) -> None:
        self.view = view
        self._thumbnails: deque[Pixels] = deque(maxlen=memory)
        self._square: tuple[float, float, float] | None = None

    @property
    def short_side(self) -> int:
        """How large whole pictures must be for the closest crop of the region to stay sharp."""
        x0, y0, x1, y1 = self.view.region
        return round(self.view.size / min(x1 - x0, y1 - y0) / (CLOSEST_CROP if self.view.square else 1))

    def observe(self, picture: Pixels) -> None:
        self._remember(thumbnail_of(self._region(picture)))

    def follow(self, time_s: float, picture: Pixels) -> tuple[Frame, bool]:
        """A live stream's next frame, and whether it differs from the last one that did; so slow change adds up."""
        thumbnail = thumbnail_of(self._region(picture))
        if moved := differs(thumbnail, self._thumbnails[-1] if self._thumbnails else None):
            self._remember(thumbnail)
        return self.cut(time_s, picture), moved

    def cut(self, time_s: float, picture: Pixels) -> Frame:
        part, size = self._region(picture), self.view.size
        height, width = part.shape[:2]
        short = min(height, width)
        if not self.view.square:
            return Frame(time_s, np.ascontiguousarray(shrink(part, size)), self.view.region)
        x, y, share = self._square or (0.5, 0.5, CENTRE_CROP)
        side = max(round(share * short), 1)
        left = int(np.clip(x * width - side / 2, 0, width - side))
        top = int(np.clip(y * height - side / 2, 0, height - side))
        x0, y0, x1, y1 = self.view.region
        across, down = (x1 - x0) / width, (y1 - y0) / height
        box = x0 + left * across, y0 + top * down, x0 + (left + side) * across, y0 + (top + side) * down
        return Frame(time_s, resize(part[top : top + side, left : left + side], size, size), box)

    def _remember(self, thumbnail: Pixels) -> None:
        if self._thumbnails and self._thumbnails[0].shape != thumbnail.shape:
            self._thumbnails.clear()
            self._square = None
        self._thumbnails.append(thumbnail)
        if self.view.square and (moving := _moving(*self._thumbnails)).sum() >= MIN_MOVING_PIXELS:
            self._square = _square_around(moving)  # without motion the square stays where it was

    def _region(self, picture: Pixels) -> Pixels:
        height, width = picture.shape[:2]
        x0, y0, x1, y1 = self.view.region
        return picture[int(y0 * height) : int(np.ceil(y1 * height)), int(x0 * width) : int(np.ceil(x1 * width))]


def thumbnail_of(picture: Pixels) -> Pixels:
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    scale = min(THUMBNAIL / min(grey.shape), 4 * THUMBNAIL / max(grey.shape))
    return resize(grey, max(round(grey.shape[1] * scale), 1), max(round(grey.shape[0] * scale), 1))


def differs(thumbnail: Pixels, last: Pixels | None) -> bool:
    return last is None or last.shape != thumbnail.shape or bool(_moving(last, thumbnail).sum() >= MIN_MOVING_PIXELS)


def _moving(*thumbnails: Pixels) -> np.ndarray:
    return np.asarray(np.ptp(thumbnails, axis=0) > CHANGE)


def _square_around(moving: np.ndarray) -> tuple[float, float, float] | None:
    """The square's centre as fractions of the picture, and its side; None when the centre crop will do."""
    height, width = moving.shape
    short = min(height, width)
    (left, right), (top, bottom) = _extent(moving.sum(axis=0)), _extent(moving.sum(axis=1))
    x, y = (left + right) / 2, (top + bottom) / 2
    extent = max(right - left, bottom - top) / short
    off_centre = max(abs(x - width / 2), abs(y - height / 2)) / short
    if off_centre < 0.2:
        return None
    return x / width, y / height, float(np.clip(extent * MARGIN, CLOSEST_CROP, CENTRE_CROP))


def _extent(counts: np.ndarray) -> tuple[int, int]:
    """The range that holds the bulk of the motion, leaving out strays such as a burnt-in clock."""
    low, high = np.searchsorted(counts.cumsum(), counts.sum() * np.array([0.05, 0.95]))
    return int(low), int(high) + 1
