import pytest

from harness.cameras import RtspServer
from harness.media import join
from tests.conftest import need_module, need_program
from tests.web.browsing import HOSTILE, button, field, fits_the_window

expect = need_module("playwright.sync_api").expect


@pytest.fixture(scope="module")
def stream(folder, clips):
    """The URL of a camera that shows jumping jacks, and wants a login."""
    need_program("mediamtx")
    with RtspServer(folder) as rtsp:
        yield rtsp.publish("secure/gym", join(clips["jumping"][:1], folder / "gym.mp4", seconds=4, size=(320, 240)))


@pytest.fixture(autouse=True)
def _remove_cameras(server):
    yield
    for camera in server.http.get("/cameras").json()["items"]:
        server.http.delete(f"/cameras/{camera['name']}")


def put_camera(server, name, url, password=RtspServer.PASSWORD, **options):
    body = {"url": url, "username": "viewer", "password": password, **options}
    server.http.put(f"/cameras/{name}", json=body).raise_for_status()


def event_of(page, camera):
    """The oldest, which stays the same one while others arrive."""
    return page.locator("#event-list > li", has_text=f"{camera} ·").last


def test_a_camera_is_added_watched_given_a_region_and_removed(page, server, stream):
    page.goto("/#cameras")
    button(page, "Add a camera").click()
    dialog, tile = page.get_by_role("dialog"), page.locator("#camera-list > li")
    dialog.get_by_role("textbox", name="Name", exact=True).fill("gym")
    field(dialog, "Stream URL").fill(stream)
    field(dialog, "User name").fill("viewer")
    field(dialog, "Password").fill(RtspServer.PASSWORD)
    field(dialog, "Your own labels").fill("jumping jacks, surfing")
    button(dialog, "Save").click()

    expect(tile.locator(".happening")).to_have_text("jumping jacks")
    expect(tile.get_by_role("img")).to_have_js_property("naturalWidth", 320)
    expect(page.locator("[name=password]")).to_have_value("")
    event = event_of(page, "gym")
    expect(event.get_by_role("heading")).to_have_text("jumping jacks")
    event.scroll_into_view_if_needed()
    expect(event.get_by_role("img")).to_have_js_property("naturalWidth", 320)
    button(event, "Wrong").click()
    expect(event).to_contain_text("Added as “none” to camera-gym")
    assert [e["label"] for e in server.http.get("/models/camera-gym/examples").json()["items"]] == ["none"]

    button(tile, "Region: gym").click()
    expect(dialog.locator("img")).to_have_js_property("naturalWidth", 320)
    box = dialog.locator("img").bounding_box()
    page.mouse.move(box["x"] + 0.8 * box["width"], box["y"] + 0.9 * box["height"])
    page.mouse.down()
    page.mouse.move(box["x"] + 0.2 * box["width"], box["y"] + 0.1 * box["height"])
    page.mouse.up()
    button(dialog, "Save").click()
    expect(tile.locator(".regions div")).to_be_visible()
    assert server.http.get("/cameras/gym").json()["region"] == [0.2, 0.1, 0.8, 0.9]

    button(tile, "Region: gym").click()
    field(dialog, "Zone name").fill("mat")
    button(dialog, "Add a zone").click()
    for text in ("door", "0", "0", "50"):
        page.keyboard.type(text)
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(tile).to_contain_text("door: ")  # so the login was kept
    assert server.http.get("/cameras/gym").json()["zones"] == {"mat": [0.2, 0.1, 0.8, 0.9], "door": [0, 0, 0.5, 0.75]}

    page.set_viewport_size({"width": 360, "height": 700})
    assert fits_the_window(page)
    button(tile, "Remove: gym").click()
    expect(tile).to_have_count(0)
    assert server.http.get("/cameras").json()["items"] == []


def test_a_wrong_event_teaches_the_cameras_own_model(page, server, stream, clips):
    for label, paths in {HOSTILE: clips["jumping"][:2], "surfing": clips["surfing"][:2]}.items():
        for path in paths:
            server.upload("/models/moves/examples", path, label=label).raise_for_status()
    version = server.http.post("/models/moves/fit").json()["version"]
    put_camera(server, "hall", stream, model="moves")

    page.goto("/#cameras")
    event = event_of(page, "hall")
    expect(event.get_by_role("heading")).to_have_text(HOSTILE)
    field(event, "What it really was").fill("stretching")
    button(event, "Wrong").click()
    expect(event).to_contain_text("fitted again")
    model = server.http.get("/models/moves").json()
    assert "stretching" in model["labels"]
    assert model["version"] != version


def test_an_offline_camera_says_why_and_its_settings_can_be_changed(page, server, stream):
    put_camera(server, "yard", stream, password="wrong", labels=["walking, slowly", "running"])
    page.goto("/#cameras")
    tile = page.locator("#camera-list > li")
    expect(tile.locator(".state")).to_have_text("offline")
    expect(tile).to_contain_text(server.http.get("/cameras/yard").json()["detail"])
    field(page, "Show the events of").select_option("yard")
    expect(page.locator("#event-list h3")).to_have_text(["Went offline"])

    button(tile, "Settings: yard").click()
    field(page, "Raise events only for").fill("running")
    button(page, "Save").click()
    expect(page.get_by_role("dialog")).to_be_hidden()
    camera = server.http.get("/cameras/yard").json()
    assert (camera["alert_on"], camera["labels"]) == (["running"], ["walking, slowly", "running"])
