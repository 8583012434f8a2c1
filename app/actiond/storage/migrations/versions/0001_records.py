"""Jobs, cameras, events, the outbox, models and examples."""

from alembic import op
from sqlalchemy import Boolean, Column, Double, Integer, text

from actiond.storage.tables.columns import Serial, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "jobs",
        Column("id", Text, primary_key=True),
        Column("status", Text, nullable=False),
        Column("source", Text, nullable=False),
        Column("metadata", Text, nullable=False),
        Column("idempotency_key", Text),
        Column("fingerprint", Text),
        Column("work", Text),
        Column("webhook_url", Text),
        Column("attempts", Integer, nullable=False),
        Column("holder", Text),
        Column("result", Text),
        Column("error", Text),
        Column("finished_at", Double),
    )
    op.create_index("jobs_by_idempotency_key", "jobs", ["idempotency_key"], unique=True)
    op.create_index("jobs_by_finished_at", "jobs", ["finished_at"])

    op.create_table(
        "cameras",
        Column("name", Text, primary_key=True),
        Column("settings", Text, nullable=False),
        Column("revision", Text, nullable=False),
    )
    op.create_index("cameras_by_revision", "cameras", ["revision"])
    op.create_table(
        "events",
        Column("id", Text, primary_key=True),
        Column("camera", Text, nullable=False),
        Column("phase", Text, nullable=False),
        Column("label_key", Text, nullable=False),
        Column("record", Text, nullable=False),
        Column("has_files", Boolean, nullable=False),
        Column("seen_at", Double),
    )
    for filters in ([], ["camera"], ["label_key"], ["camera", "label_key"]):
        columns = [*filters, "phase", "id"]
        op.create_index(f"events_by_{'_'.join(columns)}", "events", columns)
    is_open = text("seen_at IS NOT NULL")
    op.create_index("open_events", "events", ["seen_at"], sqlite_where=is_open, postgresql_where=is_open)
    op.create_table("fences", Column("name", Text, primary_key=True), Column("holder", Text, nullable=False))

    op.create_table(
        "outbox",
        Column("channel", Text, primary_key=True),
        Column("destination_key", Text, primary_key=True),
        Column("id", Text, primary_key=True),
        Column("destination", Text, nullable=False),
        Column("body", Text, nullable=False),
        Column("created_at", Double, nullable=False),
        Column("due_at", Double, nullable=False),
        Column("attempts", Integer, nullable=False),
    )
    op.create_index("outbox_by_channel_due_at", "outbox", ["channel", "due_at"])

    op.create_table(
        "models",
        Column("name", Text, primary_key=True),
        Column("card", Text, nullable=False),
        Column("weights_key", Text, nullable=False),
    )
    op.create_table(
        "fits",
        Column("number", Serial, primary_key=True),
        Column("model", Text, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "examples",
        Column("model", Text, primary_key=True),
        Column("id", Text, primary_key=True),
        Column("record", Text, nullable=False),
    )
