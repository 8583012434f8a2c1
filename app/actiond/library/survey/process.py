"""Survey a file in a process of its own, which decodes ahead while its looks are encoded."""

import math
from collections.abc import AsyncGenerator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from actiond.core.errors import InvalidError
from actiond.library.survey.planner import Planner, Stretch
from actiond.library.survey.shots import Sample, signature_of
from actiond.video.decoding import PickDecoder
from actiond.video.process import Child, Parent
from actiond.video.quiet import quiet_spans
from actiond.video.sampling import Span
from actiond.video.scan import Scan
from actiond.video.track import Track

SAMPLES_PER_S = 2
FEWEST_SAMPLES = 6
QUIET_SAMPLE_S = 60
SHORT_SIDE = 540
RECENT_PACKETS, STANDS_OUT = 4, 2
KEYFRAME_WEIGHT = 0.3
"""A keyframe is large whether or not it begins a shot."""
EARLIEST_YEAR = 1971
"""A device whose clock was never set writes 1904 or 1970."""


@dataclass(frozen=True)
class Facts:
    """What is known of a video so far."""

    duration_s: float
    width: int
    height: int
    recorded_at: float | None
    warnings: list[str]


async def survey(
    path: Path, span: Span = (0, math.inf), *, threads: int = 1, niceness: int = 0, patience_s: float
) -> AsyncGenerator[tuple[Stretch, Facts], None]:
    child = await Child.start(_survey, path.absolute(), span, threads, niceness=niceness)
    try:
        while message := await child.receive(patience_s=patience_s):
            yield message
    finally:
        child.kill()


def _survey(parent: Parent, path: Path, span: Span, threads: int) -> None:
    try:
        track = Track(path, None)
    except OSError as error:
        raise InvalidError(f"The file cannot be opened: {error.strerror}.") from None
    with closing(track):
        recorded_at = _recorded_at(track)
        scan = Scan(track, *span, parent.pulse)
        decoder = PickDecoder(track, scan, threads=threads, pulse=parent.pulse)
        picks = _picks(scan, quiet_spans(scan, decoder), parent)
        facts = None
        for stretch in Planner().stretches(_samples(scan, decoder, picks), scan.span[1]):
            facts = Facts(scan.span[1], *decoder.size, recorded_at, scan.warnings())
            parent.send((stretch, facts))
    if facts is None:
        raise InvalidError("No frame of this video could be decoded. It is damaged or encrypted; save it again.")
    parent.send(None)


def _picks(scan: Scan, quiet: list[Span], parent: Parent) -> list[int]:
    """A couple of packets a second; in quiet times, a keyframe a minute."""
    index, (start_s, end_s) = scan.index, scan.span
    edges_s = np.clip([start_s, *np.ravel(quiet), end_s], start_s, end_s).tolist()
    picks = set()
    for number, span in enumerate(pairwise(edges_s)):
        length_s, is_quiet = span[1] - span[0], number % 2
        if length_s <= 0:
            continue
        if is_quiet:
            count = math.ceil(length_s / QUIET_SAMPLE_S)
        else:
            count = max(round(length_s * SAMPLES_PER_S), FEWEST_SAMPLES)
        picks.update(index.spread(span, count, pulse=parent.pulse))
    return sorted(picks)


def _samples(scan: Scan, decoder: PickDecoder, picks: list[int]) -> Iterator[Sample]:
    shown = scan.index.shown
    shown_s, weights = scan.index.times_s[shown], _surprises(scan)[shown]
    previous_s = None
    for time_s, frame in decoder.frames(picks):
        if previous_s is None:
            since_s = scan.span[0]
        elif previous_s < time_s < scan.span[1]:
            # If there is a cut between two samples, it is at the picture that took the most extra bytes.
            first, end = np.searchsorted(shown_s, [max(previous_s, time_s - 1), time_s], side="right")
            since_s = float(shown_s[first + weights[first:end].argmax()]) if first < end else time_s
        else:
            continue
        picture = decoder.converter.to_rgb(frame, short_side=SHORT_SIDE)
        yield Sample(time_s, picture, signature_of(picture), since_s)
        previous_s = max(time_s, since_s)


def _surprises(scan: Scan) -> np.ndarray:
    """For each packet, its size, discounted unless it is much larger than the few before it."""
    sizes = np.array(scan.sizes, np.float32)
    is_keyframe = scan.index.entry == np.arange(len(sizes))
    others = np.pad(np.where(is_keyframe, 0, sizes), (RECENT_PACKETS, 0))
    recent = sliding_window_view(others[:-1], RECENT_PACKETS).max(axis=1)
    return sizes * np.where(is_keyframe, KEYFRAME_WEIGHT, np.minimum(sizes / (STANDS_OUT * recent + 1), 1))


def _recorded_at(track: Track) -> float | None:
    with suppress(ValueError, OverflowError):
        written = datetime.fromisoformat(track.stream.container.metadata.get("creation_time", ""))
        if EARLIEST_YEAR <= written.year <= datetime.now(UTC).year + 1:
            return written.replace(tzinfo=written.tzinfo or UTC).timestamp()
    return None
