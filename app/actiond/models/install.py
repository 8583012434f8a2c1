"""Build a model's ONNX graphs on first use: atomically, and once however many processes ask together."""

import importlib
import multiprocessing
import shutil
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from actiond.core.settings import Settings
from actiond.models.base import Recipe
from actiond.models.cards import Card
from actiond.models.digests import build_digest
from actiond.video.process import exit_with_parent


def folder_of(card: Card, settings: Settings) -> Path:
    """Where the model's graphs are; the folder exists only once they are complete."""
    return settings.cache_dir / f"{card.name}-{build_digest(card)}"


def install(card: Card, weights: Path | None, settings: Settings) -> Path:
    folder = folder_of(card, settings)
    if not folder.exists():
        # Building takes several times the memory of serving; a process of its own gives all of it back.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            process.submit(_build_once, card, weights, settings.weights_dir, folder).result()
    return folder


def _build_once(card: Card, weights: Path | None, weights_dir: Path | None, folder: Path) -> None:
    threading.Thread(target=exit_with_parent, daemon=True).start()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f"{card.name}.lock")):
        if not folder.exists():
            _build(card, weights, weights_dir, folder)


def _build(card: Card, weights: Path | None, weights_dir: Path | None, folder: Path) -> None:
    from actiond.models.fetch import fetch  # the hub's client is slow to import, and serving never needs it

    builder = importlib.import_module(f"actiond.models.{card.family}.build")
    with _scratch(folder.with_name(f"{card.name}.building")) as scratch:
        sources = fetch(card.source, folder=weights_dir, scratch=scratch) if card.source else {}
        columns = TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
        with Progress(*columns, console=Console(stderr=True)) as progress:
            task = progress.add_task(f"Building {card.name}", total=None)
            (scratch / "built").mkdir()
            builder.build(Recipe(card, sources, weights), scratch / "built")
            progress.update(task, total=1, completed=1)
        (scratch / "built").rename(folder)


@contextmanager
def _scratch(path: Path) -> Iterator[Path]:
    shutil.rmtree(path, ignore_errors=True)  # what a killed build left
    path.mkdir()
    try:
        yield path
    finally:
        shutil.rmtree(path)
