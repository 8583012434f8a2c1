"""Who may call: the holder of the API key or, when there is none, programs and pages on this machine."""

import hashlib
import hmac
import unicodedata
from base64 import urlsafe_b64decode
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.middleware.cors import CORSMiddleware
from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from actiond.api.origins import (
    ANY_ORIGIN,
    is_address,
    is_from_another_site,
    is_loopback,
    is_on_our_subnet,
    parse_origins,
)
from actiond.api.problems import problem
from actiond.core.errors import ActiondError, ForbiddenError, InvalidError, UnauthorizedError
from actiond.core.settings import Settings

COOKIE = "actiond_session"
HEALTH = ("/healthz", "/readyz")
SUBPROTOCOL = "actiond"
KEY_SUBPROTOCOL = "bearer."
"""A page cannot give a WebSocket headers. It offers `SUBPROTOCOL`, and this followed by the key in base64url."""
EXPOSED_HEADERS = ("Location", "Retry-After", "Content-Disposition", "Content-Range", "X-Request-ID")


def check_listening(host: str, settings: Settings) -> None:
    if not (settings.api_key or settings.allow_no_key or is_loopback(host)):
        raise InvalidError(
            f"Listening on {host} with no key would open your video and cameras to the network. "
            "Set ACTIOND_API_KEY, or ACTIOND_ALLOW_NO_KEY=true if something else guards the port."
        )
    if ANY_ORIGIN in parse_origins(settings.cors_origins) and not settings.api_key:
        raise InvalidError(
            "ACTIOND_CORS_ORIGINS=* with no key would open your video and cameras to every page that you visit. "
            "Name the origins, or set ACTIOND_API_KEY."
        )


def session_token(settings: Settings) -> str:
    """What the page holds instead of the key, which cannot be worked out from it."""
    key = settings.api_key.get_secret_value() if settings.api_key else ""
    return hmac.new(key.encode(), b"actiond session", hashlib.sha256).hexdigest()


class Access:
    """Closed by default: a new route needs the key without asking for it."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        self._names = {name.strip().lower() for name in settings.server_names.split(",") if name.strip()}
        self._origins = parse_origins(settings.cors_origins)
        self._entrance: ASGIApp = self._admit
        if self._origins:
            # Outside the checks: a preflight carries no key, and a page must be able to read why it was refused.
            self._entrance = CORSMiddleware(
                self._admit,
                allow_origins=self._origins,
                allow_methods=["*"],
                allow_headers=["*"],
                allow_credentials=ANY_ORIGIN not in self._origins,
                expose_headers=EXPOSED_HEADERS,
            )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._entrance(scope, receive, send)

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan" and scope["path"] not in HEALTH:
            connection = HTTPConnection(scope)
            try:
                self._check(connection)
            except ActiondError as error:
                return await _refusal(connection, error)(scope, receive, send)
        if SUBPROTOCOL in scope.get("subprotocols", ()):
            send = _choosing_subprotocol(send)
        return await self._app(scope, receive, send)

    def _check(self, connection: HTTPConnection) -> None:
        if key := self._settings.api_key:
            path = connection.scope["path"]
            if path == "/" or path.startswith("/static/") or _same(_given_key(connection), key.get_secret_value()):
                return
            if not _same(connection.cookies.get(COOKIE, ""), session_token(self._settings)):
                raise UnauthorizedError("Send the API key as `Authorization: Bearer KEY`.")
        else:
            self._check_caller(connection)
            self._check_host(connection)
        origin = connection.headers.get("origin")
        is_listed = origin != ANY_ORIGIN and origin in self._origins
        if is_from_another_site(connection) and not is_listed:
            raise ForbiddenError("Pages of other origins may not call this service, unless in ACTIOND_CORS_ORIGINS.")

    def _check_caller(self, connection: HTTPConnection) -> None:
        """By the connection's address, since a program can send any header."""
        caller = connection.client.host if connection.client else ""
        if self._settings.allow_no_key == "subnet" and not is_on_our_subnet(caller):
            raise ForbiddenError(f"With no key, only this machine is answered, not {caller}. Set ACTIOND_API_KEY.")

    def _check_host(self, connection: HTTPConnection) -> None:
        """A page elsewhere could point its own name at this machine, and so become the same origin."""
        host = _hostname(connection.headers.get("host", ""))
        if not (is_loopback(host) or host in self._names or (self._settings.allow_no_key and is_address(host))):
            raise ForbiddenError(
                "This Host is not one of ours. Add it to ACTIOND_SERVER_NAMES, or set ACTIOND_API_KEY."
            )


def _refusal(connection: HTTPConnection, error: ActiondError) -> Response:
    browsing_docs = connection.scope["path"] == "/docs" and "text/html" in connection.headers.get("accept", "")
    if browsing_docs and isinstance(error, UnauthorizedError):
        return RedirectResponse("./?next=docs", 303)  # relative, since a proxy may serve us under a path
    return problem(error.status, str(error))


def _given_key(connection: HTTPConnection) -> str:
    for offer in connection.scope.get("subprotocols", ()):
        if offer.startswith(KEY_SUBPROTOCOL):
            with suppress(ValueError):
                return urlsafe_b64decode(offer.removeprefix(KEY_SUBPROTOCOL) + "==").decode()
    scheme, _, token = connection.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        return ""
    try:
        return token.encode("latin-1").decode()  # headers arrive as Latin-1, but curl and the page send UTF-8
    except UnicodeError:
        return token


def _same(given: str, expected: str) -> bool:
    """Keyboards differ in whether ñ is one character or two."""
    first, second = (unicodedata.normalize("NFC", text.strip()).encode() for text in (given, expected))
    return bool(first) and hmac.compare_digest(first, second)


def _choosing_subprotocol(send: Send) -> Send:
    """A browser hangs up unless one of its offers is chosen."""

    async def choose(message: Message) -> None:
        if message["type"] == "websocket.accept":
            message = {**message, "subprotocol": SUBPROTOCOL}
        await send(message)

    return choose


def _hostname(authority: str) -> str:
    try:
        return urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""
