"""Follow what moves before a fixed camera, and remember where it stopped.

Boxes here are in the pixels of `grey_of`'s picture.
"""

import itertools
import math
from dataclasses import dataclass

import cv2
import numpy as np

from actiond.core.arrays import Pixels
from actiond.core.regions import Region, area, centre, gap, is_part, longer_side, overlap, union
from actiond.video.changes import CHANGE, Blob, blobs_in, compare, could_be_overlay

MOST_ACTIVE, MOST_RESTING = 14, 6
"""Each kind has its own room, so that flickering leaves cannot push out someone who lies still."""
PAUSE_S = 1.0
"""A track that has not moved for this long is at rest."""
SHRINK_S = 3.0
"""How slowly a track forgets its size, so that a crop still holds the whole body when only a hand moves."""
GLARE = 215
"""The grey level of flames, lamps and burnt-in text."""
STRONG_SHARE = 0.04
"""With this much of its box moving, it is the whole actor that moves."""
LEAST_LEFT = 0.08
"""With less of its box than this unlike the empty scene, a track at rest has gone."""

_NEIGHBOURS = np.ones((5, 5), np.uint8)


@dataclass
class Track:
    id: int
    box: Region
    origin: Region
    born_s: float
    moved_s: float
    size: float
    moving: Blob | None = None
    """The part that moved in the latest picture."""
    sightings: int = 1
    glaring: int = 0
    """In how many sightings most of what changed was nearly white."""
    travelled: bool = False
    disturbed: bool = False
    """Whether anything changed within its box in the latest picture, even if that belongs to another."""

    def follow(self, blob: Blob, box: Region, time_s: float) -> None:
        self.box = box
        fading = math.exp(-min(time_s - self.moved_s, 0.25) / SHRINK_S)
        self.size = max(longer_side(self.box), self.size * fading)
        self.moving = blob
        self.moved_s = time_s
        self.sightings += 1
        distance = math.dist(centre(self.box), centre(self.origin))
        self.travelled = self.travelled or (distance > 0.6 * self.size and not overlap(self.box, self.origin))


class Tracker:
    """The tracks of one stream. It needs four pictures a second or more."""

    def __init__(self) -> None:
        self._tracks: list[Track] = []
        self._ids = itertools.count(1)
        self._recent: Pixels = np.zeros((0, 0), np.uint8)
        """What each pixel showed when it last changed, so that slow movement adds up."""
        self._empty = self._recent
        """The scene as it was before each track came."""
        self.fixed = True
        self._upset = False

    def push(self, time_s: float, grey: Pixels) -> list[Track]:
        """The actors in the next picture. While the camera moves, the whole picture is the one actor."""
        if grey.shape != self._recent.shape:
            self._tracks = []
            self._recent, self._empty = grey.copy(), grey.copy()
        change = compare(self._recent, grey)
        # One upset picture is the light, or the switch to infrared.
        self.fixed = change.fixed or not self._upset
        self._upset = not change.fixed
        rows, columns = grey.shape
        if change.fixed:
            blobs = blobs_in(change.mask)
        else:
            blobs = [] if self.fixed else [Blob((0, 0, columns, rows), cv2.countNonZero(change.mask))]
        self._assign(blobs, time_s, grey)
        for track in self._tracks:
            track.disturbed = not change.fixed or cv2.mean(change.mask[_slices(track.box)])[0] > 0.02
            if track.moving and not track.travelled:
                track.glaring += self._glares(track.moving.box, change.mask, grey)
        self._forget(time_s, grey)
        self._learn(grey, change.mask if change.fixed and not change.shaken else np.ones_like(grey))
        return [track for track in self._tracks if _is_actor(track, rows)]

    def _assign(self, blobs: list[Blob], time_s: float, grey: Pixels) -> None:
        for track in self._tracks:
            track.moving = None
        claimed: dict[int, tuple[Track, Blob]] = {}
        strangers = []
        for blob in blobs:
            nearest = max(self._tracks, key=lambda track: _claim(track, blob, time_s), default=None)
            if nearest is None or not _claim(nearest, blob, time_s):
                strangers.append(blob)
            elif nearest.id not in claimed:
                claimed[nearest.id] = nearest, blob
            elif overlap(blob.box, nearest.box) > 0.5 * area(blob.box) and _is_near(blob, claimed[nearest.id][1]):
                main = claimed[nearest.id][1]
                claimed[nearest.id] = nearest, Blob(union(main.box, blob.box), main.pixels + blob.pixels)
            else:
                strangers.append(blob)
        for track, blob in claimed.values():
            track.follow(blob, self._body(track, blob, grey), time_s)
        for blob in strangers:
            self._tracks.append(Track(next(self._ids), blob.box, blob.box, time_s, time_s, longer_side(blob.box), blob))

    def _body(self, track: Track, blob: Blob, grey: Pixels) -> Region:
        """The track's new box. If only a part of it moves, the rest is what still differs from the empty scene."""
        if not is_part(blob.box, track.box) or blob.pixels > STRONG_SHARE * area(track.box):
            return blob.box
        rows, columns = _slices(track.box)
        standing = blobs_in(self._unlike_empty(track.box, grey))
        if not standing:
            return blob.box
        left, top, right, bottom = standing[0].box
        rest = columns.start + left, rows.start + top, columns.start + right, rows.start + bottom
        return union(blob.box, rest) if gap(blob.box, rest) < 0.2 * longer_side(rest) else blob.box

    def _unlike_empty(self, box: Region, grey: Pixels) -> Pixels:
        part = _slices(box)
        return np.asarray((cv2.absdiff(grey[part], self._empty[part]) > 2 * CHANGE).view(np.uint8))

    def _glares(self, box: Region, mask: Pixels, grey: Pixels) -> bool:
        """Whether small bright shapes come and go here. A dark figure before a white wall is not that."""
        part = _slices(box)
        brightest = np.maximum(grey[part], self._recent[part])[mask[part] > 0]
        return bool(brightest.size and np.median(brightest) > GLARE > 1.2 * grey.mean())

    def _forget(self, time_s: float, grey: Pixels) -> None:
        moving = [track for track in self._tracks if track.moving]
        kept = [track for track in self._tracks if track.moving or self._is_still_there(track, moving, time_s, grey)]
        kept.sort(key=lambda track: -track.size * (2 if track.travelled else 1))
        active = [track for track in kept if time_s - track.moved_s < PAUSE_S]
        resting = [track for track in kept if time_s - track.moved_s >= PAUSE_S]
        self._tracks = active[:MOST_ACTIVE] + resting[:MOST_RESTING]

    def _is_still_there(self, track: Track, moving: list[Track], time_s: float, grey: Pixels) -> bool:
        paused_s = time_s - track.moved_s
        is_fragment = not track.travelled and any(
            track.size < 0.4 * other.size and is_part(track.box, other.box) for other in moving
        )
        if is_fragment:
            return False
        if paused_s < PAUSE_S and any(overlap(track.box, other.box) > 0.6 * area(track.box) for other in moving):
            return False  # it has joined another
        if track.sightings < 3:
            return paused_s < PAUSE_S
        if not track.travelled:
            return True  # it may have been there from the start, so the empty scene is not known
        return bool(self._unlike_empty(track.box, grey).mean() > LEAST_LEFT)

    def _learn(self, grey: Pixels, changed: Pixels) -> None:
        self._recent = np.asarray(cv2.addWeighted(self._recent, 0.7, grey, 0.3, 0))
        cv2.copyTo(grey, cv2.dilate(changed, _NEIGHBOURS), self._recent)
        empty = grey.copy()
        for track in self._tracks:
            part = _slices(track.box, margin=0.15 * track.size)
            empty[part] = self._empty[part]
        self._empty = empty


def _claim(track: Track, blob: Blob, time_s: float) -> float:
    """How strongly a blob belongs to a track. Someone walking past does not carry off someone at rest."""
    distance = gap(track.box, blob.box)
    if distance > track.size:
        return 0
    shared = overlap(track.box, blob.box)
    likeness = shared / (area(track.box) + area(blob.box) - shared)
    if time_s - track.moved_s > PAUSE_S:
        return 0.2 * likeness
    reach = 0.4 * min(track.size, longer_side(blob.box))
    return likeness + 0.2 * max(1 - distance / reach, 0)


def _is_near(blob: Blob, main: Blob) -> bool:
    return gap(blob.box, main.box) < max(longer_side(main.box), longer_side(blob.box))


def _is_actor(track: Track, rows: int) -> bool:
    if track.sightings < 2:
        return False
    if could_be_overlay(union(track.box, track.origin), rows):
        return track.travelled and not track.glaring
    return track.travelled or track.glaring < 0.6 * track.sightings


def _slices(box: Region, margin: float = 0) -> tuple[slice, slice]:
    left, top, right, bottom = box
    rows = slice(max(round(top - margin), 0), round(bottom + margin))
    columns = slice(max(round(left - margin), 0), round(right + margin))
    return rows, columns
