"""The label `none`, which a trained model has if it was given clips of nothing in particular."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from actiond.core.arrays import Floats
from actiond.core.labels import BACKGROUND
from actiond.models.scores import Scores


def best_action(probabilities: Floats, labels: Sequence[str]) -> int:
    """The likeliest label other than `none`."""
    return int(np.where(np.array(labels) == BACKGROUND, -1, probabilities).argmax())


def against_background(scores: Scores, labels: Sequence[str]) -> Scores:
    """`none` never happens, and an action is less likely than not if `none` outscores it. So one action has a rank."""
    if BACKGROUND not in labels:
        return scores
    background = labels.index(BACKGROUND)
    shares = scores.probabilities / (scores.probabilities + scores.probabilities[background] + 1e-9)
    confidences = np.minimum(scores.confidences, shares)
    confidences[background] = 0
    return replace(scores, confidences=confidences)
