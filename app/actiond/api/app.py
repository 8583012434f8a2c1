"""The application: the API, workers, or both in one process."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI

from actiond import web
from actiond.api import cameras, classify, jobs, library, live, models, openapi, operations, problems, search
from actiond.api.access import Access
from actiond.api.tracing import Tracing
from actiond.core.settings import Settings
from actiond.services import Services
from actiond.worker.process import working


def create_app(settings: Settings, *, api: bool = True) -> FastAPI:
    """Without `api`, only health checks and metrics are served."""
    services = Services(settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(services.serving())
            if settings.workers:
                await stack.enter_async_context(working(services))
            yield

    app = FastAPI(
        title="actiond",
        version=version("actiond"),
        description="Tells you what is happening in your video. "
        "The WebSockets are `/live`, `/cameras/{name}/live` and `/events/live`.",
        lifespan=lifespan,
        responses=problems.DOCUMENTED,
        docs_url=None,
        redoc_url=None,
    )
    app.state.services = services
    app.include_router(operations.router)
    if api:
        for module in (classify, jobs, models, cameras, library, search):
            app.include_router(module.router)
        app.include_router(live.router)
        web.install(app)
    openapi.install(app)
    problems.install(app)
    app.add_middleware(Access, settings=settings)
    app.add_middleware(Tracing)
    return app
