"""`POST /classify`, and the forms that a result comes in."""

from typing import Any, Literal

from fastapi import APIRouter, Request, Response

from actiond.api import requests
from actiond.api.intake import Intake, Shared, receive, while_connected
from actiond.api.openapi import video_body
from actiond.core.errors import InvalidError, NotFoundError
from actiond.jobs.orders import ClassifyOrder
from actiond.models.cards import Card
from actiond.schema.exports import to_csv, to_vtt
from actiond.schema.options import ClassifyOptions, Options
from actiond.schema.results import Result
from actiond.services import Services

router = APIRouter(tags=["classify"])

Format = Literal["json", "vtt", "csv"]
MEDIA_TYPES = {"vtt": "text/vtt", "csv": "text/csv"}
OTHER_FORMATS: dict[int | str, dict[str, Any]] = {200: {"content": {kind: {} for kind in MEDIA_TYPES.values()}}}


class ClassifyForm(ClassifyOptions):
    format: Format | None = None
    """By default JSON, or what `Accept` asks for."""


@router.post(
    "/classify", response_model=Result, responses=OTHER_FORMATS, openapi_extra=video_body(ClassifyForm, {"top_k": 3})
)
async def classify(request: Request, services: Shared) -> Response:
    """Name the action in a video. `Cache-Control: no-cache` computes it again."""
    async with receive(request, services, ClassifyForm) as intake:
        order = await order_from(request, services, intake)
        result = await while_connected(request, requests.classify(services, order, intake.upload))
    return render(request, result, intake.form.format)


async def order_from(request: Request, services: Services, intake: Intake[Any]) -> ClassifyOrder:
    options = ClassifyOptions(**intake.form.model_dump(include=set(ClassifyOptions.model_fields)))
    await card_for(services, options)
    fresh = "no-cache" in request.headers.get("cache-control", "").lower()
    return ClassifyOrder(input=intake.input, options=options, fresh=fresh)


async def card_for(services: Services, options: Options) -> Card:
    """The card of the model that `options` name, if it can do what they ask."""
    try:
        card = await services.catalog.card(options.model)
    except NotFoundError as error:
        raise InvalidError(str(error)) from None
    card.check_labels(options.labels)
    return card


def render(request: Request, result: Result, format: Format | None) -> Response:
    accepted = request.headers.get("accept", "")
    asked = [name for name, kind in MEDIA_TYPES.items() if accepted.startswith(kind)]
    chosen = format or (asked[0] if asked else "json")
    if chosen == "json":
        return Response(result.model_dump_json(), media_type="application/json")
    return Response(to_vtt(result) if chosen == "vtt" else to_csv(result), media_type=MEDIA_TYPES[chosen])
