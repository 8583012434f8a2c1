"""An id, a log line and a timing for every request."""

import logging
import re
import time

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from ulid import ULID

from actiond.api.access import HEALTH
from actiond.core import metrics
from actiond.core.logs import request_id

log = logging.getLogger(__name__)


class Tracing:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or scope["path"] in HEALTH:
            return await self._app(scope, receive, send)
        given = Headers(scope=scope).get("x-request-id", "")
        request_id.set(given if re.fullmatch(r"[A-Za-z0-9._-]{1,64}", given) else str(ULID()))
        started = time.perf_counter()

        async def traced(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["x-request-id"], headers["x-content-type-options"] = request_id.get(), "nosniff"
                # The route's pattern, not the path or query, which users may have put a secret in.
                route = getattr(scope.get("route"), "path", "other")
                method, status, seconds = scope["method"], message["status"], time.perf_counter() - started
                metrics.HTTP.labels(method if route != "other" else "", route, status).observe(seconds)
                fields = {"method": method, "route": route, "status": status, "ms": round(seconds * 1000)}
                log.info("%(method)s %(route)s %(status)d %(ms)d ms", fields, extra=fields)
            await send(message)

        return await self._app(scope, receive, traced)
