"""`/cameras`."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from actiond.api import events
from actiond.api.classify import card_for
from actiond.api.events import JPEG
from actiond.api.intake import MAX_FIELDS_BYTES, Shared, read_json
from actiond.api.openapi import json_body
from actiond.live.camera_settings import CameraSettings, WatchChanges
from actiond.live.cameras import Camera
from actiond.live.marks import Mark
from actiond.schema.options import parse
from actiond.schema.pages import Page, Paging, page_of
from actiond.services import Services

router = APIRouter(tags=["cameras"])
router.include_router(events.router)

EXAMPLE = {"url": "rtsp://camera.example/sub", "username": "viewer", "password": "...", "model": "watch"}
SWITCHES = {"armed", "notify"}
"""These can be changed whatever else is the matter with a camera."""


@router.put("/cameras/{name}", responses={201: {"model": Camera}}, openapi_extra=json_body(CameraSettings, EXAMPLE))
async def put_camera(name: str, request: Request, response: Response, services: Shared) -> Camera:
    """Add or replace a camera. It is watched from now on, whether or not a client is attached."""
    settings = parse(CameraSettings, await read_json(request, MAX_FIELDS_BYTES))
    await _check(services, settings)
    response.status_code = 201 if await services.cameras.put(name, settings) else 200
    return (await services.cameras.show({name: settings}))[0]


@router.get("/cameras")
async def list_cameras(services: Shared, paging: Annotated[Paging, Query()]) -> Page[Camera]:
    page = page_of((await services.cameras.all()).items(), paging, lambda camera: camera[0])
    return Page(items=await services.cameras.show(dict(page.items)), next=page.next)


@router.get("/cameras/{name}")
async def get_camera(name: str, services: Shared) -> Camera:
    return (await services.cameras.show({name: await services.cameras.get(name)}))[0]


@router.patch("/cameras/{name}", openapi_extra=json_body(WatchChanges, {"sensitivity": 0.7}))
async def patch_camera(name: str, request: Request, services: Shared) -> Camera:
    """Change some of a camera's settings. A URL on another host or port needs the login to be given again."""
    changes = parse(WatchChanges, await read_json(request, MAX_FIELDS_BYTES))

    async def edit(before: CameraSettings) -> CameraSettings:
        settings = before.changed(changes)
        if changes.model_fields_set - SWITCHES:
            await _check(services, settings)
        return settings

    return (await services.cameras.show({name: await services.cameras.change(name, edit)}))[0]


@router.delete("/cameras/{name}", status_code=204)
async def delete_camera(name: str, services: Shared) -> None:
    """Its events stay until they expire."""
    await services.cameras.remove(name)


@router.get("/cameras/{name}/snapshot", **JPEG)
async def camera_snapshot(name: str, services: Shared) -> Response:
    """The camera's picture, a few seconds old at most. One that is offline has none."""
    picture = await services.cameras.snapshot(name)
    return Response(picture, media_type="image/jpeg", headers={"Cache-Control": "no-store"})


@router.get("/cameras/{name}/wrong")
async def list_marks(name: str, services: Shared, paging: Annotated[Paging, Query()]) -> Page[Mark]:
    """The scenes that have been marked as wrong, including those whose events have expired."""
    await services.cameras.get(name)
    return page_of(await services.events.marks.of(name), paging, lambda mark: mark.event)


async def _check(services: Services, settings: CameraSettings) -> None:
    settings.check_alerts(await card_for(services, settings))
    await services.guard.precheck(settings.address())
    await services.webhooks.check(settings.webhook_url)
