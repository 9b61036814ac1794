"""Whatever is done, in whatever order, each due time is accounted for and posted at most once."""

from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import time_machine
from django.db import transaction
from django.utils import timezone
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule
from hypothesis.stateful import run_state_machine_as_test as run_machine

from schedules.models import Schedule
from schedules.operations import create_schedule
from tests.support.clients import answer_all, fire
from wakeful.conversations.auth.callers import Caller
from wakeful.conversations.models import Message
from wakeful.errors import Conflict, Invalid
from wakeful.wakeups.operations.edit import edit as edit_schedule
from wakeful.wakeups.operations.verbs import VERBS

START = datetime(2027, 1, 13, 10, tzinfo=UTC)
STEPS = st.sampled_from([10, 15, 30])
OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "nag_seconds": st.just(420),
        "catch_up_seconds": st.just(0),
        "quiet_hours": st.just("10:40-11:25"),
        "quiet_mode": st.just("hold"),
        "overlap": st.just("allow"),
    },
)
WHICH = st.integers(0, 2)


class Model:
    """Which times a schedule owes, worked out minute by minute, apart from the engine."""

    def __init__(self, schedule, step):
        self.id, self.step, self.owed, self.posts_at_cancel = schedule.id, step, [], None

    @property
    def row(self):
        return Schedule.objects.get(pk=self.id)

    def posts(self):
        return list(Message.objects.filter(wakeup_id=self.id).values_list("id", flat=True))


class Wakeups(RuleBasedStateMachine):
    def __init__(self, caller, room, traveller):
        super().__init__()
        self.caller, self.room, self.traveller, self.models = caller, room, traveller, []
        self.savepoint = transaction.savepoint()
        traveller.move_to(START)

    def teardown(self):
        transaction.savepoint_rollback(self.savepoint)

    @initialize(step=STEPS, options=OPTIONS)
    def begin(self, step, options):
        self.create(step, options)

    @rule(step=STEPS, options=OPTIONS)
    def create(self, step, options):
        data = {"conversation": self.room, "text": "x", "cron": f"*/{step} * * * *", **options}
        self.models.append(Model(create_schedule(self.caller, data).wakeup, step))

    @rule(which=WHICH, step=STEPS)
    def edit(self, which, step):
        model = self.models[which % len(self.models)]
        with suppress(Conflict, Invalid):
            edit_schedule(self.caller, model.row, {"cron": f"*/{step} * * * *"})
            model.step = step

    @rule(which=WHICH, verb=st.sampled_from(["pause", "resume", "snooze", "run", "cancel"]))
    def steer(self, which, verb):
        model = self.models[which % len(self.models)]
        with suppress(Conflict):
            VERBS[verb](self.caller, model.row, None)
        if verb == "cancel" and model.posts_at_cancel is None:
            model.posts_at_cancel = model.posts()

    @rule(minutes=st.sampled_from([1, 5, 10, 15, 30, 95]), is_down=st.booleans())
    def pass_time(self, minutes, is_down):
        times = [timezone.now() + timedelta(minutes=n + 1) for n in range(minutes)]
        for model in self.models:
            if model.posts_at_cancel is None:
                model.owed += [time for time in times if time.minute % model.step == 0]
        self.traveller.move_to(times[-1])
        if not is_down:
            fire()

    @rule()
    def answer(self):
        answer_all()

    @invariant()
    def each_due_time_is_accounted_for_once(self):
        for model in self.models:
            row = model.row
            firings = list(row.firings.all())
            is_open = row.status != "cancelled" and row.rule_at
            settled = [time for time in model.owed if not is_open or time < row.rule_at]
            assert sum(f.count for f in firings if f.cause == "rule") == len(settled)
            posted = [firing for firing in firings if firing.outcome == "posted"]
            assert {f.due_at for f in posted if f.cause == "rule"} <= set(model.owed)
            assert Counter(f.message_id for f in posted) == Counter(model.posts())
            assert model.posts_at_cancel in (None, model.posts())
            assert not row.failures


def test_no_due_time_is_posted_twice_or_lost(ada, room):
    with time_machine.travel(START, tick=False) as traveller:
        run_machine(
            lambda: Wakeups(Caller(ada.principal), room, traveller),
            settings=settings(max_examples=25, stateful_step_count=25),
        )
