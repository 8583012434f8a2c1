"""`/events`."""

import asyncio
import tempfile
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import FileResponse
from starlette.types import Receive, Scope, Send

from actiond.api.intake import Shared
from actiond.live.event_list import Event, EventFilter
from actiond.schema.pages import Page

router = APIRouter(prefix="/events")


def _file_of(media_type: str) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


JPEG = _file_of("image/jpeg")


@router.get("")
async def list_events(services: Shared, wanted: Annotated[EventFilter, Query()]) -> Page[Event]:
    """Newest first."""
    return await services.events.page(wanted)


@router.get("/{id}")
async def get_event(id: str, services: Shared) -> Event:
    return await services.events.get(id)


@router.get("/{id}/snapshot", **JPEG)
async def event_snapshot(id: str, services: Shared, box: bool = True) -> Response:
    """The picture when it was raised, with its `box` drawn in."""
    picture = services.events.snapshot_with_box if box else services.events.snapshot
    return Response(await picture(id), media_type="image/jpeg")


@router.get("/{id}/clip", **_file_of("video/mp4"))
async def event_clip(id: str, services: Shared) -> Response:
    """An MP4 from 5 s before the event's start: at first up to when it was raised, and the whole once it has ended."""
    start_id = await services.events.wait_for_clip(id)
    folder = tempfile.TemporaryDirectory(prefix="actiond-clip-")
    path = Path(folder.name) / f"{start_id}.mp4"
    await services.events.clips.copy(start_id, path)
    return _CopiedClip(folder, path)


@router.post("/{id}/wrong")
async def mark_wrong(id: str, services: Shared) -> Event:
    """Its camera stops raising that label for scenes like this one."""
    return await services.events.mark_wrong(id)


@router.delete("/{id}/wrong", status_code=204)
async def unmark_wrong(id: str, services: Shared) -> None:
    """Undo it. This works after the event has expired, too."""
    await services.events.unmark_wrong(id)


class _CopiedClip(FileResponse):
    """A copy, so that it may come from a bucket, and stays whole if the clip is replaced while it is sent."""

    def __init__(self, folder: "tempfile.TemporaryDirectory[str]", path: Path) -> None:
        headers = {"etag": f'"{path.stem}-{path.stat().st_size}"', "cache-control": "no-cache"}
        super().__init__(path, 200, headers, "video/mp4", filename=path.name, content_disposition_type="inline")
        self._folder = folder

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            await asyncio.to_thread(self._folder.cleanup)
