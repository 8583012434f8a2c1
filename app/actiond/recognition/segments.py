"""From a confidence per moment to actions with a start and an end. Timelines and live events both come from here."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from actiond.core.regions import Region
from actiond.models.scores import Scores

MIN_LENGTH_S = 1.5
MAX_GAP_S = 2.0
DETECTOR_GAP_S = 1.5
"""Shorter, since a detector already holds an actor through pauses."""
END_SHARE = 0.5
"""An action ends only when its confidence falls below this share of what it took to start."""
STILL_SHARE = 0.1
"""The same for a picture that has stopped moving: whoever fell is still lying there, unless plainly gone."""
SINGLED_OUT = 50
"""A still picture also holds a label that is this many times likelier than chance, which takes many labels."""
RIVAL_SHARE = 0.25
"""However high the sensitivity, a label gives way when it has less than this share of a rival's confidence."""


def start_threshold(sensitivity: float) -> float:
    """The confidence at which an action is named."""
    return min(max(1 - sensitivity, 0.01), 0.99)


@dataclass(frozen=True)
class Step:
    """The scores for the next stretch of a stream."""

    length_s: float
    start_s: float
    end_s: float
    """The time that the scores speak for. A window reaches back, so this overlaps the steps before."""
    scores: Scores
    still: bool = False


@dataclass
class Episode:
    label: int
    start_s: float
    end_s: float
    seen_s: float = 0
    """How much of that time it was really seen."""
    score: float = 0
    """The mean, over the time that it was seen, of the label's confidence times its share among its rivals."""
    confidence: float = 0
    """The highest."""
    box: Region | None = None
    """Where it was seen with that confidence."""
    missed_s: float = 0
    """How long ago it was last seen."""

    def extend(self, step: Step, *, share: float) -> None:
        length_s = max(step.length_s, 1e-3)
        confidence = float(step.scores.confidences[self.label])
        self.end_s = max(self.end_s, step.end_s)
        self.seen_s += length_s
        self.missed_s = 0
        self.score += (confidence * share - self.score) * length_s / self.seen_s
        if confidence > self.confidence:
            self.confidence = confidence
            actor = step.scores.actor_doing(self.label)
            self.box = actor.box if actor else self.box


Change = tuple[Literal["start", "end"], Episode]


class Segmenter:
    """An action starts once it has been seen for its least length, and lives through short gaps."""

    def __init__(
        self,
        min_lengths_s: Mapping[int, float],
        *,
        sensitivity: float,
        rivals: bool = True,
        latched: Collection[int] = (),
    ) -> None:
        """Only the labels in `min_lengths_s` are followed, so no other can hide one of them.

        Of `rivals`, one at a time is going on; otherwise each label has its own state. `latched` ones have no gaps.
        """
        threshold = start_threshold(sensitivity)
        if rivals:
            self._lanes = [_Lane(min_lengths_s, threshold, MAX_GAP_S, rivals=True)] if min_lengths_s else []
        else:
            self._lanes = [
                _Lane({label: length_s}, threshold, 0 if label in latched else DETECTOR_GAP_S, rivals=False)
                for label, length_s in min_lengths_s.items()
            ]

    def push(self, step: Step) -> list[Change]:
        """What started or ended with this step."""
        return [change for lane in self._lanes for change in lane.push(step)]

    def resume(self, episode: Episode) -> bool:
        """Carry on an action that another segmenter began, and say whether there was room for it."""
        return any(lane.resume(episode) for lane in self._lanes)

    def close(self, end_s: float | None = None) -> list[Change]:
        """End whatever is going on, as when the video ends at `end_s`."""
        return [change for lane in self._lanes for change in lane.close(end_s)]


class _Lane:
    """Labels of which one at a time is going on."""

    def __init__(self, min_lengths_s: Mapping[int, float], threshold: float, max_gap_s: float, *, rivals: bool) -> None:
        self._min_lengths_s = min_lengths_s
        self._labels = np.array(list(min_lengths_s))
        self._threshold = threshold
        self._max_gap_s = max_gap_s
        self._rivals = rivals
        self._current: Episode | None = None
        self._free_from_s = 0.0
        self._rising: dict[int, Episode] = {}
        self._was_still = False

    def push(self, step: Step) -> list[Change]:
        leader = self._leader(step.scores)
        current = self._current
        if current and current.label == leader:
            self._rising.clear()
        elif leader is not None and leader not in self._rising:
            self._rising[leader] = self._begin(leader, step)
        self._was_still = step.still
        for label, episode in list(self._rising.items()):
            if not self._follow(episode, step, self._floor(step)):
                del self._rising[label]
        lasts = current is None or self._follow(current, step, self._floor_to_last(current, step))
        risen = None if leader is None else self._rising.get(leader)
        if risen and risen.seen_s >= self._min_lengths_s[risen.label] - 1e-6:
            return self._start(risen)
        if current and not lasts:
            self._current = None
            self._free_from_s = current.end_s
            return [("end", current)]
        return []

    def resume(self, episode: Episode) -> bool:
        if self._current or episode.label not in self._min_lengths_s:
            return False
        self._current = episode
        return True

    def close(self, end_s: float | None = None) -> list[Change]:
        ended, self._current = self._current, None
        self._rising.clear()
        if ended and end_s is not None and not ended.missed_s:
            ended.end_s = max(ended.end_s, end_s)
        return [("end", ended)] if ended else []

    def _start(self, episode: Episode) -> list[Change]:
        """Where it overlaps the one before, the later has seen more of the scene; but what was announced stands."""
        if before := self._current:
            announced_s = before.start_s + self._min_lengths_s[before.label]
            before.end_s = self._free_from_s = min(before.end_s, max(episode.start_s, announced_s))
        ended = self.close()
        episode.start_s = min(max(episode.start_s, self._free_from_s), episode.end_s)
        self._current = episode
        return [*ended, ("start", episode)]

    def _leader(self, scores: Scores) -> int | None:
        """The likeliest of the labels that are confident enough to start."""
        needed = max(self._threshold, scores.presence * RIVAL_SHARE * self._rivals)
        confident = self._labels[scores.confidences[self._labels] >= needed]
        return int(confident[scores.probabilities[confident].argmax()]) if len(confident) else None

    def _floor(self, step: Step) -> float:
        rival = float(step.scores.confidences[self._labels].max())
        return max(self._threshold * END_SHARE, rival * RIVAL_SHARE)

    def _floor_to_last(self, episode: Episode, step: Step) -> float:
        if not (step.still and self._rivals):
            return self._floor(step)
        probabilities = step.scores.probabilities
        is_singled_out = probabilities[episode.label] * len(probabilities) >= SINGLED_OUT
        return 0 if is_singled_out else self._threshold * STILL_SHARE

    def _begin(self, label: int, step: Step) -> Episode:
        """It may have been seen for longer than this step."""
        actor = step.scores.actor_doing(label)
        start_s, earlier_s = step.start_s, 0.0
        if actor is not None and actor.since_s is not None:  # a detector watched it for a while before it was sure
            start_s = float(actor.since_s[label])
            earlier_s = step.end_s - step.length_s - start_s
        elif self._was_still and not step.still:
            # It is seen from its very beginning, so its two ends, which fall between looks, count for a step.
            earlier_s = min(step.end_s - step.length_s - start_s, step.length_s)
        return Episode(label, start_s, step.end_s, max(earlier_s, 0), float(step.scores.confidences[label]))

    def _follow(self, episode: Episode, step: Step, floor: float) -> bool:
        """Say whether it goes on."""
        if step.scores.confidences[episode.label] >= floor:
            episode.extend(step, share=float(step.scores.probabilities[episode.label]) if self._rivals else 1)
            return True
        episode.missed_s += step.length_s
        return episode.missed_s <= self._max_gap_s + 1e-6
