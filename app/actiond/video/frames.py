"""The values that decoders hand to the rest of the service."""

from dataclasses import dataclass

from actiond.core.arrays import Floats, Pixels
from actiond.core.regions import WHOLE, Region


@dataclass(frozen=True)
class View:
    """How a model wants to see a picture."""

    size: int
    """The side of the square, or the most that the short side may be when `square` is false."""
    square: bool = True
    """Cut a square where the motion is, or keep the whole region."""
    region: Region = WHOLE


@dataclass(frozen=True)
class Frame:
    time_s: float
    picture: Pixels
    """Upright, `(height, width, rgb)`."""
    box: Region = WHOLE
    """The part of the video's picture that this shows."""


@dataclass(frozen=True)
class Poses:
    """Stands in for a frame when a user runs their own pose model."""

    time_s: float
    people: list[Floats]
    """Each is `(17 or 33 joints, 3)`, in COCO or BlazePose order: x and y as fractions, and visibility."""
    aspect: float
    """The picture's width over its height."""
