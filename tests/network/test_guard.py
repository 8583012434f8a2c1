"""Refusals are tested with a stand-in resolver and servers of our own on loopback."""

import base64
import subprocess
from contextlib import aclosing

import pytest

from actiond.core.errors import ForbiddenError, SourceError
from actiond.live.feeds import camera_feed
from actiond.network.guard import Guard
from actiond.network.http import download
from actiond.network.links import Link
from actiond.video.frames import View
from actiond.video.samples import Plan
from harness.cameras import RtspServer
from harness.mocks import FakeCamera, Site
from harness.processes import free_port
from tests.conftest import need_program

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    """The event loop that the service runs on."""
    return "asyncio", {"use_uvloop": True}


def resolving_to(*answers):
    """A resolver that gives each answer in turn, then keeps to the last."""
    remaining = list(answers)

    async def resolve(_):
        return remaining.pop(0) if len(remaining) > 1 else remaining[0]

    return resolve


@pytest.mark.parametrize(
    ("scheme", "ips", "allow_hosts", "allowed"),
    [
        ("http", ["93.184.216.34"], "", True),
        ("rtsp", ["192.168.1.9"], "", True),
        ("http", ["192.168.1.9"], "", False),
        ("http", ["192.168.1.9"], "other, 192.168.0.0/16", True),
        ("http", ["10.0.0.1"], "Host.Test", True),
        ("http", ["93.184.216.34", "10.0.0.1"], "", False),
        ("rtsp", ["127.0.0.1"], "", False),
        ("rtsp", ["::ffff:127.0.0.1"], "", False),
        ("rtsp", ["0.0.0.0"], "", False),
        ("http", ["64:ff9b::a00:1"], "", False),
        ("http", ["169.254.1.1"], "0.0.0.0/0,host.test", False),
        ("rtsp", ["fe80::1"], "::/0", False),
    ],
)
async def test_which_addresses_are_allowed(scheme, ips, allow_hosts, allowed):
    vetting = Guard(allow_hosts, resolving_to(ips)).vet(Link(url=f"{scheme}://host.test/").address())
    if allowed:
        assert await vetting == ips
    else:
        with pytest.raises(ForbiddenError, match="ACTIOND_ALLOW_HOSTS"):
            await vetting


@pytest.mark.parametrize(
    ("scheme", "ips", "allow_hosts"),
    [
        ("rtsp", ["fe80::1%eth0", "192.168.1.9"], ""),
        ("http", ["169.254.1.1", "192.168.1.9", "fe80::1"], "host.test"),
        ("http", ["fd12::9", "192.168.1.9"], "192.168.0.0/16"),
    ],
)
async def test_only_the_usable_addresses_of_a_name_are_used(scheme, ips, allow_hosts):
    guard = Guard(allow_hosts, resolving_to(ips))
    assert await guard.vet(Link(url=f"{scheme}://host.test/").address()) == ["192.168.1.9"]


async def fetch(guard, url):
    async with download(guard, Link(url=url).address()) as response:
        return await response.aread()


async def test_http_connects_to_the_address_that_was_checked(site):
    site.pages["/pinned"] = b"video"
    guard = Guard("127.0.0.1", resolving_to(["127.0.0.1"], ["127.0.0.2"]))
    assert await fetch(guard, f"http://rebinding.test:{site.server_port}/pinned") == b"video"
    assert site.received("/pinned")[0][0]["host"] == f"rebinding.test:{site.server_port}"


async def test_http_redirects_are_checked_and_take_no_login_along(site):
    with Site("127.0.0.2") as other:
        site.pages["/moved"], other.pages["/here"] = (302, {"location": f"{other.url}/here"}), b"video"
        url = site.url.replace("//", "//user:secret@") + "/moved"
        with pytest.raises(ForbiddenError):
            await fetch(Guard("127.0.0.1"), url)
        assert not other.requests
        assert await fetch(Guard("127.0.0.0/8"), url) == b"video"
        assert "authorization" not in other.received("/here")[0][0]


async def first_sample(guard, url, **link):
    async with aclosing(camera_feed(guard, Link(url=url, **link), Plan((View(224),), 2, 8))) as feed:
        return await anext(feed)


@pytest.mark.parametrize("header", ["Location", "LOCA\rTION"])
async def test_rtsp_redirects_are_checked(header):
    with (
        FakeCamera("404 Not Found", "127.0.0.2") as other,
        FakeCamera(f"302 Moved\r\n{header}: rtsp://{other.place}/here") as camera,
    ):
        with pytest.raises(ForbiddenError):
            await first_sample(Guard("127.0.0.1"), f"rtsp://{camera.place}/a")
        assert not other.heard
        with pytest.raises(SourceError, match="Wrong path"):
            await first_sample(Guard("127.0.0.0/8"), f"rtsp://{camera.place}/a")
        assert "/here" in other.heard[0]


async def test_an_awkward_password_reaches_the_camera_as_typed():
    password = "p@ss:w/rd#5%41"
    with FakeCamera('401 Unauthorized\r\nWWW-Authenticate: Basic realm="x"') as camera:
        with pytest.raises(SourceError, match="Wrong user name or password"):
            await first_sample(Guard("127.0.0.1"), f"rtsp://viewer:{password}@{camera.place}/a")
        assert f"Authorization: Basic {base64.b64encode(f'viewer:{password}'.encode()).decode()}" in camera.heard


async def test_unreachable_and_silent_hosts_say_so():
    with pytest.raises(SourceError, match="unreachable"):
        await first_sample(Guard("127.0.0.1"), f"rtsp://127.0.0.1:{free_port()}/a")
    with FakeCamera(None) as camera, pytest.raises(SourceError, match="sends no video"):
        await first_sample(Guard("127.0.0.1"), f"rtsp://{camera.place}/a")


async def test_rtsps_checks_the_certificate_unless_told_not_to(tmp_path, videos):
    need_program("mediamtx"), need_program("ffmpeg")
    tls = tmp_path / "cert.pem", tmp_path / "key.pem"
    command = [need_program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=camera"]
    subprocess.run([*command, "-out", tls[0], "-keyout", tls[1]], check=True, capture_output=True)
    with RtspServer(tmp_path, tls=tls) as server:
        server.publish("open/a", videos.short)
        url = f"rtsps://127.0.0.1:{server.tls_port}/open/a"
        with pytest.raises(SourceError, match="verify_tls"):
            await first_sample(Guard("127.0.0.1"), url)
        assert (await first_sample(Guard("127.0.0.1"), url, verify_tls=False)).video.width == 160
