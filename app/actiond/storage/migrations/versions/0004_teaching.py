"""Where each taught model stands."""

from alembic import op
from sqlalchemy import BigInteger, Column

from actiond.storage.tables.columns import Text

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "teaching",
        Column("model", Text, primary_key=True),
        Column("base", Text),
        Column("removals", BigInteger, nullable=False),
        Column("changes", BigInteger, nullable=False),
        Column("fitted_changes", BigInteger, nullable=False),
        Column("report", Text),
    )
