from tests.conftest import need_module
from tests.web.browsing import HOSTILE, button, field, filmed_webcam

expect = need_module("playwright.sync_api").expect

# Every prediction replaces the drawing, so the joints are found and measured in one turn of the page's event loop.
CENTRES = """() => {
    const joints = [...document.querySelectorAll("#skeletons g:first-child circle")];
    return joints.length === 17 && joints.map(joint => joint.getBoundingClientRect()).map(({x, y}) => [x, y]);
}"""


@filmed_webcam
def test_the_webcam_is_classified_until_the_user_leaves(page):
    page.goto("/#webcam")
    field(page, "Your own labels").fill(f"jumping jacks, surfing, {HOSTILE}")
    with page.expect_websocket() as opened:
        button(page, "Start webcam").click()
    expect(page.get_by_role("heading", name="jumping jacks")).to_be_visible()
    expect(page.get_by_role("list", name="Confidence")).to_contain_text(HOSTILE)
    expect(page.locator("#webcam-events")).to_contain_text("jumping jacks")

    track = page.locator("#webcam-video").evaluate_handle("video => video.srcObject.getVideoTracks()[0]")
    with opened.value.expect_event("close"):
        page.get_by_role("link", name="Teach").click()
    assert track.evaluate("track => track.readyState") == "ended"


@filmed_webcam
def test_a_skeleton_is_drawn_upright_over_the_person(page):
    page.goto("/#webcam?model=skeleton-gcn")
    button(page, "Start webcam").click()
    joints = page.locator("#skeletons g:first-child circle")
    expect(joints).to_have_count(17)

    centres = page.wait_for_function(CENTRES).json_value()
    video = page.locator("#webcam-video").bounding_box()
    (nose_x, nose_y), (_, hip_y), (_, ankle_y) = centres[0], centres[11], centres[15]
    assert video["y"] < nose_y < hip_y < ankle_y < video["y"] + video["height"]
    assert ankle_y - nose_y > 0.3 * video["height"]
    assert 0.35 < (nose_x - video["x"]) / video["width"] < 0.65

    button(page, "Stop webcam").click()
    expect(joints).to_have_count(0)


def test_the_servers_refusal_is_shown_and_the_webcam_turned_off(page):
    page.goto("/#webcam")
    field(page, "Your own labels").fill("跳" * 201)
    button(page, "Start webcam").click()
    expect(page.locator("#webcam-notice.error")).to_contain_text("over 200 characters")
    expect(page.get_by_text("The webcam is off.")).to_be_visible()


@filmed_webcam
def test_a_webcam_that_is_not_allowed_is_explained(page):
    page.context.clear_permissions()
    page.goto("/#webcam")
    button(page, "Start webcam").click()
    expect(page.locator("#webcam-notice.error")).to_contain_text("not allowed")


def test_a_deleted_model_is_not_swapped_for_another(page):
    page.goto("/#webcam?model=gone")
    expect(field(page, "Model")).to_have_value("gone")
    button(page, "Start webcam").click()
    expect(page.locator("#webcam-notice.error")).to_have_text("The model gone is gone. Choose another.")
