"""The WebSockets: a client's own stream, a camera's messages, and all cameras' events."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import NoReturn

from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from ulid import ULID

from actiond.api.classify import card_for
from actiond.api.intake import Shared, gather_fields, json_object
from actiond.core.concurrency import cancel, race
from actiond.core.errors import ActiondError, BusyError, InvalidError, UnavailableError
from actiond.jobs.dispatch import STREAMS, Replies, offer
from actiond.jobs.orders import StreamOrder
from actiond.live.cameras import EVENTS_CHANNEL, channel_of
from actiond.live.pipes import FINISHED, PipeWriter
from actiond.network.links import Link
from actiond.schema.messages import Failure, Status
from actiond.schema.options import Options, parse
from actiond.services import Services
from actiond.video.keypoints import KeypointFrame
from actiond.video.stream import PICTURE_CODECS

router = APIRouter()

CHUNK_BYTES = 1 << 18
FIRST_MESSAGE_S = 120
WORKER_WAIT_S = 60
UNREAD_MESSAGES = 8192
"""Held for a client that sends a whole recording before it reads: an hour's predictions."""
POLICY_VIOLATION, TRY_AGAIN_LATER = 1008, 1013


@router.websocket("/live")
async def live(socket: WebSocket, services: Shared) -> None:
    async with _accepted(socket):
        options = parse(Options, gather_fields(socket.query_params.multi_items()))
        await card_for(services, options)
        try:
            first = await asyncio.wait_for(_receive(socket), FIRST_MESSAGE_S)
        except TimeoutError:
            raise InvalidError("Nothing was sent. Send pictures, container chunks, keypoints or a URL.") from None
        if _is_end(first):
            await socket.close()
            return
        order, id = await _order_for(services, options, first), str(ULID())
        pipe = PipeWriter(services.broker, id)
        tries = 1 if order.feed == "container" else 1_000_000  # a new worker would lack the container's header
        try:
            async with offer(services.broker, STREAMS, id, order, most_waiting=64, tries=tries) as replies:
                await race(_pass_on(socket, pipe, order, first), pipe.run(), _answer(socket, replies))
        finally:
            await pipe.close()
        await socket.close()


@router.websocket("/cameras/{name}/live")
async def camera_live(socket: WebSocket, name: str, services: Shared) -> None:
    async def until_gone() -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(_receive(socket), 5)
            with suppress(UnavailableError):
                await services.cameras.get(name)

    async with _accepted(socket):
        await services.cameras.get(name)
        async with services.broker.subscribe(channel_of(name)) as inbox:
            (status,) = await services.cameras.statuses([name])
            await socket.send_text(Status(state=status.state, detail=status.detail).model_dump_json())
            await race(until_gone(), _relay(socket, inbox.get))


@router.websocket("/events/live")
async def events_live(socket: WebSocket, services: Shared) -> None:
    async def until_gone() -> NoReturn:
        while True:
            await _receive(socket)

    async with _accepted(socket), services.broker.subscribe(EVENTS_CHANNEL) as inbox:
        await race(until_gone(), _relay(socket, inbox.get))


@asynccontextmanager
async def _accepted(socket: WebSocket) -> AsyncIterator[None]:
    """Errors are sent as a message before closing, since a browser cannot read a refused handshake."""
    await socket.accept()
    with suppress(WebSocketDisconnect):
        try:
            yield
        except ActiondError as error:
            await socket.send_text(Failure(detail=str(error)).model_dump_json())
            await socket.close(TRY_AGAIN_LATER if isinstance(error, BusyError | UnavailableError) else POLICY_VIOLATION)


async def _receive(socket: WebSocket) -> bytes | str:
    while (message := await socket.receive())["type"] != "websocket.disconnect":
        if content := message.get("bytes") or message.get("text"):  # MediaRecorder sends some empty chunks
            return content  # type: ignore[no-any-return]
    raise WebSocketDisconnect


async def _order_for(services: Services, options: Options, first: bytes | str) -> StreamOrder:
    if isinstance(first, bytes):
        return StreamOrder(feed="pictures" if first[:3] in PICTURE_CODECS else "container", options=options)
    if "people" in (fields := json_object(first)):
        return StreamOrder(feed="keypoints", options=options)
    link = parse(Link, fields)
    await services.guard.precheck(link.address())
    return StreamOrder(feed="url", link=link, options=options)


def _is_end(message: bytes | str) -> bool:
    return isinstance(message, str) and '"end"' in message and json_object(message).get("type") == "end"


async def _pass_on(socket: WebSocket, pipe: PipeWriter, order: StreamOrder, first: bytes | str) -> NoReturn:
    message = await _receive(socket) if order.link else first
    while not _is_end(message):
        if order.feed == "keypoints" and isinstance(message, str):
            frame = parse(KeypointFrame, json_object(message))
            await pipe.write(frame.model_dump_json().encode())
        elif order.feed == "pictures" and isinstance(message, bytes):
            await pipe.offer(message)
        elif order.feed == "container" and isinstance(message, bytes):
            for start in range(0, len(message), CHUNK_BYTES):
                await pipe.write(message[start : start + CHUNK_BYTES])
        else:
            raise InvalidError(f'This socket began with {order.feed} and takes nothing else but {{"type": "end"}}.')
        message = await _receive(socket)
    await pipe.end()
    await _receive(socket)  # only to notice that the client has left
    raise InvalidError("Something was sent after the end. Open another socket for it.")


async def _answer(socket: WebSocket, replies: Replies) -> None:
    """Send what the worker says, until it has finished."""
    unread = asyncio.Queue[bytes | ActiondError](UNREAD_MESSAGES)

    async def collect() -> None:
        try:
            await unread.put(await asyncio.wait_for(replies.next(), WORKER_WAIT_S))
            while True:
                await unread.put(await replies.next())
        except TimeoutError:
            await unread.put(BusyError("No worker has room for another stream. Try again shortly."))
        except ActiondError as error:
            await unread.put(error)

    collecting = asyncio.create_task(collect())
    try:
        while (message := await unread.get()) != FINISHED:
            if isinstance(message, ActiondError):
                raise message
            await socket.send_text(message.decode())
    finally:
        await cancel([collecting])


async def _relay(socket: WebSocket, next_message: Callable[[], Awaitable[bytes]]) -> NoReturn:
    while True:
        await socket.send_text((await next_message()).decode())
