"""Lists, a page at a time."""

from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from pydantic import Field

from actiond.schema.options import Strict
from actiond.schema.results import Documented

Item = TypeVar("Item")


class Paging(Strict):
    limit: int = Field(100, ge=1, le=1000)
    cursor: str | None = Field(None, pattern=r"^[\w.-]{1,120}$")
    """The `next` of the page before."""


class Page(Documented, Generic[Item]):
    items: list[Item]
    next: str | None = None
    """Pass this as `cursor` for the next page; null on the last."""


def page_of(items: Iterable[Item], paging: Paging, key: Callable[[Item], str]) -> Page[Item]:
    """A page of a list that is all in memory, in the order of `key`."""
    rest = sorted((item for item in items if key(item) > (paging.cursor or "")), key=key)
    return Page(items=rest[: paging.limit], next=key(rest[paging.limit - 1]) if len(rest) > paging.limit else None)
