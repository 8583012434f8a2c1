"""The process behind `actiond.classify`: it answers its parent's calls until the parent hangs up."""

import asyncio
import pkgutil
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import NoReturn

import uvloop

from actiond.core.concurrency import race
from actiond.core.errors import ActiondError
from actiond.worker.runner import Runner


async def serve(connection: Connection) -> None:
    """The first message is the settings, which None answers. Any message may be answered with an error."""
    try:
        async with Runner.alone(connection.recv()) as runner:
            connection.send(None)
            while True:
                await _readable(connection)
                connection.send(await _answer(runner, connection))
    except ActiondError as error:
        connection.send(error)


async def _answer(runner: Runner, connection: Connection) -> object:
    name, arguments = connection.recv()
    function = pkgutil.resolve_name(name)
    try:
        return await race(function(runner, **arguments), _hang_up(connection))
    except ActiondError as error:
        return error


async def _hang_up(connection: Connection) -> NoReturn:
    """The parent sends nothing while it waits for an answer, so anything to read means that it has gone."""
    await _readable(connection)
    raise EOFError


async def _readable(connection: Connection) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(connection.fileno(), ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(connection.fileno())


def main() -> None:
    with suppress(EOFError, ConnectionError):
        uvloop.run(serve(Connection(int(sys.argv[1]))))
