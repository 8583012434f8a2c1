"""URLs as people type them, split so that a password is never shown by accident."""

import re
from dataclasses import dataclass, field
from urllib.parse import SplitResult, quote, unquote, urlsplit

from pydantic import Field

from actiond.core.errors import InvalidError
from actiond.schema.options import Strict

PORTS = {"http": 80, "https": 443, "rtsp": 554, "rtsps": 322, "mqtt": 1883, "mqtts": 8883}
HTTP, RTSP = ("http", "https"), ("rtsp", "rtsps")

_SECRET_IN_PATH = re.compile(r"(pass(?:word|wd)?|pwd|token|key)=.*?(?=&|_channel=|$)", re.IGNORECASE)


class Link(Strict):
    """Where a video or camera is."""

    url: str = Field(max_length=8192, repr=False)
    username: str | None = Field(None, max_length=256, repr=False)
    password: str | None = Field(None, max_length=256, repr=False)
    verify_tls: bool = True
    """Turn this off for a camera with a self-signed certificate."""

    def address(self, schemes: tuple[str, ...] = HTTP + RTSP) -> "Address":
        return Address.parse(self.url, schemes, username=self.username, password=self.password)

    def moved_to(self, url: str) -> "Link":
        """With another URL. The login comes along only to the same host and port, and if that URL has none."""
        here, there = self.address(), Address.parse(url, HTTP + RTSP)
        if url.strip() == str(here):  # as it is shown, with its secrets left out
            return self
        if there.logins or (here.scheme, here.authority) != (there.scheme, there.authority):
            return Link(url=url, verify_tls=self.verify_tls)
        typed, _ = _split_login(here.scheme, self.url.strip().partition("://")[2])
        return self.model_copy(update={"url": url.replace("://", f"://{typed}@", 1) if typed else url})


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str
    port: int
    target: str = field(repr=False)
    """The path and query."""
    logins: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    """The ways to read the user name and password, likeliest first: `%41` may mean `A`, or itself."""

    @classmethod
    def parse(
        cls, url: str, schemes: tuple[str, ...], *, username: str | None = None, password: str | None = None
    ) -> "Address":
        scheme, _, rest = url.strip().partition("://")
        if (scheme := scheme.lower()) not in schemes:
            raise InvalidError(f"The URL must start with {' or '.join(f'{known}://' for known in schemes)}.")
        try:
            typed, parts = _split_login(scheme, rest)
            host, port = (parts.hostname or "").encode("idna").decode(), parts.port or PORTS[scheme]
            target = quote(parts.path + (f"?{parts.query}" if parts.query else ""), safe="%/?=&:;@+,$!*'()[]~")
            f"{typed}{username}{password}".encode()
        except ValueError:
            host = ""
        if not re.fullmatch(r"[\w.:-]+", host):
            raise InvalidError("The URL's host or port is not valid. Write it as scheme://host[:port]/path.")
        name, _, secret = typed.partition(":")
        readings = ((username or read(name), password or read(secret)) for read in (unquote, str))
        return cls(scheme, host, port, target, tuple(dict.fromkeys(login for login in readings if any(login))))

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == PORTS[self.scheme] else f"{host}:{self.port}"

    def __str__(self) -> str:
        """Safe to show: without the login, the query, or a password that some cameras take in the path."""
        path = _SECRET_IN_PATH.sub(r"\1=***", self.target.partition("?")[0])
        return f"{self.scheme}://{self.authority}{path}"


def _split_login(scheme: str, rest: str) -> tuple[str, SplitResult]:
    """Take the login from before the last `@`, even if the password holds `@ : / # ?` unescaped."""
    login, _, place = rest.rpartition("@")
    authority = re.split(r"[/?#]", rest, maxsplit=1)[0]
    if scheme in HTTP and re.fullmatch(r"(.*@)?([^:]*|\[.*\])(:\d*)?", authority):
        login = authority.rpartition("@")[0]  # a well-formed web URL, whose path may hold an `@`
        place = rest[len(login) :].removeprefix("@")
    elif ":" not in authority and "@" not in authority:
        login, place = "", rest
    return login, urlsplit(f"//{place}")
