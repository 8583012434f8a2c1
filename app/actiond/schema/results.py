"""What a classification answers with."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from actiond.core.regions import Region
from actiond.schema.video import VideoInfo


def left_out_if_none() -> Any:
    return Field(None, exclude_if=lambda value: value is None)


def _rounded(box: Region) -> Region:
    x0, y0, x1, y1 = (round(min(max(side, 0), 1), 4) for side in box)
    return x0, y0, x1, y1


Box = Annotated[Region, AfterValidator(_rounded)]


class Documented(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Prediction(Documented):
    label: str
    score: float
    confidence: float | None = None
    """From 0 to 1: how likely it is that this label is happening, whatever other labels were asked for. Null only in
    results that release 0.1 stored."""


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


class Segment(Documented):
    start_s: float
    end_s: float
    label: str
    score: float
    confidence: float | None = None
    """The label's highest in this time."""
    box: Box | None = left_out_if_none()
    """Where it happened, on a fixed camera: `x0, y0, x1, y1` as fractions."""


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
