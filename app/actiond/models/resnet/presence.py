"""Whether a window shows something that the model knows: it must move, look like a scene, and favour one label.

A classifier alone names a label for anything, even for noise. Each of the three signs is therefore held against a
floor that nearly all of the model's own training clips reach.
"""

import cv2
import numpy as np

from actiond.core.arrays import Floats, Pixels
from actiond.models.base import STILL_PRESENCE
from actiond.video.picture import resize

FLOORS = "presence.floors"
"""Their key among a model's weights."""
THUMBNAIL = 32
STEEPNESS = 3
"""A sign at its floor gives a presence of one half; at twice its floor, eight ninths."""
RAREST = 0.01
"""The share of training clips that may be as still, or as formless, as a floor is measured from."""
SLACK = np.array([0.25, 0.5, 0.2])
"""Floors lie this far below what was measured. A model is far surer of its training clips than of new ones."""
LEAST_FLOOR = 1e-3
TYPICAL_FLOORS: Floats = np.array([19, 0.17, 0.15], np.float32)
"""For an imported model, whose training clips are not at hand: about what everyday-37 gives."""


def thumbnail(picture: Pixels) -> Pixels:
    return resize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), THUMBNAIL, THUMBNAIL)


def picture_signs(thumbnails: Pixels) -> Floats:
    """How much the liveliest places change, in grey levels; and how much more a scene than noise the frames are."""
    grey = thumbnails.astype(np.float32)
    movement = np.quantile(np.ptp(grey - grey.mean(axis=(1, 2), keepdims=True), axis=0), 0.99)
    # In noise, and on a blank, neighbouring pixels differ as much as distant ones do.
    near, far = (np.abs(grey[:, step:, step:] - grey[:, :-step, :-step]).mean() for step in (1, THUMBNAIL // 4))
    return np.array([movement, max(far - near, 0) / (far + 1)])


def presence(signs: Floats, probabilities: Floats, floors: Floats) -> float:
    odds = (np.append(signs, _lead(probabilities)) / floors) ** STEEPNESS
    moving, scene, lead = odds / (1 + odds)
    return float(min(max(moving, STILL_PRESENCE), scene, lead))  # stillness alone must not end an event


def measure_floors(signs: Floats, probabilities: Floats) -> Floats:
    """From each training window's picture signs, and the model's answer for it."""
    measured = np.append(np.quantile(signs, RAREST, axis=0), np.median(_lead(probabilities)))
    return np.asarray(np.maximum(SLACK * measured, LEAST_FLOOR), np.float32)


def _lead(probabilities: Floats) -> Floats:
    """How far the best label is above chance."""
    return np.asarray(probabilities.max(axis=-1) - 1 / probabilities.shape[-1])
