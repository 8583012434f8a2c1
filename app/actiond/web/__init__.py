"""The page and the API docs: plain files, with nothing fetched from elsewhere."""

from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

HERE = Path(__file__).parent
POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    "img-src 'self' data:",
    "media-src 'self' blob: http: https:",  # a pasted URL is played only when the user asks for that
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
)
NO_MARKUP_FROM_STRINGS = "require-trusted-types-for 'script'"
REVALIDATE = {"Cache-Control": "no-cache"}
"""Otherwise a browser could mix the modules of two releases."""

router = APIRouter(include_in_schema=False)


def install(app: FastAPI) -> None:
    """Add the routes of the page and the API docs."""
    app.include_router(router)
    app.mount("/static", _Files(directory=HERE / "static"))
    app.mount("/docs/swagger", _Files(packages=[("fastapi_offline", "static")]))


@router.get("/")
async def page() -> Response:
    return _document("index.html", *POLICY, NO_MARKUP_FROM_STRINGS)


@router.get("/docs")
async def docs() -> Response:
    return _document("docs.html", *POLICY)


@router.get("/session")
async def session(request: Request) -> dict[str, bool]:
    """Only a browser that is let in gets an answer. It cannot see its own cookie, so it asks whether it needed one."""
    return {"has_key": bool(request.app.state.services.settings.api_key)}


def _document(name: str, *policy: str) -> Response:
    headers = {"Content-Security-Policy": "; ".join(policy), "Referrer-Policy": "same-origin", **REVALIDATE}
    return FileResponse(HERE / name, headers=headers)


class _Files(StaticFiles):
    def file_response(self, *args: Any, **kwargs: Any) -> Response:
        response = super().file_response(*args, **kwargs)
        response.headers.update(REVALIDATE)
        return response
