"""The verbs, and where each applies. REST, tools, chat, the console and the admin all use these."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from django.db import transaction
from django.db.models import Q

from wakeful.accounts.models import Agent
from wakeful.accounts.models.agent import is_away
from wakeful.api.inputs import Data, Input, Values
from wakeful.auth import rights
from wakeful.auth.callers import Caller
from wakeful.conversations.models import Execution
from wakeful.db import clock
from wakeful.errors import Conflict, Forbidden
from wakeful.wakeups import transitions
from wakeful.wakeups.models import BrokenRule, Cause, Ending, Pause, Status, Wakeup
from wakeful.wakeups.operations import approve, chains, steer, transfer
from wakeful.wakeups.operations.changes import Confirmation, lock
from wakeful.wakeups.operations.validation import check_is_open_to
from wakeful.wakeups.policy import policy_of
from wakeful.words import in_words, listed, sentences

STATES: dict[str, str] = {
    Status.AWAITING_APPROVAL: "is awaiting approval",
    Status.FIRED: "has fired",
    Status.FAILED: "has failed",
}

Test = Callable[[Wakeup], object]


@dataclass(frozen=True)
class Verb:
    label: str
    done: str
    operation: Callable[[Caller, Wakeup, Values, datetime], Confirmation]
    applies: Test
    fields: type[Input] = steer.NoteInput
    repeats: Test = lambda wakeup: False
    """True if the verb has already been applied, in which case repeating it succeeds."""
    is_useful: Test = lambda wakeup: True
    """Whether to offer the verb for a wake-up that it applies to."""
    is_for_people: bool = False
    sets_a_time: bool = False
    """If set, an agent that needs approval may not use the verb."""
    extends_chain: bool = False
    is_for_loops: bool = False
    """If set, an agent may use the verb on the loop that woke it, whoever set that loop."""

    def __call__(self, caller: Caller, wakeup: Wakeup, data: Data = None) -> Confirmation:
        """Check the caller's permission, lock the wake-up and apply the verb, atomically."""
        self.check_may(caller, wakeup)
        values = self.fields.read(data)
        if self.extends_chain:
            chains.check_depth(caller)
        with transaction.atomic():
            wakeup = lock(caller, wakeup)
            self.check_may(caller, wakeup)  # A hand-over may have come before the lock.
            if not (self.applies(wakeup) or self.repeats(wakeup)):
                raise refusal(caller, wakeup, self.done.lower())
            try:
                return self.operation(caller, wakeup, values, clock.now())
            except BrokenRule as error:
                raise Conflict(f"{error} Cancel it, and set another.") from None

    def headline(self, done: Confirmation, subject: str) -> str:
        """Return a line such as "Paused 'Tea'.", or "" if a guard stopped a manual run."""
        if self.operation is steer.run_now:
            return "" if done.notes else f"Ran {subject}."
        if self.operation is transfer.transfer and done.wakeup.offered_to:
            return f"Offered {subject}."
        wakeup = done.wakeup
        ends = wakeup.resume_at if self.operation is steer.pause else None
        ends = wakeup.extra_at if self.operation is steer.snooze else ends
        until = f" until {in_words(ends, wakeup.zone)}" if ends else ""
        return f"{self.done} {subject}{until}."

    def check_may(self, caller: Caller, wakeup: Wakeup) -> None:
        if self.is_for_people:
            caller.require(rights.DECIDE)
        heir = wakeup.offered_to
        if self.operation is approve.approve and heir and transfer.needs_consent(caller, heir):
            raise Forbidden(f"Only the person who is offered this {wakeup.kind} may accept it.")
        is_open = wakeup.ends_on_done if self.operation is steer.mark_done else not wakeup.locked
        if caller.loop_id == wakeup.id and self.is_for_loops and is_open:
            return
        policy = policy_of(wakeup)
        caller.require(
            policy.rights.cancel if self.operation is steer.cancel else policy.rights.steer
        )
        policy.check_may_change(caller, wakeup)
        is_about_a_pause = self.operation in (steer.pause, steer.resume)
        if not (is_about_a_pause and wakeup.pause in ("", Pause.BY_USER)):
            check_is_open_to(caller, wakeup)
        if self.sets_a_time:
            steer.check_needs_no_approval(caller, wakeup)

    def is_offered(self, caller: Caller, wakeup: Wakeup) -> bool:
        try:
            self.check_may(caller, wakeup)
        except Forbidden:
            return False
        return bool(self.applies(wakeup) and self.is_useful(wakeup))


def can(transition: Callable[..., transitions.Step]) -> Test:
    return lambda wakeup: wakeup.status in transitions.STARTS_FROM[transition]


def nags_next(wakeup: Wakeup) -> bool:
    return wakeup.extra_cause == Cause.NAG and wakeup.extra_at == wakeup.due_at


def has_a_time(wakeup: Wakeup) -> bool:
    return bool(wakeup.rule_at or wakeup.extra_at or wakeup.heard or not wakeup.listens)


def has_runs_left(wakeup: Wakeup) -> bool:
    """Return whether a wake-up that has fired still has queued runs to cancel.

    A one-time wake-up's run counts only if it was put off, or its agent is down or at a usage
    limit.
    """
    if wakeup.status not in (Status.FIRING, Status.FIRED):
        return False
    queued = Execution.objects.unfinished_of([wakeup.id]).filter(status=Execution.Status.QUEUED)
    is_out = Q(agent__in=Agent.objects.filter(is_away(clock.now())))
    return (queued if wakeup.recurring else queued.filter(~Q(put_off_for="") | is_out)).exists()


VERBS = {
    "approve": Verb(
        "Approve",
        "Approved",
        approve.approve,
        can(transitions.approve),
        approve.DecisionInput,
        is_for_people=True,
    ),
    "deny": Verb(
        "Deny",
        "Denied",
        approve.deny,
        can(transitions.reject),
        approve.DecisionInput,
        is_for_people=True,
    ),
    "resume": Verb(
        "Resume",
        "Resumed",
        steer.resume,
        lambda wakeup: can(transitions.resume)(wakeup) or wakeup.ending == Ending.UNDELIVERABLE,
        repeats=lambda wakeup: wakeup.status == Status.PENDING,
        sets_a_time=True,
    ),
    "run": Verb(
        "Run now",
        "Run",
        steer.run_now,
        lambda wakeup: (
            can(transitions.run_now)(wakeup)
            and (wakeup.is_active or wakeup.ending == Ending.NOT_POSTED)
        ),
        sets_a_time=True,
        extends_chain=True,
    ),
    "snooze": Verb(
        "Snooze",
        "Snoozed",
        steer.snooze,
        can(transitions.snooze),
        steer.SnoozeInput,
        is_useful=lambda wakeup: wakeup.last_message_id,
        sets_a_time=True,
        extends_chain=True,
    ),
    "postpone": Verb(
        "Postpone",
        "Postponed",
        steer.postpone,
        lambda wakeup: can(transitions.postpone)(wakeup) and has_a_time(wakeup),
        steer.PostponeInput,
        is_for_loops=True,
        sets_a_time=True,
    ),
    "skip": Verb(
        "Skip",
        "Skipped",
        steer.skip,
        lambda wakeup: (
            can(transitions.skip)(wakeup) and has_a_time(wakeup) and not nags_next(wakeup)
        ),
        repeats=lambda wakeup: wakeup.ending == Ending.SKIPPED,
    ),
    "pause": Verb(
        "Pause",
        "Paused",
        steer.pause,
        can(transitions.pause),
        steer.PauseInput,
        is_useful=lambda wakeup: wakeup.status != Status.PAUSED,
    ),
    "done": Verb(
        "Mark done",
        "Marked done",
        steer.mark_done,
        lambda wakeup: can(transitions.mark_done)(wakeup) and (wakeup.is_active or wakeup.is_loop),
        is_for_loops=True,
        repeats=lambda wakeup: not wakeup.is_active,
    ),
    "transfer": Verb(
        "Hand over",
        "Handed over",
        transfer.transfer,
        lambda wakeup: wakeup.is_active,
        transfer.TransferInput,
        is_useful=lambda wakeup: False,  # A hand-over has its own page, and no button.
        is_for_people=True,
    ),
    "cancel": Verb(
        "Cancel",
        "Cancelled",
        steer.cancel,
        lambda wakeup: wakeup.is_active or has_runs_left(wakeup),
        Input,
        repeats=lambda wakeup: wakeup.status == Status.CANCELLED,
    ),
}


def offered(caller: Caller, wakeup: Wakeup) -> list[str]:
    return [name for name, verb in VERBS.items() if verb.is_offered(caller, wakeup)]


def refusal(caller: Caller, wakeup: Wakeup, done: str) -> Conflict:
    """Build the error that says why a verb doesn't apply, and which verbs do."""
    state = STATES.get(wakeup.status, f"is {wakeup.status}")
    state = "is nagging" if wakeup.status == Status.PENDING and nags_next(wakeup) else state
    state = state if has_a_time(wakeup) or wakeup.pause else "only waits for events"
    said = [f"This {wakeup.kind} {state}, so it can't be {done}.", wakeup.reason]
    if others := offered(caller, wakeup):
        said.append(f"You can use {listed(others, 'or')}.")
    elif not wakeup.is_active:
        said.append(f"Set a new {wakeup.kind} instead.")
    if not wakeup.is_active and (run := Execution.objects.unfinished_of([wakeup.id]).first()):
        said.append(f"Its run {run} is {run.status}. {steer.how_to_cancel(run.id)}")
    return Conflict(sentences(*said))
