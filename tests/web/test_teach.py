import pytest

from harness.drawing import draw
from tests.conftest import need_module
from tests.web.browsing import HOSTILE, button, choose_files, field, fits_the_window, offline

expect = need_module("playwright.sync_api").expect


@pytest.fixture(scope="module")
def balls(folder):
    return [draw(folder / f"ball-{number}.mp4", seconds=1, speed=(0.1 * number, 0.2)) for number in range(3)]


def create(page, name, label):
    page.goto("/#teach")
    page.get_by_placeholder("workshop").fill(name)
    button(page, "Create the model").click()
    field(page, "Label of the next examples").fill(label)


def sources(server, model):
    return sorted(example["source"] for example in server.http.get(f"/models/{model}/examples").json()["items"])


def held_uploads(page):
    """A list that gathers the uploads of examples, each of which waits until it is continued."""
    held = []
    page.route("**/examples", lambda route: held.append(route) if route.request.method == "POST" else route.continue_())
    return held


def test_a_model_is_taught_from_uploads_and_a_recording_then_tried(page, witness, server, clips):
    create(page, "sports", "surfing")
    label, groups = field(page, "Label of the next examples"), page.locator("#example-list summary")
    choose_files(page, clips["surfing"])
    expect(page.get_by_text("Added 3 examples")).to_be_visible()
    label.fill(HOSTILE)
    choose_files(page, clips["jumping"][1:])
    expect(page.get_by_text("Added 2 examples")).to_be_visible()
    page.locator("#example-list img").last.scroll_into_view_if_needed()
    page.wait_for_load_state("networkidle")
    with offline(page, witness):
        button(page, "Record one with the webcam").click()
        expect(page.locator("#teach-uploads")).to_contain_text("is kept")
    expect(groups).to_have_text([f"{HOSTILE} 3 examples", "surfing 3 examples"])

    button(page, "Fit the model").click()
    table = page.get_by_role("table")
    expect(table).to_be_visible()
    page.reload()
    expect(table.get_by_role("rowheader")).to_have_text([HOSTILE, "surfing"])
    confusion = server.http.get("/models/sports/fit").json()["confusion"]
    counts = [str(confusion[truth].get(answer, 0)) for truth in confusion for answer in confusion]
    assert table.locator(".right, .wrong").all_text_contents() == counts
    page.set_viewport_size({"width": 360, "height": 700})
    assert fits_the_window(page)

    page.get_by_role("link", name="On a video").click()
    expect(button(page, "Fit the model")).to_be_hidden()  # both tabs have a Model field and a place to drop files
    expect(field(page, "Model")).to_have_value("sports")
    choose_files(page, clips["jumping"][0])
    expect(page.get_by_role("heading", name=HOSTILE)).to_be_visible()
    expect(page.get_by_role("group", name="Timeline")).to_contain_text(HOSTILE)


def test_examples_are_shown_moved_renamed_and_removed(page, server, clips):
    create(page, "tidy", "surfng")
    choose_files(page, clips["surfing"])
    expect(page.get_by_text("Added 3 examples")).to_be_visible()
    tile = page.locator("#example-list .examples li").first
    expect(tile.locator("img")).to_have_js_property("naturalWidth", 224)
    expect(tile).to_contain_text(" s")
    field(page, "Label of the next examples").fill("jumping")
    choose_files(page, [*clips["jumping"], clips["surfing"][0]])
    expect(page.get_by_text("Added 3 examples of “jumping”. Moved 1 example from “surfng”")).to_be_visible()
    button(page, "Fit the model").click()
    expect(page.get_by_role("list", name="Mistakes")).to_contain_text(clips["surfing"][0].name)

    field(page, "New name of surfng").fill("surfing")
    page.keyboard.press("Enter")
    expect(page.get_by_role("rowheader")).to_have_text(["jumping", "surfing"])
    expect(page.locator("#teach-outdated")).to_be_hidden()

    first, second, *others = sources(server, "tidy")
    button(page, f"Remove: {first}").dblclick()
    button(page, f"Remove: {second}").click()
    page.wait_for_timeout(500)  # or it would be a double click
    button(page, f"Undo: {second}").click()
    page.get_by_role("link", name="Webcam", exact=True).click()
    page.go_back()
    expect(page.locator("#teach-outdated")).to_be_visible()
    assert sources(server, "tidy") == [second, *others]

    page.wait_for_timeout(500)
    for source in second, *others:
        button(page, f"Remove: {source}").click()
    page.get_by_role("link", name="Webcam", exact=True).click()
    expect(field(page, "Model")).to_contain_text("tidy (taught)")
    page.go_back()
    expect(page.locator("#example-list > li")).to_have_count(0)
    button(page, "Delete the model").click()
    expect(page.get_by_text("Deleted tidy.")).to_be_visible()
    assert server.http.get("/models/tidy").status_code == 404


def test_mistakes_are_named_where_they_can_be_seen(page, witness, balls, tmp_path):
    (tmp_path / "broken.mp4").write_text("not a video")
    page.set_viewport_size({"width": 360, "height": 500})
    create(page, "partly", "none")
    choose_files(page, [tmp_path / "broken.mp4", draw(tmp_path / "blink.mp4", seconds=0.04, fps=25), *balls])
    expect(page.locator("#teach-uploads.error")).to_contain_text("broken.mp4: ")
    expect(page.locator("#teach-uploads")).to_contain_text("blink.mp4: This clip lasts 0.04 s")
    expect(page.locator("#example-list summary")).to_have_text("none 3 examples")
    button(page, "Fit the model").click()
    expect(page.locator("#fit-notice.error")).to_contain_text("other than “none”")
    expect(page.locator("#fit-notice")).to_be_in_viewport()

    field(page, "Your model").select_option("")
    expect(page.get_by_placeholder("workshop")).to_have_value("")
    page.get_by_placeholder("workshop").fill("partly")
    button(page, "Create the model").click()
    expect(page.locator("#teach-new .error")).to_contain_text("There is a model called partly already.")
    witness.excuse("status of 4")


def test_a_fit_waits_for_uploads_and_a_deletion_or_a_reload_ends_them(page, witness, server, balls):
    create(page, "busy", "rolling")
    choose_files(page, balls[0])
    expect(page.get_by_text("Added 1 example")).to_be_visible()
    held = held_uploads(page)
    choose_files(page, balls[1])
    button(page, "Fit the model").click()
    expect(page.get_by_text("Waiting for the uploads")).to_be_visible()
    held.pop().continue_()
    expect(page.get_by_role("heading", name="Try busy")).to_be_visible()
    assert server.http.get("/models/busy/fit").json()["examples"] == {"rolling": 2}

    choose_files(page, balls[2])
    expect(page.get_by_text("Sending ball-2.mp4")).to_be_visible()
    page.reload()
    assert witness.questions == ["beforeunload"]

    expect(field(page, "Label of the next examples")).to_have_value("rolling")
    choose_files(page, balls)
    button(page, "Delete the model").click()
    expect(page.get_by_text("Cancelled, with 3 files not sent.")).to_be_visible()
    expect(page.get_by_text("Deleted busy.")).to_be_visible()
    assert server.http.get("/models/busy").status_code == 404
