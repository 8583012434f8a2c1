"""Who may call: the holder of the API key or, when there is none, programs and pages on this machine."""

import hashlib
import hmac
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from actiond.api.problems import problem
from actiond.core.errors import ActiondError, ForbiddenError, InvalidError, UnauthorizedError
from actiond.core.settings import Settings

COOKIE = "actiond_session"
HEALTH = ("/healthz", "/readyz")


def check_listening(host: str, settings: Settings) -> None:
    if not (settings.api_key or settings.allow_no_key or _is_loopback(host)):
        raise InvalidError(
            f"Listening on {host} with no key would open your video and cameras to the network. "
            "Set ACTIOND_API_KEY, or ACTIOND_ALLOW_NO_KEY=true if something else guards the port."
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

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            if scope["type"] != "lifespan" and scope["path"] not in HEALTH:
                self._check(HTTPConnection(scope))
        except ActiondError as error:
            return await problem(error.status, str(error))(scope, receive, send)
        return await self._app(scope, receive, send)

    def _check(self, connection: HTTPConnection) -> None:
        path, headers = connection.scope["path"], connection.headers
        is_page = path == "/" or path.startswith("/static/")
        if key := self._settings.api_key:
            scheme, _, token = headers.get("authorization", "").partition(" ")
            if is_page or (scheme.lower() == "bearer" and _same(token.strip(), key.get_secret_value())):
                return
            if not _same(connection.cookies.get(COOKIE, ""), session_token(self._settings)):
                raise UnauthorizedError("Send the API key as `Authorization: Bearer KEY`.")
        elif not self._is_ours(_hostname(headers.get("host", ""))):
            # A page elsewhere could point its own name at this machine, and so become the same origin.
            raise ForbiddenError(
                "This Host is not one of ours. Add it to ACTIOND_SERVER_NAMES, or set ACTIOND_API_KEY."
            )
        origin, site = headers.get("origin"), headers.get("sec-fetch-site", "none")
        foreign_origin = origin and origin.partition("://")[2] != headers.get("host") and site != "same-origin"
        followed_link = headers.get("sec-fetch-dest") == "document" and connection.scope.get("method") == "GET"
        if foreign_origin or (site not in ("none", "same-origin") and not followed_link):
            raise ForbiddenError("Pages of other origins may not call this service. Call it from a server instead.")

    def _is_ours(self, host: str) -> bool:
        return _is_loopback(host) or host in self._names or (self._settings.allow_no_key and _is_address(host))


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode("latin-1", "replace"), expected.encode())


def _hostname(authority: str) -> str:
    try:
        return urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""


def _is_address(host: str) -> bool:
    try:
        return bool(ip_address(host))
    except ValueError:
        return False


def _is_loopback(host: str) -> bool:
    return host == "localhost" or (_is_address(host) and ip_address(host).is_loopback)
