"""HTTP to addresses that the guard has checked, redirects included."""

import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from functools import cache
from urllib.parse import urljoin

import httpx

from actiond.core.errors import SourceError
from actiond.network.guard import Guard
from actiond.network.links import HTTP, Address

MAX_REDIRECTS = 5


@cache
def tls_context(verify: bool) -> ssl.SSLContext:
    return httpx.create_ssl_context(verify=verify)


def redirected(address: Address, location: str, schemes: tuple[str, ...]) -> Address:
    """Where a redirect leads. The login goes along only to the same server."""
    following = Address.parse(urljoin(f"{address.scheme}://{address.authority}{address.target}", location), schemes)
    same = (following.scheme, following.authority) == (address.scheme, address.authority)
    return replace(following, logins=following.logins or (address.logins if same else ()))


@asynccontextmanager
async def download(guard: Guard, address: Address, *, verify_tls: bool = True) -> AsyncIterator[httpx.Response]:
    """A successful response whose body is still to be read."""
    for _ in range(MAX_REDIRECTS + 1):
        async with request(guard, "GET", address, verify_tls=verify_tls) as response:
            if response.has_redirect_location:
                address = redirected(address, response.headers["location"], HTTP)
            elif response.status_code == 401 and len(address.logins) > 1:
                address = replace(address, logins=address.logins[1:])
            elif response.headers.get("content-type", "").startswith("multipart/x-mixed-replace"):
                raise SourceError(f"{address} is a stream that never ends. Give the camera's RTSP URL instead.")
            elif response.is_success and response.headers.get("content-encoding", "identity") == "identity":
                yield response
                return
            else:
                answer = "a compressed body" if response.is_success else f"HTTP {response.status_code}"
                raise SourceError(f"{address} answered with {answer}. Check the URL and its login.")
    raise SourceError(f"{address} redirects more than {MAX_REDIRECTS} times. Give the final URL.")


@asynccontextmanager
async def request(
    guard: Guard,
    method: str,
    address: Address,
    *,
    content: bytes | None = None,
    headers: Mapping[str, str] = {},
    verify_tls: bool = True,
    timeout_s: float = 30,
) -> AsyncIterator[httpx.Response]:
    """One exchange, without following redirects."""
    ips = await guard.vet(address)
    timeout = httpx.Timeout(timeout_s, connect=5)
    try:
        async with httpx.AsyncClient(verify=tls_context(verify_tls), trust_env=False, timeout=timeout) as client:
            for ip in ips:
                pinned = client.build_request(
                    method,
                    f"{address.scheme}://{replace(address, host=ip).authority}{address.target}",
                    content=content,
                    headers={
                        "host": address.authority,
                        "user-agent": "actiond",
                        "accept-encoding": "identity",
                        **headers,
                    },
                    extensions={"sni_hostname": address.host},
                )
                try:
                    response = await client.send(pinned, stream=True, auth=next(iter(address.logins), None))
                    break
                except (httpx.ConnectError, httpx.ConnectTimeout):
                    if ip == ips[-1]:
                        raise
            async with aclosing(response):
                yield response
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = "its certificate is not trusted" if "CERTIFICATE_VERIFY" in str(error) else type(error).__name__
        raise SourceError(f"{address} is unreachable or broke off ({cause}). Check the URL and try again.") from None
