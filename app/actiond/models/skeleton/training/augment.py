"""Vary a motion as cameras, people and pose estimators would."""

from collections.abc import Sequence

import numpy as np

from actiond.core.arrays import Floats
from actiond.models.skeleton.layouts import Layout
from actiond.models.skeleton.motion import JointMotion, mirrored

SHORTEST_PART = 0.5
TURNS = {2: [(0, 1, 0.15)], 3: [(0, 2, 1.0), (1, 2, 0.3), (0, 1, 0.2)]}
"""By dimensions: the two axes of each plane in which a body is turned, and the most radians. Axis 1 is upright."""
STRETCH = 0.15
HIDE_JOINT = 0.01
LEVEL_VISIBILITY = 0.2
"""The share of motions that have each joint either seen or hidden, as other pose estimators report them."""


def augment(motions: Sequence[JointMotion], layout: Layout, frames: int, random: np.random.Generator) -> Floats:
    """`(batch, frames, joints, dimensions + 1)`."""
    joints = np.stack([motion.at(_moments(frames, random)) for motion in motions])
    count = len(joints)
    flip = random.random(count) < 0.5
    joints[flip] = mirrored(joints[flip], layout)
    points, visibility = joints[..., :-1], joints[..., -1]
    points[:] = points @ _views(count, layout.dimensions, random)[:, None]
    level = random.random(count) < LEVEL_VISIBILITY
    visibility[level] = visibility[level] > random.uniform(0, 0.3, (level.sum(), 1, 1))
    visibility *= random.random((count, 1, len(layout.joints))) >= HIDE_JOINT
    return joints


def _moments(frames: int, random: np.random.Generator) -> Floats:
    """Part of the motion, at a pace that quickens or slows."""
    length = random.uniform(SHORTEST_PART, 1)
    start = random.uniform(0, 1 - length)
    pace = np.exp(random.uniform(-0.25, 0.25))
    return np.asarray(start + length * np.linspace(0, 1, frames) ** pace)


def _views(count: int, dimensions: int, random: np.random.Generator) -> Floats:
    """A linear map for each motion: stretched along each axis, then turned."""
    views = np.eye(dimensions) * np.exp(random.uniform(-STRETCH, STRETCH, (count, 1, dimensions)))
    for a, b, most in TURNS[dimensions]:
        angles = random.uniform(-most, most, count)
        turn = np.tile(np.eye(dimensions), (count, 1, 1))
        turn[:, a, a] = turn[:, b, b] = np.cos(angles)
        turn[:, a, b], turn[:, b, a] = np.sin(angles), -np.sin(angles)
        views = views @ turn
    return views.astype(np.float32)
