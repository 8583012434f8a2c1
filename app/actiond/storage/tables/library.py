"""The library: its videos, where their files lie, and the index of videos and cameras' events."""

from sqlalchemy import BigInteger, Boolean, Column, Double, ForeignKey, Integer, LargeBinary, Table

from actiond.storage.tables.cameras import events
from actiond.storage.tables.columns import Text, metadata

videos = Table(
    "videos",
    metadata,
    Column("id", Text, primary_key=True),
    Column("digest", Text, nullable=False, index=True, unique=True),  # SHA-256 of the whole file
    Column("size", BigInteger, nullable=False),
    Column("source", Text, nullable=False),
    Column("folder", Text, nullable=False),
    Column("recorded_at", Double, nullable=False),
    Column("job", Text),  # the latest that uploaded it; the file is then among the blobs
    Column("facts", Text),
    Column("tags", Text),  # null until it has been indexed once
    Column("cover", Text),  # the name of the look whose thumbnail stands for it
    # The latest run of indexing: with which encoders, and how far it has come.
    Column("run", Text),
    Column("version", Text),
    Column("indexed_s", Double, nullable=False),
    Column("is_finished", Boolean, nullable=False),
)

video_files = Table(
    "video_files",
    metadata,
    Column("path", Text, primary_key=True),  # absolute, with bytes that are not UTF-8 quoted as in a URL
    Column("video", Text, ForeignKey(videos.c.id, ondelete="CASCADE"), nullable=False, index=True),
    Column("folder", Text, nullable=False),
    Column("identity", Text, nullable=False, index=True),  # inode, size and modification time, which a move keeps
    Column("changed_ns", BigInteger, nullable=False),
)

index_parts = Table(
    "index_parts",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),  # rises in the order of commits
    Column("video", Text, ForeignKey(videos.c.id, ondelete="CASCADE"), index=True),
    Column("event", Text, ForeignKey(events.c.id, ondelete="CASCADE"), index=True),
    Column("run", Text, nullable=False),  # an event's is the version
    Column("space", Text, nullable=False),  # vectors of one space can be compared
    Column("start_s", Double, nullable=False),
    Column("end_s", Double, nullable=False),
    Column("entries", LargeBinary, nullable=False),  # an array of `library.entries.ENTRY`
)

thumbnails = Table(
    "thumbnails",
    metadata,
    Column("part", BigInteger, ForeignKey(index_parts.c.id, ondelete="CASCADE"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("jpeg", LargeBinary, nullable=False),
)

counters = Table(
    "counters",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", BigInteger, nullable=False),
)
