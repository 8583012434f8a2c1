"""Links for receivers that do not know where the service is."""

from typing import Any

from pydantic import BaseModel


def with_public_links(record: BaseModel, public_url: str | None) -> dict[str, Any]:
    """The record as JSON values, with `public_url` before each of its own links."""
    values = record.model_dump(mode="json")
    if public_url:
        _prefix_links(values, public_url.rstrip("/"))
    return values


def _prefix_links(values: dict[str, Any], base: str) -> None:
    for name, value in values.items():
        if isinstance(value, dict) and name != "metadata":  # that is the user's own
            _prefix_links(value, base)
        elif name.endswith("_url") and isinstance(value, str) and value.startswith("/"):
            values[name] = base + value
