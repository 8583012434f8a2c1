import re

import pytest

from harness.cameras import RtspServer
from harness.media import join
from tests.conftest import need_module, need_program
from tests.web.browsing import HOSTILE, button, field, fits_the_window, offline

expect = need_module("playwright.sync_api").expect

ZONES = {"gate": [0, 0, 0.5, 1]}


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


def test_a_camera_is_added_watched_given_a_region_and_removed(page, witness, server, stream):
    page.goto("/#cameras")
    button(page, "Add a camera").click()
    dialog, tile = page.get_by_role("dialog"), page.locator("#camera-list > li")
    dialog.get_by_role("textbox", name="Name", exact=True).fill("gym")
    field(dialog, "Stream URL").fill(stream)
    field(dialog, "User name").fill("viewer")
    field(dialog, "Password").fill(RtspServer.PASSWORD)
    expect(field(dialog, "Model")).to_have_value("watch")
    expect(dialog.get_by_role("rowheader")).to_have_text(["Every label", "person", "fall", "fight"])
    field(dialog, "Model").select_option("vtn")
    field(dialog, "Your own labels").fill("jumping jacks, surfing")
    button(dialog, "Save").click()

    expect(tile.locator(".happening")).to_have_text("jumping jacks")
    expect(tile.get_by_role("img")).to_have_js_property("naturalWidth", 320)
    expect(page.locator("[name=password]")).to_have_value("")
    event = event_of(page, "gym")
    expect(event.get_by_role("heading")).to_have_text("jumping jacks")
    event.scroll_into_view_if_needed()
    expect(event.get_by_role("img")).to_have_js_property("naturalWidth", 320)
    event.get_by_role("button", name="Play jumping jacks").click()
    expect(dialog.locator("video")).to_have_js_property("videoWidth", 320)
    button(dialog, "Close").click()
    button(event, "Wrong").dblclick()
    expect(event).to_contain_text("Marked wrong")
    page.reload()
    button(event, "Undo").click()
    expect(button(event, "Wrong")).to_be_visible()
    assert server.http.get("/cameras/gym/wrong").json()["items"] == []

    expect(tile.locator(".state")).to_have_text(re.compile("online|behind"))
    with offline(page, witness):
        expect(tile.locator(".state")).to_have_text("unknown")
    tile.get_by_role("checkbox", name="Armed").uncheck()
    expect(tile).to_contain_text("Disarmed")

    button(tile, "Zones: gym").click()
    expect(dialog.locator("img")).to_have_js_property("naturalWidth", 320)
    box = dialog.locator("img").bounding_box()
    page.mouse.move(box["x"] + 0.8 * box["width"], box["y"] + 0.9 * box["height"])
    page.mouse.down()
    page.mouse.move(box["x"] + 0.2 * box["width"], box["y"] + 0.1 * box["height"])
    page.mouse.up()
    button(dialog, "Save").click()
    expect(tile.locator("polygon")).to_be_visible()
    assert server.http.get("/cameras/gym").json()["region"] == [0.2, 0.1, 0.8, 0.9]

    button(tile, "Zones: gym").click()
    field(dialog, "Zone name").fill("mat")
    button(dialog, "Add a rectangle").click()
    for text in ("door", "0", "0", "50"):
        page.keyboard.type(text)
        page.keyboard.press("Tab")
    button(dialog, "Add a polygon").click()
    page.keyboard.type("path")
    for x, y in (0.1, 0.9), (0.5, 0.2), (0.9, 0.9):
        page.locator("#region-canvas").click(position={"x": x * box["width"], "y": y * box["height"]})
    button(dialog, "Save").click()
    expect(tile).to_contain_text("door: ")  # so the login was kept
    assert server.http.get("/cameras/gym").json()["zones"] == {
        "mat": [0.2, 0.1, 0.8, 0.9],
        "door": [0, 0, 0.5, 0.75],
        "path": [[0.1, 0.9], [0.5, 0.2], [0.9, 0.9]],
    }

    page.set_viewport_size({"width": 360, "height": 700})
    assert fits_the_window(page)
    button(tile, "Remove: gym").click()
    expect(tile).to_have_count(0)
    assert server.http.get("/cameras").json()["items"] == []


def test_a_wrong_event_teaches_the_cameras_own_model(page, witness, server, stream, clips):
    for label, paths in {HOSTILE: clips["jumping"][:2], "surfing": clips["surfing"][:2]}.items():
        for path in paths:
            server.upload("/models/moves/examples", path, label=label).raise_for_status()
    version = server.http.post("/models/moves/fit").json()["version"]
    put_camera(server, "hall", stream, model="moves")

    page.goto("/#cameras")
    event = event_of(page, "hall")
    expect(event.get_by_role("heading")).to_have_text(HOSTILE)
    button(event, "Wrong").click()
    expect(field(event, "What it really was").locator("option")).to_have_text(["It was nothing", "It was surfing"])
    button(event, "Teach").click()
    expect(event).to_contain_text("fitted again")
    model = server.http.get("/models/moves").json()
    assert model["labels"] == [HOSTILE, "surfing"] and model["version"] != version

    event.get_by_role("link", name="moves").click()
    expect(page.locator("#example-list")).to_contain_text("none 1 example")
    button(page, "Delete the model").click()
    expect(page.locator("#teach-notice")).to_contain_text("Choose another model for hall")
    assert "will stop: hall" in witness.questions[0]
    page.get_by_role("link", name="Cameras").click()
    button(page, "Settings: hall").click()
    expect(field(page, "Model")).to_have_value("moves")
    button(page, "Save").click()
    expect(page.locator("#camera-dialog .error")).to_have_text("The model moves is gone. Choose another.")


def test_an_offline_camera_says_why_and_its_settings_can_be_changed(page, server, stream):
    put_camera(server, "yard", stream, password="wrong", labels=["walking, slowly", "running"], zones=ZONES)
    page.goto("/#cameras")
    tile = page.locator("#camera-list > li")
    expect(tile.locator(".state")).to_have_text("offline")
    expect(tile).to_contain_text(server.http.get("/cameras/yard").json()["detail"])
    field(page, "Show the events of").select_option("yard")
    expect(page.locator("#event-list h3")).to_have_text(["Went offline"])

    button(tile, "Settings: yard").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_role("checkbox", name="running").check()
    dialog.get_by_label("Shortest duration of running").fill("3")
    dialog.get_by_label("Quiet time of every label").fill("60")
    dialog.get_by_role("checkbox", name="notification").uncheck()
    field(dialog, "Password").fill(RtspServer.PASSWORD)
    button(dialog, "Save").click()
    expect(tile.locator(".state")).to_have_text(re.compile("online|behind"))
    camera = server.http.get("/cameras/yard").json()
    assert (camera["alert_on"], camera["labels"]) == (["running"], ["walking, slowly", "running"])
    assert (camera["min_duration_s"]["running"], camera["cooldown_s"], camera["notify"]) == (3, 60, False)
    assert camera["zones"] == ZONES

    # A page that holds the event, but not its end.
    beginnings = {"camera": "yard", "phase": "offline"}
    page.route("**/events?*", lambda route: route.fulfill(json=server.http.get("/events", params=beginnings).json()))
    expect(page.locator("#event-list > li", has_text="Went offline")).to_contain_text("ended at")
