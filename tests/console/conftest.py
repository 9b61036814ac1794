import os

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.contrib.auth.hashers import make_password
from django.db import connections
from playwright.sync_api import expect, sync_playwright

from wakeful.accounts.models import Principal

PASSWORD = "a long enough one"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


class Visitor:
    """A browser's page on a real server, which notes whatever goes wrong in it."""

    def __init__(self, page, site):
        self.page, self.site, self.problems = page, site, []
        page.on("console", lambda line: line.type == "error" and self.problems.append(line.text))
        page.on("pageerror", lambda error: self.problems.append(str(error)))
        page.on("dialog", lambda dialog: self.problems.append(dialog.message) or dialog.dismiss())
        page.on("request", self._note_if_outside)

    def _note_if_outside(self, request):
        if not request.url.startswith((self.site.url, "data:")):
            self.problems.append(request.url)

    def go(self, path):
        self.page.goto(self.site.url + path)
        return self.page

    def sign_in(self, name):
        person = Principal.objects.get(name=name)
        person.password = make_password(PASSWORD, hasher="pbkdf2_sha256")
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
def visitor(site, monkeypatch):
    if not (chromium := os.environ.get("CHROMIUM")):
        pytest.skip("needs a browser: set CHROMIUM to its path")
    # Playwright runs an event loop in this thread, but never while the test uses the database.
    monkeypatch.setitem(os.environ, "DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        visitor = Visitor(browser.new_page(), site)
        yield visitor
        browser.close()
        connections.close_all()
    assert visitor.problems == []
