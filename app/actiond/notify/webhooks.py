"""Webhooks, signed as Standard Webhooks specifies and kept in the store until they are delivered."""

import asyncio
import json
import logging
import secrets
import time
from base64 import b64encode
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel
from standardwebhooks import Webhook

from actiond.core import metrics
from actiond.core.concurrency import every, surviving
from actiond.core.errors import ActiondError
from actiond.core.settings import Settings
from actiond.network.guard import Guard
from actiond.network.http import request
from actiond.network.links import HTTP, Address
from actiond.notify.outbox import Outbox
from actiond.storage.broker import Broker
from actiond.storage.store import Store

TIMEOUT_S = 10
MOST_RECEIVERS = 128
"""How many are posted to at once."""
MAX_PAUSE_S = 3600
GIVE_UP_AFTER_S = 24 * 3600

log = logging.getLogger(__name__)


class Delivery(BaseModel):
    format: Literal[1] = 1
    id: str
    url: str
    body: str
    created_at: float
    attempts: int = 0


class Webhooks:
    def __init__(self, settings: Settings, store: Store, broker: Broker, guard: Guard) -> None:
        self._settings, self._store, self._guard = settings, store, guard
        self._outbox = Outbox("webhooks", store, broker)

    async def check(self, url: str | None) -> None:
        if url is not None:
            await self._guard.precheck(Address.parse(url, HTTP))

    async def send(self, id: str, url: str, kind: str, data: BaseModel) -> None:
        """Queue a message. `id` stays the same on every attempt, so that receivers can drop repeats."""
        envelope: dict[str, Any] = {"type": kind, "timestamp": datetime.now(UTC).isoformat()}
        body = json.dumps(envelope | {"data": data.model_dump(mode="json")})
        await self._file(Delivery(id=id, url=url, body=body, created_at=time.time()), due_at=0)

    async def secret(self) -> str:
        """The configured secret, or one made at first use and kept in the store."""
        if self._settings.webhook_secret:
            return self._settings.webhook_secret.get_secret_value()
        if not await self._store.exists("webhook-secret"):
            await self._store.create("webhook-secret", b"whsec_" + b64encode(secrets.token_bytes(32)))
        return (await self._store.get("webhook-secret") or b"").decode().strip()

    async def deliver(self) -> None:
        """Deliver for ever: each receiver's messages oldest first, and none waiting for another receiver."""
        lines: dict[str, dict[str, Delivery]] = {}
        slots = asyncio.Semaphore(MOST_RECEIVERS)

        async def serve(url: str) -> None:
            async with slots:
                with surviving():
                    await self._deliver(lines[url])
            del lines[url]

        async def line_up() -> None:
            taken = {name for line in lines.values() for name in line}
            for name in await self._outbox.names():
                due = name not in taken and int(name.partition("-")[0]) <= time.time()
                if due and (delivery := await self._outbox.read(name, Delivery)):
                    if delivery.url not in lines:
                        senders.create_task(serve(delivery.url))
                    lines.setdefault(delivery.url, {})[name] = delivery
            await self._outbox.nudged(4)

        async with asyncio.TaskGroup() as senders:
            await every(0.25, line_up)

    async def _deliver(self, line: dict[str, Delivery]) -> None:
        """Empty `line`, which may grow meanwhile."""
        signer = signer_for(await self.secret())
        reachable = True  # once a receiver proves unreachable, its other messages wait without a timeout each
        while line:
            name, delivery = next(iter(line.items()))
            status = await self._post(signer, delivery) if reachable else None
            reachable = status is not None
            if status is not None and status < 300:
                outcome = "delivered"
            elif status == 410 or time.time() - delivery.created_at > GIVE_UP_AFTER_S:
                outcome = "abandoned"
                log.warning("Gave up on webhook %s", delivery.id)
            else:
                outcome, delivery.attempts = "failed", delivery.attempts + 1
                await self._file(delivery, due_at=time.time() + min(2**delivery.attempts, MAX_PAUSE_S))
            metrics.WEBHOOKS.labels(outcome).inc()
            await self._outbox.remove(name)
            del line[name]

    async def _post(self, signer: Webhook, delivery: Delivery) -> int | None:
        now, address = datetime.now(UTC), Address.parse(delivery.url, HTTP)
        headers = {
            "content-type": "application/json",
            "webhook-id": delivery.id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": signer.sign(delivery.id, now, delivery.body),
        }
        try:
            async with (
                asyncio.timeout(TIMEOUT_S),
                request(self._guard, "POST", address, content=delivery.body.encode(), headers=headers) as response,
            ):
                status: int | None = response.status_code
        except (ActiondError, TimeoutError):
            status = None
        if status is None or status >= 300:
            log.warning("Webhook %s to %s failed (%s)", delivery.id, address.authority, status or "unreachable")
        return status

    async def _file(self, delivery: Delivery, *, due_at: float) -> None:
        await self._outbox.put(f"{int(due_at):012}-{delivery.id}.json", delivery)


def signer_for(secret: str) -> Webhook:
    """A secret that starts with `whsec_` is base64, as the specification has it; any other is the key itself."""
    return Webhook(secret if secret.startswith("whsec_") else secret.encode())
