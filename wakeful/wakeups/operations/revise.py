"""Computing what a wake-up would be after an edit, on a copy. Only the named fields change."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from datetime import datetime, tzinfo
from itertools import islice, takewhile

from wakeful.api.inputs import Values
from wakeful.conversations.mentions import MENTION, names_in, read_mentions
from wakeful.conversations.rosters import Roster, roster_of
from wakeful.errors import Conflict, Invalid, quote
from wakeful.masking import with_passwords
from wakeful.timing import Interval, Once
from wakeful.timing.decompose import last_wall_of
from wakeful.timing.timetable import TICK
from wakeful.timing.zones import find_zone, instant_of
from wakeful.tools.registry import narrowed
from wakeful.wakeups import signals, transitions
from wakeful.wakeups.explain.changes import changes_between
from wakeful.wakeups.explain.warnings import narrowing_notes
from wakeful.wakeups.firing.guards import account_of, next_day
from wakeful.wakeups.firing.record import unused
from wakeful.wakeups.models import AGENTS, Cause, Changed, Edit, Firing, Spending, Wakeup
from wakeful.wakeups.operations.validation import check_options, check_shape, runs_per_day
from wakeful.wakeups.operations.when import When, read_change
from wakeful.wakeups.options import set_options
from wakeful.wakeups.policy import policy_of
from wakeful.wakeups.transitions import Step
from wakeful.words import in_words

LIMITS = {"until", "max_runs"}
WORDS = "text", "passwords", "mentions", "data_json"
"""Whoever changes one of these columns becomes the wake-up's author."""
INPUTS = (
    "thread_id",
    "on_event",
    "match",
    "after",
    "after_result",
    "precheck_id",
    "model",
    "worktree",
)
"""Columns that decide what a run is told or where it works. Changing one drops the grants."""
SHAPE = {*LIMITS, "until_done", "quiet_hours", "quiet_mode", "holidays", "timezone"}


@dataclass(frozen=True)
class Revision:
    step: Step
    """The step to commit. Its wake-up is an edited copy."""
    changed: Changed
    notes: list[str]

    def save(self, now: datetime) -> None:
        """Save the edited columns. The progress is written later, when the step is committed."""
        edited, first = self.step.wakeup, self.step.progress.rule_at
        edited.save(update_fields=Wakeup.edited_columns())
        if not self.changed.keys().isdisjoint({"retries", "daily_budget_usd", "timezone"}):
            signals.revised.send(Wakeup, wakeups=[edited])
        if "timezone" in self.changed:
            _carry_spending(edited, find_zone(self.changed["timezone"]["from"]), now)
        if first:  # Delete skips that did not carry over, or they would block their due times.
            skips = edited.firings.filter(cause=Cause.RULE, outcome=Firing.Outcome.SKIPPED)
            skips.filter(due_at__gte=max(first, now + TICK)).delete()


def revise(wakeup: Wakeup, edits: Sequence[Edit], now: datetime) -> Revision:
    """Apply the edits in order, in memory. Raises a Refusal if one doesn't fit."""
    step, notes = Step(wakeup, wakeup.progress), list[str]()
    for edit in edits:
        latest = _step_of(step.result, edit, notes, now)
        step = latest._replace(firings=[*step.firings, *latest.firings])
    changed = changes_between(wakeup, step.result)
    step.wakeup.adopt(wakeup.progress)
    return Revision(step, changed, notes)


def _carry_spending(edited: Wakeup, old_zone: tzinfo, now: datetime) -> None:
    """Move today's spending to the new zone's today, so that a change of zone renews no budget."""
    subject, day = account_of(edited, now)
    if (old_day := now.astimezone(old_zone).date()) == day:
        return
    old = Spending.objects.filter(subject=subject, day=old_day)
    usd = sum(old.select_for_update().values_list("usd", flat=True))
    old.update(usd=0)
    Spending.objects.update_or_create({"usd": usd}, subject=subject, day=day)


def _step_of(wakeup: Wakeup, edit: Edit, notes: list[str], now: datetime) -> Step:
    """Apply one edit to a copy of the wake-up, and return its step. Warnings go into `notes`."""
    policy, edited = policy_of(wakeup), copy(wakeup)
    asked_at = datetime.fromisoformat(edit["asked_at"])
    when, values = read_change(edit["values"], policy, wakeup, asked_at)
    is_retimed = _set_timetable(edited, when)
    roster = _set_text(edited, values)
    if when.lead_in:
        edited.lead_in = when.lead_in
    edited.thread_id = values.get("thread", edited.thread_id)
    set_options(edited, values | ({"follow_zone": False} if when.is_fixed else {}), asked_at)
    named = changes_between(wakeup, edited).keys()
    if "back_to_back" in named:
        raise Invalid(
            "An edit can't turn back_to_back on or off. Cancel it, and set another.", "back_to_back"
        )
    check_options(edited, named, roster)
    notes += [*when.notes, *_set_author(edited, wakeup, edit, roster)]
    if edited.text != wakeup.text and "request" in values:
        notes.append(f"This replaced its task, which was {quote(wakeup.text, 300)}.")

    if edited.until and "timezone" in named and "until" not in named:
        notes.append(
            f"Its end is the same instant as before: {in_words(edited.until, edited.zone)}."
        )

    before = policy.responders(wakeup, roster_of(wakeup.conversation_id, wakeup.mentions))
    changed = {*named, *([AGENTS] if policy.responders(edited, roster) != before else [])}
    if wakeup.recurring and not (wakeup.rule_at or wakeup.listens):
        is_retimed = _restarts_series(wakeup, is_retimed and when.field != "timezone", changed, now)
    elif wakeup.recurring and not wakeup.rule_at and changed & LIMITS:
        # The series only waits for events, but new limits may give its rule times again.
        following = edited.cadence.next_after(now)
        is_retimed = is_retimed or bool(following and following <= (edited.until or following))
    waits_until = _waits_until(wakeup, now)
    if is_retimed and wakeup.recurring and waits_until:
        is_retimed = not _has_same_backlog(wakeup, edited, now)
        if is_retimed and not (
            wakeup.postponed_to and when.first_after(now) + edited.offset < waits_until
        ):
            notes.append(
                f"The firing that waited for {in_words(waits_until, wakeup.zone)} is skipped."
            )
        if not is_retimed:
            _reshape(edited, when.first_after(now) + edited.offset, now)
    if is_retimed:
        first = _first_time(edited, wakeup, when, notes, now)
        _reshape(edited, first, now)
        edited.depth = wakeup.depth if wakeup.recurring else edit["depth"]
        rule_at = None if edited.has_no_times and not edited.back_to_back else first
        return transitions.retime(wakeup, edited, rule_at, changed, now)
    if wakeup.rule_at and edited.offset != wakeup.offset:
        # Shift the next time by the change of spread, so that no time is lost or repeated.
        moved = unused(edited, Cause.RULE, wakeup.rule_at - wakeup.offset + edited.offset)
        _reshape(edited, moved, now)
        return transitions.shift(wakeup, edited, moved, changed, now)
    if wakeup.listens and not wakeup.rule_at and changed & SHAPE:
        _reshape(edited, now, now)
    elif wakeup.rule_at and changed & SHAPE:
        is_overdue = wakeup.recurring and wakeup.rule_at < now
        _reshape(edited, (is_overdue and edited.cadence.next_after(now)) or wakeup.rule_at, now)
    return transitions.edit(wakeup, edited, changed, now)


def _set_timetable(edited: Wakeup, when: When) -> bool:
    """Set the new timetable, and return whether the times differ from the old ones."""
    old, new, policy = edited.timetable, when.timetable, policy_of(edited)
    if new.rule.recurring != old.rule.recurring:
        was, asked = ("recurring", "one-time") if old.rule.recurring else ("one-time", "recurring")
        detail = f"A {was} {edited.kind} can't be made {asked}. Cancel it and set another."
        if when.field == "request" and old.rule.recurring:
            detail += " To change its days, name them all, as in 'every Monday and Friday'."
        raise Invalid(detail, when.field)
    if new.rule.type not in policy.rule_types:
        raise Invalid(f"A {edited.kind} repeats by cron, which can't say that.", when.field)
    if isinstance(new.rule, Once):
        times = [edited.due_at, edited.postponed_to or edited.rule_at or edited.due_at]
        is_same = when.field == "timezone" or any(is_same_time(new.rule.at, t) for t in times)
    else:
        same_instants = isinstance(new.rule, Interval) or str(new.rule.zone) == edited.timezone
        is_same = same_instants and (new.rule.spec, new.starts_at) == (old.rule.spec, old.starts_at)
    if is_same:
        edited.set_timetable(old.in_zone(new.rule.zone))
        return False
    if when.field != "timezone":
        when.check(policy.bounds())
    edited.set_timetable(new)
    if when.field != "timezone":
        edited.rule_read_at = when.now
    # If the old rule had its own end and the new one has none, keep that end as `until`.
    last = last_wall_of(old.rule)
    if last and not last_wall_of(new.rule) and not edited.until:
        is_whole_rule = when.field == "rrule" and new.anchor() != old.anchor()
        edited.until = None if is_whole_rule else instant_of(last, new.rule.zone)
    return True


def is_same_time(sent: datetime, stored: datetime) -> bool:
    """Compare two times, allowing that a client sends back the whole seconds that it was shown."""
    return sent in (stored, stored.replace(microsecond=0))


def _set_text(edited: Wakeup, values: Values) -> Roster:
    """Set the text and the mentions, and return the roster for them.

    A text that mentions nobody keeps the old agents. A text of mentions alone keeps the old task.
    """
    policy, here = policy_of(edited), edited.conversation_id
    text, also = values.get(policy.text_field, edited.text), values.get("mentions")
    is_same = with_passwords(text, edited.passwords) == edited.whole_text
    if is_same and (also is None or set(also) == set(edited.mentions)):
        return roster_of(here, edited.mentions)
    if edited.agent_id:  # A reminder always wakes its own agent, so mentions are ignored.
        edited.set_text(text)
        return roster_of(here)
    if names_in(text) and not _without_names(text) and not values.get("is_whole"):
        text = f"{text} {_without_names(edited.text)}"
    edited.set_text(text)
    roster, mentions = read_mentions(here, edited.text, also or [])
    if mentions or also is not None:
        edited.mentions = mentions
    policy.check_text(edited, roster)
    return roster_of(here, edited.mentions)


def _without_names(text: str) -> str:
    return MENTION.sub(lambda found: "" if found[1] else found[0], text).strip(" ,")


def _set_author(edited: Wakeup, old: Wakeup, edit: Edit, roster: Roster) -> list[str]:
    """Update the author, requester, tools and grants for this editor, and return any warnings.

    Nobody's words may be posted in another's name, or run with more tools than the editor had.
    """
    is_rewritten = any(getattr(edited, name) != getattr(old, name) for name in WORDS)
    if is_rewritten:
        edited.author_id = edit["author"]
    # A reminder keeps its requester, unless its own agent rewrites it for someone else.
    is_for_another = edit["editor"] == old.agent_id and edit["requester"]
    is_from_outside = edit.get("by_operator") and edit["editor"] not in roster.by_id
    if is_rewritten and not is_from_outside and (is_for_another or not old.agent_id):
        edited.requester_id = edit["requester"] if edit["requester"] in roster.by_id else None
    asked_for = edited.allowed_tools
    if changes_between(old, edited):
        edited.allowed_tools = narrowed(asked_for, edit["tools"])
    if is_rewritten:
        is_clean = edit.get("by_operator") and edited.text != old.text
        edited.from_outside = not is_clean and edit.get("from_outside", False) | old.from_outside
    notes = narrowing_notes(edited, asked_for)
    is_redirected = any(getattr(edited, name) != getattr(old, name) for name in (*WORDS, *INPUTS))
    if is_redirected and not edit.get("by_operator") and (edited.allow or edited.pass_env):
        edited.allow = edited.pass_env = None
        notes.append("Its permissions and variables are dropped. An operator can give them again.")
    return notes


def _restarts_series(wakeup: Wakeup, has_new_time: bool, changed: set[str], now: datetime) -> bool:
    """Return whether an edit restarts a finished series.

    It does only if the series ran out, was not marked done, and now gets a new time or new limits.
    """
    following = now if wakeup.has_no_times else wakeup.cadence.next_after(now)
    ran_out = (
        not following or wakeup.runs == wakeup.most_runs or following > (wakeup.until or following)
    )
    was_done = wakeup.changes.filter(action="marked done", fields__has_key="status").exists()
    if ran_out and not was_done:
        return has_new_time or bool(following and changed & LIMITS)
    if has_new_time:
        raise Conflict(
            f"This {wakeup.kind}'s series has ended, and only a snooze is left. "
            f"Use postpone to move that, or set a new {wakeup.kind}."
        )
    return False


def _waits_until(wakeup: Wakeup, now: datetime) -> datetime | None:
    """Return when an overdue time of the rule will be posted, if it is postponed or held."""
    until = wakeup.postponed_to or (wakeup.excused_until if wakeup.hold else None)
    return until if until and wakeup.rule_at and wakeup.rule_at <= now < until else None


def _has_same_backlog(old: Wakeup, edited: Wakeup, now: datetime) -> bool:
    """Return whether the old rule's overdue times are exactly the new rule's too."""
    first = old.rule_at or now
    if edited.cadence.next_after(edited.timetable.begins_after(first - TICK)) != first:
        return False
    return edited.cadence.backlog(first, now)[:2] == old.cadence.backlog(first, now)[:2]


def _first_time(
    edited: Wakeup, old: Wakeup, when: When, notes: list[str], now: datetime
) -> datetime:
    """Return the new rule's first due time, allowing for times already posted or skipped."""
    if not edited.recurring:
        return unused(edited, Cause.RULE, when.first_after(when.now) + edited.offset)
    ahead = list(edited.firings.filter(cause=Cause.RULE, due_at__gt=now))
    skips = [each.due_at for each in ahead if each.outcome == Firing.Outcome.SKIPPED]
    # If the clock was set back, some future times have been posted already.
    posted = [each.due_at for each in ahead if each.due_at not in skips]
    # A time of the rule that has passed is still to come until its spread has passed too.
    is_in_spread = old.rule_at and old.rule_at - old.offset <= now < old.rule_at
    since = old.rule_at - old.offset - TICK if old.rule_at and is_in_spread else now
    first = when.first_after(max([since, *posted, *_used_in_another_zone(old, now)]))
    first += edited.offset
    if not skips:
        return first
    # Skips carry over if the new rule loses no more times than were skipped. For a daily or rarer
    # rule a skip covers the whole day, so that a new time of day doesn't bring that day back.
    last, is_daily = max(skips), max(old.runs_per_day, edited.rule.runs_per_day(now)) <= 1
    through = next_day(last, edited.zone) - TICK if is_daily else last
    later = edited.cadence.next_after(max(through, first - TICK))
    has_new_start = edited.starts_at != old.timetable.in_zone(edited.zone).starts_at
    if (
        not has_new_start
        and later
        and later in edited.cadence.upcoming(first - TICK, len(skips) + 1)
    ):
        notes.append(f"It goes on after {in_words(last, edited.zone)}, which was skipped.")
        return later
    if last >= first:
        notes.append(f"The skip of {in_words(last, edited.zone)} does not apply to its new times.")
    return first


def _used_in_another_zone(old: Wakeup, now: datetime) -> list[datetime]:
    """List the rule's coming times that already fired in the old zone, before a move west."""
    if not (old.follow_zone and old.rule_at) or old.is_loop or old.starts_at:
        return []
    last = old.rule_at.replace(microsecond=0)
    passed = takewhile(lambda at: at < last, islice(old.cadence.times_after(now), 20))
    used = [at for at in passed if unused(old, Cause.RULE, at) == at]
    return [next_day(at, old.zone) - TICK if old.runs_per_day <= 1 else at for at in used]


def _reshape(edited: Wakeup, first: datetime, now: datetime) -> None:
    """Validate the edited limits against the next time, and recompute `runs_per_day`."""
    check_shape(edited, first, now)
    if edited.until and edited.postponed_to and edited.until < edited.postponed_to:
        later = in_words(edited.postponed_to, edited.zone)
        raise Invalid(f"That is before {later}, to which it is postponed.", "until")
    edited.runs_per_day = runs_per_day(edited, first, now)
