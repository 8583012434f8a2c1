"""Messages that are yet to be delivered."""

import hashlib
from typing import Any

from sqlalchemy import Column, Double, Index, Integer, Table

from actiond.storage.tables.columns import Text, metadata

outbox = Table(
    "outbox",
    metadata,
    Column("channel", Text, primary_key=True),
    Column("destination_key", Text, primary_key=True),  # a digest, since a URL may be too long for an index
    Column("id", Text, primary_key=True),
    Column("destination", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("due_at", Double, nullable=False),
    Column("attempts", Integer, nullable=False),
    Index(None, "channel", "due_at"),
)


def new_message(channel: str, destination: str, id: str, body: str, created_at: float) -> dict[str, Any]:
    """The row for a message that is due at once."""
    return {
        "channel": channel,
        "destination_key": hashlib.sha256(destination.encode()).hexdigest()[:32],
        "id": id,
        "destination": destination,
        "body": body,
        "created_at": created_at,
        "due_at": 0,
        "attempts": 0,
    }
