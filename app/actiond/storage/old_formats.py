"""The records that release 0.1 kept as JSON files, with as much of each as is needed to file it in a table."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, StringConstraints

Ulid = Annotated[str, StringConstraints(pattern="^0[0-9A-HJKMNP-TV-Z]{25}$")]


class OldRecord(BaseModel):
    format: Literal[1]


class Whole(BaseModel):
    """Keeps the fields that are not named."""

    model_config = ConfigDict(extra="allow")


class OldJob(OldRecord):
    """`jobs/../ID.json`"""

    source: str
    metadata: Any = None
    idempotency: str | None = None


class OldPending(OldRecord):
    """`pending/ID.json`, until the job had ended and its webhook was in the outbox."""

    order: dict[str, Any]
    webhook_url: str | None = None


class OldOutcome(OldRecord):
    """`outcomes/../ID.json`"""

    status: Literal["done", "failed", "cancelled"]
    result: dict[str, Any] | None = None
    error: str | None = None
    finished_at: datetime


class OldCamera(OldRecord):
    """`cameras/NAME.json`"""

    class Settings(Whole):
        url: str

    name: str
    settings: Settings


class OldEvent(OldRecord):
    """`events/../ID.CAMERA.json`; also `open/CAMERA/ID.json` until it ended, and `outbox/mqtt/ID.json`."""

    class Event(Whole):
        id: Ulid
        camera: str
        phase: Literal["start", "end", "offline", "online"]
        time: datetime
        label: str | None = None
        closes: str | None = None

    event: Event


class OldWebhook(OldRecord):
    """`outbox/webhooks/DUE-ID.json`"""

    id: str
    url: str
    body: str
    created_at: float


class OldCard(OldRecord, Whole):
    """`cards/NAME.json`"""

    name: str
    weights: str | None


class OldExample(OldRecord):
    """`examples/MODEL/ID.json`"""

    class Example(Whole):
        id: str
        label: str
        base: str

    example: Example
