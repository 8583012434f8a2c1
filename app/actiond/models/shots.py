"""How a window was filmed, as far as its framing could tell: whether the camera is fixed, and what moves before it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from actiond.core.arrays import Floats
from actiond.models.base import STILL_PRESENCE, Window
from actiond.video.frames import Frame

TYPICAL_PROMINENCE: Floats = np.array([0.06, 0.6], np.float32)
"""The activity and the actor's height that nine in ten of everyday-37's clips from fixed cameras reach."""
NEGLIGIBLE = np.array([0.002, 0.05])
"""Differences in the two that are smaller than this mean nothing."""
SHORTFALL_WEIGHTS = np.array([1.2, 2.5])
FEWEST_SHOTS = 3


@dataclass(frozen=True)
class Shot:
    fixed: bool = False
    """False too if that is not known, as for a photo or for keypoints."""
    activity: float = 0
    """On a fixed camera, the share of the picture that moves."""
    actor_height: float = 0
    """On a fixed camera, the main actor's, as a share of the picture's."""

    @property
    def prominence(self) -> Floats:
        return np.array([self.activity, self.actor_height])

    def movement_factor(self, *, still_activity: float = 0) -> float:
        """What presence is scaled by, for an action that needs more activity than `still_activity`."""
        return STILL_PRESENCE if self.fixed and self.activity <= still_activity else 1

    def log_odds(self, least: Floats) -> float:
        """Zero, unless the camera is fixed and the actor is less prominent than a model's examples were."""
        if not self.fixed:
            return 0
        ratios = (self.prominence + NEGLIGIBLE) / (least + NEGLIGIBLE)
        return float(SHORTFALL_WEIGHTS @ np.minimum(np.log(ratios), 0))


def shot_of(window: Window) -> Shot:
    return shot_of_frames([each.frame for each in window if isinstance(each.frame, Frame)])


def shot_of_frames(frames: Sequence[Frame]) -> Shot:
    fixed = [frame for frame in frames if frame.fixed]
    if not fixed or len(fixed) < len(frames) / 2:
        return Shot()
    activity = np.mean([frame.activity or 0 for frame in fixed])
    heights = [frame.subject[3] - frame.subject[1] for frame in fixed if frame.subject]
    return Shot(True, float(activity), float(np.median(heights)) if heights else 0)


def least_prominence(examples: Sequence[Shot]) -> Floats:
    """What nine in ten of the examples from fixed cameras reach. Whoever follows an actor by hand frames them large."""
    fixed = [shot.prominence for shot in examples if shot.fixed]
    if len(fixed) < FEWEST_SHOTS:
        return TYPICAL_PROMINENCE
    return np.asarray(np.minimum(np.quantile(fixed, 0.1, axis=0), TYPICAL_PROMINENCE), np.float32)
