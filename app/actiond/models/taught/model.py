"""A head taught from examples, on another model's encoder. It has no graphs of its own, so nothing to build."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from actiond.core.arrays import Floats, sigmoid
from actiond.core.errors import InvalidError
from actiond.models.base import STILL_PRESENCE, Encoder, F, FollowsPeople, KeypointEncoder, Model, Teachable, Window
from actiond.models.cards import Card
from actiond.models.familiarity import feature_space
from actiond.models.scores import PersonScores, Scores
from actiond.models.shots import shot_of
from actiond.models.taught.head import STILL, Head, activity, looks


def attach(card: Card, weights: bytes, base: Model) -> Model:
    if not isinstance(base, Teachable):
        raise InvalidError(f"{card.name} is taught on {base.card.name}, which cannot be taught.")
    taught = Taught(card, Head.from_bytes(weights), base)
    return TaughtOnPeople(taught, base) if isinstance(base, FollowsPeople) else taught


class Taught(Model[F]):
    def __init__(self, card: Card, head: Head, base: Teachable[F]) -> None:
        super().__init__(card)
        self._head = head
        self._base = base
        self.stateful = base.stateful
        space = feature_space(base.card.name)
        self._familiarity = head.familiarity(space) if space and head.least_margin.size else None

    def encoder(self) -> Encoder[F]:
        return self._base.encoder()

    def score(self, window: Window[F]) -> Scores:
        count = len(self.card.labels)
        description = self._base.describe(window)
        if description is None:
            return Scores.among(np.full(count, 1 / count), 0)
        probabilities, presence = self._head.judge(description, self._base.parts, count)
        best = int(probabilities.argmax())
        presence = min(presence, self._familiar(description, best))
        return Scores.among(probabilities, presence * self._moving(description, best, window))

    def _familiar(self, description: Floats, label: int) -> float:
        if self._familiarity is None:
            return 1
        look = looks(description, self._base.parts)
        log_odds = self._familiarity.log_odds(look, label, self._head.least_margin[label])
        return float(sigmoid(np.array(log_odds)))

    def _moving(self, description: Floats, label: int, window: Window[F]) -> float:
        """1, unless the label's examples moved and this window does not."""
        least = self._head.least_activity[label]
        if activity(description, self._base.parts) < least:
            return STILL_PRESENCE
        return shot_of(window).movement_factor() if least > STILL / 2 else 1


class TaughtOnPeople(FollowsPeople[F]):
    """A taught model that also answers for each person, as its base does."""

    def __init__(self, taught: Taught[F], base: FollowsPeople[F]) -> None:
        super().__init__(taught.card)
        self._taught = taught
        self._base = base
        self.stateful = base.stateful

    def encoder(self) -> Encoder[F]:
        return self._base.encoder()

    def keypoint_encoder(self) -> KeypointEncoder[F]:
        return self._base.keypoint_encoder()

    def each_person(self, window: Window[F], judge: Callable[[Window[F]], Scores]) -> list[PersonScores]:
        return self._base.each_person(window, judge)

    def score(self, window: Window[F]) -> Scores:
        return replace(self._taught.score(window), people=self.each_person(window, self._taught.score))
