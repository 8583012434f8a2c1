"""What a classification answers with."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from actiond.options import Options
from actiond.recognition.model import Scores
from actiond.recognition.segments import start_threshold
from actiond.video.frames import Region, VideoInfo


def left_out_if_none() -> Any:
    return Field(None, exclude_if=lambda value: value is None)


class Documented(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Prediction(Documented):
    label: str
    score: float


class Ranking(Documented):
    action: str | None
    """The answer to act on: the best label, or null when nothing that the model knows is happening."""
    predictions: list[Prediction]
    """The best labels. Scores sum to 1 over all labels, so they compare and don't detect."""


class Person(Ranking):
    id: int
    box: Region
    keypoints: list[Annotated[list[float], Field(min_length=3, max_length=3)]] | None = left_out_if_none()


class Answer(Ranking):
    people: list[Person] | None = left_out_if_none()

    @staticmethod
    def of(scores: Scores, labels: Sequence[str], options: Options) -> "Answer":
        people = [
            Person(
                id=person.id,
                box=np.round(person.box, 4).tolist(),
                keypoints=person.keypoints.astype(float).round(4).tolist() if options.keypoints else None,
                **_rank(person.scores, labels, options),
            )
            for person in scores.people or ()
        ]
        return Answer(people=None if scores.people is None else people, **_rank(scores, labels, options))


class Segment(Documented):
    start_s: float
    end_s: float
    label: str
    score: float


class Tag(Documented):
    label: str
    score: float
    duration_s: float


class Timing(Documented):
    """Milliseconds spent waiting for a worker, for decoded frames, and for the model."""

    queue: int = 0
    decode: int = 0
    model: int = 0


class Result(Answer):
    id: str
    source: str
    model: str
    model_version: str
    cached: bool = False
    segments: list[Segment] | None = left_out_if_none()
    tags: list[Tag] | None = left_out_if_none()
    video: VideoInfo
    start_s: float
    end_s: float
    """The part of the video that the answer is about."""
    frames: int
    """How many frames the answer rests on."""
    warnings: list[str]
    timing_ms: Timing

    def as_cached(self) -> "Result":
        return self.model_copy(update={"cached": True, "timing_ms": Timing()})


def tags_of(segments: Sequence[Segment]) -> list[Tag]:
    """Each label found, longest first, with its score averaged over its time."""
    totals: dict[str, tuple[float, float]] = {}
    for segment in segments:
        length_s = max(segment.end_s - segment.start_s, 1e-3)
        seconds, weighted = totals.get(segment.label, (0, 0))
        totals[segment.label] = seconds + length_s, weighted + length_s * segment.score
    tags = (Tag(label=label, score=round(w / s, 4), duration_s=round(s, 3)) for label, (s, w) in totals.items())
    return sorted(tags, key=lambda tag: -tag.duration_s)


def _rank(scores: Scores, labels: Sequence[str], options: Options) -> dict[str, Any]:
    order = np.argsort(-scores.probabilities, kind="stable")[: options.top_k]
    return {
        "action": labels[scores.best] if scores.presence >= start_threshold(options.sensitivity) else None,
        "predictions": [Prediction(label=labels[i], score=round(float(scores.probabilities[i]), 6)) for i in order],
    }
