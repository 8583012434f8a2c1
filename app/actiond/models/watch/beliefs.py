"""What is believed of one actor, and when it is worth another look."""

import math
from dataclasses import dataclass, replace

import numpy as np

from actiond.core.arrays import Floats, sigmoid
from actiond.core.regions import Region, is_part, longer_side
from actiond.models.watch.fights import struggle_measures
from actiond.models.watch.judge import Judge
from actiond.models.watch.movement import Drop, Moment, Movement, close_up
from actiond.video.frames import Actor

PERSON_AT, PERSON_SLOPE = 0.6, 1.6
LYING_AT, LYING_SLOPE = 0.5, 1.5
"""The value of a head at which its label is as likely as not, and how fast the odds rise from there."""
USUAL_DEPTH, DEPTH_WEIGHT = 0.6, 1.5
"""A deeper drop than usual makes up for some doubt about the lying."""
WIDE_DOUBT = 0.5
NOBODY = -1.0
"""Below this, what moves is plainly no person."""
PLAINLY_LYING, PLAINLY_UP = 2.5, -1.5
PROMISING_FIGHT = -1.5
"""A struggle that scores above this is watched closely."""
FIRST_LOOK_S = 0.3
REST_S = 0.6
CLOSE_WATCH_S = 0.45
FALL_LOOK_S = 0.7
FIGHT_MEMORY_S = 1.6
SHORTEST_FALL_S = 2.0


@dataclass
class Fall:
    confidence: float
    started_s: float
    found_s: float
    box: Region
    lies: float
    """What the lying head said of it."""
    doubts: int = 0
    """Looks in a row that did not show anyone lying."""


class Belief:
    def __init__(self, actor: Actor, judge: Judge) -> None:
        self.actor = actor
        self._judge = judge
        self._movement = Movement()
        self.latest: Moment | None = None
        self._moved_s = actor.since_s
        self._person: float | None = None
        """The person head's running mean."""
        self._looks = 0
        self._looked_s = self._fall_looked_s = self._fight_looked_s = self._got_up_s = -math.inf
        self._looked_size = 0.0
        self._seen_struggling = self._promising = False
        self.fall: Fall | None = None
        self._dismissed: Drop | None = None
        """The last drop, if nobody lay at its end. It gets another look only if it goes deeper."""
        self._fights: list[tuple[float, float]] = []
        """The times and logits of the latest looks at a struggle."""
        self._fight_since_s = actor.since_s

    def update(self, actor: Actor) -> None:
        self.actor = actor
        if crop := actor.moving:
            self.latest = Moment(actor.box, crop)
            if crop.moved:
                self._moved_s = crop.time_s
                self._movement.add(actor.box, crop)

    @property
    def box(self) -> Region:
        """All of someone who has fallen, though only a hand may move."""
        return self.fall.box if self.fall and is_part(self.actor.box, self.fall.box) else self.actor.box

    def confidences(self, now_s: float) -> tuple[Floats, Floats]:
        """Of `person`, `fall` and `fight`; and since when each has been seen."""
        person = 0 if self._person is None else _odds(self._person, PERSON_AT, PERSON_SLOPE)
        fall, fallen_s = (self.fall.confidence, self.fall.started_s) if self.fall else (0, now_s)
        recent = [logit for time_s, logit in self._fights if time_s > now_s - FIGHT_MEMORY_S]
        # One look is weak evidence, so it is averaged with a doubt.
        fight = float(sigmoid(np.sum(recent) / len(recent) - 1 / len(recent))) if recent else 0
        confidences = np.array([max(person, fall, fight), fall, fight])
        return confidences, np.array([self.actor.since_s, fallen_s, self._fight_since_s])

    def may_have_fallen(self, now_s: float, *, at_rest: bool) -> Drop | None:
        if not self._has_news(self._fall_looked_s) or now_s - self._fall_looked_s < FALL_LOOK_S:
            return None
        if self._person is not None and self._person < 1.5 * NOBODY:
            return None
        if self.fall and self.fall.confidence > 0.9:
            return None
        drop = self._movement.drop(after_s=self._got_up_s, at_rest=at_rest or now_s - self._moved_s > 0.3)
        dismissed = self._dismissed
        if drop and dismissed and drop.started_s < self._fall_looked_s and drop.depth < dismissed.depth + 0.1:
            return None
        return drop

    def check_fall(self, drop: Drop, now_s: float) -> None:
        """A fall is a person who was not lying, then a drop, then someone lying on the floor."""
        self._fall_looked_s = now_s
        lies = self._lies(drop.landed)
        self._dismissed = drop if lies < PLAINLY_UP else None
        if self._dismissed:
            return
        before = self._judge.glance(drop.before.crop.picture)
        was_person = _odds(max(before.person, self._person or NOBODY - 1), NOBODY - 0.5, 3)
        was_up = 1 - _odds(before.lying, PLAINLY_LYING, 3)
        confidence = _odds(lies + DEPTH_WEIGHT * (min(drop.depth, 0.9) - USUAL_DEPTH), LYING_AT, LYING_SLOPE) * min(
            was_person, was_up
        )
        if self.fall is None or confidence > self.fall.confidence:
            self.fall = Fall(confidence, drop.started_s, now_s, drop.landed, lies)

    def may_be_up(self, now_s: float) -> bool:
        if self.fall is None or now_s - self.fall.found_s < SHORTEST_FALL_S / 2:
            return False
        return self._has_news(self._fall_looked_s) and now_s - self._fall_looked_s >= FALL_LOOK_S

    def check_up(self, now_s: float) -> None:
        self._fall_looked_s = now_s
        if (fall := self.fall) is None:
            return
        lies = self._lies(self.box)
        fall.doubts = fall.doubts + 1 if lies < min(fall.lies - 1, LYING_AT + 0.5) else 0
        has_risen = self.actor.box[1] < fall.box[1] - 0.4 * (fall.box[3] - fall.box[1])
        is_weak = fall.confidence < 0.5
        is_plain = has_risen or is_weak or lies < PLAINLY_UP
        if fall.doubts >= (1 if is_plain else 2):
            self.fall = None
            self._got_up_s = now_s - FALL_LOOK_S if not is_weak else self._got_up_s

    def may_be_fighting(self, now_s: float) -> bool:
        if not self._promising or now_s - self._fight_looked_s < CLOSE_WATCH_S:
            return False
        return self._has_news(self._fight_looked_s) and bool(self._movement.struggle(now_s))

    def check_fight(self, now_s: float) -> None:
        crops = self._movement.struggle(now_s)
        logit = self._judge.fight(crops, struggle_measures(crops))
        earlier = [each for each in self._fights[-2:] if each[0] > now_s - FIGHT_MEMORY_S]
        if all(each < 0 for _, each in earlier):
            self._fight_since_s = crops[0].time_s
        self._fights = [*earlier, (now_s, logit)]
        self._fight_looked_s = now_s
        self._promising = max(each for _, each in self._fights) > PROMISING_FIGHT

    def may_have_left(self, now_s: float) -> bool:
        is_person = self._person is not None and self._person > PERSON_AT - 1
        return is_person and self._has_news(self._looked_s) and self._is_fading(now_s)

    def need(self, now_s: float) -> float:
        """How much it deserves an ordinary look; 0 if it does not. What is new, large or on the move comes first."""
        if not self._has_news(self._looked_s) or now_s - self.actor.since_s < FIRST_LOOK_S:
            return 0
        size = longer_side(self.actor.box)
        weight = math.sqrt(size) * (2 if self.actor.travelled else 1)
        if self._person is None:
            return 4 * weight
        overdue = (now_s - self._looked_s) / self._interval_s(self._person, now_s)
        return weight * min(overdue, 3) if overdue >= 1 else 0

    def check(self, now_s: float, *, for_fights: bool) -> None:
        """An ordinary look: is it a person, and could it be a fight?"""
        if self.latest is None:
            return
        glance = self._judge.glance(self.latest.crop.picture)
        person = glance.person
        has_gone = person < PERSON_AT - 1 and self._is_fading(now_s)
        self._person = person if self._person is None or has_gone else (self._person + person) / 2
        self._looks += 1
        self._looked_s = now_s
        self._looked_size = longer_side(self.actor.box)
        crops = self._movement.struggle(now_s) if for_fights else []
        self._seen_struggling = bool(crops)
        if crops and person > 2.5 * NOBODY and not self._promising:
            self._promising = self._judge.could_be_fight(glance, struggle_measures(crops))

    def _interval_s(self, person: float, now_s: float) -> float:
        """Fewer looks at an actor that keeps doing the same thing."""
        size = longer_side(self.actor.box)
        has_changed = not 0.6 < size / self._looked_size < 1.6
        is_person = person > PERSON_AT - 1
        if person > 2 * NOBODY and not self._promising and self._movement.struggle(now_s):
            return min((0.5 if self._seen_struggling else 0.25) * self._looks, 3)
        if has_changed and self._looks < 6:
            return 1
        is_unsure = NOBODY < person < PERSON_AT + 1
        return min((0.6 if is_unsure else 2) * 2.0 ** min(self._looks - 1, 6), 10 if is_person else 30)

    def _is_fading(self, now_s: float) -> bool:
        """Someone who no longer moves, or of whom little is left, has either stopped or gone."""
        has_stopped = self.latest is not None and now_s - self.latest.crop.time_s >= REST_S
        return has_stopped or longer_side(self.actor.box) < 0.25 * self._looked_size

    def _has_news(self, since_s: float) -> bool:
        return self.latest is not None and self.latest.crop.time_s > since_s

    def _lies(self, box: Region) -> float:
        """From a close-up; and if that leaves doubt, from the wider crop, in case the box held only a limb."""
        assert self.latest is not None
        lies = self._judge.glance(close_up(replace(self.latest, box=box))).lying
        if PLAINLY_UP * 2.5 < lies < PLAINLY_LYING - 1 and (self._person or 0) > PERSON_AT - 1:
            lies = max(lies, self._judge.glance(self.latest.crop.picture).lying - WIDE_DOUBT)
        return lies


def _odds(value: float, even_at: float, slope: float) -> float:
    return float(sigmoid(np.asarray(slope * (value - even_at))))
