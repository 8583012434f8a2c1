"""The library's videos, a search's options, and what it finds."""

import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from actiond.core.labels import tidy
from actiond.schema.options import Strict
from actiond.schema.results import Box, Documented, Tag, left_out_if_none

MAX_QUERY_LENGTH = 500
MAX_HITS = 5000

TagKind = Literal["setting", "people", "animal", "vehicle", "action"]


def _check_query(text: str) -> str:
    if not (query := tidy(text)):
        raise ValueError("say what to look for, such as `a dog on a beach`")
    return query


def _in_utc(moment: datetime) -> datetime:
    return moment.replace(tzinfo=moment.tzinfo or UTC)


def tidy_folder(text: str) -> str:
    return "/".join(part for part in tidy(text).split("/") if part)


QueryText = Annotated[str, Field(max_length=MAX_QUERY_LENGTH), AfterValidator(_check_query)]
Folder = Annotated[str, Field(max_length=1000), AfterValidator(tidy_folder)]
Instant = Annotated[datetime, AfterValidator(_in_utc)]
Id = Annotated[str, Field(max_length=64)]


class VideoTag(Tag):
    kind: TagKind


class Video(Documented):
    id: str
    source: str
    """Its file's name."""
    folder: str
    """From the folder that was indexed down, or as it was given with an upload. It may be empty."""
    status: Literal["indexing", "ready"]
    """What has been indexed so far can be found already."""
    progress: float
    duration_s: float | None
    width: int | None
    height: int | None
    size_bytes: int
    recorded_at: datetime
    """As its header says. Failing that, when its file was last changed, or when it was uploaded."""
    added_at: datetime
    tags: list[VideoTag]
    warnings: list[str]
    thumbnail_url: str | None


class SearchOptions(Strict):
    top_k: int = Field(20, ge=1, le=MAX_HITS)
    min_confidence: float | None = Field(None, ge=0, le=1)
    """Leave out hits below this. By default nothing is returned unless the best hit is likely to be right, and
    weaker ones then follow it."""
    in_video: Id | None = None
    """Only this video's moments."""
    folder: Folder | None = None
    """Only videos in a folder of this name, such as `1994` or `tapes/1994`, or below it."""
    camera: Id | None = None
    """Only this camera's events."""
    since: Instant | None = None
    """ISO 8601 or Unix seconds; UTC if it has no offset."""
    until: Instant | None = None


class LocalSearch(SearchOptions):
    """A search from the command line or Python, which unlike a route may name a file or a folder."""

    text: QueryText | None = None
    like: Path | None = None
    folder: Annotated[str | None, BeforeValidator(lambda folder: folder and str(folder))] = None

    @model_validator(mode="after")
    def _has_one_query(self) -> Self:
        if (self.text is None) == (self.like is None):
            raise ValueError("Give either a text to look for, or a clip or photo with `like`")
        return self

    def located(self) -> Self:
        """With absolute paths, for a process in another folder. A `folder` that is no path is a name."""
        folder = self.folder
        if folder:
            path = os.path.abspath(Path(folder).expanduser())  # noqa: PTH100 - as `actiond index` does
            folder = path if Path(folder).is_absolute() or Path(path).is_dir() else tidy_folder(folder)
        return self.model_copy(update={"folder": folder, "like": self.like and self.like.expanduser().absolute()})


class Period(Strict):
    start_s: float = Field(0, ge=0, le=1e9)
    end_s: float | None = Field(None, gt=0, le=1e9)
    """The default is the end of the video."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.end_s is not None and self.end_s <= self.start_s:
            raise ValueError("end_s must be after start_s")
        return self


class Example(Period):
    """What to find more of: a part of a video in the library, or a camera's event."""

    video: Id | None = None
    event: Id | None = None


class Hit(Documented):
    video: str | None
    """Null for a camera's event."""
    event: str | None = left_out_if_none()
    camera: str | None = left_out_if_none()
    label: str | None = left_out_if_none()
    """The event's."""
    source: str
    """The file's name, or the camera's."""
    folder: str = ""
    path: str | None = left_out_if_none()
    """Where the file is. Only the command line and Python give it."""
    start_s: float
    end_s: float
    time: datetime
    """When it happened: the event's time, or the video's `recorded_at` plus `start_s`."""
    confidence: float
    box: Box | None = left_out_if_none()
    """Where, on a fixed camera: `x0, y0, x1, y1` as fractions."""
    thumbnail_url: str
    clip_url: str


class Hits(Documented):
    items: list[Hit]
    """Best first."""
    detail: str | None = left_out_if_none()
    """Why there are none."""
