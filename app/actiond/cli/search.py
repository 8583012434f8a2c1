"""`actiond search`."""

from pathlib import Path
from typing import Annotated

import typer

from actiond.cli.common import AsJson, command, err, read_settings
from actiond.core.errors import ActiondError, InvalidError
from actiond.core.labels import tidy
from actiond.library.exports import clip_name, hits_to_csv, to_edl
from actiond.schema.library import Hit, LocalSearch
from actiond.schema.options import parse
from actiond.worker.runner import Runner
from actiond.worker.searches import search_here


@command
async def search(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[TEXT]", help="What to look for, in any language.")
    ] = None,
    like: Annotated[Path | None, typer.Option(metavar="FILE", help="Find what is like this clip or photo.")] = None,
    top_k: int = 20,
    min_confidence: Annotated[float | None, typer.Option(help="0 shows the nearest, however unlikely.")] = None,
    in_video: Annotated[str | None, typer.Option("--video", help="Only the video with this id.")] = None,
    folder: Annotated[str | None, typer.Option(help="Only videos in this folder: its path, or its name.")] = None,
    camera: Annotated[str | None, typer.Option(help="Only this camera's events.")] = None,
    since: Annotated[str | None, typer.Option(help="Such as 2024-05-01, or with a time.")] = None,
    until: str | None = None,
    as_json: AsJson = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print a table.")] = False,
    as_edl: Annotated[bool, typer.Option("--edl", help="Print an edit decision list.")] = False,
    fps: Annotated[int, typer.Option(min=1, max=60, help="The rate of the list's timecodes.")] = 24,
    export: Annotated[Path | None, typer.Option(metavar="DIR", help="Cut the hits out into this folder.")] = None,
) -> None:
    """Find moments in indexed videos and cameras' events, with no server."""
    text = " ".join(words) if words else None
    flags = locals()
    wanted = parse(LocalSearch, {name: flags[name] for name in LocalSearch.model_fields})
    if as_json + as_csv + as_edl > 1:
        raise InvalidError("Choose one of --json, --csv and --edl.")
    async with Runner.alone(read_settings()) as runner:
        hits = await search_here(runner, wanted.located())
        if as_json:
            print(hits.model_dump_json())
        elif as_csv:
            print(hits_to_csv(hits.items), end="")
        elif as_edl:
            print(to_edl(hits.items, text or "Similar moments", fps))
        else:
            print(*map(_summary, hits.items), sep="\n", end="\n" if hits.items else "")
        if hits.detail:
            err.print(hits.detail)
        if export and hits.items:
            await _export(runner, hits.items, export)


def _summary(hit: Hit) -> str:
    if hit.event:
        return f"{hit.confidence:.2f}  {hit.time:%Y-%m-%d %H:%M:%S} UTC  camera {hit.camera}: {hit.label} ({hit.event})"
    return f"{hit.confidence:.2f}  {hit.start_s:8.1f} to {hit.end_s:8.1f} s  {tidy(hit.path or hit.source)}"


async def _export(runner: Runner, hits: list[Hit], folder: Path) -> None:
    """Files are numbered by rank. One that cannot be cut stops no other."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidError(f"The folder {folder} cannot be made: {error.strerror}.") from None
    failures = 0
    for rank, hit in enumerate(hits, 1):
        try:
            await _export_hit(runner, hit, folder / f"{rank:03} {clip_name(hit.source, hit.start_s, hit.end_s)}")
        except ActiondError as error:
            err.print(f"{hit.source}: {error}")
            failures += 1
    err.print(f"{len(hits) - failures} clips are in {folder}")
    if failures:
        raise InvalidError(f"{failures} of {len(hits)} hits could not be cut out.")


async def _export_hit(runner: Runner, hit: Hit, path: Path) -> None:
    services = runner.services
    if hit.video is None:
        clip = await services.events.clip(hit.event or "")
        try:
            path.write_bytes(clip)
        except OSError as error:
            raise InvalidError(f"The clip cannot be written: {error.strerror}.") from None
        return
    source = await services.videos.originals.local(await services.videos.row(hit.video))
    await services.clips.write(source, path, hit.start_s, hit.end_s)
