"""One region of a live stream: its pipeline, and the alerts that follow from its scores."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from actiond.live.rules import Rules
from actiond.recognition.pipeline import Pipeline
from actiond.recognition.segments import Episode, Segmenter, Step
from actiond.recognition.windows import SlidingWindow
from actiond.schema.messages import LiveEvent


class Alerts:
    """Turns a zone's steps into events that always come in pairs."""

    def __init__(
        self,
        zone: str | None,
        labels: Sequence[str],
        rules: Rules,
        segmenter: Callable[[Mapping[int, float]], Segmenter],
    ) -> None:
        self._zone = zone
        self._labels = labels
        self._rules = rules
        self._segmenter = segmenter(rules.min_lengths_s(labels))
        self._unannounced: dict[int, Episode] = {}
        self._quiet_until_s: dict[int, float] = {}

    def push(self, step: Step) -> list[LiveEvent]:
        events = []
        for phase, episode in self._segmenter.push(step):
            if phase == "start":
                self._unannounced[episode.label] = episode
            else:
                events += self._end(episode)
        # An action that began during the cooldown and outlasts it is announced late, not lost.
        for label, episode in list(self._unannounced.items()):
            if episode.end_s >= self._quiet_until_s.get(label, -math.inf):
                del self._unannounced[label]
                events.append(self._event(episode, ended=False))
        return events

    def close(self) -> list[LiveEvent]:
        return [event for _, episode in self._segmenter.close() for event in self._end(episode)]

    def _end(self, episode: Episode) -> list[LiveEvent]:
        if self._unannounced.pop(episode.label, None):
            return []
        self._quiet_until_s[episode.label] = episode.end_s + self._rules.cooldown_of(self._labels[episode.label])
        return [self._event(episode, ended=True)]

    def _event(self, episode: Episode, *, ended: bool) -> LiveEvent:
        return LiveEvent(
            phase="end" if ended else "start",
            label=self._labels[episode.label],
            score=round(episode.score, 4),
            confidence=round(episode.confidence, 4),
            box=episode.box,
            at_s=round(episode.end_s if ended else episode.start_s, 3),
            duration_s=round(episode.end_s - episode.start_s, 3) if ended else None,
            zone=self._zone,
        )


@dataclass
class Zone:
    name: str | None
    pipeline: Pipeline
    alerts: Alerts

    @property
    def window(self) -> SlidingWindow:
        return self.pipeline.window
