"""`/videos`."""

from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import FileResponse
from pydantic import Field

from actiond.api.events import JPEG
from actiond.api.intake import Shared, receive, while_connected
from actiond.api.jobs import Delivery, accept
from actiond.api.openapi import video_body
from actiond.core.errors import InvalidError
from actiond.core.labels import tidy
from actiond.jobs.ledger import Job
from actiond.jobs.orders import IndexOrder
from actiond.library.exports import clip_name
from actiond.network.links import RTSP
from actiond.schema.library import Folder, Period, Video
from actiond.schema.pages import Page, Paging

router = APIRouter(prefix="/videos", tags=["library"])

MP4: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": {"video/mp4": {}}}}}


class VideoForm(Delivery):
    folder: Folder | None = None
    """A name to group it under, such as `tapes/1994`, which searches can be narrowed to. It is no place on a disk."""
    name: str | None = Field(None, max_length=255)
    """What to call it, in place of its file's name or its URL."""


@router.post("", status_code=202, openapi_extra=video_body(VideoForm, {"folder": "tapes/1994"}, only_files=True))
async def add_video(
    request: Request,
    response: Response,
    services: Shared,
    idempotency_key: Annotated[str | None, Header(max_length=255)] = None,
) -> Job:
    """Keep a video and index it in the background. The job's `result` is the video."""
    await services.ledger.check_room()
    async with receive(request, services, VideoForm) as intake:
        input, form = intake.input, intake.form
        if input.keypoints or (input.link and input.link.address().scheme in RTSP):
            raise InvalidError("Only a video file can be indexed. A camera's events are, once it is in /cameras.")
        input.name = tidy(form.name or "") or input.name
        order = IndexOrder(kind="index", input=input, folder=form.folder or "")
        return await accept(services, response, order, intake, idempotency_key)


@router.get("")
async def list_videos(services: Shared, paging: Annotated[Paging, Query()]) -> Page[Video]:
    """Newest first."""
    return await services.videos.page(paging)


@router.get("/{id}")
async def get_video(id: str, services: Shared) -> Video:
    return await services.videos.get(id)


@router.delete("/{id}", status_code=204)
async def delete_video(id: str, services: Shared) -> None:
    """With everything that was made from it. A file that was indexed where it lies is left alone."""
    await services.videos.remove(id)


@router.get("/{id}/thumbnail", **JPEG)
async def video_thumbnail(
    id: str, services: Shared, look: Annotated[str | None, Query(pattern=r"^[0-9]{1,15}\.[0-9]{1,6}$")] = None
) -> Response:
    """The video's, or the one that a hit's `thumbnail_url` names."""
    return Response(await services.videos.thumbnail(id, look), media_type="image/jpeg")


@router.get("/{id}/clip", **MP4)
async def video_clip(id: str, request: Request, services: Shared, period: Annotated[Period, Query()]) -> Response:
    """That part as an MP4 with its sound, which a browser can play."""
    video = await services.videos.get(id)
    path = await while_connected(request, services.clips.clip(id, period.start_s, period.end_s))
    name = clip_name(video.source, period.start_s, period.end_s or video.duration_s or 0)
    return FileResponse(path, media_type="video/mp4", filename=name, content_disposition_type="inline")
