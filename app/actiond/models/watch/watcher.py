"""Watch one stream's actors, within a budget of looks."""

from collections.abc import Sequence

import numpy as np

from actiond.core.regions import Region, area, is_part, overlap
from actiond.models.scores import ActorScores
from actiond.models.watch.beliefs import Belief
from actiond.models.watch.falls import SHORTEST_FALL_S
from actiond.models.watch.free_text import FreeText
from actiond.models.watch.judge import Judge
from actiond.video.frames import Frame

OWN_LABELS = ("person", "fall", "fight")


class Budget:
    """Looks that build up at a steady rate, so that a quiet camera reacts at once and a busy one costs no more."""

    def __init__(self, *, per_s: float, most: float) -> None:
        self._per_s = per_s
        self._most = self._left = most
        self._time_s: float | None = None

    def spend(self, now_s: float) -> bool:
        elapsed_s = 0 if self._time_s is None else max(now_s - self._time_s, 0)
        self._time_s = now_s
        self._left = min(self._left + elapsed_s * self._per_s, self._most)
        if self._left < 1:
            return False
        self._left -= 1
        return True


class Watcher:
    def __init__(self, judge: Judge, columns: Sequence[int], free_text: FreeText | None) -> None:
        """`columns` picks the answer's labels from `OWN_LABELS` followed by the free text's."""
        self._judge = judge
        self._columns = list(columns)
        self._free_text = free_text
        self._wanted = {label for number, label in enumerate(OWN_LABELS) if number in columns}
        self._beliefs: dict[int, Belief] = {}
        self._ordinary = Budget(per_s=0.25, most=8)
        self._departures = Budget(per_s=0.1, most=4)
        self._falls = Budget(per_s=0.5, most=8)
        self._fights = Budget(per_s=1, most=8)

    def see(self, frame: Frame) -> list[ActorScores]:
        """Take the next frame, and give what is believed of each of its actors."""
        self._follow(frame)
        if self._wanted:
            self._look_around(frame.time_s)
        if self._free_text:
            self._free_text.see(frame)
        return [self._scores(belief, frame.time_s) for belief in self._beliefs.values()]

    def _follow(self, frame: Frame) -> None:
        """A fall outlives its track, which may have joined another: that one takes it over."""
        known = self._beliefs
        self._beliefs = {actor.id: known.get(actor.id) or Belief(actor, self._judge) for actor in frame.actors}
        lost = [belief for id, belief in known.items() if id not in self._beliefs]
        for actor in frame.actors:
            self._beliefs[actor.id].update(actor)
        present = list(self._beliefs.values())
        for belief in lost:
            if "fall" in self._wanted:
                self._look_for_fall(belief, frame.time_s, at_rest=True)
            if belief.falls.fall is None:
                continue
            box = belief.falls.fall.box
            heir = max(present, key=lambda other: overlap(other.actor.box, box), default=None)
            if heir and overlap(heir.actor.box, box) > 0.3 * area(box):
                heir.falls.fall = heir.falls.fall or belief.falls.fall
            elif frame.time_s < belief.falls.fall.found_s + SHORTEST_FALL_S:
                self._beliefs[belief.actor.id] = belief

    def _look_around(self, now_s: float) -> None:
        """At most one look of each kind a frame, so that no frame takes long."""
        beliefs = sorted(self._beliefs.values(), key=lambda belief: belief.actor.box[1] - belief.actor.box[3])
        if "fall" in self._wanted:
            self._look_for_falls(beliefs, now_s)
        neediest = max(beliefs, key=lambda belief: belief.need(now_s), default=None)
        stopped = next((belief for belief in beliefs if belief.may_have_left(now_s)), None)
        if stopped and self._departures.spend(now_s):
            stopped.glance(now_s, for_fights=False)
        elif neediest and neediest.need(now_s) and self._ordinary.spend(now_s):
            neediest.glance(now_s, for_fights="fight" in self._wanted)
        fighting = next((belief for belief in beliefs if belief.fights.is_due(now_s)), None)
        if fighting and self._fights.spend(now_s):
            fighting.fights.check(now_s)

    def _look_for_falls(self, beliefs: list[Belief], now_s: float) -> None:
        for belief in beliefs:
            if self._look_for_fall(belief, now_s):
                return
        for belief in beliefs:
            if belief.falls.may_be_up(now_s) and self._falls.spend(now_s):
                belief.falls.check_up(belief.actor.box, now_s)
                return

    def _look_for_fall(self, belief: Belief, now_s: float, *, at_rest: bool = False) -> bool:
        """Say whether a look was spent."""
        drop = belief.falls.new_drop(now_s, at_rest=at_rest)
        if drop is None or self._is_within_a_fall(drop.landed, belief) or not self._falls.spend(now_s):
            return False
        belief.falls.check_drop(drop, now_s)
        return True

    def _is_within_a_fall(self, box: Region, own: Belief) -> bool:
        """A limb of someone who lies there already has a track of its own."""
        falls = [belief.falls.fall for belief in self._beliefs.values() if belief is not own]
        return any(fall and fall.confidence > 0.5 and is_part(box, fall.box) for fall in falls)

    def _scores(self, belief: Belief, now_s: float) -> ActorScores:
        confidences, since_s = belief.confidences(now_s)
        if self._free_text:
            named, named_since_s = self._free_text.confidences(belief.actor.id, now_s)
            confidences, since_s = np.append(confidences, named), np.append(since_s, named_since_s)
        return ActorScores(belief.falls.whole(belief.actor.box), confidences[self._columns], since_s[self._columns])
