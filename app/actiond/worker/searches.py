"""Search for `actiond search` and `actiond.search`, which may name files on this machine and are told their paths."""

from pathlib import Path

from actiond.library.exports import printable
from actiond.schema.library import Example, Hits, LocalSearch
from actiond.worker.runner import Runner


async def search_here(runner: Runner, wanted: LocalSearch) -> Hits:
    """`wanted` has been `located`. With no server running, nothing else would index cameras' events."""
    library, under = runner.library, None
    if wanted.folder and wanted.folder.startswith("/"):
        under, wanted = Path(wanted.folder), wanted.model_copy(update={"folder": None})
    await library.index_events(may_download=True)
    if wanted.like:
        hits = await library.find_like_file(wanted.like, Example(), wanted, under)
    else:
        hits = await library.find_text(wanted.text or "", wanted, under)
    paths = await runner.services.videos.originals.paths({hit.video for hit in hits.items if hit.video})
    for hit in hits.items:
        if hit.video in paths:
            hit.path = printable(paths[hit.video])
    return hits
