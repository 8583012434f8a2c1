"""What every model is: a frame encoder, run once per sampled frame, and a scorer of windows of its features.

What only some models can do is an interface of its own, which callers test for with `isinstance`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Literal, TypeAlias

from typing_extensions import TypeVar

from actiond.core.arrays import Floats
from actiond.core.errors import InvalidError
from actiond.models.cards import Card, Manifest
from actiond.models.scores import PersonScores, Scores
from actiond.video.frames import Frame, Poses

F = TypeVar("F", default=Any)
"""What a family keeps of one frame. Code that only passes it on leaves it unnamed."""
C = TypeVar("C", bound=Manifest, default=Card)

STILL_PRESENCE = 0.3
"""The most that stillness alone may scale presence down to: too little to start an event, enough to keep one open."""


@dataclass(frozen=True)
class Encoded(Generic[F]):
    time_s: float
    features: F
    frame: Frame | Poses | None = None
    """What was encoded, with what framing learnt of it. One that shares another's features still has its own."""


Window: TypeAlias = Sequence[Encoded[F]]
"""From one frame to the card's `frames`, in time order."""
Encoder: TypeAlias = Callable[[Sequence[Frame]], Sequence[F]]
KeypointEncoder: TypeAlias = Callable[[Sequence[Poses]], Sequence[F]]


@dataclass(frozen=True)
class Scorer:
    labels: Sequence[str]
    score: Callable[[Window], Scores]
    sliding: Callable[[Window], Scores] | None = field(default=None, kw_only=True)
    """Takes the place of `score` for windows that slide over a stream, if that can be done more cheaply."""


@dataclass(frozen=True)
class Part:
    """A run of values in a window's description, and how a taught model is to weigh it."""

    size: int
    kind: Literal["look", "change", "measures", "activity"]
    """`look` matters by its direction, `change` by its size too, `measures` have units of their own, and `activity`
    is one number that is near zero when nothing moves."""
    weight: float = 1


class Model(ABC, Generic[F]):
    """A loaded model. Its methods, encoders and scorers run on the pool's threads, several at once."""

    stateful = False
    """Whether an encoder remembers earlier frames, and so must get a stream's frames in order."""

    def __init__(self, card: Card) -> None:
        self.card = card

    @abstractmethod
    def encoder(self) -> Encoder[F]:
        """An encoder for one stream."""

    @abstractmethod
    def score(self, window: Window[F]) -> Scores:
        """Score the card's labels."""

    def scorer(self) -> Scorer:
        return Scorer(self.card.labels, self.score)


class Teachable(Model[F]):
    """A model that users can teach their own labels on."""

    parts: Sequence[Part] = ()
    """The layout of `describe`'s vector; by default it is all one `look`."""

    @abstractmethod
    def describe(self, window: Window[F]) -> Floats | None:
        """One vector for the window, for a taught model to learn from; None if there is nothing to see."""


class FollowsPeople(Model[F]):
    """A model that works on poses, and so can take keypoints and answer for each person."""

    @abstractmethod
    def keypoint_encoder(self) -> KeypointEncoder[F]:
        """An encoder for one stream of a user's own poses."""

    @abstractmethod
    def each_person(self, window: Window[F], judge: Callable[[Window[F]], Scores]) -> list[PersonScores]:
        """Each person, scored by `judge` on the window narrowed to that person."""


class ReadsText(Model[F]):
    """A model that compares video with any text."""

    @abstractmethod
    def name_directions(self, labels: Sequence[str]) -> Floats:
        """For each label, what its name suggests that a description's first part looks like."""


class TellsScenes(Model[F]):
    """A model that is at its best on whole scenes, and can tell them apart."""

    @abstractmethod
    def looks(self, window: Window[F]) -> Floats:
        """A unit vector for each frame."""


def encoder_for(model: Model[F], *, keypoints: bool) -> Callable[[Sequence[Any]], Sequence[F]]:
    """An encoder of `Poses` if the input is `keypoints`, and otherwise of `Frame`s."""
    if not keypoints:
        return model.encoder()
    if not isinstance(model, FollowsPeople):
        raise InvalidError(f"{model.card.name} needs pictures. Send video, or use the skeleton-gcn model.")
    return model.keypoint_encoder()


@dataclass(frozen=True)
class Recipe(Generic[C]):
    """What a family's `build` starts from."""

    card: C
    sources: dict[str, Path]
    """The card's published files, checked, by base name."""
    weights: Path | None
