"""Seeking by a file's index, and files with several tracks."""

from contextlib import closing
from fractions import Fraction

import av
import numpy as np
import pytest

from actiond.core.errors import InvalidError
from actiond.video.file import VideoFile
from actiond.video.frames import View
from harness.drawing import picture
from harness.media import ffmpeg
from tests.conftest import need_program

FPS = 4
OPEN_GOP = {"g": "10", "x264-params": "open-gop=1:b-adapt=0"}


def write(path, ticks, *, codec="libx264", options=OPEN_GOP, muxing=None, colours=((230, 60, 40),)):
    """A track for each colour, with a frame at each of `ticks`."""
    with av.open(path, "w", options=muxing) as container:
        streams = [container.add_stream(codec, rate=FPS, options=options, width=48, height=32) for _ in colours]
        for number, tick in enumerate(ticks):
            for stream, colour in zip(streams, colours, strict=True):
                frame = av.VideoFrame.from_ndarray(picture(number / 9, size=(48, 32), colour=colour))
                frame.pts, frame.time_base = tick, Fraction(1, FPS)
                container.mux(stream.encode(frame))
        for stream in streams:
            container.mux(stream.encode())
    return path


def read(path, **options):
    """All that a caller sees of a file, and how many packets were read to open it."""
    pulses = []
    with closing(VideoFile(path, View(32, square=False), **options, pulse=lambda: pulses.append(1))) as video:
        packets = len(pulses)
        frames = video.refine(2, True, [4]) + video.refine(4, True)
        video.plan([video.span()], 6, False, 2)
        frames += video.take(6)
        return (video.span(), video.report(), [(each.time_s, each.picture.tobytes()) for each in frames]), packets


def twice(path):
    path.write_bytes(2 * write(path, range(240)).read_bytes())
    return path


def cut_short(path):
    data = write(path, range(480), muxing={"movflags": "faststart"}).read_bytes()
    path.write_bytes(data[: len(data) * 99 // 100])
    return path


UNEVEN = np.random.default_rng(0).choice([1, 1, 1, 2, 9], 480).cumsum().tolist()
GAP = [*range(100), *range(20_000, 20_380)]
SEEKABLE = {
    "plain.mp4": lambda path: write(path, range(480)),
    "plain.mkv": lambda path: write(path, range(480)),
    "plain.webm": lambda path: write(path, range(480), codec="libvpx", options={"g": "10"}),
    "late.mp4": lambda path: write(path, range(80, 560)),
    "late.mkv": lambda path: write(path, range(80, 560)),
    "uneven.mp4": lambda path: write(path, UNEVEN),
    "uneven.mkv": lambda path: write(path, UNEVEN),
    "fragments.mp4": lambda path: write(path, range(480), muxing={"movflags": "frag_keyframe+empty_moov"}),
    "cut.mp4": cut_short,
}
OTHERS = {
    "gap.mp4": lambda path: write(path, GAP),
    "gap.mkv": lambda path: write(path, GAP),
    "twice.mkv": twice,
    "unindexed.mkv": lambda path: write(path, range(480), muxing={"live": "1"}),
    "one-keyframe.mp4": lambda path: write(path, range(480), options={"g": "999", "sc_threshold": "0"}),
    "plain.ts": lambda path: write(path, range(480)),
}


@pytest.mark.parametrize("held", [4096, 0], ids=["memory", "disk"])
@pytest.mark.parametrize("name", SEEKABLE | OTHERS)
def test_seeking_gives_what_reading_from_the_start_gives(tmp_path, monkeypatch, name, held):
    monkeypatch.setattr("actiond.video.scan.HELD_PACKETS", held)
    path = (SEEKABLE | OTHERS)[name](tmp_path / name)
    starts_s = [60, 62.4, 99.9, 113]
    sought = [read(path, start_s=start_s, duration_s=10) for start_s in starts_s]
    monkeypatch.setattr("actiond.video.track.INDEXED_FORMATS", ())
    scanned = [read(path, start_s=start_s, duration_s=10) for start_s in starts_s]
    assert [seen for seen, _ in sought] == [seen for seen, _ in scanned]
    if name in SEEKABLE and hasattr(av.stream.Stream, "index_entries"):
        assert max(packets for _, packets in sought) < 100 < scanned[-1][1]


@pytest.mark.parametrize("name", ["plain.mp4", "plain.mkv"])
def test_a_start_past_the_end_is_told_where_the_end_is(tmp_path, name):
    with pytest.raises(InvalidError, match=r"ends at 120\.00 s"):
        read(SEEKABLE[name](tmp_path / name), start_s=500)


@pytest.mark.parametrize("start_s", [0, 60])
def test_a_file_that_starts_late_says_by_how_much(tmp_path, start_s):
    (span, (video, _), _), _ = read(SEEKABLE["late.mkv"](tmp_path / "late.mkv"), start_s=start_s)
    assert (span, video.origin_s) == ((start_s, 120), 20)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_a_second_camera_is_mentioned_and_can_be_chosen(tmp_path, suffix):
    both = write(tmp_path / f"dashcam.{suffix}", range(8), colours=[(255, 0, 0), (0, 0, 255)])
    front = write(tmp_path / f"front.{suffix}", range(8), colours=[(255, 0, 0)])
    rear = write(tmp_path / f"rear.{suffix}", range(8), colours=[(0, 0, 255)])
    (_, (_, [warning]), _), _ = read(both)
    assert "only track 1" in warning and "track to 2" in warning
    assert read(both, track=1)[0] == read(front)[0] != read(rear)[0] == read(both, track=2)[0]
    with pytest.raises(InvalidError, match="tracks 1 to 2"):
        read(both, track=3)


@pytest.mark.parametrize("suffix", ["mkv", "mp4", "flv", "ts", "nut"])
def test_sound_that_outlasts_the_picture_is_no_sign_of_damage(videos, tmp_path, suffix):
    need_program("ffmpeg")
    sound = ("-f", "lavfi", "-i", "sine=d=20:r=11025", "-c:a", "aac")
    path = ffmpeg("-i", videos.short, *sound, "-c:v", "copy", tmp_path / f"long-sound.{suffix}")
    (_, (video, warnings), _), _ = read(path)
    assert (video.duration_s, warnings) == (pytest.approx(2, abs=0.3), [])


def test_a_file_with_sound_that_was_cut_short_is_still_warned_about(videos, tmp_path):
    need_program("ffmpeg")
    sound = ("-f", "lavfi", "-i", "sine=r=8000", "-t", 20, "-c:a", "aac")
    path = ffmpeg("-i", videos.long, *sound, "-c:v", "copy", tmp_path / "cut.mkv")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    (_, (_, warnings), _), _ = read(path)
    assert "cut short" in warnings[0]
