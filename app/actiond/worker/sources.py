"""Classify a path or URL for `actiond classify` and `actiond.classify`, keeping files' results on disk."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from actiond.core.errors import InvalidError
from actiond.jobs.cache import result_key
from actiond.jobs.orders import ClassifyOrder, Input
from actiond.models.cards import Card
from actiond.network.links import Link
from actiond.recognition.pool import Priority
from actiond.schema.options import ClassifyOptions
from actiond.schema.results import Result
from actiond.worker.runner import Runner


async def classify_source(
    runner: Runner, source: Path | Link, options: ClassifyOptions, *, cache_dir: Path, fresh: bool
) -> Result:
    """The caller names the result's `source`."""
    if isinstance(source, Link):
        order = ClassifyOrder(input=Input(name="", link=source), options=options, fresh=fresh)
        return await runner.classify(order, Priority.REQUEST)
    model, _ = await runner.prepare(options, Priority.REQUEST)
    saved = _result_path(source, model.card, options, cache_dir)
    if not fresh:
        with suppress(FileNotFoundError, ValidationError):  # a run that was killed may have left half a file
            return Result.model_validate_json(saved.read_bytes()).as_cached()
    result = await runner.engine.classify(source, options)
    saved.parent.mkdir(parents=True, exist_ok=True)
    saved.write_text(result.model_dump_json(), "utf-8")
    return result


def _result_path(video: Path, card: Card, options: ClassifyOptions, cache_dir: Path) -> Path:
    """Where the result for this very file is kept. Its size and times stand for its content, which may be huge."""
    try:
        facts = video.stat()
    except OSError as error:
        raise InvalidError(f"The file cannot be opened: {error.strerror}.") from None
    identity = os.fsencode(f"{video.resolve()} {facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns}")
    key = result_key(hashlib.sha256(identity).hexdigest(), card, options)
    return cache_dir / "results" / key[-2:] / key[-64:]
