"""The dashboard in a real Chromium."""

from playwright.sync_api import expect

from tests.support.editor import PATIENCE_MS, SCREENSHOTS

PHONE = {"width": 375, "height": 700}


class Dashboard:
    def __init__(self, chromium, backend):
        password = {
            "username": backend.env["BASIC_AUTH_USER"],
            "password": backend.env["BASIC_AUTH_PASS"],
        }
        context = chromium.new_context(http_credentials=password, base_url=backend.url)
        context.set_default_timeout(PATIENCE_MS)
        self.page = context.new_page()
        self.faults = []
        self.page.on("dialog", lambda dialog: self.faults.append(dialog.message))
        self.page.on("pageerror", lambda error: self.faults.append(error.message))
        self.page.on(
            "request", lambda it: it.url.startswith(backend.url) or self.faults.append(it.url)
        )

    def shows(self, part, text):
        """Without a reload."""
        expect(self.page.locator(part)).to_contain_text(text, timeout=PATIENCE_MS)

    def prepared(self, role, name):
        """The file behind a button of the Finish page, to which it then goes back."""
        with self.page.expect_download() as download:
            self.page.get_by_role(role, name=name).click()
        self.shows("h1", "The download has begun")
        path = download.value.path()
        self.page.get_by_role("link", name="Back to Finish").click()
        return path

    def screenshot(self, name):
        """On a phone in the dark theme, and on a laptop. Nothing may stick out."""
        laptop = self.page.viewport_size
        for suffix, size in (("-phone", PHONE), ("", laptop)):
            self.page.set_viewport_size(size)
            self.page.emulate_media(color_scheme="dark" if suffix else "light")
            self.page.screenshot(path=SCREENSHOTS / f"{name}{suffix}.png", full_page=True)
            assert self.page.evaluate("document.documentElement.scrollWidth") <= size["width"]
