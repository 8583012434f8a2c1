"""From a model's scores to what the caller is told."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from actiond.models.scores import Scores
from actiond.recognition.segments import start_threshold
from actiond.schema.options import Options
from actiond.schema.results import Answer, Person, Prediction, Segment, Tag


def answer_of(scores: Scores, labels: Sequence[str], options: Options) -> Answer:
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
    order = np.argsort(-scores.probabilities, kind="stable")
    happening = order[scores.confidences[order] >= start_threshold(options.sensitivity)]
    predictions = [
        Prediction(
            label=labels[number],
            score=round(float(scores.probabilities[number]), 6),
            confidence=round(float(scores.confidences[number]), 4),
        )
        for number in order[: options.top_k]
    ]
    return {"action": labels[happening[0]] if len(happening) else None, "predictions": predictions}
