"""Health, metrics, and the page's session."""

from contextlib import suppress

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from actiond.api.access import COOKIE, session_token
from actiond.api.intake import Shared
from actiond.core import metrics
from actiond.core.errors import UnavailableError
from actiond.jobs.dispatch import READY, REQUESTS, STREAMS
from actiond.jobs.ledger import JOBS

router = APIRouter(tags=["operations"])


@router.get("/healthz")
async def check_health() -> dict[str, str]:
    return {"status": "alive"}


@router.get("/readyz")
async def check_ready(services: Shared) -> dict[str, str]:
    """200 when a worker has the default model loaded."""
    if not await services.broker.members(READY):
        raise UnavailableError("No worker is ready. A first start downloads and builds the model; see the log.")
    return {"status": "ready"}


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def export_metrics(services: Shared) -> Response:
    with suppress(UnavailableError):
        for queue in (REQUESTS, JOBS, STREAMS):
            metrics.QUEUE_DEPTH.labels(queue.removeprefix("queue:")).set(await services.broker.depth(queue))
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)


@router.post("/session", status_code=204)
async def open_session(request: Request, response: Response, services: Shared) -> None:
    """Trade the API key for a cookie, which a browser also sends with pictures and WebSockets."""
    secure = request.headers.get("origin", "").startswith("https:")
    response.set_cookie(COOKIE, session_token(services.settings), httponly=True, samesite="strict", secure=secure)


@router.delete("/session", status_code=204)
async def close_session(response: Response) -> None:
    """Sign this browser out."""
    response.delete_cookie(COOKIE, httponly=True, samesite="strict")
