"""Webhooks, signed as Standard Webhooks specifies."""

import asyncio
import json
import logging
import secrets
from base64 import b64encode
from contextlib import suppress
from datetime import UTC, datetime

from pydantic import BaseModel
from standardwebhooks.webhooks import EmptyWebhookSecretError, Webhook

from actiond.core import metrics
from actiond.core.errors import ActiondError
from actiond.core.settings import Settings
from actiond.network.guard import Guard
from actiond.network.http import request
from actiond.network.links import HTTP, Address
from actiond.notify.links import with_public_links
from actiond.notify.outbox import Message, Outbox
from actiond.notify.sender import Outcome, Sender
from actiond.storage.blobs import Blobs
from actiond.storage.database import Database, Transaction

TIMEOUT_S = 10
SECRET_KEY = "webhook-secret"

log = logging.getLogger(__name__)


class Webhooks:
    def __init__(self, settings: Settings, database: Database, blobs: Blobs, guard: Guard) -> None:
        self._blobs, self._guard = blobs, guard
        self._secret = settings.webhook_secret.get_secret_value() if settings.webhook_secret else None
        self._public_url = settings.public_url
        self._outbox = Outbox(database, "webhook")
        self.sender = Sender(self._outbox, self._post, metrics.WEBHOOKS)

    async def check(self, url: str | None) -> None:
        if url is not None:
            await self._guard.precheck(Address.parse(url, HTTP))

    async def queue(self, transaction: Transaction, id: str, url: str, kind: str, data: BaseModel) -> None:
        values = with_public_links(data, self._public_url)
        body = {"type": kind, "timestamp": datetime.now(UTC).isoformat(), "data": values}
        await self._outbox.put(transaction, url, id, json.dumps(body))

    async def secret(self) -> str:
        """The configured secret; or one made at first use, and kept where the operator can read it."""
        if not self._secret:
            if await self._blobs.size(SECRET_KEY) is None:
                await self._blobs.create(SECRET_KEY, b"whsec_" + b64encode(secrets.token_bytes(32)))
            self._secret = (await self._blobs.get(SECRET_KEY) or b"").decode().strip()
        return self._secret

    async def _post(self, message: Message) -> Outcome:
        now, address = datetime.now(UTC), Address.parse(message.destination, HTTP)
        headers = {
            "content-type": "application/json",
            "webhook-id": message.id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": signatures(await self.secret(), message.id, now, message.body),
        }
        try:
            async with (
                asyncio.timeout(TIMEOUT_S),
                request(self._guard, "POST", address, content=message.body.encode(), headers=headers) as response,
            ):
                status = response.status_code
        except (ActiondError, TimeoutError):
            log.warning("Webhook %s to %s failed (unreachable)", message.id, address.authority)
            return Outcome.UNREACHABLE
        if status < 300:
            return Outcome.DELIVERED
        log.warning("Webhook %s to %s failed (%d)", message.id, address.authority, status)
        return Outcome.UNWANTED if status == 410 else Outcome.REFUSED


def signatures(secret: str, id: str, time: datetime, body: str) -> str:
    """The header's value: a list, of which a receiver needs any one to match.

    The standard verifiers read every secret as base64. One without `whsec_` may also be meant as the key itself, so it
    signs in both ways.
    """
    if secret.startswith("whsec_"):
        return Webhook(secret).sign(id, time, body)
    signers = [Webhook(secret.encode())]
    with suppress(ValueError, EmptyWebhookSecretError):  # it is not base64
        signers.append(Webhook(secret))
    return " ".join(signer.sign(id, time, body) for signer in signers)
