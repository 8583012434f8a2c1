"""Errors as RFC 9457 problem details."""

from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, HTTPConnection

from actiond.core.errors import ActiondError
from actiond.schema.options import explain
from actiond.schema.results import Documented

MEDIA_TYPE = "application/problem+json"
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "2"}, 503: {"Retry-After": "5"}}


class Problem(Documented):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    """The cause and the next step."""


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    code: {"description": meaning, "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}}
    for code, meaning in {"4XX": "The request cannot be met", "5XX": "Try again after `Retry-After`"}.items()
}


def problem(status: int, detail: str, headers: Any = None) -> Response:
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail.encode(errors="replace").decode())
    return JSONResponse(body.model_dump(), status, headers or HEADERS.get(status), MEDIA_TYPE)


def install(app: FastAPI) -> None:
    async def handle(_: HTTPConnection, error: Exception) -> Response:
        match error:
            case ActiondError():
                return problem(error.status, str(error))
            case RequestValidationError():
                return problem(422, explain({**each, "loc": each["loc"][1:]} for each in error.errors()))
            case HTTPException():
                return problem(error.status_code, f"{error.detail}. /docs lists the routes.", error.headers)
            case ClientDisconnect():
                return Response(status_code=499)
        return problem(500, "The server failed; its log has the details.")

    for kind in (ActiondError, RequestValidationError, HTTPException, ClientDisconnect, Exception):
        app.add_exception_handler(kind, handle)
