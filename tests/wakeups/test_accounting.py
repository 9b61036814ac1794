"""Every due time is accounted for, whatever the order of verbs, edits, events and departures.

The real dispatcher calls a webhook for the answers. For a longer search, set EXAMPLES.
"""

import os
from collections import Counter
from datetime import UTC, datetime, timedelta

import hypothesis
import pytest
import time_machine
from django import conf
from django.db import transaction
from django.utils import timezone
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from hypothesis.stateful import run_state_machine_as_test as run_machine

from tests.support.clients import answer_gates, fire, inside, path_of, take_gates
from tests.support.dispatching import ByHand, HeldAnswers
from tests.support.webhooks import HANG_UP, Answer, Receiver
from wakeful.conversations.models import Execution, Member, Message
from wakeful.events.models import Event
from wakeful.wakeups.models import Firing, Wakeup

START = datetime(2027, 1, 13, 10, tzinfo=UTC)
MINUTE = timedelta(minutes=1)
WHICH, WHO = st.integers(0, 2), st.sampled_from(["owner", "ada", "lead"])
CRONS = st.sampled_from([f"*/{step} * * * *" for step in (10, 15, 30)])
OPTIONS = {
    "nag_seconds": st.just(420),
    "quiet_hours": st.just("10:40-11:25"),
    "quiet_mode": st.sampled_from(["hold", "skip"]),
    "daily_budget_usd": st.sampled_from([1.0, 2.0]),
}
TRIGGERS = st.sampled_from(
    [
        {},
        {"on_event": "ci"},
        {"on_event": "ci", "debounce_seconds": 400, "max_runs": None},
        {"on_event": "ci", "cron": None, "at": None, "max_runs": 3},
        {"after": "first", "after_result": "any", "cron": None, "at": None},
        {"until_done": True, "max_runs": 3, "nag_seconds": None},
        {"back_to_back": True, "max_runs": 3, "cron": None, "at": None, "nag_seconds": None},
    ]
)
LOOPS = st.sampled_from(
    [
        {"until_done": True},
        {"until_done": True, "cron": None, "at": "2027-01-13T10:10:00Z"},
        {"back_to_back": True, "cron": None},
    ]
)
LOOP_VERBS = st.sampled_from([None, ("skip", {}), ("postpone", {"seconds": 120}), ("run", {})])
LOOP_EDITS = st.sampled_from([{}, {}, {"time": "*/15 * * * *"}, {"text": "@ops two"}])
MINUTES = st.sampled_from([1, 5, 10])
GOES_ON = [Answer(200, {"reply": "", "again_in_seconds": each}) for each in (1, 900, None)]
ASKS = Answer(200, {"ask": "Which?"})
ANSWERS = [
    *GOES_ON,
    Answer(200, {"reply": "Done", "cost_usd": 1}),
    Answer(200, {"reply": "", "done": True}),
    Answer(200, {"error": "It broke."}),
    Answer(200, {"error": "Later.", "retry_after_seconds": 400}),
    ASKS,
    Answer(503),
    HANG_UP,
]
EDITS = OPTIONS | {
    "text": st.sampled_from(["@ops one", "@ops two"]),
    "time": CRONS,
    "timezone": st.sampled_from(["UTC", "Europe/London"]),
}
EDITABLE = ("text", "mentions", "timezone", "rule_spec", *OPTIONS)
VERBS = st.sampled_from(
    [
        *((verb, {}) for verb in ("pause", "resume", "run", "snooze", "skip", "done", "cancel")),
        *(("postpone", {"seconds": seconds}) for seconds in (120, 2700)),
        ("pause", {"until": "2027-01-13T12:05:00Z"}),
        ("resume", {}),
    ]
)
EXAMPLES = int(os.environ.get("EXAMPLES", 5))


def times_of(row, end):
    """Compute the rule's times from its next one to just before `end`, without the engine."""
    step = int(row.rule_spec.split()[0].removeprefix("*/"))
    minutes = (row.rule_at + n * MINUTE for n in range(-((row.rule_at - end) // MINUTE)))
    return [time for time in minutes if time.minute % step == 0]


class Watched:
    """A wake-up, with its state after the last step."""

    def __init__(self, shown):
        self.id, self.path, self.kind = shown["id"], path_of(shown), shown["kind"]
        self.last, self.accounted, self.not_before = self.row, set(), None
        self.may_change, self.proposed = set(), set()

    @property
    def row(self):
        return Wakeup.objects.get(pk=self.id)

    def check_accounts(self, row, firings):
        last, now = self.last, timezone.now()
        newly = sum(f.count for f in firings if f.cause == "rule" and f.id not in self.accounted)
        self.accounted = {firing.id for firing in firings}
        was_open, is_open = (each.is_active and each.rule_at for each in (last, row))
        if not was_open:
            assert not newly
            assert not is_open or not row.recurring, "An ended series has started again."
        elif not row.recurring:
            assert newly <= (not is_open)
            assert (
                newly
                or is_open
                or row.takes_events
                or max(last.due_at, last.rule_at, self.not_before or now) > now
            )
        elif is_open and (row.rule_spec, row.timezone) == (last.rule_spec, last.timezone):
            assert row.rule_at >= last.rule_at
            assert newly == len(times_of(last, row.rule_at))
        elif not (is_open and row.rule_at == last.rule_at and not newly):
            assert newly == len(times_of(last, now + MINUTE)) or row.runs == row.most_runs

    def check_events_and_bounds(self, row, firings):
        matched = sum(self.id in each for each in Event.objects.values_list("matched", flat=True))
        fired = sum(firing.count for firing in firings if firing.cause == "event")
        assert matched == fired + sum(each["count"] for each in row.heard or ())
        assert row.is_active or not (row.heard or row.listens_until)
        runs = [f for f in firings if f.outcome == "posted" and f.cause in ("rule", "event")]
        assert len(runs) == row.runs <= (row.most_runs or row.runs)
        if row.takes_events and not row.recurring:  # An edit may give it a new time to wait for.
            assert len(runs) <= 1 + row.changes.filter(fields__has_key="fire_at").count()
        if row.is_loop and row.status == "pending":
            assert row.rule_at or row.extra_at or row.run_at, "A loop is stuck."

    def check_posts(self, row, firings):
        posted = [firing for firing in firings if firing.outcome == "posted"]
        messages = Message.objects.filter(wakeup_id=self.id).values_list("id", flat=True)
        assert Counter(firing.message_id for firing in posted) == Counter(messages)
        assert all(firing.due_at <= firing.fired_at + timedelta(seconds=1) for firing in posted)
        if row.last_message_id != self.last.last_message_id:
            assert self.last.status != "cancelled"
            assert Member.objects.filter(conversation=row.conversation, principal=row.author)
        if row.runs != self.last.runs:
            assert self.last.status != "paused" or row.status != "paused"
            assert timezone.now() >= (self.not_before or START) or row.takes_events or row.is_loop

    def check_fields(self, row):
        changed = {name for name in EDITABLE if getattr(row, name) != getattr(self.last, name)}
        assert changed <= self.may_change
        self.may_change = set()
        if row.status != "awaiting_approval":
            self.proposed = set()


class Machine(RuleBasedStateMachine):
    def __init__(self, clients, room, traveller, hook, agents):
        super().__init__()
        self.clients, self.room, self.traveller = dict(clients), room, traveller
        self.receiver, self.django_settings, self.owner = hook, conf.settings, clients["owner"]
        self.watched, self.gated, self.stopped = [], [], set()
        self.savepoint = transaction.savepoint()
        traveller.move_to(START)
        self.dispatcher, self.answers = ByHand(), HeldAnswers()
        self.calls, agents.answers = self.dispatcher.calls, [self.answers]

    def teardown(self):
        self.dispatcher.close()
        self.answers.hang_up()
        transaction.savepoint_rollback(self.savepoint)

    def ask(self, who, method, path, body=None):
        """Return a request's answer, or None for a refusal, which must have changed nothing."""
        before = list(Wakeup.objects.values()), Firing.objects.count()
        answer = self.clients[who].send(method, path, body)
        assert answer.status_code < 500
        if answer.status_code < 300:
            return answer.json() if answer.content else {}
        assert (list(Wakeup.objects.values()), Firing.objects.count()) == before
        return None

    def pick(self, which):
        return self.watched[which % len(self.watched)]

    def step(self):
        before = set(self.calls)
        asking = {run.id for run in Execution.objects.asking(timezone.now())}
        self.dispatcher.step()
        started = {attempt.id for call, attempt in self.calls.items() if call not in before}
        begun = {run.id for run in Execution.objects.filter(questions__isnull=False)}
        assert (started - begun).isdisjoint(self.stopped), (
            "A run has started after a cancel or a pause."
        )
        assert started.isdisjoint(asking), "A run has started while its question was open."

    def give(self, answer):
        """Answer the oldest call of a wake-up, and have the dispatcher settle it."""
        if call := next((call for call, run in self.calls.items() if run.wakeup_id), None):
            self.answers.give(self.calls[call], answer)
            call.result(timeout=30)
        self.step()

    def try_edit(self, which, who, changes):
        one, body = self.pick(which), dict(changes)
        before, is_reminder = one.row, one.kind == "reminder"
        if cron := body.pop("time", None):
            at = {"fire_at" if is_reminder else "at": (timezone.now() + 25 * MINUTE).isoformat()}
            body |= {"cron": cron} if before.recurring else at
        if is_reminder and "text" in body:
            body["message"] = body.pop("text")
        if self.ask(who, "PATCH", one.path, body) is None:
            return
        named, after = {"rule_spec" if name == "time" else name for name in changes}, one.row
        is_new = before.status == "awaiting_approval" and not one.proposed
        if who == "lead" and after.status == "awaiting_approval" and not is_new:
            one.proposed |= named
            return
        one.may_change = named
        assert all(getattr(after, name) == changes[name] for name in named - {"rule_spec"})
        if (after.rule_spec, after.timezone) == (before.rule_spec, before.timezone):
            assert after.rule_at == before.rule_at or before.rule_at <= timezone.now()
        elif not after.recurring:
            one.not_before = None

    def try_verb(self, which, who, verb):
        one, (name, body) = self.pick(which), verb
        runs = Execution.objects.filter(wakeup_id=one.id, finished_at=None)
        unfinished = set(runs.values_list("id", flat=True))
        if not (shown := self.ask(who, "POST", f"{one.path}/{name}", body)):
            return
        if name in ("cancel", "pause"):
            self.stopped |= unfinished
        if name == "postpone":
            one.not_before = datetime.fromisoformat(shown["fire_at"])
            assert one.not_before > one.last.due_at

    def let_pass(self, minutes, is_down=False):
        self.traveller.shift(minutes * MINUTE)
        if not is_down:
            fire()
            assert not Wakeup.objects.all().due(timezone.now())

    @invariant()
    def all_is_accounted_for(self):
        for one in self.watched:
            row = one.row
            firings = list(row.firings.all())
            if not (row.is_loop or row.has_no_times or one.last.has_no_times):
                one.check_accounts(row, firings)
            one.check_events_and_bounds(row, firings)
            one.check_posts(row, firings)
            one.check_fields(row)
            assert not row.failures, row.reason
            assert not (row.is_active and row.conversation.dissolved_at)
            one.last = row
        assert not Execution.objects.filter(error__contains="set aside").exists()
        for run in Execution.objects.filter(questions__isnull=False):
            assert [bool(each.by) for each in run.asked[:-1]].count(False) == 0
            is_cancelled = Wakeup.objects.get(pk=run.wakeup_id).status == "cancelled"
            assert not (run.question and is_cancelled) or run.last_attempt
        running = Execution.objects.filter(status="running")
        assert {*running.values_list("id", flat=True)} <= {each.id for each in self.calls.values()}
        lanes = list(running.values_list("agent", "conversation", "thread_id"))
        assert len(lanes) == len(set(lanes))


class Loops(Machine):
    """One loop, so that its agent's answers often meet a skip, a postponement or an edit."""

    @initialize(loop=LOOPS)
    def begin(self, loop):
        self.django_settings.WAKEFUL_HOOK_FIRED = []
        shown = self.owner.schedule(self.room, **{"cron": "*/10 * * * *", "max_runs": 50} | loop)
        self.watched.append(Watched(shown))
        self.let_pass(10), self.step()

    @rule(
        verb=LOOP_VERBS,
        changes=LOOP_EDITS,
        answer=st.sampled_from(GOES_ON),
        minutes=MINUTES,
        asks=st.booleans(),
    )
    def go_round(self, verb, changes, answer, minutes, asks):
        """Let a person step in while the run works or asks, then end the run and let time pass."""
        if asks:
            self.give(ASKS), self.let_pass(minutes), self.all_is_accounted_for()
        if verb:
            self.try_verb(0, "ada", verb)
        if changes:
            self.try_edit(0, "ada", changes)
        for run in Execution.objects.asking(timezone.now()):
            body = {"question": run.question.id, "text": "Red"}
            assert self.ask("ada", "POST", f"executions/{run.id}/answer", body)
            self.step()
        self.give(answer)
        self.let_pass(minutes), self.step()


class Wakeups(Machine):
    @initialize(
        has_gate=st.booleans(),
        mode=st.sampled_from(["manual", "auto_allow"]),
        cron=CRONS,
        trigger=TRIGGERS.filter(lambda trigger: "after" not in trigger),
    )
    def begin(self, has_gate, mode, cron, trigger):
        self.django_settings.WAKEFUL_HOOK_FIRED = [self.receiver.url] if has_gate else []
        self.django_settings.WAKEFUL_PERMISSION_MODE = mode
        self.django_settings.WAKEFUL_APPROVAL_SECONDS = 3000
        self.owner.say(self.room, "Stand by")
        self.step()
        self.clients["lead"] = inside(
            *self.calls.values()
        )  # Its run stays open, so it works in the room.
        self.create("ada", "schedules", cron, {"name": "first"}, trigger)

    @precondition(lambda self: len(self.watched) < 3)
    @rule(
        who=WHO,
        kind=st.sampled_from(["schedules", "timers", "agents/lead/reminders"]),
        cron=st.none() | CRONS,
        options=st.fixed_dictionaries({}, optional=OPTIONS),
        trigger=TRIGGERS,
    )
    def create(self, who, kind, cron, options, trigger):
        at = (timezone.now() + 20 * MINUTE).isoformat()
        body = {"conversation": self.room, "text": "@ops one", "overlap": "allow"}
        body |= {"cron": cron} if cron else {"at": at}
        if "reminders" in kind:
            who, body = "lead", {"message": "one", "fire_at": at}
        if shown := self.ask(who, "POST", kind, body | options | trigger):
            self.watched.append(Watched(shown))

    @rule(which=WHICH, verb=st.sampled_from(["approve", "deny"]))
    def decide(self, which, verb):
        one = self.pick(which)
        if self.ask("owner", "POST", f"{one.path}/{verb}") and verb == "approve":
            one.may_change = one.proposed
            one.not_before = None if "rule_spec" in one.proposed else one.not_before

    @rule(who=WHO, count=st.integers(1, 3))
    def emit(self, who, count):
        for _ in range(count):
            self.ask(who, "POST", "events", {"conversation": self.room, "name": "ci"})

    @rule(which=WHICH, who=WHO, changes=st.fixed_dictionaries({}, optional=EDITS))
    def edit(self, which, who, changes):
        self.try_edit(which, who, changes)

    @rule(which=WHICH, who=WHO, verb=VERBS)
    def steer(self, which, who, verb):
        self.try_verb(which, who, verb)

    @rule(minutes=st.sampled_from([1, 5, 10, 15, 30, 95]), is_down=st.booleans())
    def pass_time(self, minutes, is_down):
        self.let_pass(minutes, is_down)

    @rule()
    def dispatch(self):
        self.step()

    @rule(answer=st.sampled_from(ANSWERS))
    def answer(self, answer):
        self.give(answer)

    @precondition(lambda self: Execution.objects.filter(questions__isnull=False).exists())
    @rule(who=WHO)
    def answer_a_question(self, who):
        run = Execution.objects.filter(questions__isnull=False).first()
        body = {"question": run.asked[-1].id, "text": "Red"}
        if self.ask(who, "POST", f"executions/{run.id}/answer", body):
            assert (who != "lead", bool(run.question)) == (True, True)
            assert not self.ask("owner", "POST", f"executions/{run.id}/answer", body)

    @rule()
    def take_gates(self):
        self.gated += take_gates()

    @precondition(lambda self: self.gated)
    @rule(answer=st.sampled_from([Answer(204, b""), Answer(200, {"suppress": True}), Answer(500)]))
    def answer_gates(self, answer):
        self.receiver.answers = [answer]
        answer_gates([self.gated.pop(0)])

    @precondition(lambda self: Execution.objects.exclude(wakeup_id=None).exists())
    @rule(verb=st.sampled_from(["retry", "cancel"]))
    def control_run(self, verb):
        run = Execution.objects.exclude(wakeup_id=None).first()
        if self.ask("owner", "POST", f"executions/{run.id}/{verb}") and verb == "retry":
            assert Wakeup.objects.get(pk=run.wakeup_id).status != "cancelled"
            self.stopped.discard(run.id)

    @rule(name=st.sampled_from(["lead", "ops"]), is_on=st.booleans())
    def switch_autonomy(self, name, is_on):
        self.ask("owner", "PATCH", f"agents/{name}", {"autonomy": is_on})

    @precondition(lambda self: timezone.now() > START + 60 * MINUTE)
    @rule(
        path=st.sampled_from(["{}/members/ada", "{}/members/ops", "{}/members/lead", "ops", "{}"])
    )
    def remove(self, path):
        path = f"agents/{path}" if path == "ops" else f"conversations/{path.format(self.room)}"
        self.ask("owner", "DELETE", path)


@pytest.mark.parametrize(
    ("machine", "examples", "steps"), [(Wakeups, EXAMPLES, 40), (Loops, 3 * EXAMPLES, 10)]
)
def test_verbs_do_what_they_say_in_any_order(
    owner, ada, room, receiver, settings, machine, examples, steps
):
    settings.WAKEFUL_RATE_LIMIT = 0  # The fixture also undoes the settings that a machine makes.
    clients = {"owner": owner, "ada": ada}
    search = hypothesis.settings(max_examples=examples, stateful_step_count=steps)
    owner.patch("agents/lead", {"builtin_tools": ["task_collaboration", "scheduler"]})
    with Receiver() as agents, time_machine.travel(START, tick=False) as traveller:
        for name in ("lead", "ops"):
            owner.patch(f"agents/{name}", {"webhook_url": agents.url, "timeout_seconds": 604_800})
        run_machine(lambda: machine(clients, room, traveller, receiver, agents), settings=search)
