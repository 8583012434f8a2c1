"""Cut a part out of a file, with its sound, as an MP4 that a browser plays from that part's first picture.

H.264 in MP4 or MOV is copied from the keyframe before, and an edit list hides what comes before the start; it may
end a few frames late. Any other picture is encoded, and sound always is.
"""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path

import av
from av.container import OutputContainer
from av.video.frame import VideoFrame

from actiond.core.errors import InvalidError, UnavailableError
from actiond.video.clips import TICKS_PER_S, H264Writer, open_mp4, plays_in_browsers
from actiond.video.clock import stamp_of
from actiond.video.container import open_container
from actiond.video.process import Child, Parent
from actiond.video.sound import Sound
from actiond.video.track import READ_ERRORS, Packet, Track

REORDER_S = 1
"""No picture is stored later than this after one that follows it."""

Timed = tuple[float, Packet]


async def cut(source: Path, path: Path, start_s: float, end_s: float, *, patience_s: float) -> None:
    """In a process of its own, which yields the CPU to cameras and requests."""
    child = await Child.start(_cut_for, source.absolute(), path.absolute(), start_s, end_s, niceness=5)
    try:
        await child.receive(patience_s=patience_s)
    finally:
        child.kill()


def _cut_for(parent: Parent, source: Path, path: Path, start_s: float, end_s: float) -> None:
    try:
        write_cut(source, path, start_s, end_s, parent.pulse)
    except OSError as error:
        raise UnavailableError(f"The clip cannot be cut: {error.strerror}.") from None
    parent.send(True)


def write_cut(source: Path, path: Path, start_s: float, end_s: float, pulse: Callable[[], None]) -> None:
    with closing(Track(source, None)) as track, source.open("rb") as file, open_container(file) as for_sound:
        packets = _packets(track, start_s, end_s, pulse)
        if (first := next(packets, None)) is None:
            raise InvalidError("The video has no picture at that time.")
        origin_s = (stamp_of(first[1]) or first[0]) - first[0]
        sound = Sound(for_sound, origin_s + start_s, end_s - start_s, pulse)
        codec = track.stream.codec_context
        is_copied = plays_in_browsers(codec.name, codec.pix_fmt) and for_sound.format.name.startswith("mov")
        with open_mp4(path) as output:
            (_copy if is_copied else _encode)(track, chain([first], packets), output, sound, start_s, end_s)
            sound.finish()


def _packets(track: Track, start_s: float, end_s: float, pulse: Callable[[], None]) -> Iterator[Timed]:
    """Those that the pictures from `start_s` to `end_s` need, in decoding order."""
    clock, packets = track.read_from(start_s)
    held: list[Timed] = []
    with suppress(*READ_ERRORS):  # a file that was cut short gives what it has
        for packet in packets:
            pulse()
            time_s = clock.stamp(packet)
            if packet.is_keyframe and time_s <= start_s + 1e-3:
                held.clear()
            held.append((time_s, packet))
            if time_s > end_s + REORDER_S:
                break
            if start_s + REORDER_S < time_s < end_s:
                yield from held
                held.clear()
    while len(held) > 1 and held[-1][0] >= end_s - 1e-3:
        held.pop()
    yield from (each for each in held if len(held) > 1 or each[0] < end_s)


def _copy(
    track: Track, packets: Iterator[Timed], output: OutputContainer, sound: Sound, start_s: float, end_s: float
) -> None:
    stream = output.add_stream_from_template(track.stream)
    sound.add_to(output)
    start = None
    for time_s, packet in packets:
        if packet.pts is None or packet.dts is None or not packet.time_base:
            continue
        if start is None:
            start = packet.pts + round((start_s - time_s) / packet.time_base)
        packet.pts, packet.dts, packet.stream = packet.pts - start, packet.dts - start, stream
        sound.write_until(time_s - start_s)
        output.mux(packet)


def _encode(
    track: Track, packets: Iterator[Timed], output: OutputContainer, sound: Sound, start_s: float, end_s: float
) -> None:
    writer = None
    for time_s, frame in _shown(_decoded(track, packets), start_s, end_s):
        if writer is None:
            writer = H264Writer(output, frame, track.stream.sample_aspect_ratio)
            sound.add_to(output)
        sound.write_until(time_s)
        writer.write(frame, time_s)
    if writer is None:
        raise InvalidError("None of the video at that time can be decoded.")
    writer.finish()


def _decoded(track: Track, packets: Iterator[Timed]) -> Iterator[tuple[float, VideoFrame]]:
    """Each frame takes the earliest time that is waiting, which is right even where timestamps are missing."""
    waiting_s: list[float] = []
    for time_s, packet in chain(packets, [(0, None)]):
        if packet is not None:
            waiting_s.append(time_s)
            packet.pts = round(time_s * TICKS_PER_S)
        with suppress(av.FFmpegError):  # a damaged packet costs its own picture
            for frame in track.stream.codec_context.decode(packet):
                own_s = (frame.pts or 0) / TICKS_PER_S
                waiting_s = sorted(each for each in waiting_s if each > own_s - REORDER_S / 2) or [own_s]
                yield waiting_s.pop(0), frame


def _shown(
    frames: Iterator[tuple[float, VideoFrame]], start_s: float, end_s: float
) -> Iterator[tuple[float, VideoFrame]]:
    """With times from `start_s`. The first is the one that is on the screen then."""
    opening, latest_s = None, -1.0
    for time_s, frame in frames:
        if latest_s < 0 and (opening is None or time_s <= start_s + 1e-3):
            opening = frame
            continue
        if latest_s < 0 and opening is not None:
            latest_s = 0
            yield 0, opening
        if latest_s + 1e-3 < time_s - start_s < end_s - start_s - 1e-3:
            latest_s = time_s - start_s
            yield latest_s, frame
    if latest_s < 0 and opening is not None:
        yield 0, opening
