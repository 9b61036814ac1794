"""What the pages say has happened, and will, in Chromium."""

from datetime import timedelta

import time_machine
from django.utils import timezone
from playwright.sync_api import expect

from tests.console.test_browser import row_with
from tests.support.clients import finish, start
from wakeful.accounts.models import Agent
from wakeful.runners.outcomes import Reply, Usage
from wakeful.wakeups.models import Heartbeat, Wakeup


def test_outage_of_three_days(site, visit, ada, agent, owner, room):
    agent("bot", command="echo Awake"), owner.post(f"conversations/{room}/members", {"name": "bot"})
    with time_machine.travel(timezone.now() - timedelta(3)):
        Heartbeat.objects.create(name="before", role="poller", seen_at=timezone.now())
        lost = ada.schedule(room, "in 2 hours @bot renew the certificate")
        ada.schedule(room, "every 8 hours @bot rounds", catch_up_seconds=5)
    site.serve()
    visitor = visit(viewport={"width": 390, "height": 800}, color_scheme="dark")
    visitor.sign_in("ada")
    page = visitor.go("/overview")
    expect(page.locator("#inbox-count")).to_have_text("2")
    expect(row_with(page, "rounds").first).to_be_visible()
    miss = page.locator("#inbox li", has_text="renew the certificate")
    expect(miss).to_contain_text("Wakeful was not running from")
    assert visitor.serious_findings() == []
    miss.get_by_role("button", name="Run now").click()
    expect(page.locator("#inbox li", has_text="bot: Awake")).to_be_visible()
    expect(miss.get_by_text("Missed")).to_have_count(0)
    page.get_by_role("button", name="Dismiss").click()
    page.get_by_role("button", name="Mark read").click()
    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    expect(page.locator("#inbox-count")).to_be_hidden()
    assert "posted" in ada.outcomes(lost)

    missed = 0
    for day in {timezone.now() - timedelta(n) for n in (0, 7)}:
        missed += visitor.go(f"/week?day={day:%F}").locator(".entry.missed").count()
    assert missed in (9, 10)  # Its ninth time is just now.
    expect(visitor.go("/week").get_by_text("Wakeful was not running from")).to_be_visible()
    expect(page.locator("th[aria-current]")).to_be_in_viewport()


def test_week_questions_edits_events_and_cost(site, visitor, owner, ada, agent, room):
    often = ada.schedule(room, "every 30 minutes, tick", notify_only=True)
    ada.steer(often, "postpone", seconds=30 * 86_400)
    agent("sleepy", autonomy=False), owner.post(f"conversations/{room}/members", {"name": "sleepy"})
    daily = ada.steer(ada.schedule(room, "every day at 9 @ops @sleepy rounds"), "run")
    finish(*start(), Reply("Fine", usage=Usage(cost_usd=1.25)))
    waiting = ada.schedule(room, text="@sleepy mend it", on_event="ci")
    elsewhere = ada.post("conversations", {"name": "elsewhere"})["id"]
    ada.emit(room, result="red"), ada.emit(elsewhere, result="green")
    site.serve("--no-worker")
    visitor.sign_in("ada")
    page = visitor.go(f"/week?day={timezone.now() + timedelta(7):%F}")
    expect(page.locator(".entry.coming")).to_have_count(7)
    expect(page.locator(".lane rect")).to_have_count(0)
    expect(visitor.go("/overview").locator(".chart", has_text="$1.25")).to_have_count(2)

    visitor.go(f"/wakeups/{daily['id']}")
    expect(page.get_by_text("Autonomy is off for sleepy")).to_be_visible()
    page.get_by_role("button", name="Snooze").click()
    expect(page.locator(".toast")).to_contain_text(" until ")
    page.get_by_role("button", name="Mark done").click()
    expect(page.locator(".toast")).to_contain_text("Marked done")
    assert "once more, in 10 minutes? Its own times stay" in visitor.questions[0]

    visitor.go(f"/schedules/{daily['id']}/edit").get_by_label("New time").fill("an hour later")
    page.get_by_label("Until", exact=True).fill("31 March 2035")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".toast")).to_contain_text("Saved")
    page.go_back()
    page.get_by_label("Task").fill("@ops other rounds")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".toast")).to_contain_text("other rounds")
    assert (ada.again(daily)["cron"], ada.again(daily)["until"][:10]) == (
        "0 10 * * *",
        "2035-03-31",
    )
    visitor.agrees = False
    page.get_by_role("button", name="Mark done").click()
    assert "ends the whole series" in visitor.questions[-1]

    visitor.go("/events").get_by_role("link", name="ci").first.click()
    expect(page.get_by_role("link", name="elsewhere")).to_be_visible()
    expect(page.locator("pre")).to_contain_text("green")
    expect(page.get_by_text("None of yours waited")).to_be_visible()
    expect(row_with(visitor.go("/events"), waiting["text"])).to_contain_text("Held")
    page.get_by_role("link", name="ci").last.click()
    expect(row_with(page, waiting["text"])).to_contain_text("held while")


def test_unread_threads_and_removal(site, visitor, owner, ada, room):
    old = ada.say(room, "@ada an old matter")
    ada.say(room, "@ops any news?", thread=old["id"]), finish(*start(), "There is news")
    ada.say(room, "@ops stop me"), ada.post(f"executions/{start()[0].id}/cancel", status=200)
    alone = ada.schedule(room, "daily at 9 @ops alone")
    its_own = ada.timer(room, text="a timer", after_seconds=3600)
    site.serve("--no-worker")
    visitor.sign_in("owner")
    page = visitor.go(f"/conversations/{room}")
    expect(page.get_by_text("The run of ops was cancelled")).to_be_visible()
    expect(page.locator(f"#{old['id']}")).to_contain_text("Unread")
    page.get_by_role("link", name="1 thread has unread").click()
    page.get_by_role("link", name="an old matter").click()
    expect(page.get_by_text("There is news")).to_be_visible()
    expect(page.locator("#inbox-count")).to_be_hidden()

    visitor.go(f"/conversations/{room}/members/ops/remove")
    expect(row_with(page, "alone")).to_contain_text("it is paused")
    expect(page.get_by_text("a timer")).to_have_count(0)
    page.get_by_label("Hand their wake-ups to").select_option("lead")
    expect(row_with(page, "alone")).to_contain_text("it passes to lead")
    page.get_by_label("Hand their wake-ups to").select_option("")
    expect(row_with(page, "alone")).to_contain_text("it is paused")
    late = ada.schedule(room, "daily at 9 @ops late")
    page.get_by_role("button", name="Remove").click()
    expect(page.get_by_text("Nothing was done")).to_be_visible()
    page.wait_for_timeout(1000)  # A click at the same place so soon would count as a double one.
    page.get_by_role("button", name="Remove").click()
    expect(page.get_by_role("heading", name="Members of")).to_be_visible()
    statuses = [ada.again(each)["status"] for each in (alone, its_own, late)]
    assert statuses == ["paused", "pending", "paused"]
    visitor.go(f"/conversations/{room}/members/lead/remove")
    expect(row_with(page, "a timer")).to_contain_text("it goes on, but wakes no agent")


def test_admin_counts_finds_refuses_and_edits(site, visitor, owner, agent, alias, bot):
    for n in range(60):
        bot.set(f"user-{n}", delay_seconds=3600)
    thinker = agent("thinker", model=alias.name).principal.pk
    site.serve("--no-worker")
    visitor.sign_in("owner")
    page = visitor.go("/admin/reminders/reminder/?q=user-4")
    expect(page.locator(".field-user_key")).to_have_text(["user-4"])
    for section in ("reminders/reminder", "conversations/conversation", "accounts/agent"):
        results = visitor.go(f"/admin/{section}/").locator(".results")
        assert results.evaluate("each => each.scrollWidth <= each.clientWidth"), section

    visitor.go("/admin/reminders/reminder/?q=user-4").locator(".field-id a").click()
    page.get_by_label("Task").fill("Call home")
    page.locator("[name=_continue]").click()
    page.get_by_role("link", name="History").click()
    expect(page.locator("#history")).to_contain_text("to 'Call home'")

    visitor.go(f"/admin/accounts/agent/{thinker}/change/").get_by_label("Model:").select_option("")
    page.locator("[name=_save]").click()
    expect(page.locator(".field-model")).to_contain_text("not left empty")
    assert Agent.objects.get(pk=thinker).model == alias

    def choose_all(section, action):
        visitor.go(f"/admin/{section}/").locator("#action-toggle").check()
        page.locator("[name=action]").select_option(action)

    choose_all("accounts/agent", "remove"), page.get_by_role("button", name="Go").click()
    expect(page.locator("#plan")).to_contain_text("60 users, whose conversations end, with 60 wake")
    choose_all("reminders/reminder", "cancel")
    page.get_by_text("Select all 60").click()
    page.get_by_role("button", name="Go").click()
    expect(page.get_by_role("heading", name="Cancel: 60 reminders")).to_be_visible()
    assert (visitor.serious_findings(), Wakeup.objects.all().active().count()) == ([], 60)
    page.get_by_role("button", name="Yes, go ahead").click()
    expect(page.get_by_text("Cancelled: 60.")).to_be_visible()
