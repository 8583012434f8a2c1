"""Build a model's ONNX graphs on first use: atomically, and once however many processes ask together."""

import importlib
import logging
import multiprocessing
import shutil
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from logging.handlers import QueueHandler, QueueListener
from multiprocessing.queues import Queue
from pathlib import Path

from filelock import FileLock
from rich.console import Console

from actiond.core.settings import Settings
from actiond.models.base import Recipe
from actiond.models.cards import Manifest
from actiond.models.digests import build_digest
from actiond.video.process import exit_with_parent

log = logging.getLogger(__name__)


def folder_of(card: Manifest, settings: Settings) -> Path:
    """Where the model's graphs are; the folder exists only once they are complete."""
    return settings.cache_dir / f"{card.name}-{build_digest(card)}"


def install(card: Manifest, weights: Path | None, settings: Settings) -> Path:
    folder = folder_of(card, settings)
    if not folder.exists():
        with _builder_process() as process:
            process.submit(_build_once, card, weights, settings.weights_dir, folder).result()
    return folder


@contextmanager
def _builder_process() -> Iterator[ProcessPoolExecutor]:
    """Building takes several times the memory of serving; a process of its own gives all of it back."""
    context = multiprocessing.get_context("spawn")
    records: Queue[logging.LogRecord] = context.Queue()
    listener = QueueListener(records, _Relay())
    listener.start()
    try:
        with ProcessPoolExecutor(1, context, _start_builder, (records,)) as process:
            yield process
    finally:
        listener.stop()


class _Relay(logging.Handler):
    """Writes the builder's progress to this process's log."""

    def emit(self, record: logging.LogRecord) -> None:
        if log.hasHandlers():
            log.handle(record)
        else:  # a script that has set up no logging would otherwise wait for minutes in silence
            print(record.getMessage(), file=sys.stderr)


def _start_builder(records: "Queue[logging.LogRecord]") -> None:
    threading.Thread(target=exit_with_parent, daemon=True).start()
    logger = logging.getLogger("actiond")
    logger.addHandler(QueueHandler(records))
    logger.setLevel(logging.INFO)
    logger.propagate = False


def _build_once(card: Manifest, weights: Path | None, weights_dir: Path | None, folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f"{card.name}.lock")):
        if not folder.exists():
            _build(card, weights, weights_dir, folder)


def _build(card: Manifest, weights: Path | None, weights_dir: Path | None, folder: Path) -> None:
    from actiond.models.fetch import fetch  # the hub's client is slow to import, and serving never needs it

    builder = importlib.import_module(f"actiond.models.{card.family}.build")
    with _scratch(folder.with_name(f"{card.name}.building")) as scratch:
        sources = fetch(card.source, folder=weights_dir, scratch=scratch) if card.source else {}
        (scratch / "built").mkdir()
        with _announcing(f"Building {card.name}"):
            builder.build(Recipe(card, sources, weights), scratch / "built")
        (scratch / "built").rename(folder)


@contextmanager
def _announcing(task: str) -> Iterator[None]:
    """Show a spinner on a terminal, and write to the log elsewhere."""
    if sys.stderr.isatty():
        with Console(stderr=True).status(task):
            yield
    else:
        log.info("%s", task)
        yield


@contextmanager
def _scratch(path: Path) -> Iterator[Path]:
    shutil.rmtree(path, ignore_errors=True)  # what a killed build left
    path.mkdir()
    try:
        yield path
    finally:
        shutil.rmtree(path)
