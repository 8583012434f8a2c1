"""`actiond classify`."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from actiond.cli.common import AsJson, command, err, progress_bar, read_settings
from actiond.core.concurrency import map_limited
from actiond.core.errors import ActiondError, InvalidError
from actiond.jobs.cache import result_key
from actiond.jobs.orders import ClassifyOrder, Input
from actiond.models.cards import Card
from actiond.network.links import Link
from actiond.recognition.pool import Priority
from actiond.schema.exports import to_csv, to_vtt
from actiond.schema.options import ClassifyOptions, parse
from actiond.schema.results import Result
from actiond.video.datasets import find_videos
from actiond.worker.runner import Runner


@command
async def classify(
    sources: Annotated[list[str], typer.Argument(metavar="PATH_OR_URL...", help="Files, folders or URLs.")],
    model: str = "vtn",
    top_k: int = 5,
    labels: Annotated[
        list[str] | None, typer.Option(help="An action to choose among; repeat it, or give JSON.")
    ] = None,
    timeline: Annotated[bool, typer.Option("--timeline", help="Say what happens when.")] = False,
    sensitivity: float = 0.5,
    start_s: float = 0,
    duration_s: float | None = None,
    region: Annotated[str, typer.Option(help="x0,y0,x1,y1 as fractions of the picture.")] = "0,0,1,1",
    all_frames: Annotated[bool, typer.Option("--all-frames", help="Never stop early.")] = False,
    keypoints: Annotated[bool, typer.Option("--keypoints", help="Give each person's joints.")] = False,
    as_json: AsJson = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print one table for all the videos.")] = False,
    as_vtt: Annotated[bool, typer.Option("--vtt", help="Print one video's WebVTT.")] = False,
    no_cache: Annotated[bool, typer.Option("--no-cache", help="Compute files that an earlier run did, too.")] = False,
) -> None:
    """Classify videos with no server. A run that was stopped carries on where it left off."""
    flags = locals()
    options = parse(ClassifyOptions, {name: flags[name] for name in ClassifyOptions.model_fields})
    videos = [video for source in sources for video in _expand(source)]
    if as_json + as_csv + as_vtt > 1 or (as_vtt and len(videos) > 1):
        raise InvalidError("Choose one of --json, --csv and --vtt; the last takes a single video.")
    settings, printed = read_settings(), 0
    async with Runner.alone(settings) as runner:
        card = (await runner.prepare(options, Priority.REQUEST))[0].card

        async def run(video: Path | Link) -> bool:
            nonlocal printed
            name = _printable(video) if isinstance(video, Path) else str(video.address())
            try:
                if isinstance(video, Path):
                    result = await _classify_file(
                        runner, video, options, _note_for(video, card, options, settings.cache_dir), no_cache
                    )
                else:
                    order = ClassifyOrder(input=Input(name=name, link=video), options=options)
                    result = await runner.classify(order, Priority.REQUEST)
            except ActiondError as error:
                err.print(f"{name}: {error}")
                if as_json:
                    print(json.dumps({"source": name, "error": str(error)}), flush=True)
                return False
            finally:
                advance()
            result.source = name
            if as_csv or as_vtt:
                print(to_vtt(result) if as_vtt else to_csv(result, header=not printed), end="", flush=True)
            else:
                print(result.model_dump_json() if as_json else _summary(result), flush=True)
            for warning in result.warnings:
                err.print(f"{name}: {warning}")
            printed += 1
            return True

        with progress_bar("Classifying", len(videos)) as advance:
            succeeded = await map_limited(run, videos, limit=2 * runner.engine.pool.count)
    if not all(succeeded):
        raise InvalidError(f"{succeeded.count(False)} of {len(videos)} videos could not be classified.")


def _expand(source: str) -> Iterator[Path | Link]:
    if "://" in source:
        yield parse(Link, {"url": source})
    elif not Path(source).is_dir():
        yield Path(source)
    elif found := list(find_videos(Path(source))):
        yield from found
    else:
        raise InvalidError(f"There are no video files in {source}.")


def _note_for(video: Path, card: Card, options: ClassifyOptions, cache_dir: Path) -> Path:
    """Where the result for this very file is kept. Its size and times stand for its content, which may be huge."""
    try:
        facts = video.stat()
    except OSError as error:
        raise InvalidError(f"The file cannot be opened: {error.strerror}.") from None
    identity = os.fsencode(f"{video.resolve()} {facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns}")
    key = result_key(hashlib.sha256(identity).hexdigest(), card, options)
    return cache_dir / "results" / key[-2:] / key[-64:]


async def _classify_file(runner: Runner, video: Path, options: ClassifyOptions, note: Path, fresh: bool) -> Result:
    if not fresh:
        with suppress(FileNotFoundError, ValidationError):  # a run that was killed may have left half a note
            return Result.model_validate_json(note.read_bytes()).as_cached()
    result = await runner.engine.classify(video, options)
    note.parent.mkdir(parents=True, exist_ok=True)
    note.write_text(result.model_dump_json(), "utf-8")
    return result


def _printable(path: Path) -> str:
    return os.fsencode(path).decode(errors="replace")


def _summary(result: Result) -> str:
    ranking = ", ".join(f"{each.label} {each.score:.2f}" for each in result.predictions)
    lines = [f"{result.source}: {result.action or 'nothing known'}  ({ranking})"]
    lines += [f"  person {person.id}: {person.action or 'nothing known'}" for person in result.people or ()]
    lines += [f"  {s.start_s:9.1f} to {s.end_s:9.1f} s  {s.label} {s.score:.2f}" for s in result.segments or ()]
    return "\n".join(lines)
