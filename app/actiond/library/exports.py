"""Hits as rows for a spreadsheet or as an edit decision list, an inventory of videos, and names for clips."""

import csv
import io
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

from actiond.core.labels import tidy
from actiond.schema.exports import inert
from actiond.schema.library import Hit, Video

HIT_HEADER = ("source", "start_s", "end_s", "duration_s", "confidence", "time", "folder", "video", "event", "path")
TAG_KINDS = ("setting", "people", "animal", "vehicle", "action")
VIDEO_HEADER = ("source", "folder", "duration_s", "recorded_at", *TAG_KINDS, "video")
MOST_NAME_BYTES = 150


def hits_to_csv(hits: Sequence[Hit]) -> str:
    rows = []
    for hit in hits:
        span = hit.start_s, hit.end_s, round(hit.end_s - hit.start_s, 3)
        where = hit.folder, hit.video, hit.event, hit.path
        rows.append((hit.source, *span, hit.confidence, hit.time.isoformat(), *where))
    return _csv(HIT_HEADER, rows)


def videos_to_csv(videos: Sequence[Video]) -> str:
    rows = []
    for video in videos:
        tags = ["; ".join(tag.label for tag in video.tags if tag.kind == kind) for kind in TAG_KINDS]
        rows.append((video.source, video.folder, video.duration_s, video.recorded_at.isoformat(), *tags, video.id))
    return _csv(VIDEO_HEADER, rows)


def to_edl(hits: Sequence[Hit], title: str, fps: int) -> str:
    """CMX 3600, with the hits end to end. Cameras' events are left out, since an editor has no file for them."""
    lines = [f"TITLE: {tidy(title)[:70]}", "FCM: NON-DROP FRAME", ""]
    position = 0
    for number, hit in enumerate((hit for hit in hits if hit.video), 1):
        start = round(hit.start_s * fps)
        length = max(round(hit.end_s * fps) - start, 1)
        times = " ".join(_timecode(frame, fps) for frame in (start, start + length, position, position + length))
        lines += [f"{number:03}  AX       V     C        {times}", f"* FROM CLIP NAME: {tidy(hit.source)}"]
        if hit.path:
            lines.append(f"* FROM CLIP: {tidy(hit.path)}")
        lines.append("")
        position += length
    return "\n".join(lines)


def printable(name: str | Path) -> str:
    """A file's name may hold bytes that are no text."""
    return os.fsencode(name).decode(errors="replace")


def clip_name(source: str, start_s: float, end_s: float) -> str:
    """A name that is one ordinary file's on any system."""
    stem = PurePosixPath(tidy(source).replace("\\", "/")).stem
    safe = re.sub(r'[<>:"|?*]', "_", stem).encode()[:MOST_NAME_BYTES].decode(errors="ignore").lstrip(". -")
    return f"{safe or 'clip'} {start_s:.1f}-{end_s:.1f}.mp4"


def _csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """The byte-order mark makes Excel read UTF-8."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(header)
    writer.writerows([inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return "\ufeff" + text.getvalue()


def _timecode(frame: int, fps: int) -> str:
    seconds, frames = divmod(frame, fps)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}:{frames:02}"
