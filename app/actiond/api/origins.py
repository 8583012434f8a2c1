"""Where a call comes from: which web page, and which network."""

import platform
import re
import sys
from ipaddress import IPv4Address, IPv4Network, ip_address
from pathlib import Path

from starlette.requests import HTTPConnection

from actiond.core.errors import InvalidError

ANY_ORIGIN = "*"
DEFAULT_PORTS = {"http": ":80", "https": ":443"}


def parse_origins(text: str) -> list[str]:
    """A list of web origins, each spelled as browsers send it."""
    origins = []
    for typed in text.replace(",", " ").split():
        origin = typed.lower().removesuffix("/")
        if origin != ANY_ORIGIN and not re.fullmatch(r"[a-z][a-z0-9+.-]*://[a-z0-9_.:\[\]-]+", origin):
            raise InvalidError(
                "ACTIOND_CORS_ORIGINS takes whole origins with no path, such as https://app.example,http://localhost:5173."
            )
        scheme = origin.partition(":")[0]
        origins.append(origin.removesuffix(DEFAULT_PORTS.get(scheme, "")))
    return origins


def is_from_another_site(connection: HTTPConnection) -> bool:
    """Whether a browser makes this call for a page that is not ours. Following a link to us doesn't count."""
    headers = connection.headers
    origin = headers.get("origin")
    site = headers.get("sec-fetch-site", "none")
    if site == "same-origin":
        return False
    if origin and origin.partition("://")[2] != headers.get("host"):
        return True
    followed_link = headers.get("sec-fetch-dest") == "document" and connection.scope.get("method") == "GET"
    return site != "none" and not followed_link


def is_on_our_subnet(host: str) -> bool:
    """Whether a caller reaches this container without being routed.

    Docker relays its own machine's calls from the gateway of the container's network. A neighbour on the LAN, whom
    Docker before 28 lets through to ports published on loopback, is routed, and so keeps an address from outside.
    """
    if "linuxkit" in platform.release():
        return True  # Docker Desktop's virtual machine is on no LAN, and relays from addresses of its own
    return is_loopback(host) or (is_address(host) and any(ip_address(host) in subnet for subnet in _subnets()))


def is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True


def is_loopback(host: str) -> bool:
    return host == "localhost" or (is_address(host) and ip_address(host).is_loopback)


def _subnets() -> list[IPv4Network]:
    """The networks that Linux reaches with no gateway."""
    subnets = []
    for line in Path("/proc/net/route").read_text().splitlines()[1:]:
        cells = line.split()
        network, gateway, mask = (IPv4Address(int(cells[n], 16).to_bytes(4, sys.byteorder)) for n in (1, 2, 7))
        if gateway.is_unspecified and not mask.is_unspecified:
            subnets.append(IPv4Network(f"{network}/{mask}"))
    return subnets
