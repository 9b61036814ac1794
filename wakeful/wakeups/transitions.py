"""The state machine: every change to a wake-up's progress, and nothing else.

A transition names the statuses that it starts from, and returns a Step: the new progress, a firing
for each due time that it leaves behind, and what is to be posted. Transitions are pure;
`firing/record.py` writes their steps.
"""

from collections.abc import Callable, Collection, Sequence
from copy import copy
from datetime import datetime, timedelta
from functools import wraps
from typing import Concatenate, NamedTuple, ParamSpec

from django.conf import settings

from wakeful.conversations.chat.posting import Post, Severity
from wakeful.conversations.models import Execution
from wakeful.events.models import Event
from wakeful.runners.outcomes import Reply
from wakeful.timing.rules import END_OF_CALENDAR
from wakeful.tools.registry import narrowed
from wakeful.wakeups import due_times
from wakeful.wakeups.due_times import ON_TIME_SECONDS, DueTime, Outcome
from wakeful.wakeups.models import (
    ACTIVE,
    AGENTS,
    LIFTED_BY,
    Cause,
    Change,
    Ending,
    Firing,
    Heard,
    Hold,
    Pause,
    Progress,
    Proposal,
    Status,
    Wakeup,
)
from wakeful.wakeups.models.states import reason_for
from wakeful.wakeups.notices import alert, closing_notices, ending_notice, last_notices, remark
from wakeful.wakeups.policy import policy_of
from wakeful.words import counted

P = ParamSpec("P")

AWAITING, PENDING, PAUSED = ACTIVE
FIRING, FIRED, CANCELLED, FAILED = Status.FIRING, Status.FIRED, Status.CANCELLED, Status.FAILED
NEW = ""

HOLD_RECHECK = timedelta(hours=6)
"""A safety net for a hold with no end of its own. Whatever lifts the hold releases it at once."""
MOST_HEARD = 100
"""Events that wait as firings of their own. Further ones join the last."""
LONGEST_FLURRY = 10
"""In debounces, so that events that never stop still cause a firing."""
LONGEST_AGAIN_SECONDS = 366 * 86_400


class Step(NamedTuple):
    wakeup: Wakeup
    """With its progress as it was before the step."""
    progress: Progress
    firings: Sequence[Firing] = ()
    posts: Sequence[Post] = ()
    changes: Sequence[Change] = ()

    @property
    def result(self) -> Wakeup:
        """A copy of the wake-up, as it is after the step."""
        moved = copy(self.wakeup)
        moved.adopt(self.progress)
        return moved

    @property
    def stops_runs(self) -> bool:
        """After a cancel, a pause or a `done`, no queued run may start."""
        new = self.progress
        is_stopped = new.status in (CANCELLED, PAUSED) or new.ending == Ending.DONE
        return is_stopped and new.status != self.wakeup.status

    @property
    def is_idle(self) -> bool:
        does_more = self.firings or self.posts or self.changes
        return self.progress == self.wakeup.progress and not does_more

    def then(
        self,
        transition: "Callable[Concatenate[Wakeup, P], Step]",
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> "Step":
        """This step and the next, as one."""
        _, progress, firings, posts, changes = transition(self.result, *args, **kwargs)
        both = [*self.firings, *firings], [*self.posts, *posts], [*self.changes, *changes]
        return Step(self.wakeup, progress, *both)

    def saying(self, *posts: Post) -> "Step":
        return self._replace(posts=[*self.posts, *posts])


Transition = Callable[Concatenate[Wakeup, P], Step]

STARTS_FROM: dict[Callable[..., Step], tuple[str, ...]] = {}


class IllegalTransition(Exception):
    """A bug. Operations refuse with a reason before they get this far."""


def starts_from(*statuses: str) -> Callable[[Transition[P]], Transition[P]]:
    def declare(transition: Transition[P]) -> Transition[P]:
        @wraps(transition)
        def checked(wakeup: Wakeup, /, *args: P.args, **kwargs: P.kwargs) -> Step:
            if wakeup.status not in statuses:
                raise IllegalTransition(f"{transition.__name__} from {wakeup.status}: {wakeup}")
            return transition(wakeup, *args, **kwargs)

        STARTS_FROM[checked] = statuses
        return checked

    return declare


# --- Creating, approving and editing


@starts_from(NEW)
def start(wakeup: Wakeup, first: datetime) -> Step:
    """Of one that only events make due, `first` is only what it shows as its time."""
    rule_at = None if wakeup.has_no_times and not wakeup.back_to_back else first
    progress = wakeup.progress._replace(status=PENDING, rule_at=rule_at, due_at=first)
    return Step(wakeup, _reschedule(wakeup, _listening(wakeup, progress)))


@starts_from(*ACTIVE)
def await_approval(wakeup: Wakeup, proposal: Proposal | None, now: datetime) -> Step:
    deadline = now + timedelta(seconds=settings.WAKEFUL_APPROVAL_SECONDS)
    progress = _not_waiting(wakeup.progress)._replace(
        status=AWAITING, approve_by=deadline, proposal=proposal, run_at=None
    )
    return Step(
        wakeup, progress, due_times.waiting_run(wakeup, "before an edit was proposed.", now)
    )


@starts_from(AWAITING)
def amend_proposal(wakeup: Wakeup, proposal: Proposal) -> Step:
    return Step(wakeup, wakeup.progress._replace(proposal=proposal))


@starts_from(AWAITING)
def hand_over(wakeup: Wakeup, doubt: str) -> Step:
    """The reviewer leaves the decision to a person."""
    return Step(wakeup, wakeup.progress._replace(detail=wakeup.detail if wakeup.pause else doubt))


@starts_from(AWAITING)
def approve(wakeup: Wakeup, now: datetime) -> Step:
    """A time that passed during the wait fires late."""
    return Step(wakeup, _excused(_decided(wakeup), now))


@starts_from(AWAITING)
def reject(wakeup: Wakeup, ending: Ending, detail: str, now: datetime) -> Step:
    """A proposed edit is dropped, and the wake-up goes on. A new wake-up ends."""
    if not wakeup.proposal:
        return end(wakeup, ending, detail, now)
    progress = _decided(wakeup) if wakeup.recurring else _excused(_decided(wakeup), now)
    news = f"stays as it was, without the proposed edit. {reason_for(ending, detail)}"
    return Step(wakeup, progress, posts=[remark(wakeup, news, now)])


@starts_from(*ACTIVE)
def edit(wakeup: Wakeup, edited: Wakeup, changed: Collection[str], now: datetime) -> Step:
    """An edit that leaves the rule alone. Times that were lost to downtime are not replayed."""
    step = Step(wakeup, wakeup.progress)
    if _is_neglected(wakeup, now):
        step = _skip_repeats(edited, now, "before it was edited.", now)
    progress = _lifted(edited, step.progress, changed, now)
    progress = _listening(edited, progress) if wakeup.rule_at or wakeup.listens else progress
    # The gates are asked again, since they were shown the old text.
    progress = _with_due_at(edited, progress._replace(gated=False, gate_until=None))
    return Step(edited, _forgetting_old_check(progress, changed), step.firings)


@starts_from(*ACTIVE)
def retime(
    wakeup: Wakeup, edited: Wakeup, first: datetime | None, changed: Collection[str], now: datetime
) -> Step:
    """An edit that gives the rule a new next time."""
    step = _skip_repeats(wakeup, now, "before it was edited.", now, even_if_waiting=True)
    later = wakeup.postponed_to if wakeup.recurring else None
    progress = step.progress._replace(
        rule_at=first,
        postponed_to=later if later and first and later > first else None,
        excused_until=None,
    )
    progress = _listening(edited, progress)
    firings = list(step.firings)
    if not (wakeup.recurring or wakeup.rule_at):  # The new time replaces its snooze or its nag.
        firings += due_times.overdue_extra(wakeup, "before it was edited.", now)
        progress = progress._replace(extra_at=None)
    return Step(edited, _forgetting_old_check(_reschedule(edited, progress), changed), firings)


@starts_from(*ACTIVE)
def shift(
    wakeup: Wakeup, edited: Wakeup, moved: datetime, changed: Collection[str], now: datetime
) -> Step:
    """An edit that gives it another offset. Its next time is the same time of its rule."""
    later = wakeup.postponed_to
    progress = wakeup.progress._replace(rule_at=moved, postponed_to=later and max(later, moved))
    progress = _excused(progress, now) if moved < now <= (wakeup.rule_at or now) else progress
    progress = _listening(edited, _lifted(edited, progress, changed, now))
    return Step(edited, _forgetting_old_check(_reschedule(edited, progress), changed))


# --- Steering


@starts_from(PENDING, PAUSED)
def pause(wakeup: Wakeup, detail: str, until: datetime | None, now: datetime) -> Step:
    return _paused(wakeup, Pause.BY_HAND, detail, now, until)


@starts_from(*ACTIVE)
def lose_agent(wakeup: Wakeup, name: str, now: datetime) -> Step:
    """Pause it, or it would fire at nobody, or at a new agent of the same name."""
    step = _paused(wakeup, Pause.AGENT_LEFT, name, now)
    news = f"is paused. {step.progress.reason} Edit whom it mentions, then `!resume {wakeup.id}`."
    change = Change(wakeup=wakeup, action="paused", note=step.progress.reason, at=now)
    return step._replace(posts=[alert(wakeup, news, now)], changes=[change])


@starts_from(PAUSED)
def resume(wakeup: Wakeup, now: datetime) -> Step:
    """Repeats that fell in the pause are skipped. A single time fires, late."""
    ended_at = min(now, wakeup.resume_at - timedelta.resolution) if wakeup.resume_at else now
    step = _skip_repeats(wakeup, ended_at, "while it was paused.", now)
    progress = step.progress._replace(status=PENDING, pause="", detail="", resume_at=None)
    progress = _reschedule(wakeup, progress if wakeup.recurring else _excused(progress, ended_at))
    return step._replace(progress=progress)


@starts_from(CANCELLED, FAILED)
def revive(wakeup: Wakeup, repeat_at: datetime, now: datetime) -> Step:
    """After failed deliveries it goes on with its rule or, with no time left, posts once more."""
    rule_at = wakeup.rule_at if wakeup.runs != wakeup.most_runs else None
    if rule_at and rule_at <= now:
        rule_at = wakeup.cadence.next_after(now)
    progress = wakeup.progress._replace(status=PENDING, ending="", detail="", rule_at=rule_at)
    progress = _listening(wakeup, progress)
    if not progress.listens_until and (not rule_at or rule_at > (wakeup.until or rule_at)):
        progress = progress._replace(rule_at=None, extra_at=repeat_at, extra_cause=Cause.RESUME)
    return Step(wakeup, _reschedule(wakeup, progress))


@starts_from(PENDING, PAUSED)
def run_now(wakeup: Wakeup, at: datetime, depth: int, tools: list[str] | None) -> Step:
    progress = _not_waiting(wakeup.progress)
    if wakeup.extra_at:  # It shares its bounds with a waiting snooze, so the tighter ones hold.
        depth, tools = max(depth, wakeup.extra_depth), narrowed(tools, wakeup.extra_tools)
    return Step(wakeup, progress._replace(run_at=at, extra_depth=depth, extra_tools=tools))


@starts_from(PENDING, FIRING, FIRED)
def snooze(
    wakeup: Wakeup, at: datetime, depth: int, tools: list[str] | None, now: datetime
) -> Step:
    """One firing more. It replaces an earlier snooze or the next nag, and restarts no series."""
    progress = wakeup.progress._replace(
        status=PENDING,
        ending="",
        detail="",
        rule_at=wakeup.rule_at if wakeup.status == PENDING else None,
        extra_at=at,
        extra_cause=Cause.SNOOZE,
        extra_depth=depth,
        extra_tools=narrowed(tools, wakeup.extra_tools) if wakeup.run_at else tools,
    )
    replaced = due_times.overdue_extra(wakeup, "before it was snoozed.", now)
    return Step(wakeup, _reschedule(wakeup, progress), replaced)


@starts_from(PENDING)
def postpone(wakeup: Wakeup, at: datetime, now: datetime) -> Step:
    """Every due time up to `at` becomes one firing then. The rule goes on as before after it."""
    progress, firings = wakeup.progress, []
    rule_at = wakeup.postponed_to or wakeup.rule_at
    if wakeup.heard:
        progress = progress._replace(heard=[_due_at(_as_one(wakeup.heard), at)])
    if (not rule_at or rule_at > at) and wakeup.event_at == wakeup.due_at:
        progress = progress._replace(extra_at=wakeup.extra_at and max(wakeup.extra_at, at))
    elif not rule_at or rule_at > at:
        progress = progress._replace(extra_at=at)
        if wakeup.extra_cause == Cause.NAG:  # Like a snooze, it is now a time that someone chose.
            as_snooze = progress._replace(extra_cause=Cause.SNOOZE, extra_depth=wakeup.depth)
            progress = as_snooze._replace(nags=wakeup.nags + 1)
    else:
        progress = progress._replace(postponed_to=at, excused_until=None)
        if wakeup.extra_at and wakeup.extra_at <= at:
            firings = due_times.overdue_extra(wakeup, "before it was postponed.", now)
            progress = progress._replace(extra_at=None)
    return Step(wakeup, _reschedule(wakeup, progress), firings)


@starts_from(PENDING)
def skip(wakeup: Wakeup, reason: str, now: datetime) -> Step:
    """Its next time is recorded as skipped, with any that are overdue."""
    if wakeup.event_at == wakeup.due_at:
        firings = due_times.unfired_events(wakeup, wakeup.heard[:1], reason, now, Outcome.SKIPPED)
        progress = wakeup.progress._replace(heard=wakeup.heard[1:] or None)
    elif wakeup.extra_at and wakeup.extra_at == wakeup.due_at and wakeup.extra_cause != Cause.NAG:
        extra = wakeup.extra_cause, wakeup.extra_at
        firings = [due_times.firing(wakeup, *extra, Outcome.SKIPPED, reason, now)]
        progress = wakeup.progress._replace(extra_at=None)
    else:
        firings, following = due_times.skipped_next(wakeup, reason, now)
        progress = _past_rule_time(wakeup.progress, following)
    if progress.rule_at or progress.extra_at or progress.listens_until:
        return Step(wakeup, _reschedule(wakeup, progress), firings)
    status = FIRED if wakeup.last_message_id else CANCELLED
    return Step(wakeup, progress, firings).then(_end, status, Ending.SKIPPED, reason, now)


@starts_from(PENDING, PAUSED, FIRING)
def mark_done(wakeup: Wakeup, by: str, now: datetime) -> Step:
    """Of one that repeats and nags, or is snoozed, only this round is done. Any other ends."""
    goes_on = wakeup.recurring and (wakeup.rule_at or wakeup.listens) and not wakeup.is_loop
    if goes_on and (wakeup.nag_seconds or wakeup.extra_at):
        firings = due_times.overdue_extra(wakeup, "before it was marked done.", now)
        return Step(wakeup, _reschedule(wakeup, wakeup.progress._replace(extra_at=None)), firings)
    return _end(wakeup, FIRED if wakeup.last_message_id else CANCELLED, Ending.DONE, by, now)


@starts_from(*ACTIVE, FIRING, FIRED)
def cancel(wakeup: Wakeup, by: str, now: datetime) -> Step:
    """One that has posted its last time can be cancelled while its runs are still queued."""
    return _end(wakeup, CANCELLED, Ending.CANCELLED, by, now)


@starts_from(*ACTIVE)
def end(wakeup: Wakeup, ending: Ending, detail: str, now: datetime) -> Step:
    """It is cancelled because something that it needs is gone, and its conversation is told."""
    step = _end(wakeup, CANCELLED, ending, detail, now)
    return step.saying(ending_notice(wakeup, step.progress, now))


@starts_from(*Status.values)
def follow_agents(wakeup: Wakeup, lacks_autonomy: bool, now: datetime) -> Step:
    """Show the hold for autonomy before it is due, and lift the holds that depend on agents."""
    progress = wakeup.progress
    if wakeup.status != PENDING or (lacks_autonomy and wakeup.hold == Hold.AUTONOMY):
        return Step(wakeup, progress)
    if lacks_autonomy:
        return Step(wakeup, progress._replace(hold=Hold.AUTONOMY, hold_until=None))
    return Step(wakeup, _lifted(wakeup, progress, [AGENTS], now))


# --- Events


@starts_from(*ACTIVE)
def hear(wakeup: Wakeup, event: Event, now: datetime) -> Step:
    """The event is a due time. As with times, those that come while it is held are one firing."""
    at, waiting = now.isoformat(), list(wakeup.heard or ())
    new = Heard(
        event=event.id, awaited=wakeup.awaited, count=1, since=at, due_at=at, depth=event.depth
    )
    if wakeup.status == PAUSED and wakeup.recurring:
        reason = "It came while it was paused."
        skipped = due_times.unfired_events(wakeup, [new], reason, now, Outcome.SKIPPED)
        return Step(wakeup, wakeup.progress, skipped)
    if waiting and _joins_the_last(wakeup, waiting, now):
        last = waiting.pop()
        new = _due_at(_as_one([last, new]), max(now, datetime.fromisoformat(last["due_at"])))
    if seconds := wakeup.debounce_seconds:
        quiet = timedelta(seconds=seconds)
        latest = datetime.fromisoformat(new["since"]) + quiet * LONGEST_FLURRY
        new = _due_at(new, max(min(now + quiet, latest), datetime.fromisoformat(new["due_at"])))
    if not wakeup.recurring:  # A flurry doesn't move its deadline.
        deadline = max(wakeup.postponed_to or wakeup.rule_at or now, now)
        new = _due_at(new, min(datetime.fromisoformat(new["due_at"]), deadline))
    return Step(wakeup, _with_due_at(wakeup, wakeup.progress._replace(heard=[*waiting, new])))


@starts_from(PENDING)
def stop_listening(wakeup: Wakeup, now: datetime) -> Step:
    """Its end has come. Events that came before that still fire."""
    progress = _with_due_at(wakeup, wakeup.progress._replace(listens_until=None))
    news = remark(wakeup, f"has ended, after {counted(wakeup.runs, 'run')}.", now)
    return Step(wakeup, progress, posts=[news] if progress.status == FIRED else [])


@starts_from(*ACTIVE)
def lose_leader(wakeup: Wakeup, reason: str, now: datetime) -> Step:
    """The wake-up that it follows will not run again. It ends, unless it has a rule of its own."""
    if wakeup.runs or wakeup.heard or (wakeup.recurring and wakeup.rule_at):
        progress = _with_due_at(wakeup, wakeup.progress._replace(listens_until=None))
        if wakeup.recurring and wakeup.rule_at:
            news = [alert(wakeup, f"will fire only at its own times. {reason}", now)]
        else:  # With an event still to fire, it says so after that.
            news = [] if wakeup.heard else [remark(wakeup, f"is ending. {reason}", now)]
        return Step(wakeup, progress, posts=news)
    step = _end(wakeup, CANCELLED, Ending.ORPHANED, reason, now)
    return step.saying(ending_notice(wakeup, step.progress, now))


# --- At a due time


@starts_from(PENDING, PAUSED)
def post(wakeup: Wakeup, due: DueTime, posting: Post, lateness: str, digest: str | None) -> Step:
    """A check's output counts as seen only here, once it is posted."""
    message_id = posting.message.id
    progress = _after(due, was_posted=True)._replace(
        last_message_id=message_id, check_digest=digest or wakeup.check_digest
    )
    progress = _reschedule(wakeup, progress)
    awaits_run = wakeup.is_loop or policy_of(wakeup).awaits_execution
    if progress.status == FIRED and posting.executions and awaits_run:
        progress = progress._replace(status=FIRING)
    details = {"late": bool(lateness), "message_id": message_id}
    firings = due_times.firings_of(due, Outcome.POSTED, lateness, **details)
    step = Step(wakeup, progress, firings, [posting, *last_notices(due, progress)])
    return _without_late_events(step, due.now) if progress.heard else step


@starts_from(PENDING, PAUSED)
def pass_over(wakeup: Wakeup, due: DueTime, outcome: str, reason: str) -> Step:
    """The due time is skipped, missed or failed. If it was the only one, the wake-up ends."""
    progress = _reschedule(wakeup, _after(due, was_posted=False))
    if outcome == Outcome.MISSED and due.cause == Cause.RULE:
        firings = due_times.all_missed(due, reason)
    else:
        firings = due_times.firings_of(due, outcome, reason)
    if progress.status == FIRED and not wakeup.runs:
        status = CANCELLED if outcome == Outcome.SKIPPED else FAILED
        progress = progress._replace(status=status, ending=Ending.NOT_POSTED, detail=reason)
        is_told_later = any(each.untold for each in firings)
        posts = [] if is_told_later else [ending_notice(wakeup, progress, due.now)]
        return Step(wakeup, progress, firings, posts)
    step = Step(wakeup, progress, firings, last_notices(due, progress))
    return step.then(_count_failure, reason, due.now) if outcome == Outcome.FAILED else step


@starts_from(PENDING)
def hold(wakeup: Wakeup, due: DueTime, code: Hold, until: datetime | None) -> Step:
    """The due time waits. The poller looks again at `until`, or when another due time comes."""
    ends_at = until or due.now + HOLD_RECHECK
    others = filter(
        None, (wakeup.postponed_to or wakeup.rule_at, wakeup.extra_at, wakeup.listens_until)
    )
    look_at = min([ends_at, *(time for time in others if time > due.now)])
    progress = wakeup.progress._replace(
        hold=code, hold_until=look_at, gated=False, gate_until=None, retry_at=None
    )
    if due.heard:
        progress = progress._replace(heard=[_as_one(wakeup.heard)])
    # A hold with no end doesn't excuse a repeat: the catch-up window still applies to it.
    is_excused = due.cause in (Cause.RULE, Cause.EVENT) and (until or not wakeup.recurring)
    return Step(wakeup, _excused(progress, ends_at) if is_excused else progress)


@starts_from(PENDING, PAUSED)
def await_gates(wakeup: Wakeup, until: datetime, is_taken: bool = False) -> Step:
    """It waits for a worker to take it or, once taken, for that worker's result."""
    return Step(wakeup, wakeup.progress._replace(gated=not is_taken, gate_until=until))


@starts_from(*Status.values)
def gates_answered(wakeup: Wakeup, now: datetime) -> Step:
    """Reset the failure count if only gates had failed."""
    if wakeup.streak and not wakeup.failed_message_id:
        return _recover(wakeup, now)
    return Step(wakeup, wakeup.progress)


@starts_from(PENDING, PAUSED)
def look_later(wakeup: Wakeup) -> Step:
    """The poller found nothing due, as happens when the clock is set back."""
    return Step(wakeup, _reschedule(wakeup, wakeup.progress))


@starts_from(*ACTIVE)
def fail_to_post(wakeup: Wakeup, error: str, now: datetime) -> Step:
    """Try the same due time again in a while, and give up after too many tries."""
    failures = wakeup.failures + 1
    reason = f"Delivery {failures} failed with {error}"
    if failures >= settings.WAKEFUL_DELIVERY_ATTEMPTS:
        return _give_up(wakeup, policy_of(wakeup).gives_up_as, Ending.UNDELIVERABLE, reason, now)
    progress = wakeup.progress._replace(
        failures=failures,
        retry_at=now + timedelta(seconds=settings.WAKEFUL_DELIVERY_RETRY_SECONDS),
        detail=wakeup.detail if wakeup.pause else reason,
        gated=False,
        gate_until=None,
    )
    return Step(wakeup, progress)


@starts_from(*ACTIVE)
def break_down(wakeup: Wakeup, error: str, now: datetime) -> Step:
    """Its stored rule can't be read, so trying again would not help."""
    return _give_up(wakeup, FAILED, Ending.BROKEN_RULE, error, now)


# --- After posting


@starts_from(*ACTIVE, FIRING, FIRED)
def fail_to_deliver(wakeup: Wakeup, reason: str, now: datetime) -> Step:
    """A bridge gave up on its message, so nobody has seen its check's output either."""
    step = Step(wakeup, wakeup.progress._replace(check_digest=""))
    if policy_of(wakeup).gives_up_as != CANCELLED:
        return step.then(_count_failure, reason, now)
    step = step.then(_end, CANCELLED, Ending.UNDELIVERABLE, reason, now)
    return step.saying(ending_notice(wakeup, step.progress, now))


@starts_from(*Status.values)
def finish_run(wakeup: Wakeup, run: Execution, all_succeeded: bool, now: datetime) -> Step:
    """The runs of one message count as one firing, which fails if any of them does."""
    progress, has_failed = wakeup.progress, run.status == Execution.Status.FAILED
    if run.message_id == wakeup.last_message_id and (
        wakeup.status == FIRING or wakeup.ending == Ending.RUN_FAILED
    ):
        ending = Ending.RUN_FAILED if has_failed else Ending.RUN_CANCELLED if run.error else ""
        status = FAILED if has_failed else FIRED
        progress = progress._replace(status=status, ending=ending, detail=run.error)
    last_failed = wakeup.failed_message_id or ""
    if has_failed and not run.limited and run.message_id > last_failed:
        step = Step(wakeup, progress._replace(failed_message_id=run.message_id))
        return step.then(_count_failure, f"{run.agent} could not answer. {run.error}", now, run.id)
    if wakeup.streak and all_succeeded and run.message_id >= last_failed:
        return Step(wakeup, progress).then(_recover, now, run)
    return Step(wakeup, progress)


@starts_from(*Status.values)
def follow_loop(
    wakeup: Wakeup, run: Execution, said: Reply | None, others_go_on: bool, now: datetime
) -> Step:
    """A run of a loop has ended. Its agent may have said that it is done, or when to go on."""
    is_its_last = run.message_id == wakeup.last_message_id
    has_run_out = is_its_last and wakeup.status in (FIRED, FAILED) and wakeup.ending != Ending.DONE
    if said and said.done and (wakeup.is_active or wakeup.status == FIRING or has_run_out):
        step = _end(wakeup, FIRED, Ending.DONE, run.agent.name, now)
        return step.saying(*closing_notices(wakeup, step.progress, now, is_told=bool(run.reply)))
    if has_run_out and wakeup.ending != Ending.NOT_DONE and not others_go_on:
        return _out_of_runs(wakeup, now)
    again = said.again_in_seconds if said else None
    # A run by hand doesn't begin a loop before its time.
    if not (
        is_its_last and wakeup.runs and wakeup.is_active and (wakeup.rule_at or wakeup.listens)
    ):
        return Step(wakeup, wakeup.progress)
    if wakeup.until and wakeup.until < now and wakeup.paces_itself:
        firings, _ = due_times.overdue_times(wakeup, now, "while its last run went on.", now)
        progress = _reschedule(wakeup, _past_rule_time(wakeup.progress, None))
        return Step(wakeup, progress, firings).then(_out_of_runs, now)
    if wakeup.until and wakeup.until < now:
        return Step(wakeup, wakeup.progress)
    if again is not None:
        bounds = policy_of(wakeup).bounds()
        longest = bounds.ahead[1] if bounds.ahead else LONGEST_AGAIN_SECONDS
        at = now + timedelta(seconds=min(max(again, bounds.least_pace), longest))
    elif wakeup.paces_itself and not wakeup.postponed_to:
        at = now + due_times.pace_of(wakeup)
    else:
        return Step(wakeup, wakeup.progress)
    if wakeup.postponed_to and at <= wakeup.postponed_to:
        return Step(wakeup, wakeup.progress)
    return move_rule_time(wakeup, min(at, wakeup.until or at))


@starts_from(*ACTIVE)
def move_rule_time(wakeup: Wakeup, at: datetime) -> Step:
    """Its rule goes on from there. The times between are not due, so they are not accounted for."""
    return Step(wakeup, _reschedule(wakeup, _past_rule_time(wakeup.progress, at)))


@starts_from(*ACTIVE, FIRING, FIRED, FAILED)
def retry_run(wakeup: Wakeup, run: Execution) -> Step:
    """A reminder that ended with this run is firing again."""
    ended_with_run = wakeup.ending in (Ending.RUN_FAILED, Ending.RUN_CANCELLED)
    if ended_with_run and run.message_id == wakeup.last_message_id:
        return Step(wakeup, wakeup.progress._replace(status=FIRING, ending="", detail=""))
    return Step(wakeup, wakeup.progress)


# --- What transitions are made of


def _after(due: DueTime, *, was_posted: bool) -> Progress:
    """Leave this due time behind, and set the next nag."""
    wakeup, cause, progress = due.wakeup, due.cause, due.wakeup.progress
    if cause == Cause.MANUAL:
        return progress._replace(run_at=None)
    if cause == Cause.EVENT:
        progress = progress._replace(heard=wakeup.heard[1:] or None)
        if not was_posted:
            return progress
    if cause in (Cause.RULE, Cause.EVENT):
        progress = progress._replace(runs=wakeup.runs + was_posted, nags=0)
        if progress.runs == wakeup.most_runs or (cause == Cause.EVENT and not wakeup.recurring):
            progress = _past_rule_time(progress, None)._replace(listens_until=None)
        elif cause == Cause.RULE:
            progress = _past_rule_time(progress, due.backlog.next)
        if not (wakeup.extra_at or wakeup.nag_seconds):
            return progress
        if wakeup.extra_at and wakeup.extra_cause != Cause.NAG:
            return progress  # A snooze stands, and the nagging begins after it.
        progress = progress._replace(extra_tools=None)
    progress = progress._replace(extra_at=None, nags=progress.nags + (cause == Cause.NAG))
    has_nags_left = progress.nags < (wakeup.max_nags or settings.WAKEFUL_MAX_NAGS)
    if wakeup.nag_seconds and has_nags_left and (was_posted or cause == Cause.NAG):
        nag_at = due.now + timedelta(seconds=wakeup.nag_seconds)
        return progress._replace(extra_at=nag_at, extra_cause=Cause.NAG)
    return progress


def _out_of_runs(wakeup: Wakeup, now: datetime) -> Step:
    progress = wakeup.progress
    if wakeup.until_done and wakeup.status == FIRED:
        progress = progress._replace(ending=Ending.NOT_DONE, detail=counted(wakeup.runs, "run"))
    return Step(wakeup, progress, posts=closing_notices(wakeup, progress, now))


def _listening(wakeup: Wakeup, progress: Progress) -> Progress:
    listens = wakeup.recurring and wakeup.takes_events and progress.runs != wakeup.most_runs
    return progress._replace(listens_until=(wakeup.until or END_OF_CALENDAR) if listens else None)


def _joins_the_last(wakeup: Wakeup, waiting: list[Heard], now: datetime) -> bool:
    is_held = wakeup.status != PENDING or (wakeup.hold and not wakeup.gate_until)
    is_to_come = datetime.fromisoformat(waiting[-1]["due_at"]) > now
    return bool(is_held or is_to_come or not wakeup.recurring or len(waiting) >= MOST_HEARD)


def _as_one(heard: Sequence[Heard]) -> Heard:
    """The latest, standing for them all."""
    return heard[-1] | {
        "count": sum(each["count"] for each in heard),
        "since": heard[0]["since"],
        "depth": max(each["depth"] for each in heard),
    }


def _due_at(heard: Heard, at: datetime) -> Heard:
    return heard | {"due_at": at.isoformat()}


def _without_late_events(step: Step, now: datetime) -> Step:
    """Events still wait, but it may just have had its last run."""
    wakeup, progress = step.wakeup, step.progress
    if progress.runs != wakeup.most_runs and (wakeup.recurring or progress.rule_at):
        return step
    reason = "It had fired for the last time before their turn."
    skipped = due_times.unfired_events(wakeup, progress.heard, reason, now, Outcome.SKIPPED)
    progress = _with_due_at(wakeup, progress._replace(heard=None))
    return step._replace(progress=progress, firings=[*step.firings, *skipped])


def _past_rule_time(progress: Progress, following: datetime | None) -> Progress:
    return progress._replace(rule_at=following, postponed_to=None, excused_until=None)


def _skip_repeats(
    wakeup: Wakeup, through: datetime, when: str, now: datetime, even_if_waiting: bool = False
) -> Step:
    """Move a recurring wake-up past `through`. A postponed or quiet-held time is not over yet."""
    progress = wakeup.progress
    if not wakeup.recurring:
        return Step(wakeup, progress)
    firings = due_times.overdue_extra(wakeup, when, through)
    progress = progress._replace(extra_at=None) if firings else progress
    waits = any(time and time > through for time in (wakeup.postponed_to, wakeup.excused_until))
    if even_if_waiting or not waits:
        skipped, following = due_times.overdue_times(wakeup, through, when, now)
        if skipped:
            progress, firings = _past_rule_time(progress, following), [*firings, *skipped]
            if _is_neglected(wakeup, now):
                skipped[0].untold = due_times.lost_among(wakeup, skipped[0])
    return Step(wakeup, progress, firings)


def _is_neglected(wakeup: Wakeup, now: datetime) -> bool:
    """It is overdue, though it waits for nothing: no poller has been running."""
    is_waiting = wakeup.hold or wakeup.gate_until or wakeup.retry_at
    is_late = (now - wakeup.due_at).total_seconds() > ON_TIME_SECONDS
    return wakeup.status == PENDING and is_late and not is_waiting


def _reschedule(wakeup: Wakeup, progress: Progress) -> Progress:
    """Its due times have changed, so whatever the old ones waited for no longer applies."""
    is_waiting = progress.hold or progress.gate_until or progress.failures
    return _with_due_at(wakeup, _not_waiting(progress) if is_waiting else progress)


def _with_due_at(wakeup: Wakeup, progress: Progress) -> Progress:
    """It is next due at the soonest of its times. With none left, and no event to wait for, it has
    fired.
    """
    rule_at, extra_at = progress.postponed_to or progress.rule_at, progress.extra_at
    if rule_at and (wakeup.quiet_hours or wakeup.holidays) and not progress.postponed_to:
        rule_at = next(wakeup.shape.times(wakeup.cadence, rule_at), rule_at)
    if due_at := min(filter(None, (rule_at, extra_at, progress.event_at)), default=None):
        return progress._replace(due_at=due_at)
    if progress.run_at or progress.status == AWAITING or progress.listens_until:
        return progress._replace(due_at=progress.run_at or progress.due_at)
    if progress.pause or progress.hold:
        progress = _not_waiting(progress._replace(pause="", resume_at=None))
    return progress._replace(status=FIRED)


def _not_waiting(progress: Progress) -> Progress:
    return progress._replace(
        hold="",
        hold_until=None,
        gated=False,
        gate_until=None,
        retry_at=None,
        failures=0,
        detail=progress.detail if progress.pause else "",
    )


def _excused(progress: Progress, until: datetime) -> Progress:
    return progress._replace(excused_until=max(until, progress.excused_until or until))


def _lifted(
    wakeup: Wakeup, progress: Progress, changed: Collection[str], now: datetime
) -> Progress:
    """Lift its hold if one of these changes can. The guards then decide again."""
    if LIFTED_BY.get(progress.hold, set()).isdisjoint(changed):
        return progress
    progress = progress._replace(hold="", hold_until=None)
    return progress if wakeup.recurring else _excused(progress, now)


def _forgetting_old_check(progress: Progress, changed: Collection[str]) -> Progress:
    return progress._replace(check_digest="") if "check" in changed else progress


def _decided(wakeup: Wakeup) -> Progress:
    status = PAUSED if wakeup.pause else PENDING
    progress = wakeup.progress._replace(status=status, approve_by=None, proposal=None)
    return _with_due_at(wakeup, _not_waiting(progress))


def _paused(
    wakeup: Wakeup, code: Pause, detail: str, now: datetime, until: datetime | None = None
) -> Step:
    progress = _not_waiting(wakeup.progress)._replace(
        status=AWAITING if wakeup.status == AWAITING else PAUSED,
        pause=code,
        detail=detail,
        resume_at=until,
        run_at=None,
    )
    dropped = due_times.waiting_run(wakeup, "before it was paused.", now)
    return Step(wakeup, _with_due_at(wakeup, progress), dropped)


def _end(
    wakeup: Wakeup,
    status: Status,
    ending: Ending,
    detail: str,
    now: datetime,
    outcome: str = Outcome.SKIPPED,
) -> Step:
    """Every ending comes through here, so each accounts for the due times that are left."""
    when = f"before it ended. {reason_for(ending, detail)}"
    firings, following = due_times.overdue_times(wakeup, now, when, now, outcome)
    firings += due_times.overdue_extra(wakeup, when, now, outcome)
    firings += due_times.waiting_run(wakeup, when, now, outcome)
    firings += due_times.unfired_events(
        wakeup, wakeup.heard, f"It was waiting {when}", now, outcome
    )
    # Only a wake-up that can be resumed remembers where its rule would go on.
    rule_at = following if ending == Ending.UNDELIVERABLE else None
    progress = _past_rule_time(_not_waiting(wakeup.progress), rule_at)._replace(
        status=status,
        ending=ending,
        detail=detail,
        pause="",
        resume_at=None,
        approve_by=None,
        proposal=None,
        extra_at=None,
        run_at=None,
        heard=None,
        listens_until=None,
    )
    return Step(wakeup, progress, firings)


def _give_up(wakeup: Wakeup, status: Status, ending: Ending, error: str, now: datetime) -> Step:
    step = _end(wakeup, status, ending, error, now, Outcome.FAILED)
    return step.saying(ending_notice(wakeup, step.progress, now))


def _count_failure(wakeup: Wakeup, error: str, now: datetime, run_id: str | None = None) -> Step:
    """Alert at the first failure of a streak, and pause a recurring wake-up after too many."""
    streak, goes_on = wakeup.streak + 1, wakeup.status == PENDING and wakeup.recurring
    step = Step(wakeup, wakeup.progress._replace(streak=streak))
    if streak == 1:
        more = " Further failures are in its history only, until it recovers." if goes_on else ""
        step = step.saying(
            alert(wakeup, f"has failed. {error}{more}", now, Severity.FAILURE, run_id)
        )
    if goes_on and streak % settings.WAKEFUL_PAUSE_AFTER_FAILURES == 0:
        reason = f"It failed {counted(streak, 'time')} in a row. Last: {error}"
        news = f"is paused. {reason} `!resume {wakeup.id}` resumes it."
        step = step.then(_paused, Pause.FAILING, reason, now)
        step = step.saying(alert(wakeup, news, now, Severity.FAILURE, run_id))
    return step


def _recover(wakeup: Wakeup, now: datetime, run: Execution | None = None) -> Step:
    words, severity = f"has recovered, after {counted(wakeup.streak, 'failure')}.", Severity.SUCCESS
    if run and run.silent and run.reply:  # The last alert must not say that all is well.
        words, severity = f"{words} It has a finding.", Severity.WARNING
    news = alert(wakeup, words, now, severity, run.id if run else None)
    return Step(wakeup, wakeup.progress._replace(streak=0, failed_message_id=None), posts=[news])
