from tests.conftest import need_module
from tests.web.browsing import HOSTILE, button, choose_files, field, fits_the_window

expect = need_module("playwright.sync_api").expect


def test_a_model_is_taught_from_uploads_and_a_recording_then_tried(page, server, clips):
    page.goto("/#teach")
    field(page, "Name").fill("sports")
    label, groups = field(page, "Label of the next examples"), page.locator("#example-list summary")

    label.fill("surfing")
    choose_files(page, clips["surfing"])
    expect(page.get_by_text("Added 3 examples")).to_be_visible()
    label.fill(HOSTILE)
    choose_files(page, clips["jumping"][1:])
    expect(page.get_by_text("Added 2 examples")).to_be_visible()
    button(page, "Record one with the webcam").click()
    expect(groups).to_have_text([f"{HOSTILE} 3 examples", "surfing 3 examples"])

    with page.expect_response("**/fit") as fitted:
        button(page, "Fit the model").click()
    confusion, table = fitted.value.json()["confusion"], page.get_by_role("table")
    expect(table.get_by_role("rowheader")).to_have_text([HOSTILE, "surfing"])
    counts = [str(confusion[truth].get(answer, 0)) for truth in confusion for answer in confusion]
    assert table.locator(".right, .wrong").all_text_contents() == counts
    page.set_viewport_size({"width": 360, "height": 700})
    assert fits_the_window(page)

    page.get_by_role("link", name="On a video").click()
    expect(field(page, "Model")).to_have_value("sports")
    choose_files(page, clips["jumping"][0])
    expect(page.get_by_role("heading", name=HOSTILE)).to_be_visible()
    expect(page.get_by_role("group", name="Timeline")).to_contain_text(HOSTILE)

    page.go_back()
    groups.last.click()
    button(page, f"Remove {clips['surfing'][0].name}").click()
    expect(groups.last).to_have_text("surfing 2 examples")
    button(page, "Delete the model").click()
    expect(page.get_by_text("Deleted sports.")).to_be_visible()
    assert server.http.get("/models/sports").status_code == 404


def test_a_bad_file_is_named_and_the_others_are_still_added(page, witness, clips, tmp_path):
    (tmp_path / "broken.mp4").write_text("not a video")
    page.goto("/#teach")
    field(page, "Name").fill("partly")
    field(page, "Label of the next examples").fill("surfing")
    choose_files(page, [tmp_path / "broken.mp4", clips["surfing"][0]])
    expect(page.locator("#teach-notice.error")).to_contain_text("broken.mp4: ")
    expect(page.locator("#example-list summary")).to_have_text("surfing 1 example")
    witness.excuse("status of 4")
