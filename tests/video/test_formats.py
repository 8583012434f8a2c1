"""Files as phones, browsers and recorders write them."""

import subprocess
from contextlib import closing

import av
import cv2
import numpy as np
import pytest

from actiond.core.errors import TooLargeError
from actiond.video.file import VideoFile
from actiond.video.frames import View
from harness.drawing import draw
from harness.media import ffmpeg, shrink_to_side
from tests.conftest import need_program

X264 = ("-c:v", "libx264", "-preset", "veryfast", "-g", 15, "-an")


def read(path, count=4, **excerpt):
    with closing(VideoFile(path, View(120, square=False), **excerpt)) as video:
        return video.refine(count, False), *video.report()


def ffmpeg_picture(path, time_s, size):
    """What the `ffmpeg` command shows at a time from the file's start."""
    with av.open(path) as container:
        time_s += container.start_time / av.time_base
    probe = subprocess.check_output(["ffprobe", "-v", "quiet", "-show_entries", "stream=chroma_location", path])
    siting = ":in_h_chr_pos=0" if b"left" in probe else ""  # the command ignores it before version 7
    graph = f"select=gte(t\\,{time_s - 0.004}),scale={size[1]}:{size[0]}:flags=bilinear{siting}"
    command = ["ffmpeg", "-v", "quiet", "-copyts", "-i", path, "-an", "-vf", graph, "-frames:v", "1", "-vsync", "0"]
    raw = subprocess.run([*command, "-pix_fmt", "rgb24", "-f", "rawvideo", "-"], capture_output=True).stdout
    return np.frombuffer(raw, np.uint8).reshape(*size, 3)


def test_sampled_frames_match_ffmpegs_upright_picture(data):
    need_program("ffmpeg")
    errors = {}
    for path in sorted(path for path in (data / "formats").glob("*/*") if path.name != "ac3.mp4"):
        frame = read(path, 2, duration_s=3)[0][-1]
        ours, theirs = frame.picture, ffmpeg_picture(path, frame.time_s, frame.picture.shape[:2])
        with av.open(path) as container:
            if next(container.decode(video=0)).color_trc in (16, 18):  # the command does not map tones
                greys = [cv2.cvtColor(each, cv2.COLOR_RGB2GRAY).ravel() for each in (ours, theirs)]
                assert np.corrcoef(*greys)[0, 1] > 0.75, path
                continue
        errors[path.name] = np.abs(cv2.blur(ours, (3, 3)).astype(int) - cv2.blur(theirs, (3, 3))).mean()
    assert len(errors) > 35 and not {name: error for name, error in errors.items() if error > 3}


def test_every_sample_file_classifies(server, data):
    for path in (data / "formats").glob("*/*"):
        response = server.upload("/classify", path, duration_s=3)
        if path.name == "ac3.mp4":
            assert response.status_code == 422 and "audio but no video" in response.text
        else:
            assert len(response.json()["predictions"]) == 5, path


def reoriented(source, output, stored_as, degrees, mirror):
    """Pixels stored through the filter `stored_as`, with a display matrix that undoes it."""
    turned = ffmpeg("-i", source, "-vf", stored_as, *X264, output.with_suffix(".turned.mp4"))
    with av.open(turned) as old, av.open(output, "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        if not hasattr(stream, "set_display_rotation"):
            pytest.skip("this PyAV cannot write a display matrix")
        stream.set_display_rotation(degrees, hflip=mirror)
        for packet in filter(lambda packet: packet.size, old.demux(video=0)):
            packet.stream = stream
            new.mux(packet)
    return output


def encoded(suffix, *arguments):
    return lambda source, stem: ffmpeg("-i", source, *arguments, stem.with_suffix(suffix))


def edited(make, edit):
    def save(source, stem):
        path = make(source, stem)
        path.write_bytes(edit(path.read_bytes()))
        return path

    return save


def halves(*second):
    """Two transport streams end to end, as when a recorder restarts."""

    def save(source, stem):
        first = ffmpeg("-i", source, "-t", 2, *X264, "-output_ts_offset", 500, stem.with_suffix(".1.ts"))
        rest = ffmpeg("-i", source, "-ss", 2, *X264, *second, stem.with_suffix(".2.ts"))
        stem.write_bytes(first.read_bytes() + rest.read_bytes())
        return stem

    return save


def with_cover(source, stem):
    cover = ffmpeg("-f", "lavfi", "-i", "color=red:900x900", "-frames:v", 1, stem.with_suffix(".png"))
    maps = ("-map", 0, "-map", "1:v", "-c", "copy", "-disposition:v:0", "attached_pic")
    return ffmpeg("-i", cover, "-i", source, *maps, stem.with_suffix(".mkv"))


def hdr(transfer):
    convert = f"zscale=tin=bt709:pin=bt709:min=bt709:t={transfer}:p=bt2020:m=bt2020nc:npl=203,format=yuv420p10le"
    tags = ("-color_trc", transfer, "-color_primaries", "bt2020", "-colorspace", "bt2020nc")
    return encoded(".mp4", "-vf", f"scale=out_color_matrix=bt709,{convert}", *tags, *X264)


def false_duration(data):
    at = data.index(b"\x44\x89\x88") + 3  # Matroska's Duration, a double in milliseconds
    return data[:at] + np.array(500, ">f8").tobytes() + data[at + 8 :]


FULL_709 = ("-vf", "scale=out_range=pc:out_color_matrix=bt709", "-color_range", "pc", "-colorspace", "bt709")
FORMS = {
    "rotated": lambda source, stem: reoriented(source, stem.with_suffix(".mp4"), "transpose=clock", 90, False),
    "upside down": lambda source, stem: reoriented(source, stem.with_suffix(".mp4"), "hflip,vflip", 180, False),
    "mirrored": lambda source, stem: reoriented(source, stem.with_suffix(".mp4"), "hflip", 0, True),
    "pixel aspect": encoded(".mp4", "-vf", "scale=240:256", *X264),
    "full range BT.709": encoded(".mp4", *FULL_709, *X264),
    "HDR PQ": hdr("smpte2084"),
    "HDR HLG": hdr("arib-std-b67"),
    "interlaced": encoded(".ts", "-vf", "fps=50,interlace", "-flags", "+ildct+ilme", *X264),
    "variable rate": encoded(".mkv", "-vf", "select=lt(t\\,1)+not(mod(n\\,3))", "-vsync", "vfr", *X264),
    "no duration": encoded(".mkv", "-live", 1, *X264),
    "false duration": edited(encoded(".mkv", *X264), false_duration),
    "late start": encoded(".mp4", "-output_ts_offset", 7200, *X264),
    "jump back": halves(),
    "jump ahead": halves("-output_ts_offset", 9000),
    "size change": halves("-vf", "scale=iw*2:ih*2"),
    "cover art": with_cover,
    "raw H.264": encoded(".h264", *X264),
    "AVI": encoded(".avi", *X264),
    "GIF": encoded(".gif", "-vf", "split[a][b];[a]palettegen[p];[b][p]paletteuse"),
    "Latin-1 tags": edited(encoded(".mkv", "-metadata", "title=cafQ", *X264), lambda d: d.replace(b"cafQ", b"caf\xe9")),
}
DAMAGED = {
    "truncated": edited(encoded(".mp4", "-movflags", "+faststart", *X264), lambda data: data[: len(data) // 2]),
    "no first keyframe": edited(encoded(".ts", *X264), lambda data: data[:564] + data[188 * (len(data) // 1500) :]),
    "corrupt": edited(encoded(".ts", *X264), lambda d: d[: len(d) // 2] + bytes(9000) + d[len(d) // 2 + 9000 :]),
}


@pytest.fixture(scope="module")
def original(known, tmp_path_factory):
    need_program("ffmpeg")
    arguments = ("-i", known["bungee jumping"], "-ss", 4, "-t", 4, "-vf", "scale=340:256,setsar=1,fps=25", *X264)
    return ffmpeg(*arguments, tmp_path_factory.mktemp("original") / "original.mp4")


@pytest.mark.parametrize("form", FORMS)
def test_a_clip_saved_another_way_looks_the_same_and_keeps_its_label(server, original, tmp_path, form):
    path = FORMS[form](original, tmp_path / "saved")
    frames, video, warnings = read(path)
    assert video.duration_s == pytest.approx(4, abs=0.15) and video.width / video.height == pytest.approx(
        1.33, abs=0.01
    )
    for frame in frames:
        nearby = read(original, 9, start_s=max(frame.time_s - 0.16, 0), duration_s=0.36)[0]
        assert min(np.abs(frame.picture.astype(int) - each.picture).mean() for each in nearby) < (
            14 if "HDR" in form else 5
        )
    assert (server.classify(path)["action"], warnings) == ("bungee jumping", [])


@pytest.mark.parametrize("form", DAMAGED)
def test_a_damaged_clip_gives_what_can_be_read_and_a_warning(server, original, tmp_path, form):
    result = server.classify(DAMAGED[form](original, tmp_path / "saved"))
    assert result["action"] == "bungee jumping" and "missed" in " ".join(result["warnings"])


@pytest.mark.parametrize("right", [False, True])
def test_action_at_the_side_of_a_still_picture_is_seen(server, original, tmp_path, right):
    still = ffmpeg("-f", "lavfi", "-i", "color=gray", "-frames:v", 1, tmp_path / "still.png")
    video = shrink_to_side(original, tmp_path / "side.mp4", right=right, still=still)
    assert server.classify(video)["action"] == "bungee jumping"
    assert server.classify(video, region="0,0,0.5,1" if right else "0.5,0,1,1")["action"] is None


def test_a_file_too_big_to_hold_gives_the_same_frames(videos, monkeypatch):
    held = read(videos.long, start_s=100, duration_s=20)[0]
    monkeypatch.setattr("actiond.video.scan.HELD_BYTES", 0)
    reread = read(videos.long, start_s=100, duration_s=20)[0]
    assert [frame.time_s for frame in held] == [102.5, 107.5, 112.5, 117.5]
    assert all(np.array_equal(a.picture, b.picture) for a, b in zip(held, reread, strict=True))


def test_a_single_frame_is_a_video(tmp_path):
    frames, video, _ = read(draw(tmp_path / "one.mp4", seconds=0.1), 16)
    assert (len(frames), video.duration_s) == (1, 0.1)


def test_a_video_past_the_duration_limit_is_refused(videos, monkeypatch):
    monkeypatch.setattr("actiond.video.scan.MAX_DURATION_S", 60)
    with pytest.raises(TooLargeError, match="duration_s"):
        read(videos.long)


@pytest.mark.parametrize("held", [4096, 0], ids=["memory", "disk"])
@pytest.mark.parametrize("keyframes", [40, 100, 1000])
def test_refining_resumes_decoding_and_gives_the_right_frames(tmp_path, monkeypatch, keyframes, held):
    need_program("ffmpeg")
    monkeypatch.setattr("actiond.video.scan.HELD_PACKETS", held)
    source = ("-f", "lavfi", "-i", "testsrc2=size=160x120:rate=25:duration=10")
    path, counts, fed = ffmpeg(*source, *X264, "-g", keyframes, tmp_path / "clip.mp4"), [2, 4, 8, 16], []
    with closing(VideoFile(path, View(120, square=False), threads=2)) as video:
        feed = video._decoder._feed
        video._decoder._feed = lambda packet, number: fed.append(number) or feed(packet, number)
        steps = [video.refine(count, True, counts[n + 1 :]) for n, count in enumerate(counts)]
    with av.open(path) as container:
        truth = {round(frame.time * 25): frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)}
    assert [len(step) for step in steps] == [2, 2, 4, 8]
    assert all(np.array_equal(frame.picture, truth[round(frame.time_s * 25)]) for step in steps for frame in step)
    assert keyframes < 1000 or len(fed) <= 251


@pytest.mark.parametrize(
    "encoding",
    [
        X264,
        (*X264, "-x264-params", "open-gop=1:b-adapt=0"),
        (*X264, "-x264-params", "intra-refresh=1"),
        ("-c:v", "libx265", "-preset", "ultrafast", "-g", 16, "-x265-params", "log-level=none"),
        ("-c:v", "libvpx-vp9", "-deadline", "realtime", "-g", 15),
        ("-c:v", "mpeg2video", "-bf", 2, "-g", 15),
    ],
    ids=["H.264", "open GOP", "intra refresh", "H.265", "VP9", "MPEG-2"],
)
def test_keyframes_decoded_side_by_side_are_those_decoded_one_by_one(tmp_path, encoding):
    need_program("ffmpeg")
    path = ffmpeg("-f", "lavfi", "-i", "testsrc2=size=128x96:rate=50:duration=10", *encoding, tmp_path / "clip.mkv")

    def seen(threads):
        with closing(VideoFile(path, View(96, square=False), threads=threads)) as video:
            frames = video.refine(2, True, [4, 16]) + video.refine(4, True, [16]) + video.refine(16, True)
            return [(frame.time_s, frame.picture.tobytes()) for frame in frames], video.report()

    assert seen(3) == seen(1)
