from tests.conftest import need_module
from tests.web.browsing import KEY, field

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


def test_the_page_says_when_the_server_is_away_and_recovers(page, witness):
    page.goto("/#cameras")
    page.context.set_offline(True)
    expect(page.get_by_text("The server cannot be reached.")).to_be_visible()
    page.context.set_offline(False)
    expect(page.get_by_text("The server cannot be reached.")).to_be_hidden()
    witness.excuse("ERR_INTERNET_DISCONNECTED")


def test_the_browser_itself_refuses_markup_made_from_text(page, witness):
    page.goto("/")
    attempt = "() => { try { document.body.innerHTML = '<b></b>' } catch (error) { return error.name } }"
    assert page.evaluate(attempt) == "TypeError"
    witness.excuse("TrustedHTML")


def test_the_api_docs_load_from_this_server_alone_and_can_call_it(page):
    page.goto("/")
    page.get_by_role("link", name="API docs").click()
    page.get_by_text("/healthz", exact=True).click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"alive"')
