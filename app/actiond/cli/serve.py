"""`actiond serve` and `actiond worker`."""

import asyncio
import logging
import signal
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated

import typer
import uvicorn
from filelock import FileLock, Timeout

from actiond import logs
from actiond.api.access import check_listening
from actiond.api.app import create_app
from actiond.cli.common import command, read_settings
from actiond.errors import ConflictError, InvalidError
from actiond.services import Services
from actiond.settings import Settings
from actiond.worker import working

MAX_MESSAGE_BYTES = 8 << 20

Host = Annotated[str, typer.Option(help="Any but loopback needs ACTIOND_API_KEY.")]

log = logging.getLogger(__name__)


@command
async def serve(
    host: Host = "127.0.0.1",
    port: int = 8000,
    workers: Annotated[int | None, typer.Option(min=0, help="Default: one per core. 0 runs the API only.")] = None,
) -> None:
    """Run the API and its workers."""
    settings = read_settings(workers=workers)
    if not settings.workers and not settings.redis_url:
        raise InvalidError("With no workers here, ACTIOND_REDIS_URL must name the Redis that the workers use.")
    with nullcontext() if settings.redis_url else _sole_server(settings.data_dir):
        await _listen(settings, host, port, api=True)


@command
async def worker(
    workers: Annotated[int | None, typer.Option(min=1, help="Default: one per core.")] = None,
    host: Host = "127.0.0.1",
    port: Annotated[int | None, typer.Option(help="Serve health checks and metrics on this port.")] = None,
) -> None:
    """Run workers only, for an API elsewhere."""
    settings = read_settings(workers=workers)
    if not settings.redis_url or not settings.workers:
        raise InvalidError(
            "A worker needs ACTIOND_REDIS_URL, the Redis that it shares with the API, and --workers above 0."
        )
    if port is not None:
        return await _listen(settings, host, port, api=False)
    logs.configure(as_json=settings.json_logs)
    stop, services = asyncio.Event(), Services(settings)
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with services.serving(), working(services):
        await stop.wait()
    return None


def _sole_server(data_dir: Path) -> AbstractContextManager[object]:
    """Two embedded servers on one folder would both run every job and camera."""
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        return FileLock(data_dir / "server.lock").acquire(blocking=False)
    except Timeout:
        raise ConflictError(
            f"Another actiond is serving {data_dir}. Give this one its own ACTIOND_DATA_DIR, or share a Redis."
        ) from None


async def _listen(settings: Settings, host: str, port: int, *, api: bool) -> None:
    check_listening(host, settings)
    logs.configure(as_json=settings.json_logs)
    config = uvicorn.Config(
        create_app(settings, api=api),
        host=host,
        port=port,
        log_config=None,
        ws_max_size=MAX_MESSAGE_BYTES,
        ws_per_message_deflate=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=round(settings.drain_s),
    )
    log.info("Listening on http://%s:%d", host, port)
    await uvicorn.Server(config).serve()
