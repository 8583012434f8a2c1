"""What a model says about one window."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from actiond.core.arrays import Floats
from actiond.core.regions import Region


@dataclass(frozen=True)
class Scores:
    probabilities: Floats
    """One per label, summing to 1. They compare labels and do not detect."""
    confidences: Floats
    """One per label, from 0 to 1: how likely it is to be happening, whatever other labels were asked for."""
    people: "Sequence[PersonScores] | None" = None
    """Only from models that follow people."""
    certainty: float = 0
    """From 0 to 1: how unlikely it is that more frames would change the answer."""
    actors: "Sequence[ActorScores] | None" = None
    """Where things happen, on a fixed camera. Each label's confidence is then the highest among them."""

    @classmethod
    def among(
        cls,
        probabilities: Floats,
        presence: float,
        people: "Sequence[PersonScores] | None" = None,
        certainty: float = 0,
    ) -> "Scores":
        """For a fixed set of rival labels: the best one's confidence is `presence`, and the others have less."""
        confidences = np.asarray(presence * probabilities / probabilities.max())
        return cls(probabilities, confidences, people, certainty)

    @property
    def best(self) -> int:
        return int(self.probabilities.argmax())

    @property
    def presence(self) -> float:
        """How likely it is that something the model knows is happening."""
        return float(self.confidences.max())

    def at(self, box: Region) -> "Scores":
        """The same scores, as those of a single actor."""
        return replace(self, actors=[ActorScores(box, self.confidences)])

    def actor_doing(self, label: int) -> "ActorScores | None":
        return max(self.actors or (), key=lambda actor: actor.confidences[label], default=None)


@dataclass(frozen=True)
class ActorScores:
    box: Region
    confidences: Floats
    since_s: Floats | None = None
    """For each label, from when it has been seen, if the model keeps track of that."""


@dataclass(frozen=True)
class PersonScores:
    id: int
    box: Region
    scores: Scores
    keypoints: Floats
    """`(joints, 3)` in the latest frame: x and y as fractions of the upright picture, and visibility."""
