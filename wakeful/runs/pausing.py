"""Pausing everything, in one conversation or in the workspace, and resuming it.

A pause is one row, which the guards of due times and of runs read. So nothing else is written until
something comes due.
"""

from collections.abc import Callable, Iterator
from datetime import datetime, time, timedelta
from typing import NamedTuple

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from rest_framework import serializers

from wakeful import language
from wakeful.accounts import audit
from wakeful.accounts.models import Principal
from wakeful.accounts.principals import lock_active
from wakeful.api.inputs import Choice, Data, Input, Moment, Text, Values
from wakeful.auth import rights
from wakeful.auth.callers import Caller
from wakeful.conversations.models import Conversation, Execution, GeneralPause
from wakeful.conversations.models.execution import ExecutionQuerySet
from wakeful.conversations.models.pause import GeneralPauseQuerySet
from wakeful.conversations.posting import notice, publish
from wakeful.conversations.queries import lock_conversation
from wakeful.db import clock
from wakeful.errors import Conflict, Invalid, NotFound, about, quote
from wakeful.masking import without_passwords
from wakeful.runs.control import ask_guards_again, cancel_all
from wakeful.timing import find_zone, rfc3339
from wakeful.wakeups import transitions
from wakeful.wakeups.firing.record import commit
from wakeful.wakeups.models import Cause, Hold, Status, Wakeup, WakeupQuerySet
from wakeful.wakeups.transitions import Step
from wakeful.words import counted, in_words

AT_ONCE = 500
MOST_LISTED, MOST_NAMED = 200, 20
IN_FLIGHT = timedelta(minutes=1)
"""A poller or dispatcher that read a pause just before it ended commits within this time."""
REVOKED_KEYS = (
    "Keys that were revoked after the backup work again, and people and users who were removed "
    "since are back. See `wakeful key list`."
)


class Scope(Input):
    conversation = Text(
        required=False, help_text="A conversation's id or name. Omit for the whole workspace."
    )

    @classmethod
    def read(cls, data: Data) -> Values:
        """Refuse a blank name, so that a script's unset variable can't select the workspace."""
        given = data.get("conversation") if isinstance(data, dict) else None
        if isinstance(given, str) and not given.strip():
            raise Invalid("Name one, or leave it out for the whole workspace.", "conversation")
        return super().read(data)


class PauseAllInput(Scope):
    until = Moment(
        required=False,
        help_text="Resume automatically at this time. A date alone means the start of that day.",
    )


class ResumeAllInput(Scope):
    overdue = Choice(
        ["run", "skip"],
        required=False,
        help_text="Whether to run (default) or skip overdue work. Required after a restore.",
    )
    dry_run = serializers.BooleanField(
        default=False, help_text="List the backlog without resuming."
    )


class Backlog(NamedTuple):
    """The wake-ups and runs that wait for a pause to end. The lists are cut at MOST_LISTED."""

    pause: GeneralPause | None
    overdue: list[Wakeup]
    overdue_count: int
    unfinished: list[Execution]
    unfinished_count: int

    @property
    def in_words(self) -> str:
        overdue = counted(self.overdue_count, "overdue wake-up")
        return f"{overdue} and {counted(self.unfinished_count, 'unfinished run')}"


def pauses_seen_by(caller: Caller) -> GeneralPauseQuerySet:
    pauses = GeneralPause.objects.lasting_beyond(clock.now())
    pauses = pauses.filter(conversation__dissolved_at=None).select_related(
        "conversation", "paused_by"
    )
    mine = Q(conversation=None) | Q(conversation__in=caller.conversations().order_by().values("pk"))
    return pauses if caller.is_operator else pauses.filter(mine)


def pause_all(caller: Caller, data: Data) -> GeneralPause:
    """Pause a conversation or the workspace. If it is paused already, only change the end."""
    values, zone, now = PauseAllInput.read(data), find_zone(caller.zone_name), clock.now()
    here, until = place_for(caller, values.get("conversation")), None
    if "until" in values:
        with about("until"):
            until = language.read_moment(values["until"], zone, now, time()).instant
            if until <= now:
                raise Invalid(
                    f"{in_words(until, zone)} is in the past. It is now {in_words(now, zone)}."
                )
    with transaction.atomic():
        pause = _lock(here) or GeneralPause(conversation=here, began_at=now)
        if pause.pk and pause.until == until:
            return pause
        if pause.snapshot_at:
            raise Conflict("A restored home stays paused until an operator resumes it.")
        is_shortened = pause.pk and until and pause.lasts_beyond(until)
        if is_shortened and pause.paused_by_id != caller.principal.pk and not caller.is_operator:
            raise Conflict(f"{pause.in_words(zone)} To end that sooner, resume it.")
        pause.paused_by, pause.until = caller.principal, until
        pause.save()
        _record(caller, here, "paused", {"until": until and rfc3339(until)}, pause.in_words(zone))
    if is_shortened:  # Held work would otherwise wait for the old end.
        _release(here)
    return pause


def resume_all(caller: Caller, data: Data) -> Backlog:
    """End a pause, release or skip its backlog, and return the backlog. This is idempotent."""
    values = ResumeAllInput.read(data)
    here = place_for(caller, values.get("conversation"))
    pause = _current(here)
    if not pause and here and (wider := _current(None)):
        raise Conflict(
            f"{here} has no pause of its own. {wider.in_words(find_zone(caller.zone_name))}"
        )
    if not pause:
        return Backlog(None, [], 0, [], 0)

    backlog = _backlog(pause)
    if values["dry_run"]:
        return backlog
    if pause.snapshot_at and "overdue" not in values:
        ids = [str(each) for each in (*backlog.overdue, *backlog.unfinished)][:MOST_NAMED]
        named = f": {', '.join(ids)}" if ids else ""
        raise Invalid(
            f"This home was restored, and has {backlog.in_words}{named}. They may have run "
            "since the backup, so say whether to `run` or `skip` them.",
            "overdue",
        )
    # Skipping comes before the pause ends, so that a crash in between runs nothing.
    if values.get("overdue") == "skip":
        wakeups, runs = _overdue(pause), _unfinished(pause)
        when = f"before {caller.principal} resumed everything, and chose to skip what was overdue."
        _change_each(wakeups, lambda each, now: _skip(each, when, now))
        for ids in _batches_of_ids(runs):
            with transaction.atomic():
                reason = f"{caller.principal} skipped it, on resuming everything."
                cancel_all(runs.filter(pk__in=ids), reason, clock.now())
    with transaction.atomic():
        if _lock(here):
            GeneralPause.objects.filter(pk=pause.pk).update(until=clock.now())
            facts = {"overdue": values.get("overdue", "run")}
            news = f"{caller.principal} has resumed everything here."
            _record(caller, here, "resumed", facts, news)
    _release(here)
    return backlog


@transaction.atomic
def pause_restored_home(snapshot_at: datetime) -> None:
    """Pause the workspace with no end, even if the backup had a pause that would have ended."""
    pause = _current(None) or GeneralPause(began_at=clock.now())
    pause.snapshot_at, pause.until = min(snapshot_at, pause.snapshot_at or snapshot_at), None
    pause.save()


def pauses_in_lines() -> Iterator[str]:
    """Yield lines for the terminal on the workspace's pause, and on a restore's backlog."""
    if not (pause := _current(None)):
        return
    zone = find_zone(settings.WAKEFUL_TIMEZONE)
    yield pause.in_words(zone)
    if pause.snapshot_at:
        backlog = _backlog(pause)
        yield f"It has {backlog.in_words}."
        for each in backlog.overdue[:MOST_NAMED]:
            task = quote(without_passwords(each.text), 60)
            yield f"  {each}, due {in_words(each.due_at, zone)}: {task}"
        for run in backlog.unfinished[:MOST_NAMED]:
            yield f"  {run}, of {run.agent}: {quote(run.message.task, 60)}"
        yield REVOKED_KEYS


def release_stragglers(now: datetime) -> None:
    """Release whatever an ended pause still holds, after a crash or a race with a poller."""
    for pause in GeneralPause.objects.filter(is_released=False, until__lte=now):
        _release(pause.conversation)
        GeneralPause.objects.filter(pk=pause.pk, until__lt=now - IN_FLIGHT).update(is_released=True)


def place_for(caller: Caller, reference: str | None) -> Conversation | None:
    """Find the conversation whose pause the caller may change. None is the whole workspace."""
    caller.require(rights.PAUSE_ALL)
    if reference is None:
        caller.require(rights.MANAGE)
        return None
    try:
        return caller.conversations().find(reference)
    except NotFound:
        if not caller.is_operator:
            raise
    return caller.as_manager().conversations().find(reference)


def _current(here: Conversation | None) -> GeneralPause | None:
    return GeneralPause.objects.lasting_beyond(clock.now()).filter(conversation=here).first()


def _lock(here: Conversation | None) -> GeneralPause | None:
    """Lock the conversation and return its pause. For the workspace, lock the owner's row."""
    if here:
        lock_conversation(here.id)
    else:
        lock_active(Principal.objects.owner())
    return _current(here)


def _backlog(pause: GeneralPause) -> Backlog:
    wakeups, runs = _overdue(pause), _unfinished(pause)
    listed_runs = runs.select_related("agent", "message").order_by("id")[:MOST_LISTED]
    listed = wakeups.order_by("due_at", "id")[:MOST_LISTED]
    return Backlog(pause, list(listed), wakeups.count(), list(listed_runs), runs.count())


def _overdue(pause: GeneralPause) -> WakeupQuerySet[Wakeup]:
    now = clock.now()
    may_fire = Q(status=Status.PENDING) | Q(status=Status.PAUSED, resume_at__lte=now)
    is_due = Q(postponed_to=None, rule_at__lte=now) | Q(postponed_to__lte=now)
    is_due |= Q(extra_at__lte=now) & ~Q(extra_cause=Cause.NAG)
    is_due |= Q(heard__isnull=False) | Q(run_at__isnull=False)
    return Wakeup.objects.all().filter(may_fire, is_due, _held_only_by(pause))


def _unfinished(pause: GeneralPause) -> ExecutionQuerySet:
    """Select the runs that the pause holds.

    After a restore, runs marked as running count too, since they are dead and would be retried.
    """
    if pause.snapshot_at:
        return Execution.objects.unfinished()
    return Execution.objects.queued().filter(_held_only_by(pause)).exclude(wakeup_id=None)


def _held_only_by(pause: GeneralPause) -> Q:
    """Match rows that only this pause holds. After a restore, other pauses are ignored."""
    others = GeneralPause.objects.lasting_beyond(clock.now()).exclude(pk=pause.pk)
    places = [] if pause.snapshot_at else list(others.values_list("conversation", flat=True))
    if None in places:  # A pause of the whole workspace holds every row too.
        return Q(pk=None)
    return _within(pause.conversation) & ~Q(conversation__in=places)


def _skip(wakeup: Wakeup, when: str, now: datetime) -> Step:
    if wakeup.status == Status.PAUSED:  # Its own pause has ended, but no poller has seen that yet.
        resumed = transitions.resume(wakeup, now)
        is_pending = resumed.progress.status == Status.PENDING
        return resumed.then(transitions.skip_overdue, when, now) if is_pending else resumed
    return transitions.skip_overdue(wakeup, when, now)


def _within(here: Conversation | None) -> Q:
    return Q(conversation=here) if here else Q()


def _release(here: Conversation | None) -> None:
    # The index of held wake-ups is used only if the query repeats its condition.
    held = Wakeup.objects.all().pending().exclude(hold="").filter(hold=Hold.GENERAL_PAUSE)
    _change_each(held.filter(_within(here)), transitions.lift_general_pause)
    ask_guards_again(Execution.objects.filter(_within(here)))


def _change_each(
    wakeups: WakeupQuerySet[Wakeup], transition: Callable[[Wakeup, datetime], Step]
) -> None:
    for ids in _batches_of_ids(wakeups):
        with transaction.atomic():
            locked, now = list(wakeups.filter(pk__in=ids).locked()), clock.now()
            commit([transition(each, now) for each in locked], now)


def _batches_of_ids(rows: WakeupQuerySet[Wakeup] | ExecutionQuerySet) -> Iterator[list[str]]:
    """Yield the rows' ids in batches, so that no transaction blocks firing for long."""
    ids = list(rows.order_by("id").values_list("id", flat=True))
    return (ids[start : start + AT_ONCE] for start in range(0, len(ids), AT_ONCE))


def _record(
    caller: Caller, here: Conversation | None, action: str, facts: audit.Facts, news: str
) -> None:
    place = here.id if here else "workspace"
    entry = audit.entry("pause", place, action, audit.difference({}, facts))
    entry.conversation_id = here.id if here else None
    entry.save(force_insert=True)
    if here and not (here.key or caller.answered_in):  # A chat command's answer already says this.
        publish([notice(here.id, None, news, clock.now())])
