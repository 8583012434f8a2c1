"""Whether what an actor is doing now is a scene that was marked as wrong.

The same box is cut out of both pictures, since two boxes around one actor differ more to SigLIP than two actors do.
`benchmarks/alerts.py` measures the thresholds.
"""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from actiond.core.arrays import Floats, Pixels
from actiond.core.labels import same_key
from actiond.core.regions import WHOLE, Region, area, gap, longer_side, overlap
from actiond.video.picture import resize
from actiond.video.snapshots import from_jpeg

SAME_PLACE = 0.3
"""The least intersection over union of an actor's box and a mark's."""
SAME_LOOK = 0.9
"""The least cosine between the vectors of a mark's box, then and now."""
IDENTICAL_LOOK, IDENTICAL_PIXELS = 0.95, 0.85
"""People who lie at one spot look much alike. So a fall needs this cosine, and this correlation of thumbnails too."""
NEAR_MISS = 0.02
"""So close to enough, the same scene may have been caught a moment earlier or later."""
MOST_SCENES = 3
"""Of the marks at an actor's place, SigLIP is asked about those whose pixels are nearest."""
THUMBNAIL = 8

Encode = Callable[[Sequence[Pixels]], Floats]


@dataclass(frozen=True)
class Scene:
    event: str
    box: Region
    snapshot: bytes
    vector: Floats
    thumbnail: Pixels
    """Both are of the box."""

    @classmethod
    def of(cls, event: str, box: Region, snapshot: bytes, vector: Floats | None, encode: Encode) -> "Scene":
        crop = crop_of(from_jpeg(snapshot), box)
        return cls(event, box, snapshot, encode([crop])[0] if vector is None else vector, _thumbnail(crop))

    def likeness(self, picture: Pixels, box: Region, encode: Encode) -> float:
        """To what is in `box` now."""
        return float(self.vector @ encode([crop_of(picture, box)])[0])


@dataclass(frozen=True)
class Verdict:
    scene: Scene | None = None
    is_near_miss: bool = False


def judge(label: str, box: Region, snapshots: Sequence[bytes], scenes: Sequence[Scene], encode: Encode) -> Verdict:
    """`snapshots` are the camera's latest, oldest first."""
    is_fall = bool(re.search(r"\b(fall|fell|lying|collaps)", same_key(label)))
    needed = IDENTICAL_LOOK if is_fall else SAME_LOOK
    picture = from_jpeg(snapshots[-1])
    nearby = [scene for scene in scenes if gap(scene.box, box) <= max(longer_side(scene.box), longer_side(box)) / 2]
    nearby.sort(key=lambda scene: cv2.norm(_thumbnail(crop_of(picture, scene.box)), scene.thumbnail))
    is_near_miss = False
    for scene in nearby[:MOST_SCENES]:
        likeness = scene.likeness(picture, scene.box, encode)
        if likeness < needed - NEAR_MISS or not _is_at(scene, picture, box, encode):
            continue
        for snapshot in reversed(snapshots):
            seen = from_jpeg(snapshot)
            if is_fall and not _correlates(scene.thumbnail, crop_of(seen, scene.box)):
                continue
            if (likeness if snapshot is snapshots[-1] else scene.likeness(seen, scene.box, encode)) >= needed:
                return Verdict(scene)
        is_near_miss = True
    return Verdict(is_near_miss=is_near_miss)


def shared_place(first: Region, second: Region) -> float:
    both = overlap(first, second)
    return both / max(area(first) + area(second) - both, 1e-9)


def crop_of(picture: Pixels, box: Region) -> Pixels:
    """With no margin, since the surroundings are the same whatever happens."""
    height, width = picture.shape[:2]
    left, top = min(int(box[0] * width), width - 1), min(int(box[1] * height), height - 1)
    return picture[top : max(math.ceil(box[3] * height), top + 1), left : max(math.ceil(box[2] * width), left + 1)]


def _is_at(scene: Scene, picture: Pixels, box: Region, encode: Encode) -> bool:
    """A box beside the mark's may be another part of the same actor. Then it showed the same when it was marked."""
    if scene.box == WHOLE or shared_place(scene.box, box) >= SAME_PLACE:
        return True
    then, now = crop_of(from_jpeg(scene.snapshot), box), crop_of(picture, box)
    return _correlates(then, now) and bool(np.dot(*encode([then, now])) >= IDENTICAL_LOOK)


def _correlates(first: Pixels, second: Pixels) -> bool:
    """Brightness and contrast make no difference."""
    correlation = cv2.matchTemplate(_thumbnail(first), _thumbnail(second), cv2.TM_CCOEFF_NORMED)
    return bool(correlation[0, 0] >= IDENTICAL_PIXELS)


def _thumbnail(crop: Pixels) -> Pixels:
    return resize(crop, THUMBNAIL, THUMBNAIL)
