import sys

import pytest

from harness.drawing import draw
from harness.library import scenes
from harness.media import ffmpeg, join, repeat
from harness.processes import Process, free_port
from tests.conftest import need_module
from tests.web.browsing import DROP, HOSTILE, button, choose_files, drop_folder, field, fits_the_window, offline

expect = need_module("playwright.sync_api").expect

SHOWS_BLUE = """() => {
    const context = Object.assign(document.createElement("canvas"), {width: 9, height: 9}).getContext("2d");
    context.drawImage(document.querySelector("#player"), 0, 0, 9, 9);
    const [red, , blue] = context.getImageData(4, 4, 1, 1).data;
    return blue > 150 && red < 100;
}"""


@pytest.fixture(scope="module")
def two_scenes(clips, folder, data):
    """Six seconds of jumping jacks, then six of cycling."""
    cycling = data / "ucf18/Biking/v_Biking_g02_c01.mp4"
    return join([clips["jumping"][0], cycling], folder / "two.mp4", seconds=6, size=(320, 240), fps=10)


def position_s(page):
    return page.locator("#player").evaluate("video => video.currentTime")


def test_a_file_gets_scores_a_timeline_that_seeks_and_downloads(page, server, two_scenes):
    page.goto("/")
    field(page, "Your own labels").fill(f"jumping jacks, riding a bike\n{HOSTILE}")
    choose_files(page, two_scenes)

    bars = page.get_by_role("list", name="Confidence").get_by_role("listitem")
    expect(bars).to_have_count(3)
    result = server.http.get("/jobs").json()["items"][0]["result"]
    assert bars.all_text_contents() == [f"{p['label']}{p['confidence']:.0%}" for p in result["predictions"]]
    expect(bars.last).to_contain_text(HOSTILE)

    page.locator(".track").first.scroll_into_view_if_needed()
    track = page.locator(".track").first.bounding_box()
    page.mouse.click(track["x"] + 0.25 * track["width"], track["y"] + 5)
    assert position_s(page) == pytest.approx(3, abs=0.1)
    segment = page.get_by_role("button", name="riding a bike, 0:")
    colour = segment.evaluate("segment => getComputedStyle(segment).backgroundColor")
    segment.hover()
    expect(segment).to_have_css("background-color", colour)
    segment.press("Enter")
    assert position_s(page) == pytest.approx(result["segments"][-1]["start_s"], abs=0.01)
    assert position_s(page) > 4

    with page.expect_download() as download:
        page.get_by_role("link", name="WebVTT").click()
    assert download.value.suggested_filename == "two.vtt"
    assert "\nriding a bike\n" in download.value.path().read_text()

    page.set_viewport_size({"width": 360, "height": 700})
    assert fits_the_window(page)

    page.get_by_role("link", name="Teach").click()
    page.go_back()
    expect(page.locator("#player")).to_be_visible()
    page.reload()
    expect(bars).to_have_count(3)
    expect(field(page, "Your own labels")).to_have_value(f"jumping jacks, riding a bike\n{HOSTILE}")
    with page.expect_file_chooser() as chooser:
        button(page, "Choose it again to play it here").click()
    chooser.value.set_files(two_scenes)
    expect(page.locator("#player")).to_have_js_property("readyState", 4)


@pytest.mark.parametrize("extension", ["mkv", "mp4"])
def test_a_segment_plays_its_own_scene_when_timestamps_start_late(page, folder, extension):
    shapes = scenes(folder / "shapes.mp4", ("a red ball", 4), ("a blue square", 4))
    page.goto("/#classify?labels=a red ball, a blue square")
    choose_files(page, ffmpeg("-i", shapes, "-c", "copy", "-output_ts_offset", 20, folder / f"late.{extension}"))
    page.get_by_role("button", name="a blue square, 0:").click()
    assert page.wait_for_function(SHOWS_BLUE)


def test_every_lane_can_be_seen(page):
    page.goto("/")
    segments = [{"label": f"action {n}", "start_s": n, "end_s": n + 1, "score": 1, "duration_s": 1} for n in range(14)]
    show = "async result => (await import('./static/js/classify/timeline.js')).showTimeline(result)"
    page.evaluate(show, {"segments": segments, "tags": segments, "video": {"duration_s": 14}})
    button(page, "Show all 14 actions").click()
    expect(page.locator(".track")).to_have_count(14)
    assert page.locator("#timeline").evaluate("timeline => timeline.scrollHeight <= timeline.clientHeight")


def test_a_fall_is_boxed_while_it_plays(page, data):
    page.goto("/#classify?model=watch")
    choose_files(page, data / "falls/fall/Subject2_13.mp4")
    page.get_by_role("button", name="fall, 0:").first.click()
    expect(page.locator("#player-boxes")).to_contain_text("fall")


def test_each_of_several_videos_is_classified_and_none_looks_sure_of_nothing(page, tmp_path):
    paths = [draw(tmp_path / f"ball-{number}.mp4", seconds=1, speed=(0, number / 9)) for number in range(3)]
    page.goto("/#classify?labels=swimming")
    choose_files(page, paths)
    expect(page.get_by_text("Sent 3 videos.")).to_be_visible()
    page.get_by_role("link", name="ball-2.mp4").click()
    expect(page.locator("#classify-result")).to_contain_text("ball-2.mp4")
    expect(page.get_by_role("heading", name="Nothing recognised")).to_be_visible()
    assert int(page.locator(".bars .number").text_content().removesuffix("%")) < 50


def test_a_dropped_folder_gives_its_videos(page, tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "notes.txt").write_text("not a video")
    draw(tmp_path / "upper.mp4", seconds=1)
    draw(tmp_path / "inner/lower.mp4", seconds=1)
    page.goto("/")
    expect(field(page, "Model")).to_have_value("vtn")
    drop_folder(page, tmp_path)
    expect(page.locator("#classify-uploads.done")).to_contain_text("Sent 2 videos.")
    expect(page.get_by_role("link", name="lower.mp4")).to_be_visible()


def test_a_pasted_url_is_fetched_by_the_browser_only_when_asked(page, witness, clips, tmp_path):
    clip, port = clips["surfing"][0], free_port()
    command = [sys.executable, "-m", "http.server", "--bind", "127.0.0.1", "--directory", clip.parent, port]
    with Process(command, tmp_path / "http.log", port=port):
        page.goto("/")
        field(page, "Or paste a URL").fill(f"http://127.0.0.1:{port}/{clip.name}")
        page.keyboard.press("Enter")
        expect(page.get_by_role("list", name="Confidence")).to_contain_text("surfing water")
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


def test_a_long_job_outlasts_an_outage_and_a_reload_until_it_is_cancelled(page, witness, server, two_scenes, tmp_path):
    page.goto("/")
    choose_files(page, repeat(two_scenes, tmp_path / "long.mp4", 3600))
    watching = page.get_by_role("progressbar", name="Watching the video")
    expect(watching).to_be_visible()
    with offline(page, witness):
        expect(page.locator("#classify-notice")).to_contain_text("Trying again")
    expect(watching).to_be_visible()
    page.reload()
    expect(watching).to_be_visible()
    expect(button(page, "Cancel: long.mp4")).to_be_visible()

    button(page, "Cancel").click()
    expect(page.locator("#classify-notice")).to_have_text("Cancelled.")
    assert server.http.get("/jobs").json()["items"][0]["status"] == "cancelled"
