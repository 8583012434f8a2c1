"""RTSP's requests and replies. Each is written out afresh, so that FFmpeg cannot read one differently than we did."""

import asyncio
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

MAX_HEADERS = 100
MAX_BODY_BYTES = 1 << 16


@dataclass(frozen=True)
class Message:
    first_line: str
    headers: list[tuple[str, str]]
    """Without `Content-Length`, which follows from the body."""
    body: bytes = b""

    @property
    def status(self) -> int | None:
        """None for a request."""
        found = re.match(r"RTSP/\d\.\d +(\d{3})\b", self.first_line)
        return int(found[1]) if found else None

    def values(self, name: str) -> list[str]:
        return [value for key, value in self.headers if key.lower() == name]

    def without(self, name: str) -> "Message":
        return replace(self, headers=[(key, value) for key, value in self.headers if key.lower() != name])

    def adding(self, headers: Mapping[str, str]) -> "Message":
        return replace(self, headers=[*self.headers, *headers.items()])

    def __bytes__(self) -> bytes:
        length = [("Content-Length", str(len(self.body)))] if self.body else []
        lines = [self.first_line, *(f"{key}: {value}" for key, value in self.headers + length), "", ""]
        return "\r\n".join(lines).encode() + self.body


async def read_message(reader: asyncio.StreamReader) -> Message | bytes:
    """The next message, or one interleaved packet as it came. Raises `EOFError`, or `ValueError` if it is not RTSP."""
    while (first := await reader.readexactly(1)).isspace():
        pass
    if first == b"$":
        header = await reader.readexactly(3)
        return first + header + await reader.readexactly(int.from_bytes(header[1:]))
    first_line = _text(first + await reader.readline())
    if "RTSP/" not in first_line:
        raise ValueError("Not RTSP")
    lines = []
    while line := _text(await reader.readline()):
        lines.append(line)
        if len(lines) > MAX_HEADERS:
            raise ValueError("Too many headers")
    message = Message(first_line, parse_headers(lines))
    length = int(next(iter(message.values("content-length")), 0))
    if length > MAX_BODY_BYTES:
        raise ValueError("Too long a body")
    return replace(message.without("content-length"), body=await reader.readexactly(length))


def parse_headers(lines: list[str]) -> list[tuple[str, str]]:
    found = (re.fullmatch(r"([A-Za-z0-9_-]+)\s*:\s*(.*)", line) for line in lines)
    return [(header[1], header[2]) for header in found if header]


def _text(line: bytes) -> str:
    return line.replace(b"\r", b"").decode(errors="replace").strip()  # FFmpeg ignores a carriage return anywhere
