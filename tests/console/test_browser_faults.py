"""Slow links, second clicks, second tabs and other zones, in Chromium."""

import json
from datetime import timedelta

from django.utils import timezone
from playwright.sync_api import expect

from tests.console.test_browser import row_with
from tests.support.clients import Client, eventually, finish, start
from tests.support.models import says
from tests.support.webhooks import Answer
from wakeful.members.agents import add_agent
from wakeful.runners.outcomes import Failed


def test_edit_changes_only_what_was_typed_in_that_tab(site, visitor, ada, room):
    schedule = ada.schedule(room, "every day at 9 until 1 May 2035, @ops check")
    site.serve("--no-worker")
    visitor.sign_in("ada")
    older, newer = visitor.go(f"/schedules/{schedule['id']}/edit"), visitor.tab()
    newer.goto(older.url)
    newer.get_by_label("Task").fill("@ops look")
    newer.get_by_label("Quiet hours", exact=True).fill("22:00-06:00")
    newer.get_by_role("button", name="Save").click()
    expect(newer.locator(".toast")).to_contain_text("quiet hours: from none")

    expect(older.get_by_text("Every day at 09:00 (UTC), until Tue 1 May 2035")).to_be_visible()
    older.get_by_label("New time").fill("water the plants")
    expect(older.locator("#preview")).to_contain_text("is not a time")
    older.get_by_label("New time").fill("10, no end date")
    expect(older.locator("#preview")).to_contain_text("Every day at 10:00")
    assert ada.again(schedule)["cron"] == "0 9 * * *"
    older.get_by_role("button", name="Save").click()
    expect(older.locator(".toast")).to_contain_text("Saved")
    after = ada.again(schedule)
    kept = [after[name] for name in ("text", "cron", "until", "quiet_hours")]
    assert kept == ["@ops look", "0 10 * * *", None, "22:00-06:00"]


def test_second_click_and_reload_do_nothing(site, visitor, ada, room):
    first, second, third = (ada.timer(room, after_seconds=n * 3600) for n in (1, 2, 3))
    site.serve("--no-worker")
    page = visitor.sign_in("ada")
    visitor.agrees = False
    page.get_by_role("button", name="Cancel").last.click()
    visitor.agrees = True
    visitor.click_twice(page.get_by_role("button", name="Cancel").first)
    expect(page.get_by_role("button", name="Cancel")).to_have_count(2)
    statuses = [ada.again(each)["status"] for each in (first, second, third)]
    assert (statuses, len(visitor.questions)) == (["cancelled", "pending", "pending"], 2)

    daily = ada.schedule(room, "every day at 9 look", overlap="allow")
    visitor.click_twice(visitor.go(f"/wakeups/{daily['id']}").get_by_role("button", name="Run now"))
    expect(page.get_by_text("Manual")).to_have_count(1)

    visitor.go("/conversations").get_by_label("Name").fill("twice")
    visitor.slow_down(500)
    visitor.click_twice(page.get_by_role("button", name="Start"))
    expect(page.get_by_role("heading", name="twice")).to_be_visible()
    assert [each["name"] for each in ada.get("conversations")].count("twice") == 1
    assert len(ada.firings(daily)) == 1

    visitor.slow_down(0)
    visitor.go("/account").get_by_role("button", name="Make a key").click()
    key = page.locator("pre").inner_text()
    page.reload()
    expect(page.get_by_role("button", name="Revoke")).to_have_count(2)
    page.get_by_role("button", name="Revoke").last.click()
    expect(page.get_by_role("button", name="Revoke")).to_have_count(1)
    Client(key).get("me", 401)


def test_slow_link_loses_and_merges_nothing(site, visitor, owner, ada, room):
    owner.patch("agents/ops", {"autonomy": False})
    site.serve("--no-worker")
    page = visitor.sign_in("ada")
    visitor.slow_down(700)
    page.get_by_label("When and what").fill("@ops look at 10")
    page.wait_for_timeout(400)
    page.get_by_label("When and what").press_sequentially("pm")
    expect(page.locator("#preview")).to_contain_text("22:00")
    expect(page.locator("#preview")).to_contain_text("It is held")
    page.get_by_label("When and what").fill("every 5 seconds look")
    expect(page.locator("#preview")).to_contain_text("at least 1 minute apart")

    draft = visitor.go(f"/conversations/{room}").locator("#draft")
    draft.press_sequentially("one\none\ntwo\n")
    expect(page.locator(".message .text")).to_have_text(["one", "one", "two"])

    visitor.slow_down(0)
    page.route("**/say", lambda route: route.fetch() and route.abort(), times=1)
    draft.press_sequentially("lost\n")
    expect(draft).to_have_value("lost")
    draft.press("Enter")
    draft.press_sequentially("end\n")
    expect(page.locator(".message .text")).to_have_text(["one", "one", "two", "lost", "end"])


def test_chat_follows_hints_and_keeps_text(site, visitor, owner, ada, person, room):
    for n in range(55):
        root = ada.say(room, f"@owner {n} " + "word " * 40)
    site.serve("--no-worker")
    page = visitor.sign_in("ada")
    draft = visitor.go(f"/conversations/{room}").locator("#draft")
    page.get_by_role("link", name="Earlier messages").click()
    expect(page.get_by_role("link", name="Latest messages")).to_be_visible()
    draft.press_sequentially("!schedule in 2 hours rm *.tmp in __pycache__\n")
    expect(page.locator(".notice").last).to_contain_text("rm *.tmp in __pycache__")

    page.get_by_role("button", name="Timers").click()
    expect(page.locator("#panel")).to_contain_text("pycache")
    for typed in ("/stop now", "/help", "!list schedules", "@opps look"):
        draft.fill(typed)
        draft.press("Enter")
    expect(page.get_by_text("Did you mean")).to_have_count(4)
    expect(page.locator(".notice").last).to_be_in_viewport()
    assert owner.get("executions") == []

    person("bob"), ada.post(f"conversations/{room}/members", {"name": "bob"})
    expect(page.locator("[data-names*=bob]")).to_be_attached()
    draft.press_sequentially("@bo")
    expect(page.get_by_role("option", name="bob")).to_be_visible()

    visitor.go(f"/conversations/{room}?thread={root['id']}")
    draft.press_sequentially("/timers\n")
    page.locator("#panel").get_by_label("Message").fill("Here")
    page.get_by_label("Or by cron").fill("0 9 * * *")
    page.keyboard.press("Enter")
    expect(page.locator("#panel")).to_contain_text("Timer set")
    assert [each["thread"] for each in ada.get("timers")] == [root["id"]]


def test_pages_say_what_has_gone_wrong_as_it_happens(
    site, visit, owner, ada, agent, receiver, room
):
    (
        agent("bot", webhook_url=receiver.url),
        owner.post(f"conversations/{room}/members", {"name": "bot"}),
    )
    receiver.answers = [Answer(429, "", {"Retry-After": "600"}), Answer(500, "Broken"), Answer()]
    server, cluster = site.serve("--no-worker"), site.cluster()
    hers, his = visit(), visit()
    page = hers.sign_in("ada")
    draft = hers.go(f"/conversations/{room}").locator("#draft")
    draft.fill("@bot hello")
    draft.press("Enter")
    expect(page.locator(".trouble").last).to_contain_text("Its webhook answered 429")
    draft.press_sequentially("/stop\n")
    draft.fill("@bot again")
    draft.press("Enter")
    queued = eventually(
        lambda: [run for run in ada.get("executions?status=queued") if not run["attempt"]]
    )
    ada.post(f"executions/{queued[0]['id']}/retry", status=200)  # This ends the agent's pause.
    expect(page.locator(".notice").last).to_contain_text("bot could not answer")
    page.get_by_role("link", name="See the run").last.click()
    page.get_by_role("button", name="Retry").click()
    expect(page.get_by_role("heading", name="Execution Succeeded")).to_be_visible()

    other = his.sign_in("owner")
    his.go("/agents/bot").get_by_label("New webhook URL").fill(f"{receiver.url}new")
    other.keyboard.press("Enter")
    expect(other.locator(".toast")).to_contain_text("is now")
    other.get_by_role("button", name="Send a test message").click()
    eventually(lambda: other.wait_for_timeout(50) or receiver.calls[-1].path == "/new")

    hers.go(f"/conversations/{room}").locator("#draft").fill("Half a thought")
    cluster.terminate()
    expect(page.get_by_text("No cluster is running")).to_be_visible()
    owner.delete(f"conversations/{room}/members/ada", 204)
    expect(page.get_by_text("You can no longer see this")).to_be_visible()
    his.go(f"/conversations/{room}/members").get_by_role("link", name="Leave").click()
    expect(other.get_by_text("is its last person")).to_be_visible()
    other.get_by_role("button", name="Leave").click()
    expect(other.locator(".toast")).to_contain_text("room has ended")
    server.kill_all()
    expect(page.get_by_text("Wakeful is not answering")).to_be_visible()
    expect(page.locator("#draft")).to_have_value("Half a thought")


def test_rows_tell_the_truth_and_filters_keep_what_is_typed(site, visit, owner, ada, room):
    failed = ada.steer(ada.timer(room, text="@ops red backup", cron="0 9 * * *", max_runs=5), "run")
    finish(*start(), Failed("Full."))
    ada.steer(failed, "done")
    ada.steer(ada.timer(room, text="old backup job", after_seconds=3600), "cancel")
    for n in range(101):
        add_agent({"name": f"bot{n}", "pull": True})
    site.serve("--no-worker")
    visitor = visit(viewport={"width": 390, "height": 800})
    page = visitor.sign_in("owner")
    page.get_by_label("When and what").fill("Half a thought")
    page.get_by_label("Status").select_option("all")
    expect(row_with(page, "red backup").locator(".badge")).to_have_text(["Done", "Last run failed"])
    expect(page.locator("#agenda [data-countdown]")).to_have_count(0)
    page.get_by_label("Search").fill("JOB backup")
    expect(page.locator("#agenda a.text")).to_have_text(["old backup job"])
    page.get_by_label("Agent", exact=True).fill("bot10")
    expect(page.locator("#filter-agent-names option")).to_have_count(2)
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    expect(page.get_by_label("When and what")).to_have_value("Half a thought")
    page.get_by_role("link", name="Set a timer").click()
    expect(page.get_by_label("Once, at")).to_be_in_viewport()

    expect(visitor.go("/agents").locator("a.text")).to_have_count(50)
    page.get_by_label("Search").fill("bot77")
    expect(page.locator("a.text")).to_have_text(["bot77"])


def test_browsers_zone_is_offered_and_named_here_and_in_the_admin(site, visit, owner, ops, room):
    held = ops.remind(delay_seconds=600)
    owner.patch("agents/ops", {"autonomy": False})
    site.serve("--no-worker")
    visitor = visit(timezone_id="Asia/Tokyo")
    page = visitor.sign_in("owner")
    expect(page.locator(".field", has_text="Once, at")).to_contain_text("In UTC")
    page.get_by_role("button", name="Use the browser's zone").click()
    expect(page.locator(".field", has_text="Once, at")).to_contain_text("In Asia/Tokyo")
    day = f"{timezone.now() + timedelta(3):%Y-%m-%d}"
    page.get_by_label("Message").fill("Tea")
    page.get_by_label("Once, at").fill(f"{day}T18:00")
    page.get_by_role("button", name="Set timer").click()
    expect(row_with(page, "Tea")).to_contain_text("18:00")
    assert owner.get("timers")[0]["fire_at"] == f"{day}T09:00:00Z"

    expect(
        visitor.go("/admin/timers/timer/").get_by_text("Times are in Asia/Tokyo")
    ).to_be_visible()
    expect(page.locator(".field-due_at")).to_contain_text("6 p.m.")
    for action in ("run", "cancel"):
        visitor.go("/admin/reminders/reminder/").locator(".action-select").check()
        page.locator("[name=action]").select_option(action)
        page.get_by_role("button", name="Go").click()
        if action == "cancel":
            page.get_by_role("button", name="Yes, go ahead").click()
        expect(page.locator(".messagelist li")).to_have_class(
            "warning" if action == "run" else "success"
        )
    assert owner.again(held)["status"] == "cancelled"
    visitor.go(f"/admin/accounts/agent/{ops.principal.pk}/change/").locator("[name=_save]").click()
    expect(page.locator(".messagelist")).to_contain_text("Nothing was changed")


def test_request_that_only_a_model_reads_from_preview_to_saving(
    site, visitor, ada, room, alias, receiver
):
    receiver.answers = [says(json.dumps({"text": "Backups prüfen", "cron": "0 9 * * 1"}))]
    site.serve("--no-worker")
    page = visitor.sign_in("ada")
    page.get_by_label("When and what").fill("jeden Montag um 9 Uhr Backups prüfen")
    expect(page.locator("#preview")).to_contain_text("the model default is asked")
    page.keyboard.press("Enter")
    expect(page.locator("#preview")).to_contain_text("A model (default) read this")
    expect(row_with(page, "Backups prüfen")).to_contain_text("Every Monday at 09:00")
    assert len(receiver.calls) == 1


def test_lock_out_behind_a_proxy_is_for_one_person_at_one_address(site, visit, ada, room):
    site.serve("--no-worker")
    guesser, she, he = (
        visit(extra_http_headers={"X-Forwarded-For": f"192.0.2.{n}"}) for n in (1, 2, 1)
    )
    for _ in range(5):
        guesser.go("/sign-in").get_by_label("Name").fill("ada")
        guesser.page.get_by_label("Password").fill("wrong")
        with guesser.page.expect_navigation():
            guesser.page.keyboard.press("Enter")
    expect(guesser.page.get_by_role("heading", name="Too many tries")).to_be_visible()
    assert "429" in guesser.problems.pop()
    she.sign_in("ada"), he.sign_in("owner")
