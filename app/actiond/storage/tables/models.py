"""Users' own models, and the examples that they are taught from."""

from sqlalchemy import BigInteger, Column, Table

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

teaching = Table(  # a row outlasts its model, so that an upload which began before the removal can be refused
    "teaching",
    metadata,
    Column("model", Text, primary_key=True),
    Column("base", Text),  # null once the model is removed
    Column("removals", BigInteger, nullable=False),
    Column("changes", BigInteger, nullable=False),  # to its examples
    Column("fitted_changes", BigInteger, nullable=False),  # how many of those the served fit knew of
    Column("report", Text),
)
