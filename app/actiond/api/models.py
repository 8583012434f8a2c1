"""`/models`: what can be served, and teaching."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import Field

from actiond.api import requests
from actiond.api.intake import Shared, receive, while_connected
from actiond.api.openapi import video_body
from actiond.core.errors import NotFoundError
from actiond.core.regions import WHOLE
from actiond.jobs.orders import ExampleOrder, FitOrder
from actiond.models.cards import Card, Sampling
from actiond.models.catalog import check_own_name
from actiond.schema.examples import Example
from actiond.schema.options import Excerpt, Label, RegionField
from actiond.schema.pages import Page, Paging, page_of
from actiond.schema.results import Documented
from actiond.services import Services
from actiond.teaching.teacher import FitReport

router = APIRouter(prefix="/models", tags=["models"])


class ModelInfo(Documented):
    name: str
    description: str
    labels: list[str]
    version: str | None = None
    licence: str | None = None
    accuracy: dict[str, float] = {}
    """Measured top-1 accuracy in percent, by data set."""
    sampling: Sampling | None = None
    reads_text: bool = False
    """Whether it takes `labels`."""
    teachable: bool = False
    """Whether it can be the `base` of a taught model."""
    installed: bool = False
    """False until first use builds it, or until a taught model's first fit."""
    taught: bool = False
    """Whether it has examples, and so can be given more."""


class ExampleForm(Excerpt):
    label: Label
    """`none` means background."""
    region: RegionField = WHOLE
    group: str = Field("", max_length=200)
    """Examples of one group, such as one person or one recording, are held out together when accuracy is measured."""
    base: str | None = Field(None, max_length=64)
    """With a model's first example: `vtn` (the default) or `skeleton-gcn`."""
    event: str | None = Field(None, max_length=26)
    """In JSON, instead of `url`: a camera's `start` event, whose frames become the example."""


@router.get("")
async def list_models(services: Shared, paging: Annotated[Paging, Query()]) -> Page[ModelInfo]:
    names = {card.name for card in await services.catalog.cards()} | set(await services.examples.models())
    page = page_of(names, paging, str)
    return Page(items=[await _describe(services, name) for name in page.items], next=page.next)


@router.get("/{name}")
async def get_model(name: str, services: Shared) -> ModelInfo:
    return await _describe(services, name)


@router.delete("/{name}", status_code=204)
async def delete_model(name: str, services: Shared) -> None:
    """Remove a model of your own, with its examples."""
    await _describe(services, name)
    await services.catalog.remove(name)
    await services.examples.remove_all(name)


@router.post("/{name}/examples", status_code=201, openapi_extra=video_body(ExampleForm, {"label": "waving"}))
async def add_example(name: str, request: Request, services: Shared) -> Example:
    """Add an example to a taught model, creating it. The same video again replaces the earlier example."""
    check_own_name(name)
    async with receive(request, services, ExampleForm) as intake:
        order = ExampleOrder(input=intake.input, model=name, **intake.form.model_dump(exclude={"event"}))
        return Example.model_validate_json(await while_connected(request, requests.ask(services, order, intake.upload)))


@router.get("/{name}/examples")
async def list_examples(name: str, services: Shared, paging: Annotated[Paging, Query()]) -> Page[Example]:
    await _describe(services, name)
    following = await services.examples.all(name, after=paging.cursor or "", limit=paging.limit + 1)
    return page_of(following, paging, lambda example: example.id)


@router.delete("/{name}/examples/{id}", status_code=204)
async def delete_example(name: str, id: str, services: Shared) -> None:
    """The model changes at its next fit."""
    await _describe(services, name)
    await services.examples.remove(name, id)


@router.post("/{name}/fit")
async def fit_model(name: str, services: Shared) -> FitReport:
    """Fit a taught model to its examples. It is usable as `model=name` once this answers."""
    check_own_name(name)
    await _describe(services, name)
    return FitReport.model_validate_json(await requests.ask(services, FitOrder(model=name)))


async def _describe(services: Services, name: str) -> ModelInfo:
    card: Card | None = await services.catalog.find(name)
    taught = bool(await services.examples.ids(name))
    if card:
        fields = card.model_dump(include=set(ModelInfo.model_fields))
        return ModelInfo(**fields, installed=services.loader.is_installed(card), taught=taught)
    if not taught:
        raise NotFoundError(f"There is no model {name[:80]!r}. GET /models lists them.")
    labels = sorted({example.label for example in await services.examples.all(name)})
    return ModelInfo(name=name, description="A taught model that has not been fitted yet.", labels=labels, taught=True)
