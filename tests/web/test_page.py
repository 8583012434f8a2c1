from harness.service import Actiond
from tests.conftest import need_module
from tests.web.browsing import FOR_PROGRAMMERS, IS_FIREFOX, KEY, button, field, offline

expect = need_module("playwright.sync_api").expect


def test_the_key_is_asked_for_once_and_kept_nowhere(stranger, witness):
    stranger.goto("/")
    dialog = stranger.get_by_role("dialog")
    field(dialog, "API key").fill("a guess")
    stranger.keyboard.press("Enter")
    expect(dialog).to_contain_text("not this server's key")
    stranger.keyboard.press("Escape")
    field(dialog, "API key").fill(KEY)
    stranger.keyboard.press("Enter")
    expect(field(stranger, "Model")).to_have_value("vtn")
    expect(stranger.locator("[name=key]")).to_have_value("")
    witness.excuse("status of 401")

    stranger.reload()
    expect(field(stranger, "Model")).to_have_value("vtn")
    expect(dialog).to_be_hidden()
    kept = [stranger.context.storage_state(), stranger.evaluate("JSON.stringify(sessionStorage)"), witness.urls]
    assert KEY not in str(kept)


def test_a_key_in_any_alphabet_opens_the_docs_until_the_user_signs_out(stranger, tmp_path):
    with Actiond(tmp_path, env={"ACTIOND_API_KEY": "contraseña-密码"}, workers=1) as server:
        stranger.goto(f"{server.url}/docs")
        field(stranger, "API key").fill("contraseña-密码")
        stranger.keyboard.press("Enter")
        expect(stranger.get_by_text("/healthz", exact=True)).to_be_visible()

        stranger.goto(server.url)
        button(stranger, "Sign out").click()
        expect(field(stranger, "API key")).to_be_visible()
        assert stranger.context.cookies() == []


def test_the_page_says_when_the_server_is_away_and_recovers(page, witness):
    page.goto("/#cameras")
    away = page.locator("#cameras-notice", has_text="The server cannot be reached.")
    expect(page.locator("#event-list")).not_to_have_attribute("data-empty", "Loading…")
    with offline(page, witness):
        expect(away).to_be_visible()
    expect(away).to_be_hidden()


def test_the_servers_refusals_are_put_in_the_pages_words(page, server, tmp_path):
    (tmp_path / "empty.mp4").touch()
    http, url = server.http, "rtsp://127.0.0.1:9/none"
    wrong_cameras = [
        {"alert_on": ["no such thing"]},
        {"cooldown_s": {"no such thing": 1}},
        {"min_duration_s": -1},
        {"zones": {"a/b": [0, 0, 1, 1]}},
        {"region": [1, 0, 0, 1]},
    ]
    answers = [http.put("/cameras/wrong", json={"url": url, **wrong}) for wrong in wrong_cameras]
    answers += [http.get(f"/{kind}/gone") for kind in ("models", "cameras", "events", "jobs", "videos")]
    answers.append(server.upload("/jobs", tmp_path / "empty.mp4"))
    answers.append(http.post("/classify", json={"url": "http://127.0.0.1:9/none.mp4"}))
    details = [answer.json()["detail"] for answer in answers]
    assert sum(bool(FOR_PROGRAMMERS.search(detail)) for detail in details) > 8

    page.goto("/")
    translate = "async all => all.map((await import('./static/js/shared/wording.js')).inPlainWords)"
    for words in page.evaluate(translate, details):
        assert words.endswith(".") and not FOR_PROGRAMMERS.search(words)


def test_the_browser_itself_refuses_markup_made_from_text(page, witness):
    page.goto("/")
    attempt = "() => { try { document.body.innerHTML = '<b></b>' } catch (error) { return error.name } }"
    assert page.evaluate(attempt) == "TypeError"
    witness.excuse("require-trusted-types-for" if IS_FIREFOX else "TrustedHTML")


def test_the_api_docs_load_from_this_server_alone_and_can_call_it(page, videos):
    page.goto("/")
    page.get_by_role("link", name="API docs").click()
    page.get_by_text("/classify", exact=True).click()
    page.get_by_role("button", name="Try it out").click()
    page.locator("input[type=file]").set_input_files(videos.short)
    with page.expect_response("**/classify*") as answered:
        page.get_by_role("button", name="Execute").click()
    result = answered.value.json()
    assert (len(result["predictions"]), result["end_s"]) == (5, 2)  # so no made-up labels or duration went along
