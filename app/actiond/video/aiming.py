"""Choose the square that a model is shown: around the actor on a fixed camera, else around the motion."""

from collections import deque
from dataclasses import dataclass, replace
from itertools import islice

import cv2
import numpy as np

from actiond.core.arrays import Pixels
from actiond.core.regions import Region, centre, gap, is_part, longer_side, union, within
from actiond.video.changes import Blob, Change, blobs_in, compare, could_be_overlay
from actiond.video.frames import View
from actiond.video.picture import resize
from actiond.video.spots import bulk, busy_spots

THUMBNAIL = 64
"""A moving camera's motion is measured on grey pictures with this short side."""
THUMBNAIL_CHANGE = 14
MIN_MOVING_PIXELS = 4
STRAYS = 0.05
"""The share of its motion at each side that is left out, as a burnt-in clock should be."""
CENTRE_CROP = 0.875
"""The usual square's side, as a share of the picture's short side."""
CLOSEST_CROP = 0.4
MARGIN = 1.05
SMALL_ACTOR = 0.6
"""An actor whose square is a smaller share of the short side than this is cut out; a larger one needs no help."""
ACTOR_MARGIN = 1.3
FEWEST_PIXELS = 80
"""The least side of a square, which keeps some surroundings."""
ROWS_FOR_SPOTS = 320
"""In a smaller picture, a part of it shows too little to be worth a look of its own."""
DRIFT = 0.15
"""A stream's square follows a large actor who is this share of the picture's width from its centre."""
STEADY_SHARE, STILL_STEADY_SHARE = 0.6, 0.3
"""The share of changes that must show a fixed camera; less once a stream is known to be one, since a lorry that fills
the view has not moved it."""


@dataclass(frozen=True)
class Square:
    x: float = 0.5
    y: float = 0.5
    """Its centre, as fractions of the region."""
    side: float = CENTRE_CROP
    """As a share of the region's short side."""


@dataclass(frozen=True)
class Aim:
    """Where to cut, and what was learnt on the way, as `Frame` describes it."""

    square: Square = Square()
    fixed: bool = False
    activity: float = 0
    subject: Region | None = None


class Aimer:
    """Guided by the motion among the latest `memory` pictures, which are those of `grey_of`."""

    def __init__(self, view: View, memory: int) -> None:
        self._view = view
        self._thumbnails: deque[Pixels] = deque(maxlen=memory)
        self._changes: deque[Change] = deque(maxlen=max(memory // 2 if view.causal else memory - 1, 1))
        self._grey: Pixels | None = None
        """Of the last picture in which something moved, so that slow change adds up."""
        self._aim = Aim()
        self._aimed = True

    def observe(self, grey: Pixels) -> bool:
        """Take note of a picture, and say whether anything moved in it."""
        self._aimed = False
        if self._grey is None or self._grey.shape != grey.shape:
            self._thumbnails.clear()
            self._changes.clear()
            self._aim = Aim()
        else:
            change = compare(self._grey, grey)
            moved = not change.fixed or bool(_actors_in(change.mask))
            self._changes.append(change if moved else Change(np.zeros_like(grey), fixed=True))
            if not moved and abs(cv2.mean(grey)[0] - cv2.mean(self._grey)[0]) < THUMBNAIL_CHANGE:
                return False
        self._grey = grey
        self._thumbnails.append(_thumbnail_of(grey))
        return True

    def aim(self, short_side: int) -> Aim:
        """For pictures whose own short side is `short_side`. Without motion the square stays where it was."""
        if not self._aimed:
            self._aim = self._next_aim(self._aim, short_side)
            self._aimed = True
        return self._aim

    def other_squares(self, short_side: int) -> list[Square]:
        """Up to the view's number of `others`: a fixed camera's busiest spots, but for one that the aim shows well."""
        if not self._view.others or short_side < ROWS_FOR_SPOTS or not self.aim(short_side).fixed:
            return []
        masks = [change.mask for change in self._changes if change.fixed]
        rows, columns = masks[0].shape
        spots = (box for box in busy_spots(masks) if not could_be_overlay(box, rows))
        squares = (_square_on(box, rows, columns, short_side) for box in spots)
        others = (square for square in squares if not _shows_well(self._aim.square, square, rows, columns))
        return list(islice(others, self._view.others))

    def _next_aim(self, last: Aim, short_side: int) -> Aim:
        steady = [change.mask for change in self._changes if change.fixed]
        needed = STILL_STEADY_SHARE if last.fixed and self._view.causal else STEADY_SHARE
        fixed = len(steady) > needed * len(self._changes)
        masks = steady if fixed else [change.mask for change in self._changes]
        blobs = _actors_in(np.bitwise_or.reduce(masks)) if masks else []
        activity = sum(blob.pixels for blob in blobs) / masks[0].size if blobs else 0.0
        if not fixed:
            return Aim(self._around_motion(last.square), False, activity)
        aim = replace(last, fixed=True, activity=activity)
        if not blobs:
            return aim
        rows, columns = masks[0].shape
        box = _main_actor(blobs)
        subject = within(self._view.region, box, columns, rows)
        if last.subject and is_part(subject, last.subject):
            return aim  # someone has come to rest, and only a hand moves
        square = _square_on(box, rows, columns, short_side)
        is_large = square.side >= SMALL_ACTOR or self._view.scenery
        if is_large and self._view.causal:
            latest = _main_actor(_actors_in(masks[-1]) or blobs)  # of a large actor's path, the latest part matters
            square = _following(last.square, _square_on(latest, rows, columns, short_side))
        elif is_large:
            square = self._around_motion(last.square)
        return replace(aim, square=square, subject=subject)

    def _around_motion(self, last: Square) -> Square:
        moving = np.ptp(self._thumbnails, axis=0) > THUMBNAIL_CHANGE
        return _square_around(moving) if moving.sum() >= MIN_MOVING_PIXELS else last


def _square_on(box: Region, rows: int, columns: int, short_side: int) -> Square:
    x, y = centre(box)
    side = max(ACTOR_MARGIN * longer_side(box) / min(rows, columns), FEWEST_PIXELS / short_side)
    return Square(x / columns, y / rows, side)


def _shows_well(square: Square, part: Square, rows: int, columns: int) -> bool:
    apart = max(abs(square.x - part.x) * columns, abs(square.y - part.y) * rows) / min(rows, columns)
    return apart < square.side / 4 and part.side > square.side * 2 / 3


def _following(last: Square, actor: Square) -> Square:
    """A square of the usual size, which moves only when the actor has left its middle."""
    if abs(actor.x - last.x) > DRIFT or last.side < CENTRE_CROP:
        return Square(actor.x, actor.y)
    return last


def _actors_in(mask: Pixels) -> list[Blob]:
    return [blob for blob in blobs_in(mask) if not could_be_overlay(blob.box, len(mask))]


def _main_actor(blobs: list[Blob]) -> Region:
    """The largest blob, with whatever moves beside it."""
    main = box = blobs[0].box
    for blob in blobs[1:]:
        if gap(main, blob.box) < 0.7 * longer_side(main):
            box = union(box, blob.box)
    return box


def _thumbnail_of(grey: Pixels) -> Pixels:
    scale = min(THUMBNAIL / min(grey.shape), 4 * THUMBNAIL / max(grey.shape))
    return resize(grey, max(round(grey.shape[1] * scale), 1), max(round(grey.shape[0] * scale), 1))


def _square_around(moving: np.ndarray) -> Square:
    """The centre crop, unless the motion is well away from the centre."""
    height, width = moving.shape
    short = min(height, width)
    left, right = bulk(moving.sum(axis=0), strays=STRAYS)
    top, bottom = bulk(moving.sum(axis=1), strays=STRAYS)
    x, y = (left + right) / 2, (top + bottom) / 2
    extent = max(right - left, bottom - top) / short
    off_centre = max(abs(x - width / 2), abs(y - height / 2)) / short
    if off_centre < 0.2:
        return Square()
    return Square(x / width, y / height, float(np.clip(extent * MARGIN, CLOSEST_CROP, CENTRE_CROP)))
