"""`/jobs`."""

import json
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Request, Response
from pydantic import Field, field_validator

from actiond.api.classify import OTHER_FORMATS, Format, order_from, render
from actiond.api.intake import Intake, Shared, receive
from actiond.api.openapi import video_body
from actiond.core.errors import ConflictError
from actiond.jobs.ledger import Job
from actiond.jobs.orders import JobOrder
from actiond.schema.library import Video
from actiond.schema.options import ClassifyOptions, Strict
from actiond.schema.pages import Page, Paging
from actiond.schema.results import Result
from actiond.services import Services

router = APIRouter(prefix="/jobs", tags=["jobs"])

MAX_METADATA_BYTES, MAX_METADATA_DEPTH = 16 << 10, 32


class Delivery(Strict):
    """What any job may be sent with."""

    webhook_url: str | None = Field(None, max_length=8192)
    """Gets the finished job, signed as the Standard Webhooks specification says."""
    metadata: Any = None
    """Any JSON of up to 16 KB, returned with the job."""

    @field_validator("metadata")
    @classmethod
    def _small_json(cls, value: Any) -> Any:
        try:
            if isinstance(value, str) and value.lstrip().startswith(("{", "[")):  # JSON in a form's text field
                with suppress(json.JSONDecodeError):
                    value = json.loads(value)
            size, depth = len(json.dumps(value, ensure_ascii=False, allow_nan=False).encode()), _depth(value)
        except RecursionError:
            size, depth = 0, MAX_METADATA_DEPTH + 1
        if size > MAX_METADATA_BYTES or depth > MAX_METADATA_DEPTH:
            raise ValueError(f"keep it within 16 KB and {MAX_METADATA_DEPTH} levels of nesting")
        return value


class JobForm(Delivery, ClassifyOptions):
    pass


def _depth(value: Any) -> int:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + max(map(_depth, items), default=-1)


@router.post("", status_code=202, openapi_extra=video_body(JobForm, {"timeline": True, "metadata": {"tape": 12}}))
async def submit_job(
    request: Request,
    response: Response,
    services: Shared,
    idempotency_key: Annotated[str | None, Header(max_length=255)] = None,
) -> Job:
    """Classify in the background. An accepted job survives any restart."""
    await services.ledger.check_room()
    async with receive(request, services, JobForm) as intake:
        return await accept(services, response, await order_from(request, services, intake), intake, idempotency_key)


async def accept(
    services: Services, response: Response, order: JobOrder, intake: Intake[Any], idempotency_key: str | None
) -> Job:
    """The intake's form is a `Delivery`."""
    form: Delivery = intake.form
    await services.webhooks.check(form.webhook_url)
    job = await services.ledger.accept(
        order, intake.upload, webhook_url=form.webhook_url, metadata=form.metadata, idempotency_key=idempotency_key
    )
    response.headers["Location"] = f"/jobs/{job.id}"
    return job


@router.get("")
async def list_jobs(services: Shared, paging: Annotated[Paging, Query()]) -> Page[Job]:
    """Newest first."""
    return await services.ledger.page(paging)


@router.get("/{id}")
async def get_job(id: str, services: Shared) -> Job:
    return await services.ledger.get(id)


@router.get("/{id}/result", response_model=Result | Video, responses=OTHER_FORMATS)
async def get_result(id: str, request: Request, services: Shared, format: Format | None = None) -> Response:
    """The result alone, as JSON, WebVTT or CSV. That of an indexing job is its video, as JSON."""
    job = await services.ledger.get(id)
    if job.result is None:
        raise ConflictError(f"The job is {job.status}, so it has no result. See GET /jobs/{id}.")
    if isinstance(job.result, Video):
        return Response(job.result.model_dump_json(), media_type="application/json")
    return render(request, job.result, format)


@router.delete("/{id}")
async def delete_job(id: str, services: Shared) -> Job:
    """Cancel an unfinished job, or remove a finished one."""
    return await services.ledger.cancel_or_remove(id)
