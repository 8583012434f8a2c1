"""A recording's segments. A fixed camera's are the events that it would have raised live."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from actiond.models.base import Scorer
from actiond.models.detector import DetectorScorer
from actiond.models.scores import Scores
from actiond.recognition.averages import Average
from actiond.recognition.pipeline import Pipeline
from actiond.recognition.scene_pipeline import ScenePipeline
from actiond.recognition.segments import MIN_LENGTH_S, Episode, Step, start_threshold
from actiond.schema.results import Segment
from actiond.video.frames import Frame
from actiond.video.sampling import Span


class Timeline:
    def __init__(self, pipeline: Pipeline | ScenePipeline, scorer: Scorer, span: Span, sensitivity: float) -> None:
        self._pipeline = pipeline
        self._scorer = scorer
        self._span = span
        self._sensitivity = sensitivity
        min_length_s = min(MIN_LENGTH_S, (span[1] - span[0]) / 2)
        self._segmenter = pipeline.segmenter(dict.fromkeys(range(len(scorer.labels)), min_length_s), sensitivity)
        self._average = Average()
        self._episodes: list[Episode] = []

    async def push(self, frames: Sequence[Frame]) -> None:
        self._take(await self._pipeline.push(frames))

    async def finish(self) -> tuple[Scores, list[Segment]] | None:
        """The whole recording's scores, which name something only if a segment does; None if there was no frame."""
        self._take(await self._pipeline.finish())
        self._segmenter.close(self._span[1])
        if not self._average:
            return None
        segments = [self._segment(episode) for episode in sorted(self._episodes, key=lambda episode: episode.start_s)]
        return self._scores(), segments

    def _take(self, steps: list[Step]) -> None:
        for step in steps:
            self._average.add(step.scores, step.length_s)
            self._episodes += [episode for phase, episode in self._segmenter.push(step) if phase == "start"]

    def _scores(self) -> Scores:
        """A label that never made a segment is no likelier than it takes to start one."""
        scores = self._average.scores()
        confidences = np.minimum(self._average.mean_confidences, 0.99 * start_threshold(self._sensitivity))
        for episode in self._episodes:
            confidences[episode.label] = max(confidences[episode.label], episode.confidence)
        if isinstance(self._scorer, DetectorScorer):
            return Scores(self._scorer.shares(confidences), confidences)
        return replace(scores, confidences=confidences)

    def _segment(self, episode: Episode) -> Segment:
        return Segment(
            start_s=round(max(episode.start_s, self._span[0]), 3),
            end_s=round(min(episode.end_s, self._span[1]), 3),
            label=self._scorer.labels[episode.label],
            score=round(episode.score, 4),
            confidence=round(episode.confidence, 4),
            box=episode.box,
        )
