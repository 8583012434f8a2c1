"""One server, which has a key, and one Chromium, whose webcam plays a real clip. Both stop with this package."""

import pytest

from harness.media import ffmpeg
from harness.service import Actiond
from tests.conftest import need_module, need_program
from tests.web.browsing import KEY, PATIENCE_MS, Witness


@pytest.fixture(scope="package")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("web")


@pytest.fixture(scope="package")
def clips(data):
    """A few clips of each of two actions, each of another person."""
    need_program("ffmpeg")
    folders = {"jumping": "JumpingJack", "surfing": "Surfing"}
    return {label: sorted((data / "ucf18" / name).glob("*_c01.mp4"))[:3] for label, name in folders.items()}


@pytest.fixture(scope="package")
def server(folder):
    with Actiond(folder, api_key=KEY, allow_hosts="127.0.0.1", workers=2) as server:
        yield server.wait_ready()


@pytest.fixture(scope="package")
def browser(folder, clips):
    playwright = need_module("playwright.sync_api")
    playwright.expect.set_options(timeout=PATIENCE_MS)
    webcam = ffmpeg("-i", clips["jumping"][0], "-r", "10", "-pix_fmt", "yuv420p", folder / "webcam.y4m")
    flags = ["--disable-gpu", "--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={webcam}"]
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=need_program("chromium"), args=flags)


@pytest.fixture
def stranger(browser, server):
    """A tab that has not been given the key."""
    with browser.new_context(base_url=server.url, permissions=["camera"], reduced_motion="reduce") as context:
        context.set_default_timeout(PATIENCE_MS)
        yield context.new_page()


@pytest.fixture
def witness(stranger, server):
    """Fails the test if the tab did anything wrong that the test did not `excuse`."""
    witness = Witness(stranger, server.url)
    yield witness
    assert witness.faults == []


@pytest.fixture
def page(stranger, witness):
    """A signed-in tab, under watch."""
    assert stranger.request.post("/session", headers={"authorization": f"Bearer {KEY}"}).ok
    return stranger
