"""Cameras, their events, and which worker may write them."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, LargeBinary, Table, text

from actiond.storage.tables.columns import Text, metadata

cameras = Table(
    "cameras",
    metadata,
    Column("name", Text, primary_key=True),
    Column("settings", Text, nullable=False),
    Column("revision", Text, nullable=False, index=True),  # new at each change
)

_IS_OPEN = text("seen_at IS NOT NULL")

events = Table(
    "events",
    metadata,
    Column("id", Text, primary_key=True),  # a ULID, and so the time too
    Column("camera", Text, nullable=False),
    Column("phase", Text, nullable=False),
    Column("label_key", Text, nullable=False),
    Column("record", Text, nullable=False),
    Column("has_files", Boolean, nullable=False),
    Column("seen_at", Double),  # while it awaits its end: when it was last known to be going on
    # One for each combination of filters.
    Index(None, "phase", "id"),
    Index(None, "camera", "phase", "id"),
    Index(None, "label_key", "phase", "id"),
    Index(None, "camera", "label_key", "phase", "id"),
    Index("open_events", "seen_at", sqlite_where=_IS_OPEN, postgresql_where=_IS_OPEN),
)

event_clips = Table(
    "event_clips",
    metadata,
    Column("event", Text, primary_key=True),
    Column("size", BigInteger, nullable=False),
)

wrong_marks = Table(
    "wrong_marks",
    metadata,
    Column("event", Text, primary_key=True),  # which may have expired
    Column("camera", Text, nullable=False),
    Column("record", Text, nullable=False),
    Column("snapshot", LargeBinary, nullable=False),
    Column("vector", LargeBinary),
    Column("encoder", Text),  # the digest of the one that made the vector
    Index("wrong_marks_by_camera", "camera"),
)

fences = Table(
    "fences",
    metadata,
    Column("name", Text, primary_key=True),
    Column("holder", Text, nullable=False),
)
