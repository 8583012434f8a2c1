"""Where a window's frozen features change, and how.

A few thousand clips are too few for a network to learn to look at the actor and not the scenery, or to tell rising
from sinking. Both can be read from the features directly, with nothing to train.
"""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from actiond.core.arrays import Floats, Pixels

SHARPNESS = 4
"""A place's weight is this power of how much it changes."""


def read_motion(maps: Sequence[Pixels]) -> tuple[Floats, Floats]:
    """From a `(side, side, channels)` map per frame, give the `focus` and the `motion` of each frame.

    `focus` is `(frames, side / 2, side / 2)`: weights that sum to 1, for pooling the next stage's maps.
    `motion` is `(frames, 5 * channels)`: what is in focus, how that is changing, which features move down, and the
    sizes of the last two, which do not cancel out over a repeated movement as they themselves do.
    """
    if len(maps) == 1:
        steps = [_step(maps[0], maps[0])]
    else:
        steps = [_step(previous, current) for previous, current in pairwise(maps)]
        steps.insert(0, steps[0])  # the first frame has none before it, and borrows from the second
    side = (len(maps[0]) + 1) // 2
    focus = np.stack([cv2.resize(weights, (side, side), interpolation=cv2.INTER_AREA) for weights, _ in steps])
    motion = np.stack([features for _, features in steps])
    return focus / focus.sum(axis=(1, 2), keepdims=True), np.sign(motion) * np.sqrt(np.abs(motion))


def _step(previous: Pixels, current: Pixels) -> tuple[Floats, Floats]:
    before, after = previous.astype(np.float32), current.astype(np.float32)
    focus = (np.abs(after - before).mean(axis=-1) + 0.01) ** SHARPNESS
    focus /= focus.sum()
    seen = np.tensordot(focus, after, 2)
    trend = seen - np.tensordot(focus, before, 2)
    # A Reichardt detector: a feature that moves down meets its own past one row higher.
    descent = np.einsum("yxc,yxc->c", before[:-1], after[1:]) - np.einsum("yxc,yxc->c", before[1:], after[:-1])
    changes = np.concatenate([trend, descent / focus.size])
    return focus, np.concatenate([seen, changes, np.abs(changes)])
