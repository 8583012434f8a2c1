"""A fight is a struggle that looks promising at a glance, and then convincing at several close looks."""

import math

from actiond.models.watch.judge import Glance, Judge, confidence_of
from actiond.models.watch.movement import Movement
from actiond.models.watch.people import NOBODY
from actiond.models.watch.struggles import struggle_measures

PROMISING = -1.5
"""A struggle whose logit is above this goes on being watched closely."""
LOOK_EVERY_S = 0.45
MEMORY_S = 1.6
MOST_LOOKS = 3


def mean_logit(logits: list[float]) -> float:
    """One look is weak evidence, so the looks share a doubt between them."""
    return (sum(logits) - 1) / len(logits)


class FightBelief:
    def __init__(self, judge: Judge, movement: Movement) -> None:
        self._judge = judge
        self._movement = movement
        self.is_promising = False
        self.was_glanced_at = False
        """Whether the last glance at the actor caught it in a struggle."""
        self.since_s = 0.0
        self._looks: list[tuple[float, float]] = []
        """The times and logits of the latest close looks."""

    def confidence(self, now_s: float) -> float:
        logits = [logit for _, logit in self._recent(now_s)]
        return confidence_of(mean_logit(logits), even_at=0, slope=1) if logits else 0

    def consider(self, glance: Glance, now_s: float) -> None:
        crops = self._movement.struggle(now_s)
        self.was_glanced_at = bool(crops)
        if crops and glance.person > 2.5 * NOBODY and not self.is_promising:
            self.is_promising = self._judge.could_be_fight(glance, struggle_measures(crops))

    def is_due(self, now_s: float) -> bool:
        looked_s = self._looks[-1][0] if self._looks else -math.inf
        if not self.is_promising or now_s - looked_s < LOOK_EVERY_S:
            return False
        return self._movement.has_news(looked_s) and bool(self._movement.struggle(now_s))

    def check(self, now_s: float) -> None:
        crops = self._movement.struggle(now_s)
        earlier = self._recent(now_s)[1 - MOST_LOOKS :]
        if all(logit < 0 for _, logit in earlier):
            self.since_s = crops[0].time_s
        self._looks = [*earlier, (now_s, self._judge.fight(crops, struggle_measures(crops)))]
        self.is_promising = max(logit for _, logit in self._looks) > PROMISING

    def _recent(self, now_s: float) -> list[tuple[float, float]]:
        return [(time_s, logit) for time_s, logit in self._looks if time_s > now_s - MEMORY_S]
