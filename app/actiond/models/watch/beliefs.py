"""What is believed of one actor, and how much it deserves another glance."""

import math

import numpy as np

from actiond.core.arrays import Floats
from actiond.core.regions import longer_side
from actiond.models.watch.falls import FallBelief
from actiond.models.watch.fights import FightBelief
from actiond.models.watch.judge import Judge
from actiond.models.watch.movement import Movement
from actiond.models.watch.people import NOBODY, PersonBelief
from actiond.video.frames import Actor

FIRST_LOOK_S = 0.3
REST_S = 0.6


class Belief:
    def __init__(self, actor: Actor, judge: Judge) -> None:
        self.actor = actor
        self._judge = judge
        self._movement = Movement()
        self._person = PersonBelief()
        self.falls = FallBelief(judge, self._movement, self._person)
        self.fights = FightBelief(judge, self._movement)

    def update(self, actor: Actor) -> None:
        self.actor = actor
        if actor.moving:
            self._movement.add(actor.box, actor.moving)

    def confidences(self, now_s: float) -> tuple[Floats, Floats]:
        """Of `person`, `fall` and `fight`; and since when each has been seen."""
        fall = self.falls.fall
        fallen, fallen_s = (fall.confidence, fall.started_s) if fall else (0, now_s)
        fighting = self.fights.confidence(now_s)
        confidences = np.array([max(self._person.confidence, fallen, fighting), fallen, fighting])
        return confidences, np.array([self.actor.since_s, fallen_s, self.fights.since_s])

    def may_have_left(self, now_s: float) -> bool:
        return self._person.is_likely and self._movement.has_news(self._person.looked_s) and self._is_fading(now_s)

    def need(self, now_s: float) -> float:
        """0 if it needs no glance. What is new, large or on the move comes first."""
        person = self._person
        if not self._movement.has_news(person.looked_s) or now_s - self.actor.since_s < FIRST_LOOK_S:
            return 0
        weight = math.sqrt(longer_side(self.actor.box)) * (2 if self.actor.travelled else 1)
        if not person.looks:
            return 4 * weight
        overdue = (now_s - person.looked_s) / self._interval_s(now_s)
        return weight * min(overdue, 3) if overdue >= 1 else 0

    def glance(self, now_s: float, *, for_fights: bool) -> None:
        glance = self._judge.glance(self._movement.latest.crop.picture)
        self._person.note(glance.person, now_s, longer_side(self.actor.box), fading=self._is_fading(now_s))
        if for_fights:
            self.fights.consider(glance, now_s)

    def _interval_s(self, now_s: float) -> float:
        could_be_fight = not self.fights.is_promising and not self._person.is_below(2 * NOBODY)
        if could_be_fight and self._movement.struggle(now_s):
            step_s = 0.5 if self.fights.was_glanced_at else 0.25
            return min(step_s * self._person.looks, 3)
        return self._person.interval_s(longer_side(self.actor.box))

    def _is_fading(self, now_s: float) -> bool:
        """Someone who no longer moves, or of whom little is left, has either stopped or gone."""
        has_stopped = not self._movement.has_news(now_s - REST_S)
        return has_stopped or longer_side(self.actor.box) < 0.25 * self._person.looked_size
