"""Users' own models, and the examples that they are taught from."""

from sqlalchemy import Column, Table

from actiond.storage.tables.columns import Serial, Text, metadata

models = Table(
    "models",
    metadata,
    Column("name", Text, primary_key=True),
    Column("card", Text, nullable=False),
    Column("weights_key", Text, nullable=False),
)

fits = Table(  # those that have begun, and that no later one has overtaken
    "fits",
    metadata,
    Column("number", Serial, primary_key=True),
    Column("model", Text, nullable=False),
    sqlite_autoincrement=True,
)

examples = Table(
    "examples",
    metadata,
    Column("model", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("record", Text, nullable=False),
)
