"""What an actor's last few seconds say before any network has looked: whether it dropped, and whether it struggles."""

import math
from collections import deque
from dataclasses import dataclass
from functools import reduce

import numpy as np

from actiond.core.arrays import Pixels
from actiond.core.regions import Region, union
from actiond.video.frames import Frame

MEMORY_S = 3.2
"""A slow collapse takes about this long."""
LEAST_DROP = 0.33
"""Of the actor's height."""
LEAST_DROP_ACTIVITY = 0.02
"""A body that drops stirs this share of its crop. A box that merely shrinks does not."""
STRUGGLE_S = 1.1
LEAST_ACTIVITY = 0.02
"""The share of its crop that must move, on average, for a fight to be considered."""


@dataclass(frozen=True)
class Moment:
    box: Region
    crop: Frame


@dataclass(frozen=True)
class Drop:
    depth: float
    """How far the actor's top sank, as a share of its height before."""
    started_s: float
    before: Moment
    landed: Region
    """All that it has covered since it came down, since what moves last may be only a head or a knee."""


class Movement:
    """The moments at which one actor moved lately, and its latest crop."""

    latest: Moment
    """Set once there is news."""

    def __init__(self) -> None:
        self._moments: deque[Moment] = deque()
        self._news_s = -math.inf
        self.moved_s = -math.inf

    def has_news(self, since_s: float) -> bool:
        """Whether a crop has come since then, because the actor moved or something passed over it."""
        return self._news_s > since_s

    def add(self, box: Region, crop: Frame) -> None:
        self.latest = Moment(box, crop)
        self._news_s = crop.time_s
        if not crop.moved:
            return
        self.moved_s = crop.time_s
        self._moments.append(self.latest)
        while self._moments[0].crop.time_s < crop.time_s - MEMORY_S:
            self._moments.popleft()

    def drop(self, *, after_s: float, at_rest: bool) -> Drop | None:
        """The actor's drop, if one began after `after_s` and has come to an end."""
        moments = [moment for moment in self._moments if moment.crop.time_s > after_s]
        if len(moments) < 4:
            return None
        tops, bottoms = np.array([moment.box for moment in moments])[:, [1, 3]].T
        heights = bottoms - tops
        # Someone who walks towards a high camera sinks too, but with their feet.
        depths = (tops[-1] - tops - 0.5 * np.maximum(bottoms[-1] - bottoms, 0)) / heights
        first = int(depths.argmax())
        if depths[first] < LEAST_DROP:
            return None
        if not at_rest and tops[-1] - tops[-3] > 0.1 * heights[first]:
            return None
        progress = (tops - tops[first]) / (tops[-1] - tops[first])
        upright = np.flatnonzero(progress < 0.2)[-1]
        if max(moment.crop.activity or 0 for moment in moments[upright:]) < LEAST_DROP_ACTIVITY:
            return None
        down = np.flatnonzero(progress < 0.7)[-1] + 1
        landed = reduce(union, (moment.box for moment in moments[down:]))
        return Drop(float(depths[first]), moments[upright].crop.time_s, moments[first], landed)

    def struggle(self, now_s: float) -> list[Frame]:
        """The last second's crops, if the actor moved enough throughout to be fighting."""
        crops = [moment.crop for moment in self._moments if moment.crop.time_s > now_s - STRUGGLE_S]
        if len(crops) < 4 or np.mean([crop.activity or 0 for crop in crops]) < LEAST_ACTIVITY:
            return []
        return crops


def close_up(moment: Moment) -> Pixels:
    """The actor alone. Its crop is a square that would hold it upright, and so shows mostly furniture once it lies."""
    picture, (x0, y0, x1, y1) = moment.crop.picture, moment.crop.box
    side = len(picture)
    left, right = ((x - x0) / (x1 - x0) * side for x in moment.box[::2])
    top, bottom = ((y - y0) / (y1 - y0) * side for y in moment.box[1::2])
    longer = max(right - left, bottom - top, 0.45 * side)
    width = min(max(1.2 * (right - left), 0.7 * longer), side)
    height = min(max(1.2 * (bottom - top), 0.55 * longer), side)
    column = round(np.clip((left + right - width) / 2, 0, side - width))
    row = round(np.clip((top + bottom - height) / 2, 0, side - height))
    part = picture[row : row + max(round(height), 1), column : column + max(round(width), 1)]
    return _padded(part)


def _padded(picture: Pixels) -> Pixels:
    """As a square, between grey bars: squashed, someone lying would look upright."""
    height, width = picture.shape[:2]
    side = max(height, width)
    square = np.full((side, side, 3), 128, np.uint8)
    top, left = (side - height) // 2, (side - width) // 2
    square[top : top + height, left : left + width] = picture
    return square
