"""`/models`: what can be served, and teaching."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from actiond.api import requests
from actiond.api.events import JPEG
from actiond.api.intake import MAX_FIELDS_BYTES, Shared, read_json, receive, while_connected
from actiond.api.openapi import json_body, video_body
from actiond.core.errors import ConflictError, NotFoundError
from actiond.core.labels import BACKGROUND, same_key
from actiond.core.regions import WHOLE
from actiond.jobs.orders import ExampleOrder, FitOrder
from actiond.models.cards import Sampling, shipped_cards
from actiond.models.catalog import check_own_name, teachable_card
from actiond.schema.examples import AddedExample, Example, FitReport
from actiond.schema.options import Excerpt, Label, RegionField, Strict, parse
from actiond.schema.pages import Page, Paging, page_of
from actiond.schema.results import Documented
from actiond.services import Services
from actiond.teaching.examples import stored_label

router = APIRouter(prefix="/models", tags=["models"])

UNFITTED = "A taught model that has not been fitted yet."


class ModelInfo(Documented):
    name: str
    description: str
    labels: list[str]
    version: str | None = None
    licence: str | None = None
    family: str = "taught"
    """The kind of network."""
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
    """Whether a user teaches it from examples, even if it has none just now."""
    outdated: bool = False
    """Whether its examples have changed since it was fitted."""
    has_report: bool = False
    """Whether `GET /models/{name}/fit` has a report."""
    cameras: list[str] = []
    """The cameras that use it, and that stop if it is deleted."""


class NewModel(Strict):
    name: str = Field(max_length=64)
    base: str | None = Field(None, max_length=64)
    """A model that is `teachable`; by default, `vtn`."""


class Renaming(Strict):
    label: Label
    to: Label
    """If the model has this label already, the two become one."""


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
    create: bool = True
    """If false, a model that does not exist is refused, and not created."""


@router.get("")
async def list_models(services: Shared, paging: Annotated[Paging, Query()]) -> Page[ModelInfo]:
    names = {card.name for card in await services.catalog.cards()}
    names.update(await services.examples.models(), await services.examples.states.models())
    page = page_of(names, paging, str)
    described = [await _find(services, name) for name in page.items]
    return Page(items=[model for model in described if model], next=page.next)


@router.post("", status_code=201, openapi_extra=json_body(NewModel, {"name": "workshop"}))
async def create_model(request: Request, services: Shared) -> ModelInfo:
    """Start a taught model with no examples. A name that is taken is refused."""
    new = parse(NewModel, await read_json(request, MAX_FIELDS_BYTES))
    check_own_name(new.name)
    base = teachable_card(new.base)
    if await _find(services, new.name) or not await services.examples.states.create(new.name, base.name):
        raise ConflictError(f"There is a model called {new.name} already. Choose another name.")
    return await _describe(services, new.name)


@router.get("/{name}")
async def get_model(name: str, services: Shared) -> ModelInfo:
    return await _describe(services, name)


@router.delete("/{name}", status_code=204)
async def delete_model(name: str, services: Shared) -> None:
    """Remove a model of your own, with its examples."""
    check_own_name(name)
    await _describe(services, name)
    await services.examples.remove_all(name)  # first, so that no new fit can begin from them
    await services.catalog.remove(name)


@router.post("/{name}/examples", status_code=201, openapi_extra=video_body(ExampleForm, {"label": "waving"}))
async def add_example(name: str, request: Request, services: Shared) -> AddedExample:
    """Add an example to a taught model, creating it. The same video again replaces the earlier example."""
    check_own_name(name)
    state = await services.examples.states.get(name)
    async with receive(request, services, ExampleForm) as intake:
        if not intake.form.create:
            await _describe(services, name)
        fields = intake.form.model_dump(exclude={"event", "create"})
        order = ExampleOrder(input=intake.input, model=name, removals=state.removals, **fields)
        answer = await while_connected(request, requests.ask(services, order, intake.upload))
    return AddedExample.model_validate_json(answer)


@router.get("/{name}/examples")
async def list_examples(name: str, services: Shared, paging: Annotated[Paging, Query()]) -> Page[Example]:
    await _describe(services, name)
    following = await services.examples.all(name, after=paging.cursor or "", limit=paging.limit + 1)
    return page_of(following, paging, lambda example: example.id)


@router.get("/{name}/examples/{id}/picture", **JPEG)
async def example_picture(name: str, id: str, services: Shared) -> Response:
    """Its middle frame, as the model sees it."""
    picture = await services.examples.picture(name, id)
    return Response(picture, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=86400"})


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


@router.get("/{name}/fit")
async def get_fit(name: str, services: Shared) -> FitReport:
    """The report of the fit that is being served."""
    model = await _describe(services, name)
    report = await services.examples.states.report(name) if model.has_report else None
    if report is None:
        raise NotFoundError(f"{name} has no report. A taught model gets one when it is fitted.")
    return report


@router.post("/{name}/rename-label", openapi_extra=json_body(Renaming, {"label": "wavng", "to": "waving"}))
async def rename_label(name: str, request: Request, services: Shared) -> ModelInfo:
    """Give a label's examples another. A model that answers with it is fitted again, and its cameras follow."""
    renaming = parse(Renaming, await read_json(request, MAX_FIELDS_BYTES))
    check_own_name(name)
    model = await _describe(services, name)
    new = stored_label(renaming.to)
    await services.examples.rename_label(name, renaming.label, new)
    is_served = model.version and same_key(renaming.label) in map(same_key, model.labels)
    if is_served and new != BACKGROUND:
        await requests.ask(services, FitOrder(model=name))
        await services.cameras.rename_label(name, renaming.label, new)
    return await _describe(services, name)


async def _describe(services: Services, name: str) -> ModelInfo:
    if model := await _find(services, name):
        return model
    raise NotFoundError(f"There is no model {name[:80]!r}. GET /models lists them.")


async def _find(services: Services, name: str) -> ModelInfo | None:
    card = await services.catalog.find(name)
    if card:
        model = ModelInfo(**card.model_dump(include=set(ModelInfo.model_fields)))
        model.installed = services.loader.is_installed(card)
        model.taught = bool(card.base) and name not in shipped_cards()
        if model.taught:
            state = await services.examples.states.get(name)
            model.outdated, model.has_report = state.is_outdated, state.has_report
    else:
        examples = await services.examples.all(name)
        if not examples and not (await services.examples.states.get(name)).base:
            return None
        labels = sorted({example.label for example in examples})
        model = ModelInfo(name=name, description=UNFITTED, labels=labels, taught=True)
    model.cameras = [camera for camera, settings in (await services.cameras.all()).items() if settings.model == name]
    return model
