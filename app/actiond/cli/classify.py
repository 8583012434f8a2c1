"""`actiond classify`."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from actiond.cli.common import AsJson, command, err, progress_bar, read_settings
from actiond.core.concurrency import map_limited
from actiond.core.errors import ActiondError, InvalidError
from actiond.local import source_name
from actiond.network.links import Link
from actiond.recognition.pool import Priority
from actiond.schema.exports import to_csv, to_vtt
from actiond.schema.options import ClassifyOptions, parse
from actiond.schema.results import Result
from actiond.video.datasets import find_videos
from actiond.worker.runner import Runner
from actiond.worker.sources import classify_source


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
    track: Annotated[int | None, typer.Option(help="Which video track, from 1.")] = None,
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
    settings = read_settings()
    printer = _Printer(as_json=as_json, as_csv=as_csv, as_vtt=as_vtt)
    async with Runner.alone(settings) as runner:
        await runner.prepare(options, Priority.REQUEST)  # a bad model or label is one error, not one for each video

        async def run(video: Path | Link) -> bool:
            name = source_name(video)
            try:
                result = await classify_source(runner, video, options, cache_dir=settings.cache_dir, fresh=no_cache)
            except ActiondError as error:
                printer.failure(name, error)
                return False
            finally:
                advance()
            result.source = name
            printer.result(result)
            return True

        with progress_bar("Classifying", len(videos)) as advance:
            succeeded = await map_limited(run, videos, limit=2 * runner.engine.pool.count)
    if not all(succeeded):
        raise InvalidError(f"{succeeded.count(False)} of {len(videos)} videos could not be classified.")


@dataclass
class _Printer:
    """Results go to stdout as they come, and problems to stderr."""

    as_json: bool
    as_csv: bool
    as_vtt: bool
    has_printed: bool = False

    def result(self, result: Result) -> None:
        if self.as_csv:
            text = to_csv(result, header=not self.has_printed)
        elif self.as_vtt:
            text = to_vtt(result)
        elif self.as_json:
            text = result.model_dump_json() + "\n"
        else:
            text = _summary(result) + "\n"
        print(text, end="", flush=True)
        self.has_printed = True
        for warning in result.warnings:
            err.print(f"{result.source}: {warning}")

    def failure(self, source: str, error: ActiondError) -> None:
        err.print(f"{source}: {error}")
        if self.as_json:
            print(json.dumps({"source": source, "error": str(error)}), flush=True)


def _expand(source: str) -> Iterator[Path | Link]:
    if "://" in source:
        yield parse(Link, {"url": source})
    elif not Path(source).is_dir():
        yield Path(source)
    elif found := list(find_videos(Path(source))):
        yield from found
    else:
        raise InvalidError(f"There are no video files in {source}.")


def _summary(result: Result) -> str:
    ranking = ", ".join(f"{each.label} {each.score:.2f}" for each in result.predictions)
    lines = [f"{result.source}: {result.action or 'nothing known'}  ({ranking})"]
    lines += [f"  person {person.id}: {person.action or 'nothing known'}" for person in result.people or ()]
    lines += [f"  {s.start_s:9.1f} to {s.end_s:9.1f} s  {s.label} {s.score:.2f}" for s in result.segments or ()]
    return "\n".join(lines)
