"""Whether each named label is happening. `benchmarks/fit_names.py` fits the numbers.

A label is happening if it fits the window better than ordinary descriptions do, and about as well as any known phrase;
if somebody is there, should it need a person; and if something moves, should it need movement. No step compares one
of the user's labels with another.
"""

from collections.abc import Sequence

import numpy as np

from actiond.core.arrays import Floats, logsumexp, sigmoid, softmax
from actiond.models.base import STILL_PRESENCE
from actiond.models.named.lexicon import Lexicon
from actiond.models.named.reading import Reading
from actiond.models.named.sight import Sight
from actiond.models.scores import Scores

RANKING = np.array([0.66, 1.73])
"""Softmax weights of `Judge.ranks`."""
CONFIDENCE = np.array([0.444, 0.219, -0.176, 8.873, 0.481, 3.574])
"""Logistic weights of `Judge.signs`."""
PERSON_EDGE, PERSON_SLOPE = 0.04, 100
"""Pictures without a person lie below this along `Lexicon.person`, and those with one above."""
SOFTNESS = 2
"""Rivals within about this of the best one add to it."""
FEWEST_FRAMES, ENOUGH_FRAMES = 4, 8


class Judge:
    def __init__(self, lexicon: Lexicon, readings: Sequence[Reading]) -> None:
        self._lexicon = lexicon
        self._joint = np.stack([reading.joint for reading in readings])
        self._needs_person = np.array([reading.needs_person for reading in readings])
        self._needs_movement = np.array([reading.needs_movement for reading in readings])
        self._anyone = np.array([reading.anyone for reading in readings])
        self._ordinary = np.array([reading.ordinary for reading in readings])
        self._descent = np.array([reading.descent for reading in readings])

    def score(self, sight: Sight) -> Scores:
        probabilities = softmax(self.ranks(sight) @ RANKING)
        confidences = sigmoid(self.signs(sight) @ CONFIDENCE) * self.possible(sight)
        confidences = np.maximum(confidences, self._anyone * self.person(sight))
        return Scores(probabilities, confidences, certainty=self._certainty(sight))

    def ranks(self, sight: Sight) -> Floats:
        """`(labels, 2)`: how well each fits the pictures, and the direction of the motion."""
        direction = self._descent * sight.descent if self._descent.any() else self._descent
        return np.column_stack([self._joint @ sight.joint, direction])

    def signs(self, sight: Sight) -> Floats:
        """`(labels, 6)`: the fit beyond the best ordinary description, the best known phrase and the average one; how
        ordinary the label itself is; the direction of the motion; and a constant."""
        fit, direction = self.ranks(sight).T
        ordinary = self._lexicon.ordinary @ sight.joint
        known = self._lexicon.known @ sight.joint
        margins = fit - _soft_maximum(ordinary), fit - _soft_maximum(known), fit - known.mean()
        return np.column_stack([*margins, self._ordinary, direction, np.ones_like(fit)])

    def possible(self, sight: Sight) -> Floats:
        """For each label, from 0 to 1: whether the window has what the label needs."""
        has_person = 1 - self._needs_person * (1 - self.person(sight))
        has_movement = 1 - self._needs_movement * (1 - STILL_PRESENCE) * sight.still
        return np.asarray(has_person * has_movement)

    def person(self, sight: Sight) -> float:
        """How likely it is that somebody is in the picture, if only a hand."""
        lead = (sight.pictures @ self._lexicon.person).max() - PERSON_EDGE
        return float(sigmoid(PERSON_SLOPE * lead))

    def _certainty(self, sight: Sight) -> float:
        """It goes by the known phrases. If it went by the labels, one more could change the frames that all get."""
        if len(sight.window) < FEWEST_FRAMES:
            return 0
        if len(sight.window) >= ENOUGH_FRAMES:
            return 1
        return float(softmax(self._lexicon.known @ sight.joint * RANKING[0]).max())


def _soft_maximum(fits: Floats) -> float:
    return float(SOFTNESS * logsumexp(fits / SOFTNESS))
