"""Events' clips, and the scenes that users have marked as wrong."""

from alembic import op
from sqlalchemy import BigInteger, Column, LargeBinary

from actiond.storage.tables.columns import Text

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "event_clips",
        Column("event", Text, primary_key=True),
        Column("size", BigInteger, nullable=False),
    )
    op.create_table(
        "wrong_marks",
        Column("event", Text, primary_key=True),
        Column("camera", Text, nullable=False),
        Column("record", Text, nullable=False),
        Column("snapshot", LargeBinary, nullable=False),
        Column("vector", LargeBinary),
        Column("encoder", Text),
    )
    op.create_index("wrong_marks_by_camera", "wrong_marks", ["camera"])
