"""What has been spent today. Agents and their users go by the workspace's day."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime, time, timedelta, tzinfo

from django.conf import settings

from wakeful.conversations.rosters import Roster
from wakeful.timing import find_zone
from wakeful.timing.clock_changes import instant_of
from wakeful.wakeups.due_times import Account
from wakeful.wakeups.models import Spending, Wakeup


def account_of(wakeup: Wakeup, now: datetime) -> Account:
    return wakeup.id, now.astimezone(wakeup.zone).date()


def account_of_agent(agent_id: int, now: datetime) -> Account:
    return f"agent_{agent_id}", now.astimezone(agents_zone()).date()


def account_of_user(conversation_id: str, now: datetime) -> Account:
    return conversation_id, now.astimezone(agents_zone()).date()


def agents_zone() -> tzinfo:
    return find_zone(settings.WAKEFUL_TIMEZONE)


def next_day(now: datetime, zone: tzinfo) -> datetime:
    return instant_of(datetime.combine(now.astimezone(zone).date() + timedelta(1), time()), zone)


def spent_by(
    wakeups: Iterable[Wakeup], rosters: Mapping[str, Roster], now: datetime
) -> dict[Account, float]:
    """Today's totals of the wake-ups, agents and users that have a budget."""
    accounts = {account_of(wakeup, now) for wakeup in wakeups if wakeup.daily_budget_usd}
    for conversation_id, roster in rosters.items():
        for member in roster.by_id.values():
            if member.budget:
                accounts.add(account_of_agent(member.id, now))
            if member.users_budget and roster.key:
                accounts.add(account_of_user(conversation_id, now))
    return spent_on(accounts)


def spent_on(accounts: Collection[Account]) -> dict[Account, float]:
    if not accounts:
        return {}
    subjects, days = map(set, zip(*accounts, strict=True))
    rows = Spending.objects.filter(subject__in=subjects, day__in=days)
    return {(row.subject, row.day): row.usd for row in rows}
