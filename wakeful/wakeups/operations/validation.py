"""Refusing options that contradict each other, the rule, or the runner of an agent."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import islice, takewhile

from django.conf import settings

from wakeful.accounts.aliases import find_alias
from wakeful.accounts.models import Agent
from wakeful.conversations.chat.mentions import check_members
from wakeful.conversations.rosters import Roster
from wakeful.errors import Conflict, Invalid, about, quote
from wakeful.tools.registry import TOOLS
from wakeful.wakeups.models import Wakeup
from wakeful.wakeups.policy import policy_of
from wakeful.words import counted, duration_in_words, in_words

WEEK = timedelta(weeks=1)


def check_options(wakeup: Wakeup, named: Collection[str], roster: Roster) -> None:
    """Only what is named is checked, so that an old value can't block an edit of another."""
    if "name" in named and (other := wakeup.namesake(wakeup.name)):
        raise Conflict(
            f"Another {other.kind} here is called {quote(other.name)}. Choose another name."
        )
    if "unless_reply" in named:
        with about("unless_reply"):
            check_members(wakeup.unless_reply or (), roster)
    if wakeup.silent and wakeup.notify_only:
        raise Invalid("Silent and notify_only together would do nothing.", "silent", "notify_only")
    least = settings.WAKEFUL_NAG_MIN_SECONDS
    if "nag_seconds" in named and (wakeup.nag_seconds or least) < least:
        raise Invalid(f"Nags are at least {duration_in_words(least)} apart.", "nag_seconds")
    if not {"timeout_seconds", "model", "allowed_tools", "mentions"}.isdisjoint(named):
        seats = policy_of(wakeup).responders(wakeup, roster)
        for agent in Agent.objects.filter(pk__in=[seat.id for seat in seats]):
            _check_runner(agent, wakeup, named)


def check_shape(wakeup: Wakeup, first: datetime, now: datetime) -> None:
    """Its end, its count and its quiet hours must leave one of the rule's times from `first`."""
    zone = wakeup.zone
    if wakeup.until and wakeup.until < first:
        is_past = wakeup.until <= now
        before = "in the past" if is_past else f"before its next time, {in_words(first, zone)}"
        detail = f"{in_words(wakeup.until, zone)} is {before}. It is now {in_words(now, zone)}."
        raise Invalid(detail, "until")
    if wakeup.max_runs and wakeup.max_runs <= wakeup.runs:
        raise Invalid(f"It has had {counted(wakeup.runs, 'run')} already.", "max_runs")
    if (wakeup.max_runs or 1) > 1 and not wakeup.recurring:
        raise Invalid("It has one time only. Say how often it repeats.", "max_runs")
    if not next(wakeup.shape.times(wakeup.rule, first), None):
        raise Invalid(
            f"The quiet hours {wakeup.quiet_hours} cover every one of its times. "
            "Change either, or send quiet_mode: hold.",
            "quiet_hours",
        )


def runs_per_day(wakeup: Wakeup, first: datetime, now: datetime) -> float:
    every = wakeup.rule.runs_per_day(now)
    if not wakeup.quiet_hours or every <= 1:
        return round(every, 3)
    # A day shows the pattern of a frequent rule; that of a rarer one needs a week.
    sample = WEEK if every < 300 else WEEK / 7
    times = islice(replace(wakeup.shape, until=None).times(wakeup.rule, first), 5000)
    return round(len(list(takewhile(lambda time: time < first + sample, times))) / sample.days, 3)


def _check_runner(agent: Agent, wakeup: Wakeup, named: Collection[str]) -> None:
    if (wakeup.timeout_seconds or 0) > agent.timeout_seconds:
        detail = f"The time-out can't be above that of {agent}, {agent.timeout_seconds} seconds."
        raise Invalid(detail, "timeout_seconds")
    if wakeup.model and _takes_an_alias(agent, wakeup):
        with about("model"):
            wakeup.model = find_alias(wakeup.model).name
    if "allowed_tools" in named and wakeup.allowed_tools is not None:
        with about("allowed_tools"):
            its_own = [tool.name for tool in TOOLS.values() if tool.group in agent.tool_groups]
            agent.runner_class.check_tools(wakeup.allowed_tools, its_own)


def _takes_an_alias(agent: Agent, wakeup: Wakeup) -> bool:
    names = agent.runner_class.model_names
    return names == "aliases" or (names == "any" and policy_of(wakeup).needs_an_alias)
