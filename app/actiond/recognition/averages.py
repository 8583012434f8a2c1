"""Many windows' scores as one."""

from dataclasses import replace

import numpy as np

from actiond.core.arrays import Floats
from actiond.models.scores import PersonScores, Scores

MOST_PEOPLE = 32


class Average:
    """Probabilities are weighted by presence, so that empty stretches don't drown an action. A label's confidence is
    its highest, since it asks whether the label happens at all."""

    def __init__(self) -> None:
        self._probabilities: Floats = np.zeros(())
        self._highest: Floats = np.zeros(())
        self._confidences: Floats = np.zeros(())
        self._weight = 0.0
        self._length_s = 0.0
        self._people: dict[int, tuple[PersonScores, Average]] | None = None

    @property
    def mean_confidences(self) -> Floats:
        return self._confidences / max(self._length_s, 1e-6)

    def __bool__(self) -> bool:
        return self._weight > 0

    def add(self, scores: Scores, length_s: float = 1) -> None:
        weight = scores.presence * length_s + 1e-6
        self._probabilities = self._probabilities + weight * scores.probabilities
        self._highest = np.maximum(self._highest, scores.confidences)
        self._confidences = self._confidences + length_s * scores.confidences
        self._length_s += length_s
        self._weight += weight
        if scores.people is not None:
            self._people = people = self._people or {}
            for person in scores.people:
                average = people[person.id][1] if person.id in people else Average()
                average.add(person.scores, length_s)
                people[person.id] = person, average

    def scores(self) -> Scores:
        people = None
        if self._people is not None:
            longest = sorted(self._people.values(), key=lambda pair: -pair[1]._weight)[:MOST_PEOPLE]
            people = sorted((replace(p, scores=average.scores()) for p, average in longest), key=lambda p: p.id)
        return Scores(self._probabilities / self._weight, self._highest, people)
