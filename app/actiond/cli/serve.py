"""`actiond serve` and `actiond worker`."""

from typing import Annotated

import typer

from actiond.cli.common import command, read_settings
from actiond.core.errors import InvalidError
from actiond.core.settings import Settings

Host = Annotated[str, typer.Option(help="Any but loopback needs ACTIOND_API_KEY.")]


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
    await _run(settings, host, port, api=True)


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
    await _run(settings, host, port, api=False)


async def _run(settings: Settings, host: str, port: int | None, *, api: bool) -> None:
    from actiond.api import server  # slow to import, and no other command needs it

    await server.run(settings, host, port, api=api)
