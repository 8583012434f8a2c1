"""Results by content, model version and options."""

import hashlib
from contextlib import suppress
from importlib.metadata import version

from actiond.core.errors import UnavailableError
from actiond.models.cards import Card
from actiond.models.digests import description_digest
from actiond.schema.options import ClassifyOptions
from actiond.schema.results import Result
from actiond.storage.broker import Broker

TTL_S = 24 * 3600
MAX_BYTES = 4 << 20

_RELEASE = version("actiond")


def result_key(content_digest: str, card: Card, options: ClassifyOptions) -> str:
    parts = (
        _RELEASE,
        content_digest,
        description_digest(card),
        card.model_dump_json(include={"sampling", "calibration"}),
        options.model_dump_json(),
    )
    return "result:" + hashlib.sha256("\n".join(parts).encode()).hexdigest()


async def recall(broker: Broker, key: str) -> Result | None:
    if stored := await broker.get(key):
        return Result.model_validate_json(stored).as_cached()
    return None


async def remember(broker: Broker, key: str, result: Result) -> None:
    if len(stored := result.model_dump_json().encode()) <= MAX_BYTES:
        with suppress(UnavailableError):
            await broker.set(key, stored, TTL_S)
