"""What all tables share. Times are Unix seconds in a `Double`, and records are JSON in a `Text`."""

import sqlalchemy
from sqlalchemy import BigInteger, Dialect, Integer, MetaData, TypeDecorator
from sqlalchemy.types import TypeEngine

metadata = MetaData(naming_convention={"ix": "%(table_name)s_by_%(column_0_N_name)s"})

Serial = BigInteger().with_variant(Integer(), "sqlite")
"""As a primary key, a number that the database gives out in rising order."""


class Text(TypeDecorator[str]):
    """Text that both databases accept, and sort by code point."""

    impl = sqlalchemy.Text
    cache_ok = True

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[str]:
        return sqlalchemy.Text(collation="C" if dialect.name == "postgresql" else None)

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        """PostgreSQL refuses NUL, and UTF-8 has no half of a surrogate pair. JSON escapes both."""
        return value and value.replace("\0", "\ufffd").encode(errors="replace").decode()
