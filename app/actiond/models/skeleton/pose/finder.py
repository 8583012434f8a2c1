"""Find the poses in each picture of a stream, following known people and searching for new ones a tile at a time."""

from dataclasses import dataclass

import numpy as np

from actiond.core.arrays import Pixels
from actiond.models.skeleton.pose.blazepose import MAIN_JOINTS, BlazePose, Detection, Pose, Square
from actiond.models.skeleton.pose.panels import Panel, panels_of
from actiond.models.skeleton.pose.tracking import MOST_PEOPLE

WEAK_DETECTION, GOOD_DETECTION = 0.2, 0.4
FAINT, FADING, CLEAR, UNMISTAKABLE = 0.35, 0.48, 0.62, 0.75
"""Steps of clarity: what it takes to be the only person, to stay beside others, to join them, and to overlap them."""
PLAUSIBLE = 0.53
"""The clarity that it takes to be found by a guess or a weak detection."""
SEARCH_EVERY = 3
"""A panel with someone clearly in it is searched on one frame in this many."""
VACANT_EVERY, EAGER_FRAMES = 2, 6
"""The same for an empty panel beside someone, once a stream's first frames are over. Otherwise it is every frame."""
MOST_MISSES = 2
"""Frames for which a lost person is looked for where they last were."""
MAX_DRIFT = 0.15
"""A pose is estimated again if its body is this far, in sides, from the square that it was estimated in."""


@dataclass(frozen=True)
class _Person:
    pose: Pose
    mean_clarity: float
    """A running mean, so that one blurred frame loses nobody."""
    new: bool = False
    misses: int = 0


class PoseFinder:
    def __init__(self, networks: BlazePose) -> None:
        self._networks = networks
        self._people: list[_Person] = []
        self._shape: tuple[int, ...] = ()
        self._panels: list[Panel] = []
        self._frames = 0

    def find(self, picture: Pixels) -> list[Pose]:
        """The people in the stream's next picture, the clearest first."""
        if picture.shape != self._shape:
            self._people = []
            self._shape = picture.shape
            self._panels = panels_of(*picture.shape[:2])
            self._frames = 0
        self._people = self._select([self._follow(picture, person) for person in self._people])
        for panel in self._panels:
            self._search(picture, panel)
        self._frames += 1
        return [person.pose for person in self._people if not person.misses]

    def _follow(self, picture: Pixels, person: _Person) -> _Person:
        if pose := self._estimate(picture, person.pose.body):
            return _Person(pose, (2 * person.mean_clarity + pose.clarity) / 3)
        return _Person(person.pose, person.mean_clarity, misses=person.misses + 1)

    def _search(self, picture: Pixels, panel: Panel) -> None:
        if not self._frames:
            for tile in panel.wide:
                self._detect_in(picture, tile)
        clear = len(self._clear_poses())
        eager = not clear or self._frames < EAGER_FRAMES or self._frames % VACANT_EVERY == 0
        routine = self._frames % SEARCH_EVERY == SEARCH_EVERY - 1 and clear < MOST_PEOPLE
        lost = any(person.misses and self._panel_of(person.pose.body) is panel for person in self._people)
        due = eager if self._is_vacant(panel) else routine
        if lost or due:
            self._detect_in(picture, next(panel.tiles))
        if eager and self._is_vacant(panel):  # the detector goes by faces; the landmark network can do without one
            self._try_square(picture, panel.guess(self._frames), min_clarity=PLAUSIBLE)

    def _clear_poses(self) -> list[Pose]:
        return [person.pose for person in self._people if person.mean_clarity >= CLEAR and not person.misses]

    def _is_vacant(self, panel: Panel) -> bool:
        return all(self._panel_of(pose.body) is not panel for pose in self._clear_poses())

    def _panel_of(self, body: Square) -> Panel:
        return min(self._panels, key=lambda panel: panel.distance(body))

    def _detect_in(self, picture: Pixels, tile: Square) -> None:
        for rank, detection in enumerate(self._networks.detect(picture, tile, min_score=WEAK_DETECTION)[:MOST_PEOPLE]):
            known = any(_is_face_of(detection, pose) for pose in self._clear_poses())
            if detection.score >= GOOD_DETECTION and not known:
                self._try_square(picture, detection.body, min_clarity=FAINT)
            elif not rank and self._is_vacant(self._panel_of(detection.body)):
                self._try_square(picture, detection.body, min_clarity=PLAUSIBLE)

    def _try_square(self, picture: Pixels, square: Square, *, min_clarity: float) -> None:
        if (pose := self._estimate(picture, square)) and pose.clarity >= min_clarity:
            self._people = self._select([*self._people, _Person(pose, pose.clarity, new=True)])

    def _estimate(self, picture: Pixels, square: Square) -> Pose | None:
        pose = self._networks.estimate(picture, square)
        if pose and pose.clarity >= FAINT and _drift(square, pose.body) > MAX_DRIFT:
            again = self._networks.estimate(picture, pose.body)
            pose = again if again and again.clarity > pose.clarity else pose
        return pose if pose and pose.clarity >= FAINT else None

    def _select(self, candidates: list[_Person]) -> list[_Person]:
        """Keep the clearest of each set of duplicates, and drop what is too faint to be another person."""
        kept: list[_Person] = []
        for person in sorted(candidates, key=lambda person: (person.misses, -person.mean_clarity)):
            better = [
                other.pose.body for other in kept if other.mean_clarity > person.mean_clarity and not other.misses
            ]
            to_join = CLEAR if self._panel_of(person.pose.body) in map(self._panel_of, better) else PLAUSIBLE
            too_faint = better and person.mean_clarity < (to_join if person.new else FADING)
            if (
                person.misses <= MOST_MISSES
                and not too_faint
                and not any(_is_duplicate(person, other) for other in kept)
            ):
                kept.append(person)
        return kept[:MOST_PEOPLE]


def _is_duplicate(person: _Person, other: _Person) -> bool:
    """Whether `person` is a second reading of `other`'s body."""
    one, two = person.pose.keypoints[MAIN_JOINTS, :2], other.pose.keypoints[MAIN_JOINTS, :2]
    side = min(person.pose.body.side, other.pose.body.side)
    if np.linalg.norm(one[0] - two[0]) < 0.04 * side or np.linalg.norm(one.mean(0) - two.mean(0)) < 0.06 * side:
        return True
    overlap = np.minimum(one.max(0), two.max(0)) - np.maximum(one.min(0), two.min(0))
    shared_area = overlap.clip(0).prod()
    smaller_area = min(np.ptp(one, 0).prod(), np.ptp(two, 0).prod())
    return person.mean_clarity < UNMISTAKABLE and bool(shared_area > 0.6 * smaller_area)


def _is_face_of(detection: Detection, pose: Pose) -> bool:
    return abs(detection.face - complex(*pose.keypoints[0, :2])) < 0.7 * detection.face_size


def _drift(before: Square, after: Square) -> float:
    return (abs(after.centre - before.centre) + abs(after.across - before.across) / 2) / max(before.side, 1)
