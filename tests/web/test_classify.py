import sys

import pytest

from harness.media import join, repeat
from harness.processes import Process, free_port
from tests.conftest import need_module
from tests.web.browsing import HOSTILE, button, choose_files, field, fits_the_window

expect = need_module("playwright.sync_api").expect

DROP = """([bytes, name]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    document.querySelector("main").dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""


@pytest.fixture(scope="module")
def two_scenes(clips, folder):
    """Six seconds of jumping jacks, then six of surfing."""
    return join([clips["jumping"][0], clips["surfing"][0]], folder / "two.mp4", seconds=6, size=(320, 240), fps=10)


def position_s(page):
    return page.locator("#player").evaluate("video => video.currentTime")


def test_a_file_gets_scores_a_timeline_that_seeks_and_downloads(page, server, two_scenes):
    page.goto("/")
    field(page, "Your own labels").fill(f"jumping jacks, surfing\n{HOSTILE}")
    choose_files(page, two_scenes)

    bars = page.get_by_role("list", name="Scores").get_by_role("listitem")
    expect(bars).to_have_count(3)
    result = server.http.get("/jobs").json()["items"][0]["result"]
    assert bars.all_text_contents() == [f"{p['label']}{p['score']:.0%}" for p in result["predictions"]]
    expect(bars.last).to_contain_text(HOSTILE)

    page.locator(".track").first.scroll_into_view_if_needed()
    track = page.locator(".track").first.bounding_box()
    page.mouse.click(track["x"] + 0.25 * track["width"], track["y"] + 5)
    assert position_s(page) == pytest.approx(3, abs=0.1)
    page.get_by_role("button", name="surfing, 0:").press("Enter")
    assert position_s(page) == pytest.approx(result["segments"][-1]["start_s"], abs=0.01)
    assert position_s(page) > 4

    with page.expect_download() as download:
        page.get_by_role("link", name="WebVTT").click()
    assert download.value.suggested_filename == "two.vtt"
    assert "\nsurfing\n" in download.value.path().read_text()

    page.set_viewport_size({"width": 360, "height": 700})
    assert fits_the_window(page)


def test_a_pasted_url_is_fetched_by_the_browser_only_when_asked(page, witness, clips, tmp_path):
    clip, port = clips["surfing"][0], free_port()
    command = [sys.executable, "-m", "http.server", "--bind", "127.0.0.1", "--directory", clip.parent, port]
    with Process(command, tmp_path / "http.log", port=port):
        page.goto("/")
        field(page, "Or paste a URL").fill(f"http://127.0.0.1:{port}/{clip.name}")
        page.keyboard.press("Enter")
        expect(page.get_by_role("list", name="Scores")).to_contain_text("surfing water")
        assert witness.faults == []

        page.get_by_role("button", name="Play it here").click()
        expect(page.locator("#player")).to_have_js_property("readyState", 4)
        witness.excuse(f"left the origin for http://127.0.0.1:{port}")


def test_a_dropped_file_that_is_no_video_is_explained(page, server):
    page.goto("/")
    expect(field(page, "Model")).to_have_value("vtn")
    page.evaluate(DROP, [list(b"not a video"), HOSTILE])
    error = page.locator("#classify-notice.error")
    expect(error).to_be_visible()
    job = server.http.get("/jobs").json()["items"][0]
    assert (job["source"], job["error"]) == (HOSTILE, error.text_content())
    expect(page.locator("#classify-file")).to_have_text(HOSTILE)


def test_cancelling_stops_the_job(page, server, two_scenes, tmp_path):
    page.goto("/")
    choose_files(page, repeat(two_scenes, tmp_path / "long.mp4", 600))
    expect(page.get_by_role("progressbar", name="Watching the video")).to_be_visible()
    button(page, "Cancel").click()
    expect(button(page, "Cancel")).to_be_hidden()
    assert server.finished(server.http.get("/jobs").json()["items"][0]["id"])["status"] == "cancelled"
    expect(page.locator("#classify-notice")).to_have_text("Cancelled.")
