"""One zone of a live stream: the pipeline that scores it, and the alerts that follow from its scores."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from actiond.core.labels import same_key
from actiond.core.regions import Region
from actiond.live.rules import Rules
from actiond.live.shapes import Polygon, stands_in
from actiond.models.base import Scorer
from actiond.models.detector import DetectorScorer
from actiond.models.scores import ActorScores, Scores
from actiond.recognition.pipeline import Pipeline
from actiond.recognition.segments import Episode, Segmenter, Step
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
        self.rules = rules
        """Its cooldowns and `armed` may be changed at any time."""
        self._segmenter = segmenter(rules.min_lengths_s(labels))
        self._going: dict[int, Episode] = {}
        self._announced: set[int] = set()
        self._ended_s: dict[str, float] = {}
        """When each label's last event ended, by its `same_key`."""

    def push(self, step: Step) -> list[LiveEvent]:
        """Ends come first. An action that outlasts a cooldown, or being disarmed, is announced late, not lost."""
        events = []
        for phase, episode in self._segmenter.push(step):
            if phase == "start":
                self._going[episode.label] = episode
            else:
                events += self._end(self._going.pop(episode.label))
        for label, episode in self._going.items():
            if not self.rules.armed:
                events += self._end(episode)
            elif label not in self._announced and not self._is_cooling_down(episode):
                self._announced.add(label)
                actor = step.scores.actor_doing(label)
                events.append(self._event(episode, actor.box if actor else episode.box, ended=False))
        return events

    def hold_back(self, label: int) -> None:
        """Take back a start. It is offered again with each step, and has no end and no cooldown."""
        self._announced.discard(label)

    def close(self) -> list[LiveEvent]:
        self._going.clear()
        return [event for _, episode in self._segmenter.close() for event in self._end(episode)]

    def take_over(self, old: "Alerts") -> list[LiveEvent]:
        """Carry on the cooldowns and actions of `old`. The events are the ends of those whose labels have gone."""
        numbers = {same_key(label): number for number, label in enumerate(self._labels)}
        ends = []
        for label, episode in old._going.items():
            number = numbers.get(same_key(old._labels[label]))
            if number is not None and self._segmenter.resume(resumed := replace(episode, label=number)):
                self._going[number] = resumed
                if label in old._announced:
                    self._announced.add(number)
            else:
                ends += old._end(episode)
        self._ended_s = old._ended_s
        return ends

    def _is_cooling_down(self, episode: Episode) -> bool:
        label = self._labels[episode.label]
        return episode.end_s < self._ended_s.get(same_key(label), -math.inf) + self.rules.cooldown_of(label)

    def _end(self, episode: Episode) -> list[LiveEvent]:
        if episode.label not in self._announced:
            return []
        self._announced.remove(episode.label)
        self._ended_s[same_key(self._labels[episode.label])] = episode.end_s
        return [self._event(episode, episode.box, ended=True)]

    def _event(self, episode: Episode, box: Region | None, *, ended: bool) -> LiveEvent:
        return LiveEvent(
            phase="end" if ended else "start",
            label=self._labels[episode.label],
            score=round(episode.score, 4),
            confidence=round(episode.confidence, 4),
            box=box,
            at_s=round(episode.end_s if ended else episode.start_s, 3),
            duration_s=round(episode.end_s - episode.start_s, 3) if ended else None,
            zone=self._zone,
        )


@dataclass
class Zone:
    name: str | None
    pipeline: Pipeline
    """Zones that have the same view share one."""
    alerts: Alerts
    polygon: Polygon | None = None


def scores_within(polygon: Polygon, scores: Scores, scorer: Scorer) -> Scores:
    """The scores of those who stand in the polygon. If there is no telling where things happen, all count."""
    actors = scores.actors
    people = scores.people
    if people is not None:
        people = [person for person in people if stands_in(polygon, person.box)]
        actors = [ActorScores(person.box, person.scores.confidences) for person in people]
    if actors is None:
        return scores
    actors = [actor for actor in actors if stands_in(polygon, actor.box)]
    confidences = np.max([np.zeros_like(scores.confidences), *(actor.confidences for actor in actors)], axis=0)
    probabilities = scorer.shares(confidences) if isinstance(scorer, DetectorScorer) else scores.probabilities
    return replace(scores, probabilities=probabilities, confidences=confidences, people=people, actors=actors)
