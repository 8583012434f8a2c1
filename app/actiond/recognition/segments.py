"""From a score per moment to actions with a start and an end. Timelines and live events both come from here."""

from dataclasses import dataclass
from typing import Literal

from actiond.models.scores import Scores

END_SHARE = 0.5
"""An action ends only when its confidence falls below this share of what it took to start."""
STILL_SHARE = 0.05
"""The same for a picture that has stopped moving: whoever fell is still lying there, unless plainly gone."""
RIVAL_SHARE = 0.25
"""However high the sensitivity, a label gives way when it has less than this share of the best one's probability."""


def start_threshold(sensitivity: float) -> float:
    """The confidence at which an action is named."""
    return min(max(1 - sensitivity, 0.01), 0.99)


@dataclass
class Episode:
    label: int
    start_s: float
    end_s: float
    score: float = 0
    """The mean, over the time that it was seen, of presence times the label's probability."""
    seen_s: float = 0

    def extend(self, start_s: float, end_s: float, scores: Scores) -> None:
        length_s, score = max(end_s - start_s, 1e-3), scores.presence * float(scores.probabilities[self.label])
        self.end_s = end_s
        self.seen_s += length_s
        self.score += (score - self.score) * length_s / self.seen_s


Change = tuple[Literal["start", "end"], Episode]


class Segmenter:
    """Follows one action at a time. It starts after `min_length_s`, and lives through gaps up to `max_gap_s`."""

    def __init__(self, *, sensitivity: float, min_length_s: float, max_gap_s: float) -> None:
        self._threshold = start_threshold(sensitivity)
        self._min_length_s, self._max_gap_s = min_length_s, max_gap_s
        self._current: Episode | None = None
        self._rising: dict[int, Episode] = {}

    def push(self, start_s: float, end_s: float, scores: Scores, *, still: bool = False) -> list[Change]:
        """Take the scores for the next stretch of time, and give what started or ended."""
        confidences = scores.confidences
        holds = confidences >= max(self._threshold * END_SHARE, scores.presence * RIVAL_SHARE)
        lasts = confidences >= self._threshold * STILL_SHARE if still else holds
        if self._current and lasts[self._current.label]:
            self._current.extend(start_s, end_s, scores)
            self._rising.clear()
            return []
        if scores.presence >= self._threshold:
            self._rising.setdefault(scores.best, Episode(scores.best, start_s, end_s))
        for label, episode in list(self._rising.items()):
            if holds[label]:
                episode.extend(start_s, end_s, scores)
            elif end_s - episode.end_s > self._max_gap_s:
                del self._rising[label]
        leader = self._rising.get(scores.best)
        if leader and leader.end_s - leader.start_s >= self._min_length_s - 1e-6:
            changes = self.close()
            self._current = leader
            return [*changes, ("start", leader)]
        if self._current and end_s - self._current.end_s > self._max_gap_s:
            ended, self._current = self._current, None
            return [("end", ended)]
        return []

    def close(self) -> list[Change]:
        """End whatever is going on, as when the video ends."""
        ended, self._current = self._current, None
        self._rising.clear()
        return [("end", ended)] if ended else []
