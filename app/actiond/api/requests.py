"""The API's side of a request that is answered while the caller waits."""

import time
from contextlib import AsyncExitStack

from ulid import ULID

from actiond.core import metrics
from actiond.core.logs import request_id
from actiond.jobs import cache
from actiond.jobs.dispatch import REQUESTS, offer
from actiond.jobs.orders import ClassifyOrder, FitOrder, QueuedRequest, RequestOrder
from actiond.jobs.uploads import Upload
from actiond.schema.results import Result
from actiond.services import Services


async def classify(services: Services, order: ClassifyOrder, upload: Upload | None) -> Result:
    """From the cache if possible. Identical requests in flight have one id, and so share a computation."""
    key = result = None
    if order.input.digest and not order.fresh:
        key = cache.result_key(order.input.digest, await services.catalog.card(order.options.model), order.options)
        result = await cache.recall(services.broker, key)
        metrics.CACHE.labels("hit" if result else "miss").inc()
    result = result or Result.model_validate_json(await ask(services, order, upload, id=key and f"for-{key}"))
    return result.model_copy(update={"id": str(ULID()), "source": order.input.name})


async def ask(
    services: Services,
    order: RequestOrder,
    upload: Upload | None = None,
    *,
    id: str | None = None,
) -> bytes:
    """Have a worker carry out `order`, and give its answer as JSON."""
    async with AsyncExitStack() as stack:
        if upload and not isinstance(order, FitOrder) and order.input:
            order.input.upload = await stack.enter_async_context(services.uploads.share(upload))
        request = QueuedRequest(order=order, request_id=request_id.get(), queued_at=time.time())
        most = services.settings.max_requests
        async with offer(services.broker, REQUESTS, id or str(ULID()), request, most_waiting=most) as replies:
            return await replies.next()
