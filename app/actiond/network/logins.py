"""Basic and Digest logins for HTTP and RTSP, with few enough failures that no camera locks us out."""

import re
from collections.abc import Sequence

import httpx

from actiond.core.errors import SourceError

MAX_FAILURES = 3
"""Hikvision locks a host out after five to seven."""

_BASIC = "Basic"
_DIGESTS = ("MD5", "SHA-256")


class LoginError(SourceError):
    """The server turned the user name or password down."""


class Attempts:
    """One source's failed logins, across connections. Every refused request counts, as it does for a camera."""

    def __init__(self) -> None:
        self.failures = 0
        self.choice = 0
        """Which way to log in comes next: each reading of the password, with each challenge that is offered."""

    @property
    def exhausted(self) -> bool:
        return self.failures >= MAX_FAILURES


class Login:
    """Signs the requests of one connection."""

    def __init__(self, readings: Sequence[tuple[str, str]], attempts: Attempts) -> None:
        self._readings, self._attempts = readings, attempts
        self._auth: httpx.Auth | None = None
        self._challenges: list[str] = []
        self._first_choice = attempts.choice
        self._proven = False
        self._renewed = False

    def assume_basic(self) -> None:
        """Sign before being asked to, since some file servers answer 404 to a stranger."""
        if self._readings:
            self._use([_BASIC])

    def headers(self, method: str, target: str) -> dict[str, str]:
        if self._auth is None:
            return {}
        signed = next(self._auth.auth_flow(_request(method, target)))
        return {"Authorization": signed.headers["authorization"]}

    def refused(self, headers: Sequence[str]) -> None:
        """Take the `WWW-Authenticate` headers of a refusal. Unless this raises, send the request again."""
        challenges = _usable_challenges(headers)
        if not self._readings:
            self._attempts.failures += 1  # the login may be in the URL's path or query
            raise self._error()
        if self._auth and not self._renewed and re.search(r'(?i)stale="?true', challenges[0]):
            self._renewed = True  # the password was right, and the nonce old
        elif self._auth:
            self._count_failure(challenges)
        self._use(challenges)

    def renew(self, headers: Sequence[str]) -> None:
        """Take a new nonce for a login that has worked."""
        if self._readings:
            self._use(_usable_challenges(headers))

    def accepted(self) -> None:
        self._proven, self._renewed = self._auth is not None, False

    def succeeded(self) -> None:
        """The video is coming. An accepted request is not enough, since the next may be refused every time."""
        self._attempts.failures = 0

    def _count_failure(self, challenges: list[str]) -> None:
        attempts = self._attempts
        attempts.failures += 1
        wrong_scheme = self._challenges == [_BASIC] != challenges
        if not (self._proven or wrong_scheme):
            attempts.choice += 1
        tried_all = attempts.choice - self._first_choice >= len(self._readings) * len(challenges)
        if tried_all or attempts.exhausted:
            raise self._error()

    def _use(self, challenges: list[str]) -> None:
        self._challenges = challenges
        turn, reading = divmod(self._attempts.choice, len(self._readings))
        challenge, (name, password) = challenges[turn % len(challenges)], self._readings[reading]
        self._auth = httpx.BasicAuth(name, password) if challenge == _BASIC else _digest(name, password, challenge)

    def _error(self) -> LoginError:
        cause = "the login was refused" if self._readings else "a login is needed. Give username and password"
        return LoginError(f"Wrong user name or password: {cause}.")


def _usable_challenges(headers: Sequence[str]) -> list[str]:
    """The Digest challenges in the server's order; failing those Basic, which shows the password to the network."""
    offered = [part for header in headers for part in re.split(r"(?i),\s*(?=(?:basic|digest)\s+\w+=)", header)]
    digests = [challenge for challenge in offered if challenge.lower().startswith("digest ")]
    if usable := [challenge for challenge in digests if _algorithm_of(challenge) in _DIGESTS]:
        return usable
    if digests and len(digests) == len(offered):
        raise _unsupported()
    return [_BASIC]


def _algorithm_of(challenge: str) -> str:
    named = re.search(r'(?i)algorithm="?([\w-]+)', challenge)
    return named[1].upper().removesuffix("-SESS") if named else "MD5"


def _digest(name: str, password: str, challenge: str) -> httpx.DigestAuth:
    """httpx's Digest, shown the challenge so that it signs every request from now on."""
    auth, request = httpx.DigestAuth(name, password), _request("GET", "/")
    flow = auth.auth_flow(request)
    next(flow)
    try:
        flow.send(httpx.Response(401, headers={b"www-authenticate": challenge.encode()}, request=request))
    except (httpx.ProtocolError, ValueError, NotImplementedError):
        raise _unsupported() from None
    return auth


def _unsupported() -> SourceError:
    return SourceError("The server asks for a kind of login that is not supported. Set it to Digest MD5 or SHA-256.")


def _request(method: str, target: str) -> httpx.Request:
    class Target(httpx.URL):
        """httpx signs a URL's `raw_path`, whereas RTSP signs the whole URL."""

        raw_path = target.encode()

    request = httpx.Request(method, "http://server/")
    request.url = Target(request.url)
    return request
