"""What is declared in one place agrees with what is stored or queried in another."""

from inspect import isfunction
from itertools import product

from django.utils import timezone

from reminders import queries as reminder_queries
from tests.support.clients import start
from wakeful.accounts import queries as account_queries
from wakeful.accounts.models import Agent, Key
from wakeful.auth import queries as auth_queries
from wakeful.bridges import queries as bridge_queries
from wakeful.bridges.base import SERVICES
from wakeful.bridges.models import Relay
from wakeful.bridges.rooms import open_private
from wakeful.conversations import queries as conversation_queries
from wakeful.conversations.models import Execution, Message
from wakeful.events import queries as event_queries
from wakeful.events.sources import add_source
from wakeful.notifications import queries as notification_queries
from wakeful.runs import queries as run_queries
from wakeful.wakeups import queries
from wakeful.wakeups.models import Heartbeat, LeaderEnding, Progress, Wakeup
from wakeful.wakeups.models.progress_columns import ProgressColumns
from wakeful.wakeups.options import OPTIONS
from wakeful.wakeups.policy import POLICIES


def test_progress_has_a_column_for_each_field():
    assert {field.name for field in ProgressColumns._meta.fields} == {*Progress._fields, "look_at"}


def test_each_option_is_taken_shown_and_on_the_form(as_, owner, lead):
    wakeups = [
        lead.remind(delay_seconds=60),
        owner.timer("lead", after_seconds=60),
        owner.schedule("lead", "daily at 9 look"),
    ]
    for shown, option in product(wakeups, OPTIONS):
        is_taken = option.name in POLICIES[shown["kind"]].changes().fields
        assert is_taken == (shown["kind"] in option.kinds)
        assert option.name in shown or not is_taken
    for shown in wakeups:
        kind = shown["kind"]
        for path in (f"/{kind}s/{shown['id']}/edit", f"/admin/{kind}s/{kind}/add/"):
            page = as_(owner).get(path).text
            offered = {o.name for o in OPTIONS if f'name="{o.name}"' in page}
            assert offered == {o.name for o in OPTIONS if kind in o.kinds} - {"locked"}


def is_compiled(value):
    return isfunction(value) and hasattr(value, "__wrapped__")


def test_compiled_queries_give_what_the_orm_gives(clock, owner, ada, ops, room, settings):
    settings.WAKEFUL_HOOK_FIRED = ["true"]
    owner.post("channels", {"person": "ada", "url": "json://127.0.0.1:9"})
    ada.timer(room, cron="*/10 * * * *", unless_reply=["owner"])
    leader = ada.schedule(room, cron="*/20 * * * *")
    ada.schedule(room, after=leader["id"])
    ada.schedule(room, on_event="ci", match={"result": "red"}, name="red", daily_budget_usd=1)
    ada.say(room, "@ops hello")
    clock.tick(minutes=20)
    start()
    ada.say(room, "@ops again"), ada.timer(room, after_seconds=60)
    clock.skip(minutes=10)
    LeaderEnding.objects.create(wakeup_id=leader["id"])
    now, (wakeups, runs, messages) = (
        timezone.now(),
        (
            list(model.objects.values_list("id", flat=True))
            for model in (Wakeup, Execution, Message)
        ),
    )
    agent, last = Execution.objects.first().agent_id, Message.objects.order_by("id").last().id
    answered = Execution.objects.running().filter(agent=agent).last()
    Execution.objects.filter(pk=answered.pk).update(
        status="succeeded", finished_at=now, look_at=None, session="session", wakeup_id=leader["id"]
    )
    ada.say(room, "@ops ask")
    asking = {"put_off_for": "person", "look_at": now.replace(year=2030), "wakeup_id": leader["id"]}
    Execution.objects.filter(pk=Execution.objects.latest("id").pk).update(**asking)
    source, _ = add_source({"name": "github", "kind": "github", "join": [room]})
    event = ada.post("events", {"conversation": room, "name": "other"}, 202)
    ops.post("agents/ops/tokens", {"key": "u1"})
    reminder = ops.remind(delay_seconds=60)
    private = open_private(SERVICES["slack"], "D1", ada.principal)
    Relay.objects.create(room=private, conversation_id=room, until=now.replace(year=2030))
    Heartbeat.objects.create(name="host", seen_at=now)
    ada.post("pause", {"conversation": room}, 200)
    Agent.objects.filter(pk=agent).update(down_since=now, alerted=[])
    calls = {
        conversation_queries._pauses_beyond: ([now], {}),
        account_queries._key_with: ([Key.objects.first().digest], {}),
        account_queries._agents: ([[agent]], {}),
        account_queries.lock_active: ([[agent]], {}),
        queries._seen_after: ([now.replace(hour=0)], {}),
        queries.active_in: ([[room], "timer"], {}),
        conversation_queries._lock_conversation: ([room], {}),
        conversation_queries._conversation_of: ([agent, room], {}),
        conversation_queries.last_costs: ([agent], {"limit": 5}),
        auth_queries._deepest_run: (
            [Execution.objects.running().first().agent_id, room, ""],
            {"is_confined": True, "in_session": False},
        ),
        bridge_queries.relays: ([now], {}),
        queries._with_texts: ([[room], ["Tea"]], {}),
        queries.names_in: ([[room]], {}),
        reminder_queries.counts_in: ([[reminder["conversation"]], now], {}),
        reminder_queries.counts_outside_keyed: ([ops.principal.pk, now], {}),
        conversation_queries.lock_open: ([[room]], {}),
        queries.taken: ([wakeups], {}),
        conversation_queries._keyed: ([ops.principal.pk, ["u1"]], {}),
        conversation_queries.last_rounds: ([[room]], {}),
        queries.due_beyond: ([now], {"count": 1}),
        queries.awaiting_replies: ([[room]], {}),
        queries.listening_for: (["ci", [room]], {}),
        queries.followed: ([wakeups], {}),
        queries.first_leader_ending: ([], {}),
        queries._next_look: ([], {}),
        queries.unanswered: ([messages, wakeups], {}),
        queries._claim_due: ([now], {"limit": 5}),
        queries._claim_single_times: ([now], {"limit": 5}),
        queries._claim_gated: ([], {"limit": 5}),
        queries._lock_affected: ([wakeups, wakeups[:1]], {}),
        conversation_queries.members_of: ([{room}], {}),
        notification_queries.channels: ([], {}),
        event_queries._source_with: ([source.digest], {}),
        event_queries.joined_by: ([source.pk], {}),
        event_queries.names_and_bodies: ([[event["id"]]], {"largest": 100}),
        conversation_queries._last_message: ([], {}),
        run_queries.attempts: ([runs], {}),
        run_queries.replies_to: ([[answered.message_id]], {}),
        run_queries.running_since: ([[Execution.objects.running().first().agent_id]], {}),
        run_queries._next_looks: ([now], {}),
        run_queries.absent_or_alerted: ([now], {}),
        run_queries._lock_agents: ([[agent]], {}),
        run_queries._lock_troubled: ([[agent], [agent]], {}),
        run_queries._lock_unheld: ([runs], {}),
        run_queries._lock_states: ([runs], {}),
        run_queries._restricted_wakeups: ([wakeups], {}),
        run_queries._messages: ([messages], {}),
        run_queries._principals: ([[agent]], {}),
        account_queries._owner: ([], {}),
        conversation_queries._home_of: ([agent], {}),
    }
    history = {"limit": 5, "place": "room", "with_replies": True}
    for_each = {
        run_queries.said_before: ([room, "", last, ""], history | {"is_a_check": True}),
        run_queries.head_of_queue: ([agent], {"limit": 5, "only_repeats": False}),
        run_queries.first_of_each_lane: ([agent], {"limit": 5, "only_repeats": False}),
        run_queries.last_turn: ([room, "session", "exe_z"], {}),
        run_queries.notes_before: ([room, leader["id"], answered.agent_id, "exe_z"], {}),
    }
    for query, (values, shape) in for_each.items():
        rows = list(query.__wrapped__(*values, **shape))
        assert rows, query
        nothing = [0 if isinstance(each, int) else "none" for each in values]
        assert query([values, nothing, values], **shape) == [rows, [], rows]
    modules = (auth_queries, queries, conversation_queries, run_queries, notification_queries)
    modules += (account_queries, bridge_queries, event_queries, reminder_queries)
    compiled = {each for m in modules for each in vars(m).values() if is_compiled(each)}
    assert calls.keys() | for_each.keys() == compiled
    for query, (values, shape) in calls.items():
        rows = [tuple(row) for row in query(*values, **shape)]
        assert rows, query
        assert sorted(map(repr, rows)) == sorted(map(repr, query.__wrapped__(*values, **shape)))
