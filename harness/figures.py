"""Stick figures in COCO order, for tests of everything that comes after the pose estimator."""

import numpy as np

_LEFT_SIDE = [(0.02, 0.04), (0.04, 0.05), (0.11, 0.18), (0.14, 0.35), (0.15, 0.5), (0.07, 0.5), (0.07, 0.75), (0.07, 1)]
STANDING = np.array([(0, 0.06), *((side * x, y) for x, y in _LEFT_SIDE for side in (1, -1))])
"""One unit high, facing the camera."""


def figure(x=0.5, *, height=0.6, spread=0.0):
    """`(17, 3)` in a square picture. As `spread` goes from 0 to 1, the arms rise and the legs part."""
    points = STANDING.copy()
    for pivot, limb, most in ((5, [7, 9], -2.6), (6, [8, 10], 2.6), (11, [13, 15], -0.35), (12, [14, 16], 0.35)):
        cos, sin = np.cos(most * spread), np.sin(most * spread)
        points[limb] = points[pivot] + (points[limb] - points[pivot]) @ [[cos, sin], [-sin, cos]]
    return np.column_stack([points * height + [x, 0.3], np.ones(17)]).astype(np.float32)


def jumping_jacks(x=0.5, *, frames=16, phase=0.0):
    return [figure(x, spread=(1 - np.cos(angle)) / 2) for angle in np.linspace(0, 4 * np.pi, frames) + phase]
