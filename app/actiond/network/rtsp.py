"""A one-connection relay between FFmpeg and an RTSP server.

FFmpeg resolves names and follows redirects by itself, past any check, and knows only some kinds of login. So it is
only ever given this relay's loopback address. The relay connects to an address that the guard allowed, logs in, and
shows FFmpeg nothing but successes: a refusal is explained, and a redirect is left to the caller to check.
"""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import cast

from actiond.core.concurrency import race
from actiond.core.errors import SourceError
from actiond.network.guard import Guard
from actiond.network.links import Address
from actiond.network.logins import Attempts, Login
from actiond.network.rtsp_messages import Message, parse_headers, read_message
from actiond.network.tls import handshake_failure, tls_context

CONNECT_S = 4
GREETING_S = 8
ANSWER_S = 25
"""For requests after the first. A camera that sleeps, or a recorder that fetches the stream on demand, is slow."""
DECODER_START_S = 60
MOST_GATHERED_BYTES = 80_000
"""More could fill the socket's buffer, and a camera that is made to wait drops frames."""

_WRONG_PATH = "Wrong path: the camera has no stream there. Its manual gives the RTSP path."
_REFUSALS = {
    400: _WRONG_PATH,
    404: _WRONG_PATH,
    453: "The camera has too many viewers, or no bandwidth for another (RTSP 453). Close one, or use its substream.",
    454: "The camera lost or refused our session (RTSP 454). It may be restarting, or have too many viewers.",
    461: "The camera will not send video over TCP (RTSP 461), and UDP is not supported. Turn on RTP over TCP in it.",
    503: "The camera is busy or unavailable (RTSP 503). It may be starting, or have too many viewers.",
}

_Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class RedirectError(SourceError):
    def __init__(self, location: str) -> None:
        super().__init__("The camera redirects too many times. Give the final URL.")
        self.location = location


class Relay:
    url: str
    """What FFmpeg should open."""

    def __init__(self, address: Address, login: Login, connect: Callable[[], Awaitable[_Streams]]) -> None:
        self._address, self._login, self._connect = address, login, connect
        self._client: asyncio.Future[_Streams] = asyncio.get_running_loop().create_future()
        self._server: _Streams | None = None
        self._origin = ""
        self._greeted = False

    async def set_up(self) -> None:
        """Pass on FFmpeg's requests until the camera plays, or raise why it will not."""
        try:
            reader, writer = await asyncio.wait_for(asyncio.shield(self._client), DECODER_START_S)
            while isinstance(request := await asyncio.wait_for(read_message(reader), DECODER_START_S), Message):
                reply = await self._ask(request)
                writer.write(bytes(replace(reply.without("location"), first_line="RTSP/1.0 200 OK")))
                if request.first_line.startswith("PLAY "):  # from here on FFmpeg follows no redirect
                    return self._login.succeeded()
        except (EOFError, OSError, ValueError):
            pass
        raise SourceError("The camera sends no video: it offers none that can be read. Set it to H.264 or H.265.")

    async def play(self, gather_s: float) -> None:
        """Pass on the video one way, and keep-alives the other, until either side hangs up.

        A light stream is passed on `gather_s` at a time: waking up for a frame costs more than decoding it.
        """
        assert self._server
        reader, writer = self._client.result()
        try:
            with suppress(EOFError, OSError, RuntimeError, ValueError, SourceError):
                await race(
                    self._pass_video(self._server, writer, gather_s), self._pass_requests(reader, self._server[1])
                )
        finally:
            writer.close()

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        self._server = await self._connect()
        try:
            listener = await asyncio.start_server(self._accept, "127.0.0.1", 0)
            self._origin = f"rtsp://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
            self.url = self._origin + self._address.target
            try:
                yield
            finally:
                listener.close()
        finally:
            self._server[1].transport.abort()
            if not self._client.cancel():
                self._client.result()[1].close()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if self._client.done():
            writer.close()
        else:
            self._client.set_result((reader, writer))

    async def _ask(self, request: Message) -> Message:
        """The camera's successful reply, logging in if it asks."""
        reply = await self._exchange(request)
        while reply.status in (401, 403):
            self._login.refused(reply.values("www-authenticate"))
            reply = await self._exchange(request, may_reconnect=True)
        status = reply.status or 0
        if status // 100 == 3 and (locations := reply.values("location")):
            raise RedirectError(locations[0])
        if status // 100 != 2:
            unknown = f"The camera refused {_method(request)} with RTSP {status}. Check the path, and the camera's log."
            raise SourceError(_REFUSALS.get(status, unknown))
        self._login.accepted()
        return reply

    async def _exchange(self, request: Message, *, may_reconnect: bool = False) -> Message:
        assert self._server
        (reader, writer), patience_s = self._server, ANSWER_S if self._greeted else GREETING_S
        try:
            async with asyncio.timeout(patience_s):
                writer.write(self._signed(request))
                while not isinstance(reply := await read_message(reader), Message) or reply.status is None:
                    if isinstance(reply, bytes):  # some cameras play before they say so
                        self._client.result()[1].write(reply)
        except TimeoutError:
            cause = "It may be overloaded or asleep" if self._greeted else "Check that this is its RTSP port"
            raise SourceError(
                f"The camera sends no video: it was too slow to answer {_method(request)}, "
                f"and timed out after {patience_s:g} s. {cause}."
            ) from None
        except (EOFError, OSError, RuntimeError, ValueError):
            if not may_reconnect:
                raise SourceError(
                    "The camera sends no video: it hung up, or does not speak RTSP on this port."
                ) from None
            writer.transport.abort()  # some hang up after every refusal
            self._server = await self._connect()
            return await self._exchange(request)
        self._greeted = True
        return reply

    def _signed(self, request: Message) -> bytes:
        """The request with the camera's own address in place of the relay's, and the login."""
        method, target, version = request.first_line.split(" ", 2)
        if target.startswith(self._origin):
            target = f"{self._address.scheme}://{self._address.authority}{target.removeprefix(self._origin)}"
        return bytes(
            replace(request, first_line=f"{method} {target} {version}").adding(self._login.headers(method, target))
        )

    async def _pass_requests(self, client: asyncio.StreamReader, server: asyncio.StreamWriter) -> None:
        while True:
            message = await read_message(client)
            if isinstance(message, Message) and message.status is None:
                message = self._signed(message)
            server.write(bytes(message))
            await server.drain()

    async def _pass_video(self, server: _Streams, client: asyncio.StreamWriter, gather_s: float) -> None:
        reader, transport = server[0], cast(asyncio.Transport, server[1].transport)
        while data := await reader.read(1 << 18):
            if refusal := re.search(rb"(?s)RTSP/1\.0 401 .*?\r\n\r\n", data):  # a keep-alive's nonce has expired
                headers = parse_headers(refusal[0].decode(errors="replace").splitlines())
                self._login.renew(Message("", headers).values("www-authenticate"))
            client.write(data)
            await client.drain()
            if len(data) > MOST_GATHERED_BYTES:
                gather_s = 0
            if gather_s:
                transport.pause_reading()
                await asyncio.sleep(gather_s)
                transport.resume_reading()


@asynccontextmanager
async def relay_to(guard: Guard, address: Address, attempts: Attempts, *, verify_tls: bool) -> AsyncIterator[Relay]:
    connect = partial(_connect, await guard.vet(address), address, verify_tls)
    relay = Relay(address, Login(address.logins, attempts), connect)
    async with relay.listening():
        yield relay


def _method(request: Message) -> str:
    return request.first_line.partition(" ")[0]


async def _connect(ips: list[str], address: Address, verify_tls: bool) -> _Streams:
    cause = ""
    for ip in ips:
        try:
            reader, writer = await asyncio.wait_for(asyncio.open_connection(ip, address.port), CONNECT_S / len(ips))
        except OSError as error:
            cause = "the connection was refused" if isinstance(error, ConnectionRefusedError) else "no answer"
            continue
        if address.scheme == "rtsps":
            try:
                await writer.start_tls(
                    tls_context(verify_tls), server_hostname=address.host, ssl_handshake_timeout=GREETING_S
                )
            except OSError as error:
                raise handshake_failure(address, error) from None
        return reader, writer
    raise SourceError(f"The host {address.authority} is unreachable: {cause}. Check its address, port and power.")
