import io
from contextlib import aclosing

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from actiond.core.errors import NotFoundError
from actiond.live.clips import LEAD_S, PacketRing
from actiond.live.sources import CameraSource
from actiond.network.guard import Guard
from actiond.network.links import Link
from actiond.video.footage import Footage, Packet, StreamFormat
from actiond.video.frames import View
from actiond.video.samples import Plan, Sample
from harness.drawing import picture
from harness.quirks import FPS, HttpCamera, RtspCamera, encoded, sdp_line, units_of, without_parameters

pytestmark = pytest.mark.anyio


def footage(seconds, *, from_s=0, codec="libx264", size=(160, 120), **options):
    packets = encoded(seconds, codec=codec, scene=lambda time_s: picture(from_s + time_s, size=size), **options)
    format = StreamFormat({"libx264": "h264", "libx265": "hevc"}[codec], b"", *size, "yuv420p")
    return Footage(format, [Packet(from_s + each.pts / FPS, each.is_keyframe, bytes(each)) for each in packets])


def played(mp4):
    """The times and pictures of a file that a browser can start on at once."""
    assert mp4.index(b"moov") < mp4.index(b"mdat")
    with av.open(io.BytesIO(mp4)) as container:
        stream = container.streams.video[0]
        assert (stream.codec_tag, stream.format.name) == ("avc1", "yuv420p") and len(
            stream.codec_context.extradata
        ) > 20
        frames = list(container.decode(stream))
    assert not any(frame.is_corrupt for frame in frames)
    return [frame.time for frame in frames], [frame.to_ndarray(format="rgb24") for frame in frames]


def shows(shown, time_s):
    return np.abs(shown.astype(int) - picture(time_s)).mean() < 4


@pytest.mark.parametrize(
    ("options", "copied"), [({}, True), ({"bf": "3", "b_strategy": "0"}, True), ({"codec": "libx265"}, False)]
)
async def test_a_clip_begins_before_its_event_and_grows_until_its_end(options, copied):
    ring, whole = PacketRing(), footage(20, keyframes_s=2, **options)
    ring.add(Footage(whole.format, whole.packets[:120]))
    clip = ring.start_clip(9.5)
    times_s, pictures = played(await clip.to_mp4())
    assert clip.start_s == 4 and times_s[0] == 0 and times_s[-1] == pytest.approx(7.9, abs=0.3)
    assert shows(pictures[0], 4) and shows(pictures[33], 7.3)
    clip.end(14)
    ring.add(Footage(whole.format, whole.packets[120:]))
    assert clip.is_complete
    mp4 = await clip.to_mp4()
    assert played(mp4)[0][-1] == pytest.approx(12, abs=0.45)
    assert (units_of(whole.packets[60].data)[-1] in mp4) == copied


@pytest.mark.parametrize("size", [(160, 120), (96, 54)], ids=["as before", "another size"])
async def test_a_clip_goes_on_after_a_reconnection(size):
    ring = PacketRing()
    ring.add(footage(3))
    clip = ring.start_clip(2, max_s=10)
    ring.reconnected()
    after = footage(8, from_s=5.5, size=size)
    ring.add(Footage(after.format, after.packets[5:]))
    times_s, _ = played(await clip.to_mp4())
    assert times_s[29:31] == pytest.approx([2.9, 6.5]) and times_s[-1] == pytest.approx(10) and clip.is_complete


async def test_a_clip_with_no_video_says_so():
    with pytest.raises(NotFoundError, match="no keyframe"):
        await PacketRing().start_clip(0).to_mp4()


@given(st.lists(st.tuples(st.booleans(), st.integers(1, 3000)), min_size=1, max_size=80), st.integers(0, 80))
def test_the_ring_is_bounded_and_a_clip_is_an_unbroken_run_from_a_keyframe(packets, event_s):
    ring, format = PacketRing(keep_s=20, max_bytes=20_000), StreamFormat("h264", b"", 2, 2, "yuv420p")
    for time_s, (keyframe, size) in enumerate(packets):
        ring.add(Footage(format, [Packet(time_s, keyframe, bytes(size))]))
        assert ring.size <= 20_000
    clip = ring.start_clip(event_s)
    if clip.start_s is not None:
        assert packets[clip.start_s][0]
        assert not any(keyframe for keyframe, _ in packets[clip.start_s + 1 : max(event_s - LEAD_S + 1, 0)])
        assert [packet.time_s for packet in clip.parts[0].packets] == list(range(clip.start_s, len(packets)))


async def clip_of(url, until_s):
    ring = PacketRing()
    source = CameraSource(Guard("127.0.0.1"), Link(url=url), ring)
    async with aclosing(source.feed(Plan((View(64),), 5, 8))) as feed:
        async for message in feed:
            if isinstance(message, Sample) and message.time_s >= until_s:
                break
    return played(await ring.start_clip(1).to_mp4())


@pytest.mark.parametrize("path", ["mjpeg", "flv"])
async def test_http_cameras_give_clips(path):
    with HttpCamera() as camera:
        times_s, pictures = await clip_of(f"{camera.url}/{path}", 1.5)
    assert times_s[-1] > 1.2 and shows(pictures[0], 0)


async def test_an_rtsp_camera_that_keeps_hanging_up_gives_one_clip():
    frames = [units_of(packet) for packet in encoded(2)]
    with RtspCamera([without_parameters(units) for units in frames], sdp=sdp_line(frames[0])) as camera:
        times_s, pictures = await clip_of(camera.url, 3.5)
    assert camera.answered.count(("PLAY", 200)) >= 2
    assert times_s == sorted(set(times_s)) and times_s[-1] >= 3.4 and shows(pictures[12], 1.2)
