"""Tell a camera's MJPEG or FLV stream from a file."""

import re
import struct
from collections.abc import AsyncIterator
from typing import Literal

import httpx

HEAD_BYTES = 512
ENDLESS_BYTES = 10**9
"""Some streams claim a length that they hope never to reach."""

StreamKind = Literal["mjpeg", "flv"]


async def stream_kind(response: httpx.Response) -> StreamKind | None:
    """Which kind of stream this could be. The body can still be read from its first byte."""
    content_type = response.headers.get("content-type", "").lower()
    if content_type.startswith("multipart/"):
        return "mjpeg"
    if int(response.headers.get("content-length", ENDLESS_BYTES)) < ENDLESS_BYTES:
        return None
    if re.search("(m|motion-?)jpe?g", content_type):
        return "mjpeg"
    return "flv" if (await _peek(response)).startswith(b"FLV\x01") else None


async def is_endless(response: httpx.Response) -> bool:
    kind = await stream_kind(response)
    if kind != "flv":
        return kind is not None
    duration = re.search(rb"(?s)\x00\x08duration\x00(.{8})", await _peek(response))  # a file's metadata has one
    return duration is None or not struct.unpack("!d", duration[1])[0] > 0


async def _peek(response: httpx.Response) -> bytes:
    if not isinstance(response.stream, _Peekable):
        assert isinstance(response.stream, httpx.AsyncByteStream)
        response.stream = _Peekable(response.stream)
    return await response.stream.head()


class _Peekable(httpx.AsyncByteStream):
    def __init__(self, stream: httpx.AsyncByteStream) -> None:
        self._stream, self._chunks, self._head = stream, aiter(stream), b""

    async def head(self) -> bytes:
        while len(self._head) < HEAD_BYTES and (chunk := await anext(self._chunks, None)) is not None:
            self._head += chunk
        return self._head[:HEAD_BYTES]

    async def __aiter__(self) -> AsyncIterator[bytes]:
        yield self._head
        async for chunk in self._chunks:
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
