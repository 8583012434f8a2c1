"""Cut what a model is shown out of a video's pictures: around the actor on a fixed camera, else around the motion."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from actiond.core.arrays import Pixels
from actiond.core.regions import Region, centre, gap, is_part, longer_side, union, within
from actiond.video.changes import Blob, Change, blobs_in, compare, could_be_overlay, grey_of
from actiond.video.frames import Actor, Frame, View
from actiond.video.picture import resize, shrink
from actiond.video.tracking import Track, Tracker

THUMBNAIL = 64
"""A moving camera's motion is measured on grey pictures with this short side."""
THUMBNAIL_CHANGE = 14
MIN_MOVING_PIXELS = 4
CENTRE_CROP = 0.875
"""The usual square's side, as a share of the picture's short side."""
CLOSEST_CROP = 0.4
MARGIN = 1.05
SMALL_ACTOR = 0.6
"""An actor whose square is a smaller share of the short side than this is cut out; a larger one needs no help."""
ACTOR_MARGIN = 1.3
FEWEST_PIXELS = 80
"""The least side of a window's square, which keeps some surroundings. A followed actor's may be half of it."""
MOST_ROWS = 2160


@dataclass(frozen=True)
class Square:
    x: float = 0.5
    y: float = 0.5
    """Its centre, as fractions of the region."""
    side: float = CENTRE_CROP
    """As a share of the region's short side."""


def framed(view: View, memory: int, pictures: Iterable[tuple[float, Pixels]]) -> Iterator[Frame]:
    """Each picture's frame, guided by the `memory` pictures around it; or before it, if the view is `causal`."""
    framer = Framer(view, memory=memory)
    if view.causal:
        yield from (framer.follow(time_s, picture) for time_s, picture in pictures)
        return
    waiting: deque[tuple[float, Pixels, bool]] = deque()
    for time_s, picture in pictures:
        waiting.append((time_s, picture, framer.observe(picture)))
        if len(waiting) > memory // 2:
            yield framer.cut(*waiting.popleft())
    yield from (framer.cut(*each) for each in waiting)


class Framer:
    """Cuts one view out of a stream's pictures, guided by the motion among the latest `memory` of them."""

    def __init__(self, view: View, *, memory: int) -> None:
        self.view = view
        self._thumbnails: deque[Pixels] = deque(maxlen=memory)
        self._changes: deque[Change] = deque(maxlen=max(memory // 2 if view.causal else memory - 1, 1))
        self._grey: Pixels | None = None
        """Of the last picture in which something moved, so that slow change adds up."""
        self._tracker = Tracker()
        self._square = Square()
        self._fixed = False
        self._activity = 0.0
        self._subject: Region | None = None
        self._aimed = True

    @property
    def short_side(self) -> int:
        """How large whole pictures must be for the closest crop of the region to stay sharp."""
        if self.view.square:
            return MOST_ROWS if self.view.actors else MOST_ROWS // 2
        x0, y0, x1, y1 = self.view.region
        return round(self.view.size / min(x1 - x0, y1 - y0))

    def observe(self, picture: Pixels) -> bool:
        """Take note of a picture, and say whether anything moved in it."""
        grey = grey_of(self._region(picture))
        self._aimed = False
        if self._grey is None or self._grey.shape != grey.shape:
            self._thumbnails.clear()
            self._changes.clear()
            self._square, self._subject = Square(), None
        else:
            change = compare(self._grey, grey)
            moved = not change.fixed or bool(_actors_in(change.mask))
            self._changes.append(change if moved else Change(np.zeros_like(grey), fixed=True))
            if not moved and abs(cv2.mean(grey)[0] - cv2.mean(self._grey)[0]) < THUMBNAIL_CHANGE:
                return False
        self._grey = grey
        self._thumbnails.append(_thumbnail_of(grey))
        return True

    def follow(self, time_s: float, picture: Pixels) -> Frame:
        """The next frame of a stream."""
        if self.view.actors:
            return self._follow_actors(time_s, self._region(picture))
        return self.cut(time_s, picture, self.observe(picture))

    def cut(self, time_s: float, picture: Pixels, moved: bool = True) -> Frame:
        part = self._region(picture)
        if not self._aimed:
            self._aim(min(part.shape[:2]))
        if self.view.square:
            crop, box = self._crop(part, self._square)
            crop = _scaled(crop, self.view.size)
        else:
            crop, box = np.ascontiguousarray(shrink(part, self.view.size)), self.view.region
        return Frame(time_s, crop, box, moved, self._fixed, self._activity, self._subject)

    def _aim(self, short_side: int) -> None:
        """Choose the square. Without motion it stays where it was."""
        self._aimed = True
        steady = [change.mask for change in self._changes if change.fixed]
        needed = (
            0.3 if self._fixed and self.view.causal else 0.6
        )  # a lorry that fills the view has not moved the camera
        self._fixed = len(steady) > needed * len(self._changes)
        masks = steady if self._fixed else [change.mask for change in self._changes]
        blobs = _actors_in(np.bitwise_or.reduce(masks)) if masks else []
        self._activity = sum(blob.pixels for blob in blobs) / masks[0].size if blobs else 0.0
        if not self._fixed:
            self._subject = None
        elif not blobs:
            return
        else:
            rows, columns = masks[0].shape
            box = _main_actor(blobs)
            subject = within(self.view.region, box, columns, rows)
            if self._subject and is_part(subject, self._subject):
                return  # someone has come to rest, and only a hand moves
            self._subject = subject
            side = max(ACTOR_MARGIN * longer_side(box) / min(rows, columns), FEWEST_PIXELS / short_side)
            if side < SMALL_ACTOR:
                x, y = centre(box)
                self._square = Square(x / columns, y / rows, side)
                return
        moving = np.ptp(self._thumbnails, axis=0) > THUMBNAIL_CHANGE
        if moving.sum() >= MIN_MOVING_PIXELS:
            self._square = _square_around(moving)

    def _follow_actors(self, time_s: float, part: Pixels) -> Frame:
        grey = grey_of(part)
        tracks = self._tracker.push(time_s, grey)
        actors = tuple(self._actor(track, time_s, part, grey) for track in tracks)
        frame = Frame(time_s, grey[:0, :0], self.view.region, fixed=self._tracker.fixed, actors=actors)
        return replace(frame, moved=any(actor.moving for actor in actors))

    def _actor(self, track: Track, time_s: float, part: Pixels, grey: Pixels) -> Actor:
        rows, columns = grey.shape
        actor = Actor(track.id, within(self.view.region, track.box, columns, rows), track.born_s, track.travelled)
        if not (track.moving or track.disturbed):
            return actor
        x, y = centre(track.box)
        side = max(ACTOR_MARGIN * track.size / min(rows, columns), FEWEST_PIXELS / 2 / min(part.shape[:2]))
        crop, box = self._crop(part, Square(x / columns, y / rows, min(side, 1)))
        crop = _scaled(crop, self.view.size) if len(crop) > self.view.size else crop.copy()
        if track.moving is None:
            return replace(actor, moving=Frame(time_s, crop, box, False, self._tracker.fixed, 0))
        activity = track.moving.pixels / (min(side, 1) * min(rows, columns)) ** 2
        moving = within(self.view.region, track.moving.box, columns, rows)
        return replace(actor, moving=Frame(time_s, crop, box, True, self._tracker.fixed, activity, moving))

    def _crop(self, part: Pixels, square: Square) -> tuple[Pixels, Region]:
        height, width = part.shape[:2]
        side = max(round(square.side * min(height, width)), 1)
        left = int(min(max(square.x * width - side / 2, 0), width - side))
        top = int(min(max(square.y * height - side / 2, 0), height - side))
        box = within(self.view.region, (left, top, left + side, top + side), width, height)
        return part[top : top + side, left : left + side], box

    def _region(self, picture: Pixels) -> Pixels:
        height, width = picture.shape[:2]
        x0, y0, x1, y1 = self.view.region
        return picture[int(y0 * height) : int(np.ceil(y1 * height)), int(x0 * width) : int(np.ceil(x1 * width))]


def _scaled(square: Pixels, size: int) -> Pixels:
    """Averaging areas is quick only for whole factors, so a large square is first brought to one."""
    if len(square) > 1.5 * size:
        factor = 2 if len(square) < 5 * size else 4
        square = np.asarray(cv2.resize(square, (factor * size, factor * size), interpolation=cv2.INTER_LINEAR))
    return resize(square, size, size)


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
    left, right = _extent(moving.sum(axis=0))
    top, bottom = _extent(moving.sum(axis=1))
    x, y = (left + right) / 2, (top + bottom) / 2
    extent = max(right - left, bottom - top) / short
    off_centre = max(abs(x - width / 2), abs(y - height / 2)) / short
    if off_centre < 0.2:
        return Square()
    return Square(x / width, y / height, float(np.clip(extent * MARGIN, CLOSEST_CROP, CENTRE_CROP)))


def _extent(counts: np.ndarray) -> tuple[int, int]:
    """The range that holds the bulk of the motion, leaving out strays such as a burnt-in clock."""
    low, high = np.searchsorted(counts.cumsum(), counts.sum() * np.array([0.05, 0.95]))
    return int(low), int(high) + 1
