"""What the page's tests share."""

import os
import re
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

KEY = "a-key-for-the-page"
HOSTILE = "<img src=x onerror=alert(1)>"
PATIENCE_MS = 90_000
IS_FIREFOX = os.environ.get("TEST_BROWSER") == "firefox"
FOR_PROGRAMMERS = re.compile(r"\b(GET|POST|PUT) /|`|[a-z]_(on|s|url|tls|confidence)\b|multipart|pattern|[a-z]Error")

DROP = """([bytes, name]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    document.querySelector("main").dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""

filmed_webcam = pytest.mark.skipif(IS_FIREFOX, reason="only Chromium can play a file as its webcam")


class Witness:
    """Notes console errors, exceptions, alerts and requests to other origins. It agrees to every confirmation."""

    def __init__(self, page, origin):
        self.faults, self.urls, self._host = [], [], urlsplit(origin).netloc
        self.questions = []
        page.on("console", lambda message: message.type == "error" and self.faults.append(message.text))
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("dialog", self._answer)
        page.on("request", self._note)
        page.on("websocket", self._note)

    def excuse(self, text):
        """Strike off the faults that mention `text`, of which there must be some. Firefox logs no failed requests."""
        assert IS_FIREFOX or any(text in fault for fault in self.faults), self.faults
        self.faults = [fault for fault in self.faults if text not in fault]

    def _note(self, request):
        self.urls.append(request.url)
        url = urlsplit(request.url)
        if url.scheme not in ("blob", "data") and url.netloc != self._host:
            self.faults.append(f"left the origin for {request.url}")

    def _answer(self, dialog):
        self.questions.append(dialog.message if dialog.type == "confirm" else dialog.type)
        if dialog.type not in ("confirm", "beforeunload"):
            self.faults.append(f"{dialog.type}: {dialog.message}")
        dialog.accept()


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def field(scope, name):
    return scope.get_by_role("textbox", name=name).or_(scope.get_by_role("combobox", name=name))


def choose_files(page, paths):
    if IS_FIREFOX:  # it opens an input's chooser only once
        page.locator(".drop:visible input").set_input_files(paths)
        return
    with page.expect_file_chooser() as chooser:
        page.locator(".drop:visible").click()
    chooser.value.set_files(paths)


def drop_folder(page, folder):
    """As from a file manager, which no script in the page can imitate."""
    if IS_FIREFOX:
        pytest.skip("only Chromium can be made to drop a folder")
    page.locator(".drop:visible").scroll_into_view_if_needed()
    box, devtools = page.locator(".drop:visible").bounding_box(), page.context.new_cdp_session(page)
    drag = {
        "x": box["x"] + 9,
        "y": box["y"] + 9,
        "data": {"items": [], "files": [str(folder)], "dragOperationsMask": 1},
    }
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": step, **drag})


@contextmanager
def offline(page, witness):
    page.context.set_offline(True)
    yield
    page.context.set_offline(False)
    page.wait_for_function("() => fetch('healthz').then(answer => answer.ok)")
    witness.excuse("ERR_INTERNET_DISCONNECTED")


def fits_the_window(page):
    return page.evaluate("document.documentElement.scrollWidth <= document.documentElement.clientWidth")
