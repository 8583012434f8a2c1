"""Find the poses in each picture of a stream, following known people and searching for new ones a tile at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from actiond.arrays import Pixels
from actiond.recognition.pose.blazepose import MAIN_JOINTS, BlazePose, Detection, Pose, Square
from actiond.recognition.pose.tracking import MOST_PEOPLE

WEAK_DETECTION, GOOD_DETECTION = 0.2, 0.4
FAINT, FADING, CLEAR, UNMISTAKABLE = 0.35, 0.48, 0.62, 0.75
"""Steps of clarity: what it takes to be the only person, to stay beside others, to join them, and to overlap them."""
PLAUSIBLE = 0.53
"""The clarity that it takes to be found by a guess or a weak detection."""
GUESSES = ((1.3, 0.05), (0.7, 0.0), (2.2, 0.4))
"""Where people tend to be framed, whole, far or close: a side and a drop below the centre, in the picture's heights."""
SEARCH_EVERY = 3
"""While someone is clearly in view, the detector runs on one frame in this many. Otherwise it runs on each."""
PATIENCE = 2
"""Frames for which a lost person is looked for where they last were."""
MAX_DRIFT = 0.15
"""A pose is estimated again if its body is this far, in sides, from the square that it was estimated in."""
TILE, CLOSE_TILE = 4 / 3, 2 / 3
"""The sides of the detector's tiles, in short sides of the picture."""
MOST_TILES_IN_A_ROW = 5


@dataclass(frozen=True)
class _Person:
    pose: Pose
    trust: float
    """A running mean of clarity, so that one blurred frame loses nobody."""
    new: bool = False
    misses: int = 0


class PoseFinder:
    def __init__(self, networks: BlazePose) -> None:
        self._networks = networks
        self._people: list[_Person] = []
        self._shape: tuple[int, ...] = ()
        self._frames = self._looks = 0

    def find(self, picture: Pixels) -> list[Pose]:
        """The people in the stream's next picture, the clearest first."""
        if picture.shape != self._shape:
            self._people, self._shape, self._frames, self._looks = [], picture.shape, 0, 0
        self._people = _select([self._follow(picture, person) for person in self._people])
        for tile in self._tiles_due():
            self._look(picture, tile)
        if not self._clear_poses():
            self._guess(picture)
        self._frames += 1
        return [person.pose for person in self._people if not person.misses]

    def _follow(self, picture: Pixels, person: _Person) -> _Person:
        if pose := self._estimate(picture, person.pose.body):
            return _Person(pose, (2 * person.trust + pose.clarity) / 3)
        return _Person(person.pose, person.trust, misses=person.misses + 1)

    def _tiles_due(self) -> Iterator[Square]:
        """Every wide tile on the first frame; after that, wide and close tiles by turns."""
        wide, close = _tiles(*self._shape[:2])
        if not self._frames:
            yield from wide
        clear = len(self._clear_poses())
        routine = self._frames % SEARCH_EVERY == SEARCH_EVERY - 1 and clear < MOST_PEOPLE
        if routine or not clear or any(person.misses for person in self._people):
            turn, tiles = self._looks // 2, wide if self._looks % 2 else close
            self._looks += 1
            yield tiles[turn % len(tiles)]

    def _clear_poses(self) -> list[Pose]:
        return [person.pose for person in self._people if person.trust >= CLEAR and not person.misses]

    def _look(self, picture: Pixels, tile: Square) -> None:
        for rank, detection in enumerate(self._networks.detect(picture, tile, min_score=WEAK_DETECTION)[:MOST_PEOPLE]):
            clear = self._clear_poses()
            if detection.score >= GOOD_DETECTION and not any(_is_face_of(detection, pose) for pose in clear):
                self._consider(picture, detection.body, min_clarity=FAINT)
            elif not clear and not rank:
                self._consider(picture, detection.body, min_clarity=PLAUSIBLE)

    def _guess(self, picture: Pixels) -> None:
        """The detector goes by faces. The landmark network can do without one, if it is pointed the right way."""
        height, width = picture.shape[:2]
        side, drop = GUESSES[self._frames % len(GUESSES)]
        self._consider(picture, Square(complex(width / 2, height * (0.5 + drop)), side * height), min_clarity=PLAUSIBLE)

    def _consider(self, picture: Pixels, square: Square, *, min_clarity: float) -> None:
        if (pose := self._estimate(picture, square)) and pose.clarity >= min_clarity:
            self._people = _select([*self._people, _Person(pose, pose.clarity, new=True)])

    def _estimate(self, picture: Pixels, square: Square) -> Pose | None:
        pose = self._networks.estimate(picture, square)
        if pose and pose.clarity >= FAINT and _drift(square, pose.body) > MAX_DRIFT:
            again = self._networks.estimate(picture, pose.body)
            pose = again if again and again.clarity > pose.clarity else pose
        return pose if pose and pose.clarity >= FAINT else None


def _select(candidates: list[_Person]) -> list[_Person]:
    """Keep the most trusted of each set of duplicates, and drop what is too faint to be another person."""
    kept: list[_Person] = []
    for person in sorted(candidates, key=lambda person: (person.misses, -person.trust)):
        company = any(other.trust > person.trust and not other.misses for other in kept)
        too_faint = company and person.trust < (CLEAR if person.new else FADING)
        if person.misses <= PATIENCE and not too_faint and not any(_doubles(person, other) for other in kept):
            kept.append(person)
    return kept[:MOST_PEOPLE]


def _doubles(person: _Person, other: _Person) -> bool:
    """Whether `person` is a second reading of `other`'s body."""
    one, two = person.pose.keypoints[MAIN_JOINTS, :2], other.pose.keypoints[MAIN_JOINTS, :2]
    side = min(person.pose.body.side, other.pose.body.side)
    if np.linalg.norm(one[0] - two[0]) < 0.04 * side or np.linalg.norm(one.mean(0) - two.mean(0)) < 0.06 * side:
        return True
    shared = (np.minimum(one.max(0), two.max(0)) - np.maximum(one.min(0), two.min(0))).clip(0).prod()
    return person.trust < UNMISTAKABLE and bool(shared > 0.6 * min(np.ptp(one, 0).prod(), np.ptp(two, 0).prod()))


def _is_face_of(detection: Detection, pose: Pose) -> bool:
    return abs(detection.face - complex(*pose.keypoints[0, :2])) < 0.7 * detection.face_size


def _drift(before: Square, after: Square) -> float:
    return (abs(after.centre - before.centre) + abs(after.across - before.across) / 2) / max(before.side, 1)


@lru_cache(64)
def _tiles(height: int, width: int) -> tuple[list[Square], list[Square]]:
    """Squares that cover the picture, at two sizes. The detector needs faces of a few pixels in its 224."""
    short = min(height, width)
    return _cover(height, width, min(TILE * short, max(height, width))), _cover(height, width, CLOSE_TILE * short)


def _cover(height: int, width: int, side: float) -> list[Square]:
    """Overlapping squares, from the middle of the picture outwards."""

    def centres(length: int) -> np.ndarray:
        count = math.ceil((length - side) / (0.6 * side) - 1e-6) + 1
        return np.linspace(side / 2, length - side / 2, count) if count > 1 else np.array([length / 2])

    side = max(side, max(height, width) / MOST_TILES_IN_A_ROW)
    squares = [Square(complex(x, y), side) for y in centres(height) for x in centres(width)]
    return sorted(squares, key=lambda square: abs(square.centre - complex(width / 2, height * 0.4)))
