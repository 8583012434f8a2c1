"""What every model is: a frame encoder, run once per sampled frame, and a scorer of windows of its features."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from actiond.arrays import Floats
from actiond.errors import InvalidError
from actiond.video.frames import WHOLE, Region, View
from actiond.weights.cards import Card

STILL_PRESENCE = 0.3
"""The most that stillness alone may scale presence down to: too little to start an event, enough to keep one open."""


@dataclass(frozen=True)
class Encoded:
    time_s: float
    features: Any
    """Whatever the model's own scorer expects."""


Window = Sequence[Encoded]
"""From one frame to the card's `frames`, in time order."""


@dataclass(frozen=True)
class Scores:
    probabilities: Floats
    """One per label, summing to 1. They compare labels and do not detect."""
    presence: float
    """From 0 to 1: how likely it is that something the model knows is happening."""
    people: "Sequence[PersonScores] | None" = None
    """Only from models that follow people."""
    certainty: float = 0
    """From 0 to 1: how unlikely it is that more frames would change the answer."""

    @property
    def best(self) -> int:
        return int(self.probabilities.argmax())

    @property
    def confidences(self) -> Floats:
        """For each label, how likely it is to be happening: `presence` for the best, less for the others."""
        return np.asarray(self.presence * self.probabilities / self.probabilities.max())


@dataclass(frozen=True)
class PersonScores:
    id: int
    box: Region
    scores: Scores
    keypoints: Floats
    """`(joints, 3)` in the latest frame: x and y as fractions of the upright picture, and visibility."""


@dataclass(frozen=True)
class Scorer:
    labels: Sequence[str]
    score: Callable[[Window], Scores]


Encoder = Callable[[Sequence[Any]], Sequence[Any]]
"""Gives one item of features for each `Frame`, or for each `Poses` if it came from `keypoint_encoder`."""


@dataclass(frozen=True)
class Part:
    """A run of values in a window's description, and how a taught model is to weigh it."""

    size: int
    kind: Literal["look", "change", "measures", "activity"]
    """`look` matters by its direction, `change` by its size too, `measures` have units of their own, and `activity`
    is one number that is near zero when nothing moves."""
    weight: float = 1


class Model(ABC):
    """A loaded model. Its methods, encoders and scorers run on worker threads, several at once."""

    stateful = False
    """Whether an encoder remembers earlier frames, and so must get a stream's frames in order."""
    looks: Callable[[Window], Floats] | None = None
    """A unit vector for each frame, if the model is at its best on whole scenes and they can be told apart by it."""
    parts: Sequence[Part] = ()
    """The layout of `describe`'s vector; by default it is all one `look`."""

    def __init__(self, card: Card) -> None:
        self.card = card

    def view(self, region: Region = WHOLE) -> View:
        return View(self.card.sampling.size, self.card.sampling.square, region)

    @abstractmethod
    def encoder(self) -> Encoder:
        """An encoder for one stream."""

    def keypoint_encoder(self) -> Encoder:
        raise InvalidError(f"{self.card.name} needs pictures. Send video, or use the skeleton-gcn model.")

    def describe(self, window: Window) -> Floats | None:
        """One vector for the window, for a taught model to learn from; None if there is nothing to see."""
        raise InvalidError(f"{self.card.name} cannot be taught. Teach on vtn or skeleton-gcn.")

    def each_person(self, window: Window, judge: Callable[[Window], Scores]) -> list[PersonScores] | None:
        """If the model follows people: each of them, scored by `judge` on the window narrowed to that person."""
        return None

    def name_directions(self, labels: Sequence[str]) -> Floats | None:
        """For each label, what its name suggests that a description's first part looks like, if names mean anything."""
        return None

    @abstractmethod
    def score(self, window: Window) -> Scores:
        """Score the card's labels."""

    def scorer(self, labels: Sequence[str] | None = None) -> Scorer:
        """A scorer for the card's labels, or for a user's own if the model can read text."""
        self.card.check_labels(labels)
        return Scorer(self.card.labels, self.score)


@dataclass(frozen=True)
class Recipe:
    """What a family's `build` starts from."""

    card: Card
    sources: dict[str, Path]
    """The card's published files, checked, by base name."""
    weights: Path | None
