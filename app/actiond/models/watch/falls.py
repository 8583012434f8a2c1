"""A fall is a person who was not lying, then a drop, then someone lying on the floor. It lasts until they are up."""

import math
from dataclasses import dataclass, replace

from actiond.core.regions import Region, area, is_part
from actiond.models.watch.judge import Judge, confidence_of
from actiond.models.watch.movement import Drop, Movement, close_up
from actiond.models.watch.people import MAYBE, NOBODY, PersonBelief

LYING_AT, LYING_SLOPE = 0.5, 1.5
"""The lying head's value at which lying is as likely as not, and how fast the odds rise from there."""
PLAINLY_LYING, PLAINLY_UP = 2.5, -1.5
USUAL_DEPTH, DEPTH_WEIGHT = 0.6, 1.5
"""A deeper drop than usual makes up for some doubt about the lying."""
SECOND_DOUBT = 0.5
"""Another view is a second chance, so it must do better by this much."""
LOOK_EVERY_S = 0.7
SHORTEST_FALL_S = 2.0


@dataclass
class Fall:
    confidence: float
    started_s: float
    found_s: float
    box: Region
    doubts: int = 0
    """Looks in a row that showed nobody lying."""


class FallBelief:
    def __init__(self, judge: Judge, movement: Movement, person: PersonBelief) -> None:
        self._judge = judge
        self._movement = movement
        self._person = person
        self.fall: Fall | None = None
        self._looked_s = -math.inf
        self._got_up_s = -math.inf
        self._dismissed: Drop | None = None
        """The last drop, if nobody lay at its end. It gets another look only if it goes deeper."""

    def whole(self, box: Region) -> Region:
        """All of someone who has fallen, though only a hand may move."""
        return self.fall.box if self.fall and is_part(box, self.fall.box) else box

    def new_drop(self, now_s: float, *, at_rest: bool) -> Drop | None:
        """A drop that deserves a look."""
        if not self._is_due(now_s) or self._person.is_below(1.5 * NOBODY):
            return None
        if self.fall and self.fall.confidence > 0.9:
            return None
        at_rest = at_rest or now_s - self._movement.moved_s > 0.3
        drop = self._movement.drop(after_s=self._got_up_s, at_rest=at_rest)
        if drop and self._dismissed and drop.started_s < self._looked_s:
            return drop if drop.depth >= self._dismissed.depth + 0.1 else None
        return drop

    def check_drop(self, drop: Drop, now_s: float) -> None:
        self._looked_s = now_s
        lying = self._lying(drop.landed)
        self._dismissed = drop if lying < PLAINLY_UP else None
        if self._dismissed:
            return
        before = self._judge.glance(drop.before.crop.picture)
        person = max(before.person, self._person.value or 2 * NOBODY)
        was_person = confidence_of(person, even_at=1.5 * NOBODY, slope=3)
        was_up = 1 - confidence_of(before.lying, even_at=PLAINLY_LYING, slope=3)
        evidence = lying + DEPTH_WEIGHT * (min(drop.depth, 0.9) - USUAL_DEPTH)
        confidence = confidence_of(evidence, even_at=LYING_AT, slope=LYING_SLOPE) * min(was_person, was_up)
        if self.fall is None or confidence > self.fall.confidence:
            self.fall = Fall(confidence, drop.started_s, now_s, self.whole(drop.landed))

    def may_be_up(self, now_s: float) -> bool:
        return self.fall is not None and now_s - self.fall.found_s >= SHORTEST_FALL_S / 2 and self._is_due(now_s)

    def check_up(self, box: Region, now_s: float) -> None:
        self._looked_s = now_s
        if (fall := self.fall) is None:
            return
        lying = self._lying(self.whole(box))
        if lying >= LYING_AT - 1:
            fall.doubts = 0
            return
        fall.doubts += 1
        has_risen = box[1] < fall.box[1] - 0.4 * (fall.box[3] - fall.box[1])
        if fall.confidence < 0.5:
            self.fall = None
        elif fall.doubts > 2 or has_risen or lying < PLAINLY_UP:
            self.fall = None
            self._got_up_s = now_s - LOOK_EVERY_S

    def _is_due(self, now_s: float) -> bool:
        return self._movement.has_news(self._looked_s) and now_s - self._looked_s >= LOOK_EVERY_S

    def _lying(self, box: Region) -> float:
        """From a close-up of the box. If that leaves doubt, the box may have held furniture too, or only a limb."""
        latest = self._movement.latest
        lying = self._judge.glance(close_up(replace(latest, box=box))).lying
        if not 2.5 * PLAINLY_UP < lying < PLAINLY_LYING - 1 or self._person.is_below(MAYBE):
            return lying
        others = [latest.crop.picture]
        if 0.2 < area(latest.box) / area(box) < 0.8:
            others.append(close_up(latest))
        return max(lying, *(self._judge.glance(picture).lying - SECOND_DOUBT for picture in others))
