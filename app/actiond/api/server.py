"""Run the service until a signal stops it."""

import asyncio
import logging
import signal
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import cast

import uvicorn
from filelock import FileLock, Timeout

from actiond.api.access import check_listening
from actiond.api.app import create_app
from actiond.api.connections import ImpatientProtocol, allow_more_descriptors
from actiond.core import logs
from actiond.core.errors import ConflictError
from actiond.core.settings import Settings
from actiond.services import Services
from actiond.storage.folder import make_data_folder, writing_to
from actiond.worker.process import working

MAX_MESSAGE_BYTES = 8 << 20

log = logging.getLogger(__name__)


async def run(settings: Settings, host: str, port: int | None, *, api: bool) -> None:
    """With no `port`, only the workers run."""
    logs.configure(as_json=settings.json_logs)
    allow_more_descriptors()
    if port is None:
        return await _work(settings)
    check_listening(host, settings)
    with nullcontext() if settings.redis_url else _sole_server(settings.data_dir):
        app = create_app(settings, api=api)
        await app.state.services.open()  # here, since uvicorn would show a refusal as a traceback
        config = uvicorn.Config(
            app,
            http=cast(type[asyncio.Protocol], partial(ImpatientProtocol, patience_s=settings.client_patience_s)),
            host=host,
            port=port,
            log_config=None,
            ws_max_size=MAX_MESSAGE_BYTES,
            ws_ping_timeout=None,  # a pong queues behind a fast sender's video; unanswered pings still end dead TCP
            ws_per_message_deflate=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=round(settings.drain_s),
        )
        log.info("Listening on http://%s:%d", host, port)
        return await uvicorn.Server(config).serve()


async def _work(settings: Settings) -> None:
    stop, services = asyncio.Event(), Services(settings)
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with services.serving(), working(services):
        await stop.wait()


def _sole_server(data_dir: Path) -> AbstractContextManager[object]:
    """Two embedded servers on one folder would both run every job and camera."""
    with writing_to(make_data_folder(data_dir)):
        try:
            return FileLock(data_dir / "server.lock").acquire(blocking=False)
        except Timeout:
            raise ConflictError(
                f"Another actiond is serving {data_dir}. Give this one its own ACTIOND_DATA_DIR, or share a Redis."
            ) from None
