"""The options that every interface takes, checked in one place."""

import json
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from actiond.core.errors import InvalidError
from actiond.core.labels import MAX_LABELS, check_label, distinct
from actiond.core.regions import WHOLE, Region

Parsed = TypeVar("Parsed", bound=BaseModel)


def parse_region(value: Any) -> Region:
    try:
        x0, y0, x1, y1 = map(float, value.strip("[]() ").split(",") if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        raise ValueError("write four numbers, x0,y0,x1,y1, such as 0.5,0,1,1 for the right half") from None
    if not (0 <= x0 < x0 + 0.01 <= x1 <= 1 and 0 <= y0 < y0 + 0.01 <= y1 <= 1):
        raise ValueError("x0,y0,x1,y1 are fractions from 0 to 1, with x1 and y1 at least 0.01 beyond x0 and y0")
    return x0, y0, x1, y1


def _as_list(value: Any) -> Any:
    """A repeated field, or one field that holds a JSON list."""
    items = [value] if isinstance(value, str) else value
    if isinstance(items, list) and len(items) == 1 and str(items[0]).lstrip().startswith("["):
        try:
            return json.loads(items[0])
        except (TypeError, ValueError, RecursionError):
            raise ValueError('this is not a JSON list; write it as ["walking", "sitting"]') from None
    return items


Label = Annotated[str, AfterValidator(check_label)]
Labels = Annotated[
    list[Label], Field(min_length=1, max_length=MAX_LABELS), BeforeValidator(_as_list), AfterValidator(distinct)
]
RegionField = Annotated[Region, BeforeValidator(parse_region)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class Options(Strict):
    """What to look for, in a file or a stream."""

    model: str = Field("vtn", max_length=64)
    """Any name in `GET /models`."""
    top_k: int = Field(5, ge=1, le=MAX_LABELS)
    labels: Labels | None = None
    """Free-text actions, in any language, instead of the model's own. For `watch`, its own too."""
    sensitivity: float = Field(0.5, ge=0, le=1)
    """How readily `action`, segments and events name something."""
    region: RegionField = WHOLE
    """`x0,y0,x1,y1` as fractions of the upright picture."""
    keypoints: bool = False
    """Give each person's joints too, if the model follows people."""


class Excerpt(Strict):
    start_s: float = Field(0, ge=0, le=1e9)
    duration_s: float | None = Field(None, gt=0, le=1e9)
    """The default is the rest of a file, or 4 s of a live URL."""
    track: int | None = Field(None, ge=1, le=1000)
    """Which of a file's video tracks to read, from 1. The default is the one that a player would show."""


class ClassifyOptions(Options, Excerpt):
    timeline: bool = False
    """Also return `segments` and `tags`."""
    all_frames: bool = False
    """Fill every window with evenly spaced frames, instead of taking cheap ones and stopping when sure."""


def parse(kind: type[Parsed], values: Mapping[str, Any]) -> Parsed:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise InvalidError(explain(error.errors(), known=kind.model_fields)) from None


def explain(problems: Iterable[Mapping[str, Any]], *, known: Iterable[str] = ()) -> str:
    """Say what is wrong with each field. Values are left out, since one may be a password."""
    sentences = []
    for problem in list(problems)[:5]:
        place = ".".join(str(part)[:40] for part in problem["loc"])
        message = problem["msg"].removeprefix("Value error, ").rstrip(".")
        if problem["type"] == "extra_forbidden":
            message = "there is no such option" + (f"; the options are {', '.join(known)}" if known else "")
        sentences.append(f"{place}: {message}." if place else f"{message}.")
    return " ".join(sentences).encode(errors="replace").decode()
