"""The library."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, ForeignKey, Integer, LargeBinary

from actiond.storage.tables.columns import Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "videos",
        Column("id", Text, primary_key=True),
        Column("digest", Text, nullable=False),
        Column("size", BigInteger, nullable=False),
        Column("source", Text, nullable=False),
        Column("folder", Text, nullable=False),
        Column("recorded_at", Double, nullable=False),
        Column("job", Text),
        Column("facts", Text),
        Column("tags", Text),
        Column("cover", Text),
        Column("run", Text),
        Column("version", Text),
        Column("indexed_s", Double, nullable=False),
        Column("is_finished", Boolean, nullable=False),
    )
    op.create_index("videos_by_digest", "videos", ["digest"], unique=True)

    op.create_table(
        "video_files",
        Column("path", Text, primary_key=True),
        Column("video", Text, ForeignKey("videos.id", ondelete="CASCADE"), nullable=False),
        Column("folder", Text, nullable=False),
        Column("identity", Text, nullable=False),
        Column("changed_ns", BigInteger, nullable=False),
    )
    op.create_index("video_files_by_video", "video_files", ["video"])
    op.create_index("video_files_by_identity", "video_files", ["identity"])

    op.create_table(
        "index_parts",
        Column("id", BigInteger, primary_key=True, autoincrement=False),
        Column("video", Text, ForeignKey("videos.id", ondelete="CASCADE")),
        Column("event", Text, ForeignKey("events.id", ondelete="CASCADE")),
        Column("run", Text, nullable=False),
        Column("space", Text, nullable=False),
        Column("start_s", Double, nullable=False),
        Column("end_s", Double, nullable=False),
        Column("entries", LargeBinary, nullable=False),
    )
    op.create_index("index_parts_by_video", "index_parts", ["video"])
    op.create_index("index_parts_by_event", "index_parts", ["event"])

    op.create_table(
        "thumbnails",
        Column("part", BigInteger, ForeignKey("index_parts.id", ondelete="CASCADE"), primary_key=True),
        Column("number", Integer, primary_key=True),
        Column("jpeg", LargeBinary, nullable=False),
    )

    op.create_table(
        "counters",
        Column("name", Text, primary_key=True),
        Column("value", BigInteger, nullable=False),
    )
