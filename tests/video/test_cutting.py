"""Clips start at the picture asked for, and their sound is in step with it."""

import av
import numpy as np
import pytest

from actiond.video.cutting import write_cut
from harness.media import ffmpeg
from tests.conftest import need_program

ENCODINGS = {
    "copied.mp4": ["-c:v", "libx264", "-g", 50, "-bf", 2, "-c:a", "aac"],
    "surround.mov": ["-c:v", "libx264", "-pix_fmt", "yuv422p", "-ac", 6, "-c:a", "pcm_s16le"],
    "offset.ts": ["-c:v", "mpeg2video", "-bf", 2, "-c:a", "mp2", "-output_ts_offset", 1000],
    "untimed.avi": ["-c:v", "libx264", "-bf", 2, "-c:a", "libmp3lame"],
    "plain.mkv": ["-c:v", "libx264", "-c:a", "flac"],
}


def signal(path, *encoding):
    """Dark and silent for 41 s; then white, with a tone, for a second."""
    need_program("ffmpeg")
    picture = "color=black:s=64x48:r=10:d=45,drawbox=c=white:t=fill:enable='between(t,40.99,41.99)'"
    sound = "aevalsrc='between(t,41,42)*sin(2*PI*440*t)/2':s=44100:d=45"
    return ffmpeg("-f", "lavfi", "-i", picture, "-f", "lavfi", "-i", sound, *encoding, path)


def cut(source, start_s, end_s):
    """The clip's length, and when its picture turns white and its sound begins."""
    path = source.with_name("clip.mp4")
    write_cut(source, path, start_s, end_s, lambda: None)
    with av.open(path) as clip:
        assert (clip.streams.video[0].codec.name, clip.streams.video[0].pix_fmt) == ("h264", "yuv420p")
        assert [stream.codec.name for stream in clip.streams.audio] in ([], ["aac"])
        frames = list(clip.decode())
        length_s = clip.duration / av.time_base
    pictures = [frame for frame in frames if isinstance(frame, av.VideoFrame)]
    sounds = [frame for frame in frames if isinstance(frame, av.AudioFrame)]
    assert pictures[0].time < 0.1
    white_s = next((frame.time for frame in pictures if frame.to_ndarray(format="gray").mean() > 128), None)
    return length_s, white_s, next((frame.time for frame in sounds if np.abs(frame.to_ndarray()).max() > 0.1), None)


@pytest.mark.parametrize("name", ENCODINGS)
def test_a_clip_keeps_its_picture_and_sound_in_step(tmp_path, name):
    source = signal(tmp_path / name, *ENCODINGS[name])
    assert cut(source, 38.5, 43) == pytest.approx((4.5, 2.5, 2.5), abs=0.25)
    assert cut(source, 0, 0.3)[0] == pytest.approx(0.3, abs=0.25)


@pytest.mark.parametrize("undecodable", [0, 1])
def test_an_audio_track_that_cannot_be_decoded_is_passed_over(tmp_path, undecodable):
    """As a phone's spatial sound is."""
    codecs = [f"-c:a:{undecodable}", "alac", f"-c:a:{1 - undecodable}", "aac"]
    source = signal(tmp_path / "phone.mov", "-map", 0, "-map", 1, "-map", 1, "-c:v", "libx264", "-bf", 0, *codecs)
    source.write_bytes(source.read_bytes().replace(b"alac", b"apac"))
    assert cut(source, 40, 43) == pytest.approx((3, 1, 1), abs=0.25)


def test_a_silent_video_gives_a_silent_clip(videos, tmp_path):
    source = tmp_path / "silent.mp4"
    source.write_bytes(videos.short.read_bytes())
    assert cut(source, 0.5, 1.5) == (pytest.approx(1, abs=0.25), None, None)
