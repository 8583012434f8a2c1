"""Cut what a model is shown out of a video's pictures."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from actiond.core.arrays import Pixels
from actiond.core.regions import Region, centre, within
from actiond.video.aiming import ACTOR_MARGIN, Aimer, Square
from actiond.video.changes import grey_of
from actiond.video.frames import Actor, Frame, View
from actiond.video.picture import resize, shrink
from actiond.video.tracking import Track, Tracker

MOST_ROWS = 2160
FEWEST_ACTOR_PIXELS = 40
"""The least side of a followed actor's square."""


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
        self._aimer = Aimer(view, memory)
        self._tracker = Tracker()

    @property
    def short_side(self) -> int:
        """How large whole pictures must be for the closest crop of the region to stay sharp."""
        if self.view.square:
            return MOST_ROWS if self.view.actors else MOST_ROWS // 2
        x0, y0, x1, y1 = self.view.region
        return round(self.view.size / min(x1 - x0, y1 - y0))

    def observe(self, picture: Pixels) -> bool:
        """Take note of a picture, and say whether anything moved in it."""
        return self._aimer.observe(grey_of(self._region(picture)))

    def follow(self, time_s: float, picture: Pixels) -> Frame:
        """The next frame of a stream."""
        if self.view.actors:
            return self._follow_actors(time_s, self._region(picture))
        return self.cut(time_s, picture, self.observe(picture))

    def cut(self, time_s: float, picture: Pixels, moved: bool = True) -> Frame:
        part = self._region(picture)
        aim = self._aimer.aim(min(part.shape[:2]))
        if self.view.square:
            crop, box = self._crop(part, aim.square)
            crop = _scaled(crop, self.view.size)
        else:
            crop, box = np.ascontiguousarray(shrink(part, self.view.size)), self.view.region
        return Frame(time_s, crop, box, moved, aim.fixed, aim.activity, aim.subject)

    def cut_together(self, pictures: Sequence[tuple[float, Pixels]]) -> list[Frame]:
        """Pictures of one window, in the same squares."""
        for _, picture in pictures:
            self.observe(picture)
        if not pictures:
            return []
        squares = self._aimer.other_squares(min(self._region(pictures[0][1]).shape[:2]))
        frames = []
        for time_s, picture in pictures:
            frame = self.cut(time_s, picture)
            others = []
            for square in squares:
                crop, box = self._crop(self._region(picture), square)
                others.append(replace(frame, picture=_scaled(crop, self.view.size), box=box, subject=box))
            frames.append(replace(frame, others=tuple(others)))
        return frames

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
        side = max(ACTOR_MARGIN * track.size / min(rows, columns), FEWEST_ACTOR_PIXELS / min(part.shape[:2]))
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
