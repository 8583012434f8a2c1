"""`actiond index`."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
from rich.markup import escape
from rich.progress import Progress

from actiond.cli.common import AsJson, command, err, read_settings
from actiond.core.concurrency import map_limited
from actiond.core.errors import ActiondError, InvalidError, UnavailableError
from actiond.core.labels import tidy
from actiond.library.exports import printable, videos_to_csv
from actiond.schema.library import Video
from actiond.video.datasets import find_videos
from actiond.worker.runner import Runner

NICENESS = 10


@command
async def index(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files or folders.")],
    prune: Annotated[
        bool, typer.Option("--prune", help="Take out of the library what is no longer in these folders.")
    ] = False,
    as_json: AsJson = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print an inventory with durations and tags.")] = False,
) -> None:
    """Index videos where they lie, for `actiond search`. Run it again to index only what is new or changed."""
    if as_json and as_csv:
        raise InvalidError("Choose one of --json and --csv.")
    os.nice(NICENESS)  # a server on this machine keeps its cameras and requests
    roots = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 - a link keeps the name that its user knows
    files = dict(file for root in roots for file in _files_in(root))
    counts: Counter[str] = Counter()
    for root in roots:
        if not any(path.is_relative_to(root) for path in files) and not (prune and _is_plugged_in(root)):
            err.print(f"{printable(root)}: There are no video files here. If it is a drive, is it plugged in?")
            counts["failed"] += 1
    async with Runner.alone(read_settings()) as runner:
        with Progress(console=err, transient=True, disable=not err.is_terminal) as progress:
            overall = progress.add_task("Indexing", total=len(files))

            async def run(path: Path) -> Video | None:
                outcome, video = await _index_file(runner, path, files[path], progress)
                counts[outcome] += 1
                progress.advance(overall)
                if video and not as_csv and (as_json or outcome == "indexed"):
                    print(video.model_dump_json() if as_json else _summary(path, video), flush=True)
                return video

            videos = await map_limited(run, files, limit=runner.engine.pool.count + 1)
        if prune:
            for root in filter(_is_plugged_in, roots):
                counts["gone"] += await runner.library.files.prune(root)
        await runner.services.videos.remove_fileless()  # only now, since files may have swapped names
    if as_csv:
        print(videos_to_csv(list({video.id: video for video in videos if video}.values())), end="")
    err.print(", ".join(f"{count} {outcome}" for outcome, count in counts.items() if count) or "Nothing to do")
    if counts["failed"]:
        raise InvalidError(f"{counts['failed']} could not be indexed.")


async def _index_file(runner: Runner, path: Path, folder: Path, progress: Progress) -> tuple[str, Video | None]:
    """What came of it, and its video. A failure that is the file's own is printed, and stops no other."""
    task = progress.add_task(escape(printable(path.name)), total=1, visible=False)
    try:
        id = await runner.library.files.register(path, folder)
        is_new = await runner.library.index(id, path, lambda done: progress.update(task, completed=done, visible=True))
        video = await runner.services.videos.get(id)
    except UnavailableError:
        raise
    except ActiondError as error:
        err.print(f"{printable(path)}: {error}")
        return "failed", None
    finally:
        progress.remove_task(task)
    for warning in video.warnings if is_new else ():
        err.print(f"{printable(path)}: {warning}")
    return "indexed" if is_new else "already indexed", video


def _files_in(root: Path) -> Iterator[tuple[Path, Path]]:
    """Each file, and the folder to show it in: from `root` down, and nothing of what is above."""
    if not root.is_dir():
        yield root, Path(root.parent.name)
        return
    yield from ((path, path.parent.relative_to(root.parent)) for path in find_videos(root))


def _is_plugged_in(folder: Path) -> bool:
    """Where a drive is missing there is no folder, or an empty one."""
    return bool(next(os.walk(folder), (folder, [], []))[1:] != ([], []))


def _summary(path: Path, video: Video) -> str:
    return f"{tidy(printable(path))}: {video.duration_s:.1f} s; {', '.join(tag.label for tag in video.tags)}"
