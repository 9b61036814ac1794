"""Runs that show their work, and runs that wait for a person."""

import re
import shutil
import time
from statistics import median

from django.test import Client
from django.utils import timezone
from playwright.sync_api import sync_playwright

from benchmarks.database import multiply, sql
from benchmarks.loads import furnished, owner
from benchmarks.processes import PYTHON, running
from benchmarks.races import Figures
from wakeful.conversations.models import Conversation, Execution
from wakeful.members.agents import add_agent
from wakeful.members.chat import send_message
from wakeful.runners.outcomes import Asked, Reply
from wakeful.runners.questions import Question
from wakeful.runs.claim import claim, renew
from wakeful.runs.queries import attach_messages
from wakeful.runs.settle import settle

STEPS = 40
TELLS_THE_TIME = f"sh -c 'for n in $(seq {STEPS}); do sleep 0.53; date +%s.%N >&2; done'"
NOTE_DELAYS = """() => new MutationObserver(() => document.querySelectorAll(".step p").forEach(
    (step) => (step.dataset.late ??= Date.now() - 1000 * step.textContent)
)).observe(document.querySelector("#steps"), { childList: true, subtree: true })"""


def step_on_page() -> Figures:
    """From a command's line on standard error to its run's page in Chromium, 40 times."""
    with furnished(), running(*PYTHON, "project", "serve", "--port=0") as server:
        url = re.search(r"is at (\S+),", server.stdout.readline())[1]
        home = add_agent({"name": "teller"}, on_host={"command": TELLS_THE_TIME}).home
        signed_in = Client()
        signed_in.force_login(owner().principal, "django.contrib.auth.backends.ModelBackend")
        cookie = {"name": "sessionid", "value": signed_in.cookies["sessionid"].value, "url": url}
        run = send_message(owner(), home, {"text": "Go"}).executions.get()
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            (context := browser.new_context()).add_cookies([cookie])
            (page := context.new_page()).goto(f"{url}/executions/{run.id}")
            before = page.locator(".step").count()
            page.evaluate(NOTE_DELAYS)
            page.locator(".step").nth(STEPS - 1).wait_for(timeout=120_000)
            steps = page.locator(".step p").all()[before:]
            late = [float(each.get_attribute("data-late")) for each in steps]
    return {"median ms": median(late), "slowest ms": max(late)}


def waiting_questions() -> Figures:
    """Claiming, renewing and settling one run, with 0 and 10,000 of its agent's runs asking."""
    with furnished() as (_, rooms):
        room, figures = Conversation.objects.get(pk=rooms[0]), {}

        def start() -> list[Execution]:
            send_message(owner(), room, {"text": "Go"})
            began = time.perf_counter()
            started = claim(100, timezone.now())
            times["claim"].append(time.perf_counter() - began)
            attach_messages(started)
            return started

        times: dict[str, list[float]] = {"claim": []}
        (asking,) = start()
        settle([(asking, Asked(Question("Which?")))], timezone.now())
        for count in (0, 10_000):
            multiply("conversations_execution", asking.id, count, id="'exe_' || n")
            sql("VACUUM ANALYZE")
            times = {"claim": [], "renew": [], "settle": []}
            for _ in range(200):
                started, began = start(), time.perf_counter()
                renew(started, timezone.now())
                times["renew"].append((renewed := time.perf_counter()) - began)
                settle([(started[0], Reply("Done"))], timezone.now())
                times["settle"].append(time.perf_counter() - renewed)
            figures |= {f"{n} ms, {count:,} ask": 1000 * median(t) for n, t in times.items()}
    return figures
