import cv2

from harness.library import scenes, shape
from tests.conftest import need_module
from tests.web.browsing import button, choose_files, field, fits_the_window

expect = need_module("playwright.sync_api").expect


def test_videos_are_added_searched_played_and_removed(page, server, tmp_path):
    first = scenes(tmp_path / "first.mp4", ("a red ball", 4), ("a blue square", 5))
    second = scenes(tmp_path / "second.mp4", ("a blue square", 4), ("a green triangle", 4))
    (tmp_path / "broken.mp4").write_text("not a video")
    page.goto("/#library")
    choose_files(page, [first, tmp_path / "broken.mp4", second])
    expect(page.locator("#library-jobs .error")).to_be_visible()
    button(page, "Dismiss: broken.mp4").click()
    expect(page.get_by_role("list", name="Being added")).to_be_hidden()
    videos = page.get_by_role("list", name="Videos").get_by_role("heading")
    expect(videos).to_have_count(2)

    hits = page.get_by_role("list", name="Moments").get_by_role("listitem")
    page.get_by_role("searchbox").fill("a blue square")
    page.keyboard.press("Enter")
    hit = hits.filter(has_text="first.mp4").first
    expect(hit).to_contain_text("0:04 to 0:09")
    expect(hit.locator("img")).not_to_have_js_property("naturalWidth", 0)
    page.reload()
    hit.get_by_role("button", name="Play").click()
    player = page.get_by_role("dialog").locator("video")
    expect(player).to_have_js_property("videoWidth", 256)
    assert 4.5 < player.evaluate("video => video.duration") < 5.5
    button(page, "Close").click()
    with page.expect_download() as download:
        hit.get_by_role("link", name="Download").click()
    assert download.value.suggested_filename.startswith("first")
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert "second.mp4" in download.value.path().read_text()

    hit.get_by_role("link", name="More like this").click()
    expect(page.get_by_role("heading", name="Like first.mp4")).to_be_visible()
    expect(hits.first).to_contain_text("second.mp4")
    page.set_viewport_size({"width": 360, "height": 700})
    assert fits_the_window(page)

    cv2.imwrite(str(tmp_path / "photo.png"), shape("a green triangle")[..., ::-1])
    with page.expect_file_chooser() as chooser:
        button(page, "Search with a photo or clip").click()
    chooser.value.set_files(tmp_path / "photo.png")
    expect(hits.first).to_contain_text("0:04 to 0:08")

    page.get_by_role("searchbox").fill("a horse in the snow")
    page.keyboard.press("Enter")
    expect(page.locator("#search-notice")).to_contain_text("Nothing matches. Try other words.")
    page.get_by_role("link", name="Show the nearest anyway").click()
    expect(hits.first).to_be_visible()
    page.get_by_text("Narrow it down").click()
    field(page, "Folder").fill("elsewhere")
    page.get_by_role("searchbox").fill("a blue square")
    page.keyboard.press("Enter")
    expect(page.locator("#search-notice.done")).to_be_visible()
    expect(hits).to_have_count(0)

    for name in "first.mp4", "second.mp4":
        button(page, f"Remove: {name}").click()
    expect(videos).to_have_count(0)
    assert server.http.get("/videos").json()["items"] == []
