"""A result as subtitles for a player, or as rows for a spreadsheet."""

import csv
import io
from collections.abc import Iterable
from html import escape

from actiond.schema.results import Result, Segment

CSV_HEADER = ("source", "start_s", "end_s", "label", "score", "video_duration_s", "best_guess", "confidence")


def to_vtt(result: Result) -> str:
    cues = (f"{_clock(s.start_s)} --> {_clock(s.end_s)}\n{escape(s.label, quote=False)}\n" for s in _segments(result))
    return "\n".join(["WEBVTT\n", *cues])


def to_csv(result: Result, *, header: bool = True) -> str:
    """A row per segment; a video with none still gets a row. The byte-order mark makes Excel read UTF-8."""
    rows: list[Iterable[object]] = [CSV_HEADER] if header else []
    source, duration_s = inert(result.source), result.video.duration_s
    best = result.predictions[0] if result.predictions else None
    segments = _segments(result)
    for segment in segments:
        label = inert(segment.label)
        action = segment.start_s, segment.end_s, label, segment.score
        rows.append((source, *action, duration_s, label, segment.confidence))
    if not segments:
        guess = (inert(best.label), best.confidence) if best else ("", "")
        rows.append((source, "", "", "", "", duration_s, *guess))
    text = io.StringIO()
    if header:
        text.write("\ufeff")
    csv.writer(text).writerows(rows)
    return text.getvalue()


def _segments(result: Result) -> list[Segment]:
    """Without a timeline, the one answer covers all that was looked at."""
    if result.segments is not None or result.action is None:
        return result.segments or []
    best = result.predictions[0]
    span = {"start_s": result.start_s, "end_s": result.end_s}
    return [Segment(**span, label=result.action, score=best.score, confidence=best.confidence)]


def _clock(seconds: float) -> str:
    minutes, ms = divmod(round(max(seconds, 0) * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{ms // 1000:02}.{ms % 1000:03}"


def inert(text: str) -> str:
    """Keep a spreadsheet from running text as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
