"""`/cameras` and `/events`."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from actiond.api.classify import card_for
from actiond.api.intake import MAX_FIELDS_BYTES, Shared, read_json
from actiond.api.openapi import json_body
from actiond.core.errors import NotFoundError
from actiond.live.cameras import Camera, CameraSettings, Watch, snapshot_key
from actiond.live.event_list import Event, EventFilter
from actiond.schema.options import parse
from actiond.schema.pages import Page, Paging, page_of
from actiond.services import Services

router = APIRouter(tags=["cameras"])

JPEG: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": {"image/jpeg": {}}}}}
EXAMPLE = {"url": "rtsp://camera.example/sub", "username": "viewer", "password": "...", "labels": ["climbing a fence"]}


@router.put("/cameras/{name}", responses={201: {"model": Camera}}, openapi_extra=json_body(CameraSettings, EXAMPLE))
async def put_camera(name: str, request: Request, response: Response, services: Shared) -> Camera:
    """Add or replace a camera. It is watched from now on, whether or not a client is attached."""
    camera, new = await _save(services, name, parse(CameraSettings, await read_json(request, MAX_FIELDS_BYTES)))
    response.status_code = 201 if new else 200
    return camera


@router.get("/cameras")
async def list_cameras(services: Shared, paging: Annotated[Paging, Query()]) -> Page[Camera]:
    page = page_of((await services.cameras.all()).items(), paging, lambda camera: camera[0])
    return Page(items=await services.cameras.show(dict(page.items)), next=page.next)


@router.get("/cameras/{name}")
async def get_camera(name: str, services: Shared) -> Camera:
    return (await services.cameras.show({name: await services.cameras.get(name)}))[0]


@router.patch("/cameras/{name}", openapi_extra=json_body(Watch, {"sensitivity": 0.7}))
async def patch_camera(name: str, request: Request, services: Shared) -> Camera:
    """Change some of a camera's options, keeping its URL and login."""
    changes = parse(Watch, await read_json(request, MAX_FIELDS_BYTES))
    settings = (await services.cameras.get(name)).model_copy(update=changes.model_dump(exclude_unset=True))
    return (await _save(services, name, settings))[0]


@router.delete("/cameras/{name}", status_code=204)
async def delete_camera(name: str, services: Shared) -> None:
    """Its events stay until they expire."""
    await services.cameras.remove(name)


@router.get("/cameras/{name}/snapshot", **JPEG)
async def camera_snapshot(name: str, services: Shared) -> Response:
    """The camera's picture, at most 10 s old."""
    await services.cameras.get(name)
    if (picture := await services.broker.get(snapshot_key(name))) is None:
        raise NotFoundError("The camera has sent no picture lately. Its `state` and `detail` say why.")
    return Response(picture, media_type="image/jpeg", headers={"Cache-Control": "no-store"})


@router.get("/events")
async def list_events(services: Shared, wanted: Annotated[EventFilter, Query()]) -> Page[Event]:
    """Newest first."""
    return await services.events.page(wanted)


@router.get("/events/{id}")
async def get_event(id: str, services: Shared) -> Event:
    return await services.events.get(id)


@router.get("/events/{id}/snapshot", **JPEG)
async def event_snapshot(id: str, services: Shared) -> Response:
    return Response(await services.events.snapshot(id), media_type="image/jpeg")


async def _save(services: Services, name: str, settings: CameraSettings) -> tuple[Camera, bool]:
    """The camera as it is shown, and whether it is new."""
    settings.check_alerts(await card_for(services, settings))
    await services.guard.precheck(settings.address())
    await services.webhooks.check(settings.webhook_url)
    new = await services.cameras.put(name, settings)
    return (await services.cameras.show({name: settings}))[0], new
