"""A result as subtitles for a player, or as rows for a spreadsheet."""

import csv
import io
from collections.abc import Iterable
from html import escape

from actiond.schema.results import Result, Segment

CSV_HEADER = ("source", "start_s", "end_s", "label", "score")


def to_vtt(result: Result) -> str:
    cues = (f"{_clock(s.start_s)} --> {_clock(s.end_s)}\n{escape(s.label, quote=False)}\n" for s in _segments(result))
    return "\n".join(["WEBVTT\n", *cues])


def to_csv(result: Result, *, header: bool = True) -> str:
    """A row per segment; a video with none still gets a row. The byte-order mark makes Excel read UTF-8."""
    source = _inert(result.source)
    rows: list[Iterable[object]] = [(source, s.start_s, s.end_s, _inert(s.label), s.score) for s in _segments(result)]
    text = io.StringIO()
    csv.writer(text).writerows([*[CSV_HEADER] * header, *(rows or [(source, "", "", "", "")])])
    return "\ufeff" * header + text.getvalue()


def _segments(result: Result) -> list[Segment]:
    """Without a timeline, the one answer covers all that was looked at."""
    if result.segments is not None or result.action is None:
        return result.segments or []
    return [Segment(start_s=result.start_s, end_s=result.end_s, label=result.action, score=result.predictions[0].score)]


def _clock(seconds: float) -> str:
    minutes, ms = divmod(round(max(seconds, 0) * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{ms // 1000:02}.{ms % 1000:03}"


def _inert(text: str) -> str:
    """Keep a spreadsheet from running text as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
