"""What a worker is asked to do, as plain data."""

from typing import Literal

from pydantic import BaseModel, Field

from actiond.network.links import Link
from actiond.schema.examples import NewExample
from actiond.schema.library import Example, SearchOptions, Video
from actiond.schema.options import ClassifyOptions, Options
from actiond.schema.results import Result
from actiond.video.keypoints import KeypointClip


class Input(BaseModel):
    """Where the video is. One of `upload`, `link`, `keypoints` and `event` is set."""

    name: str
    """What to call it in results: never a secret."""
    upload: str | None = None
    digest: str | None = None
    link: Link | None = None
    keypoints: KeypointClip | None = None
    event: str | None = None


class ClassifyOrder(BaseModel):
    kind: Literal["classify"] = "classify"
    input: Input
    options: ClassifyOptions
    fresh: bool = False
    """Ignore the cache."""


class IndexOrder(BaseModel):
    kind: Literal["index"]
    input: Input
    folder: str = ""


JobOrder = ClassifyOrder | IndexOrder
JobResult = Result | Video
"""What a job may be asked, and what it gives. Another kind joins both unions, and `RunningJob._carry_out`."""


class ExampleOrder(NewExample):
    kind: Literal["example"] = "example"
    input: Input
    base: str | None = None


class FitOrder(BaseModel):
    kind: Literal["fit"] = "fit"
    model: str


class SearchOrder(BaseModel):
    """By `text`; or by the `example` part of an uploaded `input`; or by an `example` in the library."""

    kind: Literal["search"] = "search"
    text: str | None = None
    input: Input | None = None
    example: Example = Example()
    options: SearchOptions


RequestOrder = ClassifyOrder | ExampleOrder | FitOrder | SearchOrder


class StreamOrder(BaseModel):
    kind: Literal["stream"] = "stream"
    feed: Literal["url", "pictures", "container", "keypoints"]
    link: Link | None = None
    options: Options


class QueuedRequest(BaseModel):
    order: RequestOrder = Field(discriminator="kind")
    request_id: str
    queued_at: float
