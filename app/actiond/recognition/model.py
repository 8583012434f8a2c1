"""What every model is: a frame encoder, run once per sampled frame, and a scorer of windows of its features."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from actiond.arrays import Floats
from actiond.errors import InvalidError
from actiond.video.frames import WHOLE, Region, View
from actiond.weights.cards import Card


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


class Model(ABC):
    """A loaded model. Its methods, encoders and scorers run on worker threads, several at once."""

    stateful = False
    """Whether an encoder remembers earlier frames, and so must get a stream's frames in order."""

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

    @abstractmethod
    def score(self, window: Window) -> Scores:
        """Score the card's labels."""

    def scorer(self, labels: Sequence[str] | None = None) -> Scorer:
        """A scorer for the card's labels, or for a user's own if the model can read text."""
        if labels:
            raise InvalidError(f"{self.card.name} has fixed labels. Leave out labels, or use the vtn model.")
        return Scorer(self.card.labels, self.score)


@dataclass(frozen=True)
class Recipe:
    """What a family's `build` starts from."""

    card: Card
    sources: dict[str, Path]
    """The card's published files, checked, by base name."""
    weights: Path | None


def open_session(path: Path) -> onnxruntime.InferenceSession:
    """A session that computes on its caller's thread, so that all workers share one copy of the weights."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    # Without VNNI, x86 saturates in uint8 x int8 products; there, and only there, this switches to uint8 weights.
    options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
