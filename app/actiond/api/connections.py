"""Drop clients that stall. uvicorn alone would wait for ever, and each one holds descriptors and perhaps an upload."""

import asyncio
import resource
import time
from contextlib import suppress
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from actiond.api.problems import MEDIA_TYPE, problem

MOST_DESCRIPTORS = 65_536
CHECKS_PER_PATIENCE = 10


class ImpatientProtocol(HttpToolsProtocol):
    """A client has `patience_s` for all of its headers, and as long for each piece of a body, sent or received.

    Time that the server takes is never counted. A connection between requests has uvicorn's keep-alive limit, and a
    WebSocket its pings.
    """

    def __init__(self, *args: Any, patience_s: float, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._patience_s = patience_s
        self._bytes_received = 0
        self._last_wait: tuple[object, ...] | None = None
        self._waiting_since = 0.0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._check()

    def data_received(self, data: bytes) -> None:
        self._bytes_received += len(data)
        super().data_received(data)

    def _check(self) -> None:
        if self not in self.connections:  # closed, or a WebSocket now
            return
        wait = self._wait()
        if wait is None or wait != self._last_wait:
            self._last_wait, self._waiting_since = wait, time.monotonic()
        elif time.monotonic() - self._waiting_since >= self._patience_s:
            self._drop(explain=wait[0] == "body" and not self.cycle.response_started)
            return
        self.loop.call_later(self._patience_s / CHECKS_PER_PATIENCE, self._check)

    def _wait(self) -> tuple[object, ...] | None:
        """What the client is being waited for, as a value that changes whenever it gets on; or None."""
        cycle = self.cycle
        if unsent := self.transport.get_write_buffer_size():
            return "reading", unsent
        if self.timeout_keep_alive_task is not None:
            return None
        if cycle is None or cycle.response_complete:
            return "headers", cycle  # or the unwanted rest of a body that was refused
        if cycle.more_body and not self.flow.read_paused and not cycle.waiting_for_100_continue:
            return "body", self._bytes_received
        return None

    def _drop(self, *, explain: bool) -> None:
        if explain:
            body = bytes(problem(408, f"No more of the body came for {self._patience_s:g} s. Send it again.").body)
            head = f"HTTP/1.1 408 Request Timeout\r\ncontent-type: {MEDIA_TYPE}\r\ncontent-length: {len(body)}\r\n"
            self.transport.write(f"{head}connection: close\r\n\r\n".encode() + body)
        self.transport.abort()


def allow_more_descriptors() -> None:
    """The usual soft limit of 1,024 is a few hundred uploads, or fewer cameras."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = MOST_DESCRIPTORS if hard == resource.RLIM_INFINITY else min(hard, MOST_DESCRIPTORS)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):  # macOS may refuse
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
