"""What the page's tests share."""

from urllib.parse import urlsplit

KEY = "a-key-for-the-page"
HOSTILE = "<img src=x onerror=alert(1)>"
PATIENCE_MS = 90_000


class Witness:
    """Notes console errors, exceptions, alerts and requests to other origins. It agrees to every confirmation."""

    def __init__(self, page, origin):
        self.faults, self.urls, self._host = [], [], urlsplit(origin).netloc
        page.on("console", lambda message: message.type == "error" and self.faults.append(message.text))
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("dialog", self._answer)
        page.on("request", self._note)
        page.on("websocket", self._note)

    def excuse(self, text):
        """Strike off the faults that mention `text`, of which there must be some."""
        assert any(text in fault for fault in self.faults), self.faults
        self.faults = [fault for fault in self.faults if text not in fault]

    def _note(self, request):
        self.urls.append(request.url)
        url = urlsplit(request.url)
        if url.scheme not in ("blob", "data") and url.netloc != self._host:
            self.faults.append(f"left the origin for {request.url}")

    def _answer(self, dialog):
        if dialog.type != "confirm":
            self.faults.append(f"{dialog.type}: {dialog.message}")
        dialog.accept()


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def field(scope, name):
    return scope.get_by_role("textbox", name=name).or_(scope.get_by_role("combobox", name=name))


def choose_files(page, paths):
    with page.expect_file_chooser() as chooser:
        page.locator(".drop:visible").click()
    chooser.value.set_files(paths)


def fits_the_window(page):
    return page.evaluate("document.documentElement.scrollWidth <= document.documentElement.clientWidth")
