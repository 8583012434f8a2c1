"""Give each person in a stream of poses an id that stays with them, and gather a window's poses by person."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from actiond.core.arrays import Floats
from actiond.core.regions import Region
from actiond.models.base import Window
from actiond.models.skeleton.motion import JointMotion, shown

MOST_PEOPLE = 4
MEMORY_S = 2.0
"""Someone who is out of view for longer comes back under a new id."""
REACH, REACH_PER_S = 0.7, 1.5
"""How far joints can be from where they last were and still be the same person's, in body sizes."""
MIN_JOINTS = 3
MIN_CLARITY_SHARE = 0.65
MIN_SHARE = 0.2
"""A person who is seen less than this share as much as the most seen one is passed over."""


@dataclass(frozen=True)
class Body:
    keypoints: Floats
    """`(17, 3)` in COCO order: x and y as fractions of the upright picture, and visibility."""
    aspect: float
    """The picture's width over its height."""
    clarity: float = 1
    """From 0 to 1: how plainly the pose estimator saw a person."""

    @property
    def joints(self) -> Floats:
        """The keypoints with x and y in the same unit, the picture's height."""
        return self.keypoints * np.array([self.aspect, 1, 1], np.float32)

    @property
    def shown(self) -> np.ndarray:
        return shown(self.keypoints)[:, 0]

    @cached_property
    def size(self) -> float:
        return max(float(np.ptp(self.joints[self.shown, :2], axis=0).max()), 1e-6)

    @property
    def box(self) -> Region:
        """Around the joints that show, with a margin for the flesh on them."""
        points = self.keypoints[self.shown, :2]
        margin = 0.1 * self.size / np.array([self.aspect, 1])
        x0, y0, x1, y1 = np.concatenate([points.min(axis=0) - margin, points.max(axis=0) + margin]).clip(0, 1).tolist()
        return x0, y0, x1, y1


@dataclass(frozen=True)
class Sighting:
    """A frame's features are a list of these."""

    id: int
    time_s: float
    body: Body


class Tracker:
    def __init__(self) -> None:
        self._latest: dict[int, Sighting] = {}
        self._ids = itertools.count(1)

    def identify(self, time_s: float, bodies: Sequence[Body]) -> list[Sighting]:
        """Match the next frame's bodies to known people, closest pairs first. Newcomers get any places left."""
        self._latest = {id_: seen for id_, seen in self._latest.items() if abs(time_s - seen.time_s) <= MEMORY_S}
        waiting = {number: body for number, body in enumerate(bodies) if body.shown.sum() >= MIN_JOINTS}
        pairs = []
        for seen in self._latest.values():
            away_s = abs(time_s - seen.time_s)
            for number, body in waiting.items():
                distance = _distance(seen.body, body)
                if distance <= REACH + REACH_PER_S * away_s:
                    pairs.append((distance + away_s, seen.id, number))
        found: dict[int, Body] = {}
        for _, id_, number in sorted(pairs):
            if id_ not in found and number in waiting and len(found) < MOST_PEOPLE:
                found[id_] = waiting.pop(number)
        newcomers = sorted(waiting.values(), key=lambda body: -body.size)[: MOST_PEOPLE - len(found)]
        found |= {next(self._ids): body for body in sorted(newcomers, key=lambda body: body.box)}
        sightings = [Sighting(id_, time_s, found[id_]) for id_ in sorted(found)]
        self._latest |= {sighting.id: sighting for sighting in sightings}
        return sightings


def _distance(one: Body, other: Body) -> float:
    both = one.shown & other.shown
    if not both.any():
        return np.inf
    gaps = np.linalg.norm(one.joints[both, :2] - other.joints[both, :2], axis=1)
    return float(gaps.mean()) / max(one.size, other.size)


@dataclass(frozen=True)
class Track:
    """One person's sightings in a window."""

    sightings: Sequence[Sighting]

    @property
    def exposure(self) -> float:
        """In frames, with unclear ones counting for little."""
        return sum(sighting.body.clarity**2 for sighting in self.sightings)

    @property
    def clarity(self) -> float:
        return float(np.mean([sighting.body.clarity for sighting in self.sightings]))

    @cached_property
    def size(self) -> float:
        return float(np.mean([sighting.body.size for sighting in self.sightings]))

    @property
    def movement(self) -> float:
        """How far the liveliest joint strays from its mean place, in body sizes. Joints count as they are visible."""
        joints = self.motion().joints
        points = np.ma.masked_where(~shown(joints).repeat(2, axis=-1), joints[..., :2])
        spread = np.sqrt(points.var(axis=0).sum(axis=-1))
        return float((spread * joints[..., 2].mean(axis=0)).max()) / self.size

    @property
    def prominence(self) -> float:
        """How much of the picture's story this person is: the longer, clearer and larger, the more."""
        return self.exposure * self.size

    def motion(self) -> JointMotion:
        """In COCO order, without the poses that are much less clear than this person's best: those are mostly wrong."""
        least = MIN_CLARITY_SHARE * max(sighting.body.clarity for sighting in self.sightings)
        clear = [sighting for sighting in self.sightings if sighting.body.clarity >= least]
        return JointMotion(np.array([seen.time_s for seen in clear]), np.stack([seen.body.joints for seen in clear]))


def tracks_in(window: Window) -> list[Track]:
    """The people in a window, the most prominent first."""
    by_id: defaultdict[int, list[Sighting]] = defaultdict(list)
    for frame in window:
        for sighting in frame.features:
            by_id[sighting.id].append(sighting)
    tracks = [Track(sightings) for sightings in by_id.values()]
    least = MIN_SHARE * max((track.exposure for track in tracks), default=0)
    lasting = [track for track in tracks if track.exposure >= least]
    return sorted(lasting, key=lambda track: -track.prominence)[:MOST_PEOPLE]
