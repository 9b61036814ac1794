import os
import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.contrib.auth.hashers import PBKDF2PasswordHasher
from django.db import connections
from playwright.sync_api import expect, sync_playwright

from wakeful.accounts.models import Principal

PASSWORD = "a long enough one"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


class Visitor:
    """A browser's page on a real server, which notes whatever goes wrong in it."""

    def __init__(self, browser, site, **context):
        self.site, self.problems, self.questions, self.agrees = site, [], [], True
        self.context = browser.new_context(**{"timezone_id": "UTC"} | context)
        self.page = self.tab()

    def tab(self):
        page = self.context.new_page()
        page.on("console", self._note_if_error)
        page.on("pageerror", lambda error: self.problems.append(str(error)))
        page.on("dialog", self._answer)
        page.on("request", self._note_if_outside)
        return page

    def _note_if_error(self, line):
        is_the_network = re.search(
            "net::ERR|htmx:(sendError|afterRequest|sendAbort)|^undefined$", line.text
        )
        if line.type == "error" and not is_the_network:
            self.problems.append(line.text)

    def _answer(self, dialog):
        (self.questions if dialog.type == "confirm" else self.problems).append(dialog.message)
        dialog.accept() if self.agrees else dialog.dismiss()

    def slow_down(self, milliseconds):
        link = {"offline": False, "downloadThroughput": -1, "uploadThroughput": -1}
        devtools = self.context.new_cdp_session(self.page)
        devtools.send("Network.enable")
        devtools.send("Network.emulateNetworkConditions", link | {"latency": milliseconds})

    def click_twice(self, button):
        box = button.scroll_into_view_if_needed() or button.bounding_box()
        for _ in range(2):
            self.page.mouse.click(box["x"] + 8, box["y"] + 8)
            self.page.wait_for_timeout(300)

    def _note_if_outside(self, request):
        if not request.url.startswith((self.site.url, "data:")):
            self.problems.append(request.url)

    def go(self, path):
        self.page.goto(self.site.url + path)
        return self.page

    def sign_in(self, name):
        person = Principal.objects.get(name=name)
        person.password = PBKDF2PasswordHasher().encode(PASSWORD, "salt" * 6, iterations=1)
        person.save()
        page = self.go("/timers")
        page.get_by_label("Name").fill(name)
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="Timers", exact=True)).to_be_visible()
        return page

    def serious_findings(self):
        # To preload, axe would put styles of its own into the page, which the policy forbids.
        found = Axe().run(self.page, options={"preload": False}).response["violations"]
        return [
            f"{self.page.url} {each['id']}: {each['nodes'][0]['html'][:150]}"
            for each in found
            if each["impact"] in ("serious", "critical")
        ]


@pytest.fixture
def visit(site, monkeypatch):
    """Makes visitors, each with a browser profile of its own."""
    if not (chromium := os.environ.get("CHROMIUM")):
        pytest.skip("needs a browser: set CHROMIUM to its path")
    # Playwright runs an event loop in this thread, but never while the test uses the database.
    monkeypatch.setitem(os.environ, "DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        visitors = []
        yield lambda **context: visitors.append(Visitor(browser, site, **context)) or visitors[-1]
        browser.close()
        connections.close_all()
    assert [problem for each in visitors for problem in each.problems] == []


@pytest.fixture
def visitor(visit):
    return visit()
