"""Alembic's migrations, which are applied when the database is first used.

To change a table, edit it in `actiond.storage.tables`, and add `versions/NNNN_what.py` with the next number as its
`revision` and the one before as its `down_revision`. A test prints whatever the migrations still lack.
"""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from actiond.core.errors import ConflictError

FOLDER = Path(__file__).parent


def revisions() -> list[str]:
    return sorted(path.name[:4] for path in (FOLDER / "versions").glob("[0-9]*.py"))


def migrate(connection: Connection) -> None:
    """Apply the missing migrations, within the caller's transaction."""
    current = None
    if inspect(connection).has_table("alembic_version"):
        current = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if current == revisions()[-1]:
        return
    if current is not None and current not in revisions():
        raise ConflictError("The database was written by a newer actiond, or by another program. Upgrade this one.")
    from alembic import command, config  # slow to import, and seldom needed

    configuration = config.Config(attributes={"connection": connection})
    configuration.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    command.upgrade(configuration, "head")
