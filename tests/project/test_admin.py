import pytest
from django.contrib import admin
from django.urls import reverse

from tests.support.clients import confirmed, finish, start
from wakeful.accounts.models import Agent, Principal
from wakeful.conversations.models import Conversation
from wakeful.wakeups.models import Wakeup

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture
def operator(client, owner):
    client.force_login(owner.principal)
    return client


def url(model, page, *args):
    return reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_{page}", args=args)


def act(operator, section, action, *ids):
    data = {"action": action, "_selected_action": ids}
    return confirmed(operator, f"/admin/{section}/", data, follow=True).text


def test_index_lists_no_internal_table(operator):
    apps = operator.get("/admin/").context["app_list"]
    assert {model["object_name"] for app in apps for model in app["models"]} == {
        *("Reminder", "Timer", "Schedule", "Firing", "Precheck", "Downtime", "Source", "Event"),
        *("Agent", "Person", "Team", "ModelAlias", "Key", "AuditEntry", "Channel", "Notification"),
        *("Conversation", "Member", "Message", "Execution", "Worktree", "GeneralPause"),
        *("Bot", "AllowedChat", "Room", "User", "Delivery", "Failure"),
    }


def test_every_page_opens_and_shows_no_secret(clock, operator, owner, room):
    owner.post(
        "timers",
        {"conversation": room, "text": "x", "cron": "0 * * * *"},
        201,
        {"Idempotency-Key": "k"},
    )
    owner.remind("ops", delay_seconds=7200)
    clock.tick(hours=1)
    finish(*start())
    for model, section in admin.site._registry.items():
        pages = [url(model, "changelist"), url(model, "changelist") + "?q=x"]
        pages += [
            url(model, "change", admin.utils.quote(row.pk)) for row in model.objects.all()[:1]
        ]
        for page in pages:
            answer = operator.get(page)
            assert answer.status_code == 200, page
            assert "whsec_" not in answer.text
        may_add = section.has_add_permission(answer.wsgi_request)
        assert operator.get(url(model, "add")).status_code == (200 if may_add else 403)


def test_only_operators_get_in(client, ada):
    client.force_login(ada.principal)
    assert client.get("/admin/timers/timer/").status_code == 302


def test_nobody_schedules_a_function_to_run(operator):
    assert operator.get("/admin/django_q/schedule/add/").status_code == 404


def test_timer_is_added_and_cancelled_by_the_same_operations(operator, owner, room):
    form = {"conversation": room, "text": "Tea", "cron": "0,1 9 * * *"}
    assert "smallest gap" in operator.post("/admin/timers/timer/add/", form).text
    operator.post("/admin/timers/timer/add/", form | {"cron": "0 9 * * *"})
    [timer] = owner.get("timers")
    act(operator, "timers/timer", "cancel", timer["id"])
    assert owner.get(f"timers/{timer['id']}")["reason"] == "Cancelled by owner."


def test_each_kind_is_added_with_an_event_and_no_time(operator, owner, ops, room):
    forms = {
        "reminder": {"agent": "ops", "message": "Go"},
        "timer": {"conversation": room, "text": "Tea"},
        "schedule": {"conversation": room, "request_text": "@ops look"},
    }
    for kind, form in forms.items():
        operator.post(f"/admin/{kind}s/{kind}/add/", form | {"on_event": "CI", "match": "a=b"})
    added = Wakeup.objects.values_list("kind", "on_event", "match")
    assert sorted(added) == [(kind, "ci", {"a": "b"}) for kind in sorted(forms)]


def test_reminder_is_added_held_and_released(operator, owner, ops):
    pk = ops.principal.pk
    act(operator, "accounts/agent", "autonomy_off", pk)
    form = {"agent": "ops", "message": "Go", "delay_seconds": 60}
    assert (
        "autonomy is off" in operator.post("/admin/reminders/reminder/add/", form, follow=True).text
    )
    act(operator, "accounts/agent", "autonomy_on", pk)
    assert not ops.get("agents/ops/reminders")[0]["autonomy_hold"]


def test_agent_is_added_and_changed_but_never_given_a_command(operator, owner):
    form = {"name": "Bot", "capacity": 3, "timeout_seconds": 60, "max_attempts": 3, "command": "id"}
    operator.post("/admin/accounts/agent/add/", form)
    agent = Agent.objects.get(name="bot")
    operator.post(url(Agent, "change", agent.pk), form | {"builtin_tools": ["scheduler"]})
    agent.refresh_from_db()
    assert (agent.command, agent.builtin_tools, agent.home.name) == ([], ["scheduler"], "bot")


def test_people_conversations_and_members_are_added(operator, owner):
    operator.post("/admin/accounts/person/add/", {"name": "Bob", "timezone": "asia/tokyo"})
    operator.post("/admin/conversations/conversation/add/", {"name": "plans"})
    bob, plans = Principal.objects.get(name="bob"), owner.get("conversations/plans")["id"]
    operator.post("/admin/conversations/member/add/", {"conversation": plans, "principal": bob.pk})
    assert (bob.timezone, owner.get("conversations/plans")["members"]) == (
        "Asia/Tokyo",
        ["bob", "owner"],
    )


def test_conversation_is_erased_only_once_dissolved(clock, operator, owner, room):
    owner.timer(room, cron="0 * * * *")
    clock.tick(hours=1)
    assert "Dissolve the conversation" in act(operator, "conversations/conversation", "erase", room)
    for action in ("dissolve", "erase"):
        act(operator, "conversations/conversation", action, room)
    assert not Conversation.objects.filter(pk=room).exists()
    assert not Wakeup.objects.exists()


def test_plan_is_made_again_when_it_is_confirmed(operator, owner, ada, room):
    first = ada.timer(room, after_seconds=60)
    chosen = {"action": "remove", "_selected_action": ada.principal.pk}
    stamp = operator.post("/admin/accounts/person/", chosen).context["stamp"]
    later = ada.timer(room, after_seconds=60)
    again = operator.post("/admin/accounts/person/", chosen | {"plan": stamp}).text
    assert ("Nothing was done" in again, later["id"] in again) == (True, True)
    assert owner.again(first)["status"] == "pending"


def test_row_that_came_after_the_plan_is_left_alone(operator, owner, room):
    first = owner.timer(room, after_seconds=60)
    chosen = {"action": "cancel", "select_across": 1, "_selected_action": first["id"]}
    stamp = operator.post("/admin/timers/timer/", chosen).context["stamp"]
    later = owner.timer(room, after_seconds=60)
    operator.post("/admin/timers/timer/", chosen | {"plan": stamp, "rows": first["id"]})
    assert [owner.again(each)["status"] for each in (first, later)] == ["cancelled", "pending"]


def test_plan_of_an_erasure_counts_and_erases_nothing(operator, bot):
    bot.set("a"), bot.set("a")
    user = Conversation.objects.get(key="a")
    chosen = {"action": "erase", "_selected_action": user.pk}
    plan = operator.post("/admin/conversations/conversation/", chosen).text
    assert ("2 wake-ups, 0 messages and 0 runs" in plan, Wakeup.objects.count()) == (True, 2)


def test_repeated_action_claims_no_change(operator, owner, ops, room):
    timer = owner.timer(room, after_seconds=60)["id"]
    for section, action, id in (
        ("timers/timer", "pause", timer),
        ("timers/timer", "cancel", timer),
        ("accounts/agent", "autonomy_off", ops.principal.pk),
        ("accounts/agent", "remove", ops.principal.pk),
    ):
        assert 'class="success"' in act(operator, section, action, id)
        assert 'class="success"' not in act(operator, section, action, id)
    assert f"Timer {timer}: " in act(operator, "timers/timer", "resume", timer)


def test_each_kind_is_edited_with_its_history(operator, owner, ada, ops, bot, room):
    elsewhere = ada.post("conversations", {"name": "own"})["id"]
    timer, schedule = ada.timer(elsewhere, after_seconds=60), ada.schedule(room, "daily at 9 look")
    for wakeup in (timer, schedule, ops.remind(delay_seconds=60), bot.set("a")):
        kind, id = wakeup["kind"], wakeup["id"]
        base, field = (
            f"/admin/{kind}s/{kind}/{admin.utils.quote(id)}",
            "message" if kind == "reminder" else "text",
        )
        form = {field: "New", "request": "at 3pm", "timezone": "UTC", "initial-timezone": "UTC"}
        answer = operator.post(f"{base}/change/", form)
        assert answer.status_code == 302, answer.context["errors"]
        edited = Wakeup.objects.get(pk=id)
        assert (edited.text, edited.due_at.hour) == ("New", 15)
        act(operator, f"{kind}s/{kind}", "cancel", id)
        history = [what for _, _, what in operator.get(f"{base}/history/").context["history"]]
        assert sorted(each.split(".")[0] for each in history) == ["Cancelled", "Edited", "Set"]
        assert operator.post(f"{base}/change/", form).status_code == 403
    assert Wakeup.objects.get(pk=timer["id"]).requester_id == ada.principal.pk
    assert "Open it in the admin" in operator.get(f"/wakeups/{timer['id']}").text


def test_removed_persons_channels_go(owner, ada, wakeful):
    owner.post("channels", {"person": "ada", "url": "json://127.0.0.1:9"})
    wakeful("user", "remove", "ada")
    assert owner.get("channels") == []


def test_plans_name_the_followers_that_would_end(operator, owner, ada, room):
    leader = ada.schedule(room, "daily at 9 @ops build")
    follower = owner.schedule(room, text="@ops publish", after=leader["id"])
    for section, action, id in (
        ("schedules/schedule", "cancel", leader["id"]),
        ("accounts/person", "remove", ada.principal.pk),
    ):
        plan = operator.post(f"/admin/{section}/", {"action": action, "_selected_action": id})
        assert follower["id"] in plan.text
    assert owner.again(follower)["status"] == "pending"


def test_heirs_are_members_wherever_there_is_something_to_hand_over(
    operator, owner, ada, person, room
):
    def heirs():
        data = {"action": "remove", "_selected_action": ada.principal.pk}
        return [e.name for e in operator.post("/admin/accounts/person/", data).context["heirs"]]

    person("stranger"), person("bob")
    owner.post(f"conversations/{room}/members", {"name": "bob"})
    assert heirs() == []
    ada.schedule(room, "daily at 9 @ops build")
    assert sorted(heirs()) == ["bob", "owner"]
    other = owner.post("conversations", {"name": "other", "members": ["ada", "ops"]})
    ada.schedule(other["id"], "daily at 9 @ops build")
    assert heirs() == ["owner"]


def test_key_finds_no_other_users_rows(operator, bot):
    bot.user("user-4"), bot.set("user-40", message="Hello user-40")
    for section in ("reminders/reminder", "conversations/member", "conversations/conversation"):
        assert "user-40" not in operator.get(f"/admin/{section}/?q=user-4").text


def test_namesakes_have_their_own_histories(operator, person, wakeful):
    first = person("bob").principal
    wakeful("user", "remove", "bob")
    for each, count in ((person("bob").principal, 1), (first, 2)):
        page = operator.get(f"/admin/accounts/person/{each.pk}/history/")
        assert len(page.context["history"]) == count
