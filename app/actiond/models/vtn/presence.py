"""Whether the best of vtn's own 400 labels is happening. `benchmarks/fit_presence.py` fits the weights.

Kinetics is filmed by hand and up close, so such windows need less evidence than a fixed camera's distant actors do.
"""

import numpy as np

from actiond.core.arrays import Floats, sigmoid
from actiond.models.base import Window
from actiond.models.familiarity import feature_space
from actiond.models.shots import TYPICAL_PROMINENCE, Shot, shot_of

WEIGHTS = np.array([0.448, -0.208, -0.8, 0.726, -0.11, -1.692, -1.42, 1.0, -3.97])
"""One for each of `own_signs`."""
STILL_ACTIVITY = 0.002
"""A glint or a shadow moves this much of the picture; 98 in 100 clips of actions move five times as much."""


def own_presence(logits: Floats, known: Floats, empty: Floats, window: Window, video: Floats) -> float:
    """`known` and `empty` are the logits of the `video` vector for the labels and for empty scenes.

    `logits` are the labels' once they are adapted to the window.
    """
    shot = shot_of(window)
    presence = float(sigmoid(WEIGHTS @ own_signs(logits, known, empty, shot, video)))
    return presence * shot.movement_factor(still_activity=STILL_ACTIVITY)


def own_signs(logits: Floats, known: Floats, empty: Floats, shot: Shot, video: Floats) -> Floats:
    space = feature_space("vtn")
    ordinariness = space.ordinariness(video) if space else 0
    of_labels = [logits.max(), known[logits.argmax()], known.mean(), known.max(), empty.max()]
    return np.array([*of_labels, 10 * ordinariness, shot.fixed, shot.log_odds(TYPICAL_PROMINENCE), 1])
