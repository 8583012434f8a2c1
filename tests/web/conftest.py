"""One server, which has a key, and one Chromium, whose webcam plays a real clip. Both stop with this package.

With TEST_BROWSER=firefox it is the installed Firefox, whose webcam shows a test pattern.
"""

import pytest

from harness.media import ffmpeg
from harness.service import Actiond
from tests.conftest import need_module, need_program
from tests.web.browsing import IS_FIREFOX, KEY, PATIENCE_MS, Witness

QUIET_CHROMIUM = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
FIREFOX_PREFERENCES = {
    "media.navigator.streams.fake": True,
    "media.navigator.permission.disabled": True,
    "ui.prefersReducedMotion": 1,
    "dom.disable_beforeunload": False,
    # No updates, telemetry or other calls of its own.
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "browser.region.network.url": "",
    "app.normandy.enabled": False,
    "app.update.enabled": False,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "toolkit.telemetry.enabled": False,
}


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
    flags = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={webcam}"]
    with playwright.sync_playwright() as driver:
        if IS_FIREFOX:
            program = need_program("firefox-esr")
            yield driver.firefox.launch(
                channel="moz-firefox", executable_path=program, firefox_user_prefs=FIREFOX_PREFERENCES
            )
        else:
            yield driver.chromium.launch(executable_path=need_program("chromium"), args=QUIET_CHROMIUM + flags)


@pytest.fixture
def stranger(browser, server):
    """A tab that has not been given the key."""
    options = {} if IS_FIREFOX else {"permissions": ["camera"], "reduced_motion": "reduce"}
    with browser.new_context(base_url=server.url, **options) as context:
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
