"""One region of a live stream: its sliding window, and the alerts that follow from its scores."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import cast

from actiond.core.labels import same_key
from actiond.models.base import Encoded, Encoder, Scorer, Window
from actiond.models.scores import Scores
from actiond.recognition.segments import Episode, Segmenter
from actiond.schema.messages import LiveEvent
from actiond.video.frames import Frame, Poses

MAX_GAP_S = 2.0


@dataclass(frozen=True)
class Rules:
    """Which actions become events."""

    alert_on: Sequence[str] | None = None
    min_duration_s: float = 1.5
    cooldown_s: float = 0


class SlidingWindow:
    """The latest frames of a stream, each encoded once. A still picture is not encoded again, nor scored for long."""

    def __init__(self, encoder: Encoder, scorer: Scorer, size: int, scene: Callable[[Window], int]) -> None:
        """It holds `size` frames, or more while `scene` says that they belong together."""
        self._encoder, self._scorer, self._scene = encoder, scorer, scene
        self.frames: deque[Frame | Poses] = deque()
        self._encoded: deque[Encoded] = deque()
        self._size, self._still_frames = size, 0
        self._scores: Scores | None = None

    @property
    def still(self) -> bool:
        return self._still_frames > 0

    def is_settled(self, moved: bool) -> bool:
        """Whether one more frame would change nothing, so that it needs no worker."""
        return not moved and self._still_frames >= self._size and self._scores is not None

    def push(self, frame: Frame | Poses, moved: bool) -> None:
        if not (settled := self.is_settled(moved)):
            self._scores = None
        moved = moved or not self._encoded
        features = self._encoder([cast(Frame, frame)])[0] if moved else self._encoded[-1].features
        self._still_frames = 0 if moved else self._still_frames + 1
        self.frames.append(frame if moved else replace(self.frames[-1], time_s=frame.time_s))
        self._encoded.append(Encoded(frame.time_s, features))
        self._keep(self._size if settled else max(self._size, self._scene(list(self._encoded))))

    def forget_before(self, time_s: float) -> None:
        """Drop what a pause in the stream has left stale."""
        self._keep(max(sum(frame.time_s >= time_s for frame in self.frames), 1))

    def scores(self) -> Scores:
        self._scores = self._scores or self._scorer.score(list(self._encoded))
        return self._scores

    def _keep(self, count: int) -> None:
        while len(self.frames) > count:
            self.frames.popleft()
            self._encoded.popleft()


class Alerts:
    """Turns a zone's scores into events that always come in pairs."""

    def __init__(self, zone: str | None, labels: Sequence[str], sensitivity: float, rules: Rules) -> None:
        self._zone, self._labels, self._rules = zone, labels, rules
        self._wanted = None if rules.alert_on is None else {same_key(label) for label in rules.alert_on}
        self._segmenter = Segmenter(sensitivity=sensitivity, min_length_s=rules.min_duration_s, max_gap_s=MAX_GAP_S)
        self._current: Episode | None = None
        self._announced = False
        self._quiet_until_s: dict[int, float] = {}

    def push(self, start_s: float, end_s: float, scores: Scores, *, still: bool) -> list[LiveEvent]:
        events = []
        for phase, episode in self._segmenter.push(start_s, end_s, scores, still=still):
            events += self._end()
            if phase == "start" and (self._wanted is None or same_key(self._labels[episode.label]) in self._wanted):
                self._current = episode
        # An action that began during the cooldown and outlasts it is announced late, not lost.
        current = self._current
        if current and not self._announced and current.end_s >= self._quiet_until_s.get(current.label, -math.inf):
            self._announced = True
            events.append(self._event(current, phase="start", at_s=current.start_s))
        return events

    def close(self) -> list[LiveEvent]:
        self._segmenter.close()
        return self._end()

    def _end(self) -> list[LiveEvent]:
        episode, announced = self._current, self._announced
        self._current, self._announced = None, False
        if not (episode and announced):
            return []
        self._quiet_until_s[episode.label] = episode.end_s + self._rules.cooldown_s
        return [
            self._event(episode, phase="end", at_s=episode.end_s, duration_s=round(episode.end_s - episode.start_s, 3))
        ]

    def _event(self, episode: Episode, *, at_s: float, **fields: object) -> LiveEvent:
        label, score = self._labels[episode.label], round(episode.score, 4)
        return LiveEvent.model_validate(
            {"label": label, "score": score, "at_s": round(at_s, 3), "zone": self._zone, **fields}
        )
