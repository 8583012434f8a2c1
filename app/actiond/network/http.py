"""HTTP to addresses that the guard has checked, logins and redirects included."""

import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from urllib.parse import urljoin

import httpx

from actiond.core.errors import SourceError
from actiond.network.endless import is_endless
from actiond.network.guard import Guard
from actiond.network.links import HTTP, Address
from actiond.network.logins import Attempts, Login
from actiond.network.tls import handshake_failure, tls_context

MAX_REDIRECTS = 5


class EndlessError(SourceError):
    """What was to be downloaded is a camera's stream."""


def redirected(address: Address, location: str, schemes: tuple[str, ...]) -> Address:
    """Where a redirect leads. The login goes along only to the same server."""
    following = Address.parse(urljoin(f"{address.scheme}://{address.authority}{address.target}", location), schemes)
    same = (following.scheme, following.authority) == (address.scheme, address.authority)
    return replace(following, logins=following.logins or (address.logins if same else ()))


@asynccontextmanager
async def download(guard: Guard, address: Address, *, verify_tls: bool = True) -> AsyncIterator[httpx.Response]:
    """A file whose body is still to be read."""
    async with get(guard, address, Attempts(), verify_tls=verify_tls, assume_basic=True) as response:
        if await is_endless(response):
            raise EndlessError(f"{address} is a stream that never ends. Add it as a camera, or use /live.")
        yield response


@asynccontextmanager
async def get(
    guard: Guard, address: Address, attempts: Attempts, *, verify_tls: bool, assume_basic: bool = False
) -> AsyncIterator[httpx.Response]:
    """A successful response whose body is still to be read."""
    for _ in range(MAX_REDIRECTS + 1):
        login = Login(address.logins, attempts)
        if assume_basic:
            login.assume_basic()
        async with _logged_in(guard, address, login, verify_tls) as response:
            if response.has_redirect_location:
                address = redirected(address, response.headers["location"], HTTP)
            elif response.is_success and response.headers.get("content-encoding", "identity") == "identity":
                login.succeeded()
                yield response
                return
            else:
                answer = "a compressed body" if response.is_success else f"HTTP {response.status_code}"
                raise SourceError(f"{address} answered with {answer}. Check the URL and its login.")
    raise SourceError(f"{address} redirects more than {MAX_REDIRECTS} times. Give the final URL.")


@asynccontextmanager
async def _logged_in(guard: Guard, address: Address, login: Login, verify_tls: bool) -> AsyncIterator[httpx.Response]:
    """The first response that is no refusal of the login."""
    anonymous, target = replace(address, logins=()), _url(address).raw_path.decode()
    while True:
        headers = login.headers("GET", target)
        async with request(guard, "GET", anonymous, headers=headers, verify_tls=verify_tls) as response:
            if response.status_code not in (401, 403):
                yield response
                return
            try:
                login.refused(response.headers.get_list("www-authenticate"))
            except SourceError as error:
                error.args = (f"{address} answered with HTTP {response.status_code}. {error}",)
                raise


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
    """One exchange, without following redirects. A login is sent as Basic."""
    ips = await guard.vet(address)
    timeout = httpx.Timeout(timeout_s, connect=5)
    headers = {"host": address.authority, "user-agent": "actiond", "accept-encoding": "identity", **headers}
    try:
        async with httpx.AsyncClient(verify=tls_context(verify_tls), trust_env=False, timeout=timeout) as client:
            for ip in ips:
                url, extensions = _url(replace(address, host=ip)), {"sni_hostname": address.host}
                pinned = client.build_request(method, url, content=content, headers=headers, extensions=extensions)
                try:
                    response = await client.send(pinned, stream=True, auth=next(iter(address.logins), None))
                    break
                except (httpx.ConnectError, httpx.ConnectTimeout):
                    if ip == ips[-1]:
                        raise
            async with aclosing(response):
                yield response
    except (httpx.HTTPError, ssl.SSLError) as error:
        raise _explain(address, error) from None


def _url(address: Address) -> httpx.URL:
    try:
        return httpx.URL(f"{address.scheme}://{address.authority}{address.target}")
    except httpx.InvalidURL:
        raise SourceError(f"{address} is not a valid URL.") from None


def _explain(address: Address, error: BaseException) -> SourceError:
    cause: BaseException | None = error
    while isinstance(error, httpx.ConnectError) and cause:
        if isinstance(cause, ssl.SSLError):
            return handshake_failure(address, cause)
        cause = cause.__cause__ or cause.__context__
    return SourceError(f"{address} is unreachable or broke off ({type(error).__name__}). Check the URL and try again.")
