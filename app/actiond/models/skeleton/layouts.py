"""Skeleton layouts: which joints there are, and which bones join them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from actiond.core.arrays import Floats


@dataclass(frozen=True)
class Layout:
    joints: tuple[str, ...]
    """Names. Those that start with `left ` and `right ` are each other's mirror images."""
    parents: tuple[int, ...]
    """Each joint's bone runs from this joint to it. The root is its own parent."""
    dimensions: Literal[2, 3] = 2

    def __post_init__(self) -> None:
        count = len(self.joints)
        if len(self.parents) != count or not all(0 <= parent < count for parent in self.parents):
            raise ValueError(f"each of the {count} joints needs a parent from 0 to {count - 1}")

    @property
    def mirror(self) -> list[int]:
        """For each joint, its counterpart on the other side of the body."""
        sides = {"left": "right", "right": "left"}
        names = (" ".join(sides.get(word, word) for word in name.split()) for name in self.joints)
        return [self.joints.index(name) if name in self.joints else own for own, name in enumerate(names)]

    @property
    def anchors(self) -> list[int]:
        """The joints whose middle stands for the body's position. Shoulders are in view more often than hips."""
        return [number for number, name in enumerate(self.joints) if name.endswith("shoulder")] or [0]

    @property
    def adjacency(self) -> Floats:
        bones = np.eye(len(self.joints))[list(self.parents)]
        return np.asarray(np.maximum(bones, bones.T) * (1 - np.eye(len(bones))))

    def positions_in(self, joints: Sequence[str]) -> list[int] | None:
        """Where this layout's joints are among the 2D `joints`; None if they cannot be taken from those."""
        fits = self.dimensions == 2 and set(self.joints) <= set(joints)
        return [joints.index(name) for name in self.joints] if fits else None


def _pairs(*names: str) -> tuple[str, ...]:
    return tuple(f"{side} {name}" for name in names for side in ("left", "right"))


def _sides(*names: str) -> tuple[str, ...]:
    return tuple(f"{side} {name}" for side in ("left", "right") for name in names)


_LIMBS = _pairs("shoulder", "elbow", "wrist", "hip", "knee", "ankle")

BODY_13 = Layout(("nose", *_LIMBS), (0, 0, 0, 1, 2, 3, 4, 1, 2, 7, 8, 9, 10))
"""Penn Action's order, with the nose standing for its head."""
COCO_17 = Layout(("nose", *_pairs("eye", "ear"), *_LIMBS), (0, 0, 0, 1, 2, 0, 0, 5, 6, 7, 8, 5, 6, 11, 12, 13, 14))
KINECT_20 = Layout(
    (
        *("pelvis", "spine", "neck", "head"),
        *_sides("shoulder", "elbow", "wrist", "hand"),
        *_sides("hip", "knee", "ankle", "foot"),
    ),
    (0, 0, 1, 2, 2, 4, 5, 6, 2, 8, 9, 10, 0, 12, 13, 14, 0, 16, 17, 18),
    dimensions=3,
)
BLAZEPOSE_JOINTS = (
    *("nose", *_sides("inner eye", "eye", "outer eye")),
    *_pairs("ear", "mouth", "shoulder", "elbow", "wrist", "little finger", "index finger", "thumb"),
    *_pairs("hip", "knee", "ankle", "heel", "toe"),
)


def as_coco(keypoints: Floats) -> Floats:
    """Take `(17 or 33, channels)` keypoints, in COCO or BlazePose order, to COCO order."""
    if len(keypoints) == len(COCO_17.joints):
        return keypoints
    return keypoints[[BLAZEPOSE_JOINTS.index(name) for name in COCO_17.joints]]
