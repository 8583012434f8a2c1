"""Notifications through Apprise: ntfy, Telegram, e-mail and the rest.

Its URLs hold tokens. So the outbox and the log know each only by its place in `ACTIOND_NOTIFY_URLS`.
"""

import asyncio
import logging
import re
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from prometheus_client import Counter
from pydantic import BaseModel

from actiond.core.errors import InvalidError
from actiond.core.settings import Settings
from actiond.notify.outbox import Message, Outbox
from actiond.notify.sender import Outcome, Sender
from actiond.storage.database import Database, Transaction

if TYPE_CHECKING:
    from apprise import Apprise

TRIES_WITH_PICTURE = 2
"""After these, a failure is followed by a try without the picture: some servers take no attachments."""

ATTEMPTS = Counter("actiond_notification_attempts", "Attempts to notify through Apprise, by outcome", ["outcome"])

log = logging.getLogger(__name__)


class Notice(BaseModel):
    title: str
    text: str
    kind: Literal["info", "success", "warning", "failure"]
    has_picture: bool = False


class Phones:
    def __init__(self, settings: Settings, database: Database, picture: Callable[[str], Awaitable[bytes | None]]):
        """`picture` gives the JPEG for a notice's id."""
        listed = settings.notify_urls.get_secret_value().strip(", \n") if settings.notify_urls else ""
        urls = re.split(r"[\s,]+(?=\w+://)", listed) if listed else []
        self._urls = {str(number): url for number, url in enumerate(urls, 1)}
        self._picture = picture
        self._outbox = Outbox(database, "apprise")
        self.sender = Sender(self._outbox, self._send, ATTEMPTS)

    async def check(self) -> None:
        """A mistyped URL is better found at the start than at the first alert."""
        for number, url in self._urls.items():
            if not await asyncio.to_thread(_client_for, url):
                raise InvalidError(
                    f"Apprise cannot read URL {number} of ACTIOND_NOTIFY_URLS. They look like ntfys://ntfy.sh/TOPIC."
                )

    async def queue(self, transaction: Transaction, id: str, notice: Notice) -> None:
        for number in self._urls:
            await self._outbox.put(transaction, number, id, notice.model_dump_json())

    async def _send(self, message: Message) -> Outcome:
        if (url := self._urls.get(message.destination)) is None:
            return Outcome.UNWANTED
        notice = Notice.model_validate_json(message.body)
        picture = await self._picture(message.id) if notice.has_picture else None
        is_sent = await asyncio.to_thread(_notify, url, notice, picture)
        if not is_sent and picture and message.attempts >= TRIES_WITH_PICTURE:
            is_sent = await asyncio.to_thread(_notify, url, notice, None)
        if not is_sent:
            log.warning("Notification %s to URL %s of ACTIOND_NOTIFY_URLS failed", message.id, message.destination)
        return Outcome.DELIVERED if is_sent else Outcome.REFUSED


def _client_for(url: str) -> "Apprise":
    """A new one for each notice, since one that has sent before sleeps for seconds. It is empty for a bad URL."""
    from apprise import Apprise, AppriseAsset, NotifyFormat  # slow to import

    logging.getLogger("apprise").disabled = True  # it quotes URLs
    return Apprise(url, asset=AppriseAsset(app_id="actiond", app_desc="actiond", body_format=NotifyFormat.TEXT))


def _notify(url: str, notice: Notice, picture: bytes | None) -> bool:
    with tempfile.TemporaryDirectory(prefix="actiond-notice-") as folder:
        path = Path(folder) / "snapshot.jpg"
        path.write_bytes(picture or b"")
        attachment = str(path) if picture else None
        return bool(_client_for(url).notify(notice.text, notice.title, notice.kind, attach=attachment))
