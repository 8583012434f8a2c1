"""What a worker is asked to do, as plain data."""

from typing import Literal

from pydantic import BaseModel

from actiond.keypoints import KeypointClip
from actiond.network.links import Link
from actiond.options import ClassifyOptions, Excerpt, Label, Options, RegionField
from actiond.video.frames import WHOLE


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


class ExampleOrder(Excerpt):
    kind: Literal["example"] = "example"
    input: Input
    model: str
    base: str | None = None
    label: Label
    group: str = ""
    region: RegionField = WHOLE


class FitOrder(BaseModel):
    kind: Literal["fit"] = "fit"
    model: str


class StreamOrder(BaseModel):
    kind: Literal["stream"] = "stream"
    feed: Literal["url", "pictures", "container", "keypoints"]
    link: Link | None = None
    options: Options
