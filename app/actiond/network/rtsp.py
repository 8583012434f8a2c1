"""A one-connection relay between FFmpeg and an RTSP server.

FFmpeg resolves names and follows redirects by itself, past any check. So it is only ever given this relay's
loopback address. The relay connects to an address that the guard allowed, and hides redirects from FFmpeg, so that
the caller can have them checked in turn.
"""

import asyncio
import re
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from urllib.parse import quote

from actiond.core.concurrency import cancel, race
from actiond.core.errors import SourceError
from actiond.network.guard import Guard
from actiond.network.http import tls_context
from actiond.network.links import Address

CONNECT_S = 4
KEPT_BYTES = 1 << 14

_Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Relay:
    url: str
    """What FFmpeg should open."""

    def __init__(self) -> None:
        self._handshake = b""
        self._playing = False

    @property
    def location(self) -> str | None:
        """Where the server redirected to, if it did."""
        found = re.search(rb"(?is)RTSP/1\.0 3\d\d.*?\nlocation:\s*(\S+)", self._handshake)
        return found[1].decode(errors="replace") if found else None

    async def run(self, client: _Streams, server: _Streams) -> None:
        try:
            await race(_copy(client[0], server[1], self._outgoing), _copy(server[0], client[1], self._incoming))
        finally:
            client[1].close()

    def _outgoing(self, data: bytes) -> bytes:
        self._playing = self._playing or data.startswith(b"PLAY ")  # from here on FFmpeg follows no redirect
        return data

    def _incoming(self, data: bytes) -> bytes:
        if self._playing:
            return data
        # FFmpeg ignores carriage returns anywhere in a line, and a header may arrive in pieces.
        before = self._handshake[-8:]
        self._handshake = (self._handshake + data.replace(b"\r", b""))[-KEPT_BYTES:]
        return re.sub(rb"(?i)(l\r*o\r*c\r*a\r*t\r*i\r*o\r*n\r*):", rb"\1_", before + data)[len(before) :]


@asynccontextmanager
async def relay_to(guard: Guard, address: Address, *, verify_tls: bool) -> AsyncIterator[Relay]:
    server = await _connect(await guard.vet(address), address, verify_tls)
    relay, tasks = Relay(), list[asyncio.Task[None]]()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if tasks:
            writer.close()
        else:
            tasks.append(asyncio.create_task(relay.run((reader, writer), server)))

    try:
        listener = await asyncio.start_server(accept, "127.0.0.1", 0)
        login = "".join(f"{quote(name, safe='')}:{quote(secret, safe='')}@" for name, secret in address.logins[:1])
        relay.url = f"rtsp://{login}127.0.0.1:{listener.sockets[0].getsockname()[1]}{address.target}"
        try:
            yield relay
        finally:
            listener.close()
            await cancel(tasks)
    finally:
        server[1].transport.abort()


async def _connect(ips: list[str], address: Address, verify_tls: bool) -> _Streams:
    tls = tls_context(verify_tls) if address.scheme == "rtsps" else None
    cause = ""
    for ip in ips:
        try:
            async with asyncio.timeout(CONNECT_S / len(ips)):
                return await asyncio.open_connection(
                    ip, address.port, ssl=tls, server_hostname=address.host if tls else None
                )
        except ssl.SSLCertVerificationError:
            raise SourceError(
                f"The certificate of {address.authority} is not trusted. If it is self-signed, set verify_tls to false."
            ) from None
        except OSError as error:
            cause = "the connection was refused" if isinstance(error, ConnectionRefusedError) else "no answer"
    raise SourceError(f"The host {address.authority} is unreachable: {cause}. Check its address, port and power.")


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, edit: Callable[[bytes], bytes]) -> None:
    with suppress(OSError, RuntimeError):  # either side may hang up
        while data := await reader.read(1 << 16):
            writer.write(edit(data))
            await writer.drain()
