"""A look: the pictures that stand for some seconds of a scene, or of one actor in it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np

from actiond.core.arrays import Pixels
from actiond.core.regions import Region
from actiond.video.frame_files import to_jpeg
from actiond.video.frames import Frame
from actiond.video.picture import resize, shrink

T = TypeVar("T")

FRAME_SIDE = 224
THUMBNAIL_SIDE, THUMBNAIL_QUALITY = 135, 60
BLACK, BAR_STEP, WIDEST_BAR = 10, 4, 0.38


class Detail(NamedTuple):
    """How closely to look."""

    side: int
    """Of the one picture that SigLIP sees."""
    frames: int
    """How many X-CLIP sees."""

    @property
    def cost_ms(self) -> int:
        """On the processor that the budgets were set on. Only the ratios matter."""
        return {224: 69, 160: 35}[self.side] + 20 * self.frames


DETAILS = (Detail(224, 6), Detail(224, 4), Detail(224, 2), Detail(160, 2), Detail(160, 1))
"""From the closest to the cheapest."""


@dataclass(frozen=True)
class Look:
    start_s: float
    end_s: float
    picture: Pixels
    """A square, at the size that SigLIP is to see it."""
    frames: list[Frame]
    thumbnail: bytes
    box: Region | None = None
    """Where the actor is, if it is of one."""
    is_setting: bool = False
    """Whether it is of a fixed camera's whole view."""
    follows_cut: bool = False

    @classmethod
    def at(
        cls, span: tuple[float, float], picture: Pixels, frames: Sequence[Frame], side: int, box: Region | None = None
    ) -> "Look":
        """`picture` and `frames` may be of any size. Every second frame is mirrored, as X-CLIP likes."""
        sized = []
        for number, frame in enumerate(frames):
            square = resize(frame.picture, FRAME_SIDE, FRAME_SIDE)
            sized.append(replace(frame, picture=square[:, ::-1] if number % 2 else square))
        thumbnail = to_jpeg(shrink(picture, THUMBNAIL_SIDE), THUMBNAIL_QUALITY)
        return cls(*span, resize(picture, side, side), sized, thumbnail, box)


@dataclass(frozen=True)
class SameSetting:
    """A fixed camera's view is still what its latest look showed."""

    start_s: float
    end_s: float


def within_bars(pictures: Sequence[Pixels]) -> tuple[slice, slice]:
    """The rows and columns between any black bars, on which a small look would waste its pixels."""
    if len({picture.shape for picture in pictures}) > 1:
        return slice(None), slice(None)
    is_lit = np.max([picture[::BAR_STEP, ::BAR_STEP, 1] for picture in pictures], axis=0) > BLACK

    def between(lit: np.ndarray, length: int) -> slice:
        bar = BAR_STEP * int(min(lit.argmax(), lit[::-1].argmax()))  # bars are equal, and a night's shadows are not
        return slice(bar, length - bar) if bar < WIDEST_BAR * length else slice(None)

    height, width = pictures[0].shape[:2]
    return between(is_lit.any(axis=1), height), between(is_lit.any(axis=0), width)


def evenly(items: Sequence[T], count: int) -> list[T]:
    """The middle item of each of `count` equal runs; all of them if there are no more."""
    count = min(count, len(items))
    return [items[(2 * run + 1) * len(items) // (2 * count)] for run in range(count)]


def runs_of(items: Sequence[T], count: int) -> list[Sequence[T]]:
    """`items` in `count` runs of about equal length, none of them empty."""
    count = min(count, len(items))
    return [items[run * len(items) // count : (run + 1) * len(items) // count] for run in range(count)]
