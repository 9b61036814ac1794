"""A person's day, in Chromium."""

from datetime import timedelta

from django.contrib.admin.utils import quote
from django.utils import timezone
from playwright.sync_api import expect

from tests.support.clients import finish, inside, start
from tests.support.models import says
from tests.support.webhooks import HANG, Answer
from wakeful.runners.outcomes import Asked, Failed
from wakeful.runners.questions import Question

ATTACK = "<img src=x onerror=alert(1)><script>alert(2)</script>"


def row_with(page, text):
    return page.get_by_role("listitem").filter(has_text=text).last


def test_timers_page(site, visitor, owner, agent):
    agent("bot", command="echo **Awake**")
    waiter = agent("waiter", autonomy=False, builtin_tools=["scheduler"], permission_mode="manual")
    site.serve()
    page = visitor.sign_in("owner")
    expect(page.get_by_text("Nothing is set")).to_be_visible()

    page.get_by_label("When and what").press_sequentially("every weekday at 9 look")
    expect(page.locator("#preview")).to_contain_text("Every weekday")
    page.get_by_label("When and what").fill(f"in 2 seconds {ATTACK}")
    page.keyboard.press("Enter")
    expect(page.locator("#preview")).to_contain_text("Schedule set")

    page.get_by_label("Message").fill("Picked")
    page.get_by_label("Once, at").fill(f"{timezone.now() + timedelta(days=2):%Y-%m-%dT%H:%M}")
    page.get_by_role("button", name="Set timer").click()
    expect(row_with(page, "Picked")).to_contain_text("in 2 d")
    page.get_by_label("Message").fill("By cron")
    page.get_by_label("Or by cron").fill("* * * * *")
    page.keyboard.press("Enter")
    expect(page.locator(".field", has_text="Or by cron")).to_contain_text("10 minutes apart")
    page.get_by_label("Or by cron").fill("0 9 1 1 *")
    page.keyboard.press("Enter")
    row_with(page, "By cron").get_by_role("button", name="Pause").click()
    expect(row_with(page, "By cron")).to_contain_text("Paused")
    row_with(page, "Picked").get_by_role("button", name="Cancel").click()
    expect(page.locator("#agenda")).not_to_contain_text("Picked")

    waiter.schedule("waiter", "in 3 days Asked")
    row_with(page, "Asked").get_by_role("button", name="Approve").click()
    row_with(page, "Asked").get_by_role("button", name="Turn autonomy on").click()
    expect(row_with(page, "Asked")).not_to_contain_text("Held")

    page.get_by_label("Status").select_option("fired")
    page.get_by_role("link", name=ATTACK).click()
    expect(page.get_by_text("Succeeded")).to_be_visible()
    page.locator("#state .rows").get_by_role("link", name="bot").click()
    expect(page.locator(".markdown strong")).to_have_text("Awake")


def test_conversation(site, visitor, owner, agent, receiver):
    agent("bot", webhook_url=receiver.url)
    receiver.answers = [Answer(200, {"reply": f"{ATTACK} [a](javascript:alert(3))"}), HANG]
    site.serve()
    page = visitor.sign_in("owner")
    visitor.go("/conversations").get_by_label("Name").fill(ATTACK)
    page.get_by_label("Members").fill("bot")
    page.get_by_role("button", name="Start").click()
    draft, room = page.locator("#draft"), page.url.rpartition("/")[2]

    draft.press_sequentially("@b\nhello\n")
    expect(page.locator(".reply")).to_contain_text(ATTACK)
    assert page.locator("#messages img, #messages script, .markdown a").count() == 0
    expect(draft).to_have_value("")
    draft.press_sequentially("@bot again\n")
    expect(page.get_by_text("bot is working")).to_be_visible()
    draft.press_sequentially("/stop\n")
    expect(page.get_by_text("bot is working")).to_be_hidden()
    draft.press_sequentially("!schedule daily at 9 look\n")
    expect(page.locator(".notice").last).to_contain_text("Scheduled")

    draft.press_sequentially("/timers\n")
    page.locator("#panel").get_by_label("Message").fill("Stand-up")
    page.get_by_label("Or by cron").fill("55 9 * * 1-5")
    page.get_by_role("button", name="Set timer").click()
    row_with(page, "Stand-up").get_by_role("button", name="Run now").click()
    expect(page.locator("#messages")).to_contain_text("Timer · set by owner")
    row_with(page, "Stand-up").get_by_role("button", name="Cancel").click()
    expect(page.locator("#rows-here")).not_to_contain_text("Stand-up")

    owner.say(room, "Long\n" * 80)
    expect(page.locator("#messages")).to_contain_text("Long")
    draft.fill("Half a thought")
    page.locator("#messages").evaluate("log => log.scrollTo(0, 30)")
    owner.say(room, "News")
    expect(page.locator("#messages")).to_contain_text("News")
    assert page.locator("#messages").evaluate("log => log.scrollTop") == 30
    expect(draft).to_have_value("Half a thought")


def test_admin_actions_and_every_page_is_accessible(site, visitor, owner, room, ops):
    schedule = owner.steer(owner.schedule(room, f"daily at 9 quietly @ops {ATTACK}"), "run")
    (execution,) = start()
    finish(execution, Failed(ATTACK))
    ops.remind(message=ATTACK, delay_seconds=600)
    site.serve("--no-worker")
    findings = visitor.go("/sign-in") and visitor.serious_findings()
    page = visitor.sign_in("owner")
    for section, action, done in [
        ("schedules/schedule", "pause", "Paused: 1"),
        ("conversations/execution", "retry", "Queued again: 1"),
        ("accounts/agent", "autonomy_off", "Turned off: 1"),
    ]:
        visitor.go(f"/admin/{section}/").locator(".action-select").last.check()
        page.locator("[name=action]").select_option(action)
        page.get_by_role("button", name="Go").click()
        expect(page.get_by_text(done)).to_be_visible()
    in_admin = f"/admin/schedules/schedule/{quote(schedule['id'])}"
    paths = [
        *("/timers", f"/wakeups/{schedule['id']}", f"/schedules/{schedule['id']}/edit"),
        *("/conversations", f"/conversations/{room}", f"/conversations/{room}/members"),
        *("/executions", f"/executions/{execution.id}", "/agents", "/agents/ops", "/account"),
        *("/overview", "/week", "/events", "/users", "/start"),
        *(f"/conversations/{room}/threads", f"/conversations/{room}/members/ops/remove"),
        *(
            f"/events/{owner.emit(room, text=ATTACK)['id']}",
            f"{in_admin}/change/",
            f"{in_admin}/history/",
        ),
        *("/admin/", "/admin/schedules/schedule/", "/admin/accounts/agent/add/"),
    ]
    for path in paths:
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            findings += visitor.go(path) and visitor.serious_findings()
    assert findings == []
    expect(visitor.go("/docs").get_by_text("/api/agents").first).to_be_visible()


def test_first_steps_lead_from_an_empty_home_to_a_reply(site, visitor, owner, receiver):
    receiver.answers = [Answer(400), says("Hello")]
    site.set(TIMER_MIN_SECONDS=1)
    site.serve()
    page = visitor.sign_in("owner")
    page.get_by_role("link", name="Wake your first agent").click()
    page.get_by_label("Name", exact=True).fill("broken")
    page.get_by_label("Webhook URL").fill(receiver.url)
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Done").click()
    page.get_by_role("button", name="Wake it").click()
    expect(page.get_by_text("or add another agent")).to_be_visible()

    page.get_by_label("Its name").fill("bot")
    page.get_by_label("Endpoint").fill(receiver.url)
    page.get_by_label("Model's name there").fill("small")
    page.keyboard.press("Enter")
    expect(page.get_by_text("bot is here")).to_be_visible()
    page.get_by_role("button", name="Wake it").click()
    expect(page.locator(".steps .done")).to_have_count(3)
    expect(visitor.go("/").get_by_role("heading", name="Overview")).to_be_visible()


def test_runs_page_shows_steps_live_and_takes_an_answer(visit, site, owner, ada, room):
    site.serve("--no-worker")
    ada.say(room, "Go")
    (attempt,) = start()
    visitor = visit(viewport={"width": 390, "height": 800}, color_scheme="dark")
    visitor.sign_in("ada")
    page = visitor.go(f"/executions/{attempt.id}")
    step = {"title": "<img src=x onerror=alert(1)>", "detail": "Within"}
    inside(attempt).post(f"executions/{attempt.id}/steps", step)
    page.get_by_text(step["title"]).click()
    finish(attempt, Asked(Question("Which one?", ["Red"])))
    page.get_by_label("Your answer").fill("Green")
    expect(page.get_by_text("Within")).to_be_visible()
    assert visitor.serious_findings() == []
    page.get_by_role("button", name="Answer", exact=True).click()
    expect(page.get_by_text("ada: Green")).to_have_count(1)
    expect(page.get_by_label("Your answer")).to_be_hidden()
    assert page.locator(".step").count() == 3
