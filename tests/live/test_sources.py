"""Cameras of every kind and habit, as mocks of our own on loopback."""

import asyncio
import itertools
import ssl
import subprocess
from contextlib import aclosing

import pytest

from actiond.core.errors import ForbiddenError, SourceError
from actiond.live import sources
from actiond.live.feeds import camera_feed
from actiond.live.sources import CameraSource
from actiond.network import rtsp
from actiond.network.guard import Guard
from actiond.network.http import EndlessError, download
from actiond.network.links import Link
from actiond.network.tls import tls_context
from actiond.schema.messages import Status
from actiond.video.frames import View
from actiond.video.samples import Plan, Sample
from harness.quirks import (
    FPS,
    Doorman,
    HttpCamera,
    RtspCamera,
    encoded,
    scrambled,
    sdp_line,
    units_of,
    without_parameters,
)
from tests.conftest import need_program

pytestmark = pytest.mark.anyio

GUARD, PLAN = Guard("127.0.0.1"), Plan((View(64),), 5, 8)
LOGIN = {"username": "viewer", "password": "secret"}


@pytest.fixture
def anyio_backend():
    """The event loop that the service runs on."""
    return "asyncio", {"use_uvloop": True}


@pytest.fixture(scope="module")
def frames():
    return [units_of(packet) for packet in encoded(2)]


async def samples(url, count=1, **link):
    async with aclosing(camera_feed(GUARD, Link(url=url, **link), PLAN)) as feed:
        return [await anext(feed) for _ in range(count)]


async def until(source, condition):
    heard = []
    async with aclosing(source.feed(PLAN)) as feed:
        while not heard or not condition(heard[-1]):
            heard.append(await anext(feed))
    return heard


def is_offline(message):
    return isinstance(message, Status) and message.state == "offline"


@pytest.mark.parametrize(("path", "codec"), [("mjpeg", "mjpeg"), ("sloppy", "mjpeg"), ("flv", "h264")])
async def test_http_cameras_give_samples_and_are_not_downloaded(path, codec):
    with HttpCamera(Doorman("MD5")) as camera:
        got = await samples(f"{camera.url}/{path}?channel=0", 4, **LOGIN)
        assert camera.doorman.seen == ["Digest"]
        with pytest.raises(EndlessError):
            async with download(GUARD, Link(url=f"{camera.url}/{path}", **LOGIN).address()):
                pass
    assert (got[0].video.width, got[0].video.codec, got[0].time_s) == (160, codec, 0)
    assert all(after.time_s > before.time_s for before, after in itertools.pairwise(got))


async def test_an_flv_file_of_unknown_length_is_still_a_file():
    with HttpCamera(Doorman("SHA-256")) as camera:
        async with download(GUARD, Link(url=f"{camera.url}/file.flv", **LOGIN).address()) as response:
            data = b"".join([chunk async for chunk in response.aiter_raw()])
    assert data.startswith(b"FLV") and data.count(b"onMetaData") == 1 and len(data) > 2000


async def test_an_http_url_that_is_no_stream_or_not_allowed_says_so(site):
    site.pages["/login.html"] = b"<html>"
    with pytest.raises(SourceError, match="not an MJPEG or FLV stream"):
        await samples(f"{site.url}/login.html")
    with pytest.raises(ForbiddenError, match=r"ACTIOND_ALLOW_HOSTS=127\.0\.0\.1 "):
        await anext(camera_feed(Guard(""), Link(url=f"{site.url}/refused"), PLAN))
    assert not site.received("/refused")


@pytest.mark.parametrize(
    ("offers", "accepts", "hangs_up", "failures"),
    [
        (["SHA-256"], None, False, 0),
        (["MD5", "SHA-256"], None, False, 0),
        (["MD5", "SHA-256"], ["SHA-256"], False, 1),
        (["SHA-512-256", "Basic", "MD5"], ["MD5"], True, 0),
        (["Basic"], None, False, 0),
    ],
)
async def test_rtsp_logins(frames, offers, accepts, hangs_up, failures):
    with RtspCamera(frames * 20, doorman=Doorman(*offers, accepts=accepts), hangs_up=hangs_up) as camera:
        assert await samples(camera.url, **LOGIN)
    assert camera.doorman.failures == failures


async def test_keep_alives_are_signed_and_follow_a_new_nonce(frames):
    with RtspCamera(itertools.cycle(frames), doorman=Doorman("SHA-256"), speed=1) as camera:
        async with aclosing(camera_feed(GUARD, Link(url=camera.url, **LOGIN), PLAN)) as feed:
            async for _ in feed:
                camera.doorman.nonce = "second"
                if camera.answered[-2:] == [("GET_PARAMETER", 401), ("GET_PARAMETER", 200)]:
                    break
    assert camera.doorman.failures == 0


@pytest.mark.parametrize("password", ["wrong", "wr%6Fng"], ids=["one reading", "two readings"])
@pytest.mark.parametrize("kind", ["rtsp", "http"])
async def test_a_wrong_password_is_tried_three_times_then_once_after_each_long_pause(
    frames, monkeypatch, kind, password
):
    doorman, sleep, pauses = Doorman("MD5", "SHA-256"), asyncio.sleep, []

    async def pause(seconds):
        if seconds == sources.LOCKOUT_PAUSE_S:
            pauses.append(doorman.failures)
            doorman.password = "wrong" if len(pauses) == 2 else doorman.password
        await sleep(0)

    monkeypatch.setattr(sources.asyncio, "sleep", pause)
    with RtspCamera(frames * 20, doorman=doorman) if kind == "rtsp" else HttpCamera(doorman) as camera:
        source = CameraSource(GUARD, Link(url=f"{camera.url}/mjpeg".replace("//", f"//viewer:{password}@")))
        heard = await until(source, lambda message: isinstance(message, Sample))
    assert pauses[:2] == [3, 4]
    assert "Wrong user name or password" in heard[-2].detail and "30 minutes" in heard[-2].detail


@pytest.mark.parametrize(
    ("method", "status", "cause"),
    [
        ("SETUP", 453, "too many viewers, or no bandwidth"),
        ("PLAY", 454, "session"),
        ("SETUP", 461, "over TCP"),
        ("DESCRIBE", 503, "busy"),
        ("PLAY", 500, "refused PLAY with RTSP 500"),
    ],
)
async def test_each_refusal_is_explained(method, status, cause):
    with RtspCamera([], refusals={method: status}) as camera, pytest.raises(SourceError, match=cause):
        await samples(camera.url)


async def test_a_slow_describe_is_waited_for_and_then_explained(frames, monkeypatch):
    with RtspCamera(frames * 20, delays_s={"DESCRIBE": 8.5}) as camera:
        assert await samples(camera.url)
        monkeypatch.setattr(rtsp, "ANSWER_S", 0.2)
        with pytest.raises(SourceError, match="too slow to answer DESCRIBE"):
            await samples(camera.url)


@pytest.mark.parametrize("scheme", ["rtsps", "https"])
async def test_a_failed_tls_handshake_is_explained(scheme):
    with HttpCamera() as camera, pytest.raises(SourceError, match=f"TLS handshake.*use {scheme[:-1]}://"):
        await samples(camera.url.replace("http", scheme))


async def test_tls_trusts_the_systems_store(tmp_path, monkeypatch):
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    command = [need_program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=camera"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with HttpCamera(tls=tls) as camera:
        with pytest.raises(SourceError, match="not trusted"):
            await samples(f"{camera.url}/mjpeg")
        assert await samples(f"{camera.url}/mjpeg", verify_tls=False)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))  # where OpenSSL looks for the store
        assert await samples(f"{camera.url}/mjpeg")
    tls_context.cache_clear()


@pytest.mark.parametrize(("sound_s", "spoil"), [(0, scrambled), (0, without_parameters), (2, scrambled)])
async def test_packets_that_never_decode_end_as_offline(frames, sound_s, spoil):
    stream = frames[: sound_s * FPS] + [spoil(units) for units in frames] * 30
    with RtspCamera(stream) as camera:
        heard = await until(CameraSource(GUARD, Link(url=camera.url)), is_offline)
    assert "encrypted, or lack its SPS" in heard[-1].detail
    assert any(isinstance(message, Sample) for message in heard) == bool(sound_s)


async def test_noise_with_no_keyframe_among_it_is_reported_in_mid_stream(frames):
    with RtspCamera(frames + [scrambled(units) for units in frames[1:FPS]] * 40) as camera:
        heard = await until(CameraSource(GUARD, Link(url=camera.url)), is_offline)
    assert "encrypted" in heard[-1].detail and heard[-2].time_s < 15


@pytest.mark.parametrize(("wait_s", "outages"), [(25, 0), (35, 1)])
async def test_a_distant_keyframe_is_waited_for_on_the_same_connection(frames, wait_s, outages):
    stream = [*itertools.islice(itertools.cycle(frames[1:FPS]), wait_s * FPS), *frames * 20]
    with RtspCamera(stream, speed=20, sdp=sdp_line(frames[0])) as camera:
        heard = await until(CameraSource(GUARD, Link(url=camera.url)), lambda message: isinstance(message, Sample))
    assert ["no keyframe" in status.detail for status in filter(is_offline, heard)] == [True] * outages
    assert camera.answered.count(("PLAY", 200)) == 1
