import pytest
from django.apps import apps
from django.contrib import admin
from django.urls import reverse

from tests.support.clients import finish, start
from wakeful.accounts.models import Agent, Principal
from wakeful.conversations.models import Conversation, ExecutionStep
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
    return operator.post(f"/admin/{section}/", data, follow=True).text


def test_every_model_has_a_section():
    ours = [
        model for model in apps.get_models() if not model.__module__.startswith(("django", "axes"))
    ]
    shown_elsewhere = {Wakeup, ExecutionStep}
    assert {model for model in ours if not admin.site.is_registered(model)} == shown_elsewhere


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
    assert operator.get("/admin/django_q/schedule/add/").status_code == 403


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
    assert "Dissolve it first" in act(operator, "conversations/conversation", "erase", room)
    for action in ("dissolve", "erase"):
        act(operator, "conversations/conversation", action, room)
    assert not Conversation.objects.filter(pk=room).exists()
    assert not Wakeup.objects.exists()
