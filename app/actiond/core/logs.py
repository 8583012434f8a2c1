"""Logging, with the id of the request or job that each line belongs to."""

import logging
from contextvars import ContextVar

from pythonjsonlogger.json import JsonFormatter

request_id: ContextVar[str] = ContextVar("request_id", default="-")


def configure(*, as_json: bool) -> None:
    def stamp(record: logging.LogRecord) -> bool:
        record.request_id = request_id.get()
        return True

    layout = "%(asctime)s %(levelname)s %(request_id)s %(message)s"
    handler = logging.StreamHandler()
    handler.addFilter(stamp)
    handler.setFormatter(JsonFormatter(layout) if as_json else logging.Formatter(layout))
    # Libraries stay at warnings: httpx and uvicorn would log whole URLs, which may hold tokens.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("actiond").setLevel(logging.INFO)
