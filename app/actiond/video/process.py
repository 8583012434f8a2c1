"""Killable child processes, so that a decoder that crashes, hangs or is cancelled costs one job."""

import asyncio
import multiprocessing
import os
import pickle
import signal
import socket
import threading
import time
from collections.abc import Callable
from multiprocessing import forkserver
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

import cv2

from actiond.core.errors import ActiondError, CrashError

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["actiond.video.decoders", "actiond.video.stream"])

_PULSE = ...


def start_forkserver() -> None:
    """Have the process that children are forked from do its imports now, while the caller loads its model."""
    forkserver.ensure_running()


class Parent:
    """A child's end of the line."""

    def __init__(self, connection: Connection) -> None:
        self.send = connection.send
        self.receive = connection.recv
        self._pulsed_at = time.monotonic()

    def pulse(self) -> None:
        """Say that long work is still advancing."""
        if (now := time.monotonic()) - self._pulsed_at > 0.5:
            self._pulsed_at = now
            self.send(_PULSE)


class Child:
    """A process running `target(parent, *args)`, and the line to it."""

    def __init__(self, process: BaseProcess, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._process, self._reader, self._writer = process, reader, writer

    @classmethod
    async def start(cls, target: Callable[..., None], *args: Any, niceness: int = 0) -> "Child":
        ours, theirs = socket.socketpair()
        with Connection(theirs.detach()) as connection:
            reader, writer = await asyncio.open_unix_connection(sock=ours, limit=1 << 20)
            process = _context.Process(target=_run, args=(connection, niceness, target, *args), daemon=True)
            process.start()
        return cls(process, reader, writer)

    @property
    def alive(self) -> bool:
        return not self._reader.at_eof()

    async def send(self, message: object) -> None:
        payload = pickle.dumps(message)
        try:
            self._writer.write(len(payload).to_bytes(4) + payload)
            await self._writer.drain()
        except (ConnectionError, RuntimeError):
            pass  # the child has gone; `receive` says why

    async def receive(self, *, patience_s: float | None) -> Any:
        """The next message. An error that the child sent is raised, and so is its death or silence."""
        message: Any = _PULSE
        while message is _PULSE:
            try:
                async with asyncio.timeout(patience_s):
                    size = int.from_bytes(await self._reader.readexactly(4))
                    message = pickle.loads(await self._reader.readexactly(size))
            except TimeoutError:
                raise CrashError(f"The decoder hung on this video for {patience_s:g} s. Save it again.") from None
            except (asyncio.IncompleteReadError, ConnectionError):
                raise CrashError("The decoder crashed on this video. Save it again with another tool.") from None
        if isinstance(message, ActiondError):
            raise message
        return message

    def kill(self) -> None:
        self._writer.transport.abort()
        self._process.kill()
        self._process.join()
        self._process.close()


def _run(connection: Connection, niceness: int, target: Callable[..., None], *args: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; the parent decides
    os.nice(niceness)
    cv2.setNumThreads(0)
    threading.Thread(target=exit_with_parent, daemon=True).start()
    try:
        target(Parent(connection), *args)
    except ActiondError as error:
        connection.send(error)
    except (EOFError, ConnectionError):
        pass


def exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
