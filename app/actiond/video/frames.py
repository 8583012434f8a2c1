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
    causal: bool = False
    """Frame each picture as a live stream would, knowing only those before it."""
    actors: bool = False
    """Give a crop of each actor instead of one picture. It needs `causal`."""
    others: int = 0
    """Where a clip is read as one window: how many more spots of a fixed camera to cut out, beside its main actor."""
    scenery: bool = False
    """Keep the surroundings even of a small actor, as for a moving camera."""


@dataclass(frozen=True)
class Frame:
    time_s: float
    picture: Pixels
    """Upright, `(height, width, rgb)`."""
    box: Region = WHOLE
    """The part of the video's picture that this shows."""
    moved: bool = True
    """False if it shows the same as the frame before it."""
    fixed: bool = False
    """Whether the camera is known to stand still."""
    activity: float | None = None
    """The share of the region that moves in the window around it; None if that was not measured."""
    subject: Region | None = None
    """On a fixed camera, where the main actor is or was last seen."""
    actors: "tuple[Actor, ...]" = ()
    """Only in a view of actors, whose own picture is empty."""
    others: "tuple[Frame, ...]" = ()
    """The further spots that the view asks for. Frames that are given out together have the same ones."""
    mirrored: bool = False
    """Whether `picture` was flipped left to right."""
    cut_s: float | None = None
    """In edited footage: if there was a cut since the frame before, when it most likely was."""


@dataclass(frozen=True)
class Actor:
    """Something that moves before a fixed camera, or did and is still there."""

    id: int
    box: Region
    since_s: float
    travelled: bool
    """Whether it has left the place where it was first seen."""
    moving: Frame | None = None
    """If it moves in this frame: a square around it at the source's resolution, up to the view's size. That frame's
    `subject` is the part that moves, and its `activity` the share of the square that does."""


@dataclass(frozen=True)
class Poses:
    """Stands in for a frame when a user runs their own pose model."""

    time_s: float
    people: list[Floats]
    """Each is `(17 or 33 joints, 3)`, in COCO or BlazePose order: x and y as fractions, and visibility."""
    aspect: float
    """The picture's width over its height."""
    moved: bool = True
