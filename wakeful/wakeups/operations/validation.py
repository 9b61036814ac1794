"""Validating a wake-up: the caller's permissions, its options, its times, and the caps."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import islice, takewhile
from math import inf

from django.conf import settings
from django.db.models import F

from wakeful.accounts.aliases import find_alias
from wakeful.accounts.models import Agent
from wakeful.api.inputs import Values
from wakeful.auth import rights
from wakeful.auth.callers import Caller
from wakeful.conversations.mentions import check_members
from wakeful.conversations.rosters import Roster
from wakeful.db import clock
from wakeful.errors import Conflict, Forbidden, Invalid, OverLimit, about, quote
from wakeful.runners.questions import ALWAYS_RULE
from wakeful.tools.registry import TOOLS
from wakeful.wakeups.models import PendingCount, Wakeup
from wakeful.wakeups.operations.chains import check_can_follow
from wakeful.wakeups.options import GRANTS
from wakeful.wakeups.policy import policy_of
from wakeful.words import counted, dollars, duration_in_words, in_words

WEEK = timedelta(weeks=1)

SLOW_TO_COUNT = 10_000
COUNT_LASTS = timedelta(seconds=10)
"""A slow count is cached for this long, or each refusal at the cap would count again."""


def check_grants(caller: Caller, wakeup: Wakeup | None, values: Values) -> None:
    """Require an operator to add a grant. Anyone may remove one, or send it back unchanged."""
    for name in GRANTS:
        if set(values.get(name) or ()) - set(getattr(wakeup, name, None) or ()):
            caller.require(rights.GRANT)


def check_is_open_to(caller: Caller, wakeup: Wakeup) -> None:
    if wakeup.locked and caller.is_a_user:
        raise Forbidden(
            f"This {wakeup.kind} is locked. You may only pause it, and lift your own pause."
        )


def check_users_limits(caller: Caller, values: Values, budget: float | None) -> None:
    """Forbid a product's user to lock a wake-up, or to raise the `budget` that was set for them."""
    if not caller.is_a_user:
        return
    if values.get("locked"):
        raise Forbidden("Only an agent's own lasting key or an operator may lock a wake-up.")
    if budget and (values.get("daily_budget_usd", budget) or inf) > budget:
        raise Forbidden(f"Its daily budget is {dollars(budget)}, and a user can't raise that.")


def check_options(wakeup: Wakeup, named: Collection[str], roster: Roster) -> None:
    """Validate the `named` options only, so that a stale value can't block an edit of another."""
    other = wakeup.namesake(wakeup.name) if "name" in named else None
    if other:
        raise Conflict(
            f"Another {other.kind} here is called {quote(other.name)}. Choose another name."
        )
    if "unless_reply" in named:
        with about("unless_reply"):
            check_members(wakeup.unless_reply or (), roster)
    if "locked" in named and wakeup.locked and not roster.key:
        raise Invalid("Only what is set for a product's user can be locked.", "locked")
    _check_events(wakeup, named)
    _check_loop(wakeup)
    if wakeup.silent and wakeup.notify_only:
        raise Invalid("Silent and notify_only together would do nothing.", "silent", "notify_only")
    if "notify_only" in named and wakeup.notify_only and roster.key:
        raise Invalid(
            "Its user would not be told: only an agent reaches them. Leave notify_only out.",
            "notify_only",
        )
    if wakeup.daily_budget_usd and not {"daily_budget_usd", "mentions"}.isdisjoint(named):
        _check_budget(wakeup, roster)
    least = settings.WAKEFUL_NAG_MIN_SECONDS
    if "nag_seconds" in named and (wakeup.nag_seconds or least) < least:
        raise Invalid(f"Nags are at least {duration_in_words(least)} apart.", "nag_seconds")
    if not {"timeout_seconds", "model", "allowed_tools", "allow", "mentions"}.isdisjoint(named):
        for agent in roster.load(policy_of(wakeup).responders(wakeup, roster)):
            check_runner(agent, wakeup, named)


def check_shape(wakeup: Wakeup, first: datetime, now: datetime) -> None:
    """Raise Invalid if `until`, `max_runs`, quiet hours or holidays leave no time from `first`."""
    zone = wakeup.zone
    if wakeup.until and wakeup.until < first:
        is_past = wakeup.until <= now
        before = "in the past" if is_past else f"before its next time, {in_words(first, zone)}"
        detail = f"{in_words(wakeup.until, zone)} is {before}. It is now {in_words(now, zone)}."
        raise Invalid(detail, "until")
    if wakeup.most_runs and wakeup.most_runs <= wakeup.runs:
        raise Invalid(f"It has had {counted(wakeup.runs, 'run')} already.", "max_runs")
    if (wakeup.max_runs or 1) > 1 and not (wakeup.recurring or wakeup.until_done):
        raise Invalid("It has one time only. Say how often it repeats.", "max_runs")
    has_a_cadence = not (wakeup.has_no_times or wakeup.paces_itself)
    if wakeup.holidays and wakeup.paces_itself:
        raise Invalid("Each run follows the last, so it has no times to skip.", "holidays")
    if has_a_cadence and not next(wakeup.shape.times(wakeup.cadence, first), None):
        if holiday := wakeup.shape.holiday_at(first, zone):
            raise Invalid(
                f"Skipping holidays leaves it no time: its first is on {holiday}.", "holidays"
            )
        spread = ", as they are spread" if wakeup.offset else ""
        raise Invalid(
            f"The quiet hours {wakeup.quiet_hours} cover every one of its times{spread}. "
            "Change either, or send quiet_mode: hold.",
            "quiet_hours",
        )


def runs_per_day(wakeup: Wakeup, first: datetime, now: datetime) -> float:
    every = wakeup.rule.runs_per_day(now)
    if not wakeup.quiet_hours or every <= 1:
        return round(every, 3)
    # One day is a large enough sample of a frequent rule. A rarer rule needs a week.
    sample = WEEK if every < 300 else WEEK / 7
    times = islice(
        replace(wakeup.shape, until=None, holidays=None).times(wakeup.cadence, first), 5000
    )
    return round(len(list(takewhile(lambda time: time < first + sample, times))) / sample.days, 3)


def _check_events(wakeup: Wakeup, named: Collection[str]) -> None:
    if wakeup.on_event and wakeup.after:
        raise Invalid("It waits for an event or for a wake-up, not for both.", "on_event", "after")
    for name in ("match", "debounce_seconds"):
        if name in named and getattr(wakeup, name) and not wakeup.takes_events:
            raise Invalid("This needs on_event or after.", name)
    if wakeup.has_no_times and not (wakeup.takes_events or wakeup.back_to_back):
        raise Invalid("Nothing would make it due. Give it a rule, or cancel it.", "on_event")
    if "after" in named and wakeup.after:
        check_can_follow(wakeup)
    if wakeup.locked and wakeup.after and not {"locked", "after"}.isdisjoint(named):
        leader = Wakeup.objects.all().active().filter(pk=wakeup.after, locked=False).first()
        if leader:
            raise Invalid(f"Its user could end it by cancelling {leader}. Lock that too.", "locked")
    if "notify_only" in named and wakeup.notify_only and not wakeup._state.adding:
        followers = Wakeup.objects.all().active().filter(after=wakeup.id)
        if follower := followers.first():
            raise Invalid(f"{follower} follows its runs, and it would have none.", "notify_only")


def _check_loop(wakeup: Wakeup) -> None:
    if not wakeup.is_loop:
        return
    field = "back_to_back" if wakeup.back_to_back else "until_done"
    if wakeup.back_to_back and (wakeup.takes_events or not wakeup.has_no_times):
        raise Invalid("Each run starts when the last ends, so give it no rule and no event.", field)
    if wakeup.takes_events and not wakeup.recurring:
        raise Invalid("With an event it fires once. For a loop, set a schedule.", field)
    if wakeup.notify_only or wakeup.nag_seconds:
        other = "notify_only" if wakeup.notify_only else "nag_seconds"
        raise Invalid(
            f"A loop depends on its agent's answers, so it can't have {other}.", field, other
        )


def _check_budget(wakeup: Wakeup, roster: Roster) -> None:
    """Refuse a budget if none of the wake-up's agents can report a cost."""
    agents = roster.load(policy_of(wakeup).responders(wakeup, roster))
    with about("model"):
        faults = [
            agent.why_no_cost(find_alias(wakeup.model) if agent.model and wakeup.model else None)
            for agent in agents
        ]
    if faults and all(faults):
        raise Invalid(faults[0], "daily_budget_usd")


def check_runner(agent: Agent, wakeup: Wakeup, named: Collection[str]) -> None:
    """Validate the run options against the agent's runner, and normalise the model alias."""
    if (wakeup.timeout_seconds or 0) > agent.timeout_seconds:
        detail = f"The time-out can't be above that of {agent}, {agent.timeout_seconds} seconds."
        raise Invalid(detail, "timeout_seconds")
    if wakeup.model and _takes_an_alias(agent, wakeup):
        with about("model"):
            wakeup.model = find_alias(wakeup.model).name
    if "allowed_tools" in named and wakeup.allowed_tools is not None:
        with about("allowed_tools"):
            its_own = [
                tool.name for tool in TOOLS.values() if tool.group in (None, *agent.tool_groups)
            ]
            agent.runner_class.check_tools(wakeup.allowed_tools, its_own)
    rules = [rule for rule in wakeup.allow or () if not ALWAYS_RULE.fullmatch(rule)]
    if rules:
        with about("allow"):
            agent.runner_class.check_rules(rules)


def _takes_an_alias(agent: Agent, wakeup: Wakeup) -> bool:
    names = agent.runner_class.model_names
    return names == "aliases" or (names == "any" and policy_of(wakeup).needs_an_alias)


def check_caps(wakeup: Wakeup, roster: Roster) -> None:
    """Raise OverLimit if the caps leave no room for the wake-up. Lock its conversation first."""
    for refusal in over_caps([wakeup], {wakeup.conversation_id: roster}).values():
        raise refusal


def over_caps(wakeups: Sequence[Wakeup], rosters: Mapping[str, Roster]) -> dict[str, OverLimit]:
    """Reserve room for wake-ups of one kind, and return a refusal by id for each that has none."""
    if not wakeups:
        return {}
    refusals, keyed = policy_of(wakeups[0]).over_caps(wakeups), defaultdict(list)
    for wakeup in wakeups:
        roster = rosters[wakeup.conversation_id]
        if roster.key and wakeup.id not in refusals:
            for agent in roster.load(roster.with_id(roster.lead_id)):
                keyed[agent].append(wakeup.id)
    for agent, ids in keyed.items():
        refusal = OverLimit(
            f"{agent} has {agent.max_pending:,} active wake-ups for all its users, the most "
            "allowed. An operator can raise its max_pending."
        )
        refusals |= dict.fromkeys(ids[_take_room(agent, len(ids)) :], refusal)
    return refusals


def _take_room(agent: Agent, wanted: int) -> int:
    """Reserve room for up to `wanted` wake-ups under the agent's cap, and return how many fit.

    The agent's count stays locked until the commit.
    """
    its_row, now = PendingCount.objects.filter(agent=agent), clock.now()
    with_room = its_row.filter(at_most__lte=agent.max_pending - wanted)
    if with_room.update(at_most=F("at_most") + wanted):
        return wanted
    count, _ = its_row.select_for_update().get_or_create(agent=agent)
    is_fresh = count.counted_at and abs(now - count.counted_at) < COUNT_LASTS
    if count.at_most < SLOW_TO_COUNT or not is_fresh:
        active = Wakeup.objects.all().active()
        keyed = active.filter(conversation__lead=agent, conversation__key__isnull=False)
        count.at_most, count.counted_at = keyed.count(), now
    room = max(0, min(wanted, agent.max_pending - count.at_most))
    count.at_most += room
    count.save()
    return room
