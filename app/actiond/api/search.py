"""`/search`."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from actiond.api import requests
from actiond.api.intake import MAX_FIELDS_BYTES, Shared, gather_fields, is_json, read_json, receive, while_connected
from actiond.api.openapi import json_body, video_body
from actiond.core.errors import InvalidError
from actiond.jobs.orders import Input, SearchOrder
from actiond.jobs.uploads import Upload
from actiond.library.exports import hits_to_csv, to_edl
from actiond.schema.library import Example, Hits, Period, QueryText, SearchOptions
from actiond.schema.options import parse
from actiond.services import Services

router = APIRouter(prefix="/search", tags=["library"])

MEDIA_TYPES = {"csv": "text/csv", "edl": "text/plain"}
ANSWERS: dict[str, Any] = {
    "response_model": Hits,
    "responses": {200: {"content": {kind: {} for kind in MEDIA_TYPES.values()}}},
}
NO_EXAMPLE = "Send a clip or a photo as the multipart field `file`, or JSON with either `video` or `event`."


class _Formatted(SearchOptions):
    format: Literal["json", "csv", "edl"] = "json"
    fps: int = Field(24, ge=1, le=60)
    """The rate of an EDL's timecodes: that of the project that it is for."""


class TextSearch(_Formatted):
    q: QueryText
    """What to look for, in any language."""
    video: str | None = Field(None, max_length=64)
    """The same as `in_video`."""


class FileSearchForm(_Formatted, Period):
    pass


class MomentSearch(_Formatted, Example):
    pass


def _example_body() -> dict[str, Any]:
    body = video_body(FileSearchForm, {}, only_files=True)
    example = {"video": "01JH8Z3V9M2Q4R5S6T7V8W9X0Y", "start_s": 312, "end_s": 318.5}
    body["requestBody"]["content"] |= json_body(MomentSearch, example)["requestBody"]["content"]
    body["requestBody"]["description"] = NO_EXAMPLE
    return body


@router.get("", **ANSWERS)
async def search_by_text(request: Request, services: Shared, form: Annotated[TextSearch, Query()]) -> Response:
    """The best moments of all videos and cameras' events. If nothing matches, `items` is empty."""
    options = _options(form)
    options.in_video = form.in_video or form.video
    return await _answer(request, services, SearchOrder(text=form.q, options=options), form, title=form.q)


@router.post("", **ANSWERS, openapi_extra=_example_body())
async def search_by_example(request: Request, services: Shared) -> Response:
    """Moments like a clip, a photo, or a moment in the library, which is itself left out."""
    if is_json(request):
        fields = gather_fields(request.query_params.multi_items()) | await read_json(request, MAX_FIELDS_BYTES)
        moment = parse(MomentSearch, fields)
        if bool(moment.video) == bool(moment.event):
            raise InvalidError(NO_EXAMPLE)
        example = Example(**moment.model_dump(include=set(Example.model_fields)))
        return await _answer(request, services, SearchOrder(example=example, options=_options(moment)), moment)
    async with receive(request, services, FileSearchForm) as intake:
        form = intake.form
        if intake.upload is None:
            raise InvalidError(NO_EXAMPLE)
        example = Example(start_s=form.start_s, end_s=form.end_s)
        order = SearchOrder(input=Input(name=intake.input.name), example=example, options=_options(form))
        return await _answer(request, services, order, form, upload=intake.upload)


def _options(form: SearchOptions) -> SearchOptions:
    return SearchOptions(**form.model_dump(include=set(SearchOptions.model_fields)))


async def _answer(
    request: Request,
    services: Services,
    order: SearchOrder,
    form: _Formatted,
    *,
    title: str = "Similar moments",
    upload: Upload | None = None,
) -> Response:
    answer = await while_connected(request, requests.ask(services, order, upload))
    if form.format == "json":
        return Response(answer, media_type="application/json")
    hits = Hits.model_validate_json(answer).items
    text = hits_to_csv(hits) if form.format == "csv" else to_edl(hits, title, form.fps)
    headers = {"Content-Disposition": f'attachment; filename="search.{form.format}"'}
    return Response(text, media_type=MEDIA_TYPES[form.format], headers=headers)
