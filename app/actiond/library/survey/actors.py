"""Looks at a fixed camera's footage: its setting once, and then each actor."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from actiond.core.arrays import Floats
from actiond.core.regions import Region, area
from actiond.library.survey.budget import Budget
from actiond.library.survey.looks import DETAILS, FRAME_SIDE, Detail, Look, SameSetting, evenly, runs_of
from actiond.library.survey.shots import Sample, change
from actiond.video.changes import compare, grey_of
from actiond.video.frames import Frame, View
from actiond.video.framing import Framer, framed

SETTING = Detail(224, 1)
NEW_SETTING = 0.3
"""The change after which the setting is looked at again, as at dusk."""
PROBES = 7
SHORTEST_LOOK_S = 3
"""One actor is looked at no more often than this."""
LEAD_S, REST_S = 1, 2
LARGE_ACTOR = 0.25
"""As a share of the picture's side. A larger actor is worth no more."""


def is_fixed(samples: Sequence[Sample]) -> bool:
    pairs = evenly(list(pairwise(samples)), PROBES)
    fixed = [compare(grey_of(before.picture), grey_of(after.picture)).fixed for before, after in pairs]
    return sum(fixed) >= 0.7 * len(fixed)


@dataclass
class _Appearance:
    """One actor within one stretch of the video."""

    crops: list[Frame] = field(default_factory=list)
    """Of each time that it moved."""
    boxes: dict[float, Region] = field(default_factory=dict)
    last_seen_s: float = 0
    travelled: bool = False
    earlier_looks: int = 0
    looks: int = 0

    @property
    def worth(self) -> float:
        """Of one more look. Large and lasting actors come first, but a new one soon outranks a second look."""
        length_s = self.crops[-1].time_s - self.crops[0].time_s
        if self.looks >= max(length_s // SHORTEST_LOOK_S, 1):
            return 0
        size = min(math.sqrt(max(map(area, self.boxes.values()))), LARGE_ACTOR)
        novelty = 1 / (1 + 2 * self.looks + min(self.earlier_looks, 2))
        return size * math.sqrt(len(self.crops)) * (2 if self.travelled else 1) * novelty


class FixedCamera:
    """One unbroken view, given a stretch at a time."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._framer = Framer(View(FRAME_SIDE, causal=True, actors=True), memory=2)
        self._setting: Floats | None = None
        self._looks_at: dict[int, int] = {}

    def looks(self, samples: Sequence[Sample], end_s: float) -> list[Look | SameSetting]:
        start_s = samples[0].since_s
        self._budget.earn(end_s - start_s)
        looks = [self._look_at_setting(samples, end_s)]
        appearances = self._follow(samples)
        count = self._share_out(list(appearances.values()))
        detail = self._budget.closest(count)
        for appearance in appearances.values():
            for look in _looks_at_actor(appearance, detail):
                self._budget.spend(Detail(detail.side, len(look.frames)))
                looks.append(replace(look, start_s=max(look.start_s, start_s), end_s=min(look.end_s, end_s)))
        self._looks_at = {id: each.earlier_looks + each.looks for id, each in appearances.items()}
        return looks

    def _look_at_setting(self, samples: Sequence[Sample], end_s: float) -> Look | SameSetting:
        span, middle = (samples[0].since_s, end_s), samples[len(samples) // 2]
        if self._setting is not None and change(self._setting, middle.signature) < NEW_SETTING:
            return SameSetting(*span)
        self._setting = middle.signature
        frames = list(framed(View(FRAME_SIDE), 1, [(middle.time_s, middle.picture)]))
        return replace(Look.at(span, middle.picture, frames, SETTING.side), is_setting=True)

    def _follow(self, samples: Sequence[Sample]) -> dict[int, _Appearance]:
        appearances: defaultdict[int, _Appearance] = defaultdict(_Appearance)
        for sample in samples:
            for actor in self._framer.follow(sample.time_s, sample.picture).actors:
                appearance = appearances[actor.id]
                appearance.last_seen_s, appearance.travelled = sample.time_s, actor.travelled
                appearance.earlier_looks = self._looks_at.get(actor.id, 0)
                if actor.moving and actor.moving.moved:
                    appearance.crops.append(actor.moving)
                    appearance.boxes[sample.time_s] = actor.box
        return {id: appearance for id, appearance in appearances.items() if appearance.crops}

    def _share_out(self, appearances: list[_Appearance]) -> int:
        """Give each look that can be paid for to the actor that it is worth most to, and say how many were given."""
        most = self._budget.affords(DETAILS[-1])
        for given in range(most):
            best = max(appearances, key=lambda appearance: appearance.worth, default=None)
            if best is None or not best.worth:
                return given
            best.looks += 1
        return most


def _looks_at_actor(appearance: _Appearance, detail: Detail) -> list[Look]:
    looks = []
    for crops in runs_of(appearance.crops, appearance.looks):
        start_s, end_s = crops[0].time_s - LEAD_S, crops[-1].time_s + LEAD_S
        shown = max(crops, key=lambda crop: (crop.activity or 0) * area(crop.box))  # when the most of it is in view
        has_come_to_rest = appearance.travelled and appearance.last_seen_s > crops[-1].time_s + REST_S
        if crops[-1] is appearance.crops[-1] and has_come_to_rest:  # as someone who sits down or falls does
            end_s, shown = appearance.last_seen_s, crops[-1]
        box = appearance.boxes[shown.time_s]
        looks.append(Look.at((start_s, end_s), shown.picture, evenly(crops, detail.frames), detail.side, box))
    return looks
