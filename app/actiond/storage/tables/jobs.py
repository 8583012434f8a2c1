"""Accepted jobs."""

from sqlalchemy import Column, Double, Integer, Table

from actiond.storage.tables.columns import Text, metadata

jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("status", Text, nullable=False),  # `queued` until it ends: that it is running shows in its lease
    Column("source", Text, nullable=False),
    Column("metadata", Text, nullable=False),
    Column("idempotency_key", Text, index=True, unique=True),  # a digest of it
    Column("fingerprint", Text),  # of the request that first used the key
    # These two may hold passwords, and are cleared when the job ends.
    Column("work", Text),
    Column("webhook_url", Text),
    Column("attempts", Integer, nullable=False, default=0),  # starts that have not ended
    Column("holder", Text),  # the latest start, which alone may end it
    Column("result", Text),
    Column("error", Text),
    Column("finished_at", Double, index=True),
)
