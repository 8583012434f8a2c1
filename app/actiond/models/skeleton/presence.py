"""Whether a person is doing something that a skeleton model knows."""

from collections.abc import Sequence

import numpy as np

from actiond.core.arrays import sigmoid
from actiond.models.base import STILL_PRESENCE
from actiond.models.familiarity import logit
from actiond.models.shots import Shot
from actiond.models.skeleton.motion import JointMotion, shown
from actiond.models.skeleton.pose.tracking import Track

LEAST_SIZE = "least_size"
"""Its key in a card's `calibration`. A model that was trained on a file of skeletons has none."""
SMALLEST_SHARE = 0.15
"""Of the training examples, whose people may be smaller than the least size."""
FULL_EXPOSURE = 2.0
"""Frames' worth of clear sight from which a person is taken to be really there."""
FULL_MOVEMENT = 0.06
"""In body sizes. Less movement than this fades into the pose estimator's jitter."""
EVEN_ODDS = 0.25
"""The best label's probability at which an action is as likely as not to be one that the model knows."""
FULL_CLARITY = 0.7
SIZE_WEIGHT = 7
CLARITY_WEIGHT = 4


def presence(track: Track, probability: float, shot: Shot, least_size: float | None) -> float:
    """How likely it is that the label with this `probability` is happening."""
    seen = min(track.exposure / FULL_EXPOSURE, 1)
    moving = min(max(track.movement / FULL_MOVEMENT, STILL_PRESENCE), 1)
    log_odds = logit(probability) - logit(EVEN_ODDS)
    if shot.fixed and least_size:
        # The poses of distant people, and of what only looks like a person, are wrong in ways that pass for actions.
        log_odds += SIZE_WEIGHT * min(np.log(track.size / least_size), 0)
        log_odds += CLARITY_WEIGHT * min(track.clarity - FULL_CLARITY, 0)
    return seen * moving * float(sigmoid(np.array(log_odds)))


def measure_least_size(motions: Sequence[JointMotion]) -> float:
    """In the picture's heights, from people who were found in video."""
    sizes = []
    for motion in motions:
        bodies = [joints[shown(joints)[:, 0], :2] for joints in motion.joints]
        sizes.append(np.mean([np.ptp(points, axis=0).max() for points in bodies]))
    return round(float(np.quantile(sizes, SMALLEST_SHARE)), 3)
