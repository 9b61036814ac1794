"""What wake-ups and agents have spent today. An agent's day is the workspace's."""

from collections.abc import Iterable
from datetime import date, datetime, time, timedelta, tzinfo

from django.conf import settings

from wakeful.conversations.rosters import Seat
from wakeful.timing import find_zone
from wakeful.timing.clock_changes import instant_of
from wakeful.wakeups.models import Spending, Wakeup

Account = tuple[str, date]
Spent = dict[Account, float]


def account_of(wakeup: Wakeup, now: datetime) -> Account:
    return wakeup.id, now.astimezone(wakeup.zone).date()


def account_of_agent(agent_id: int, now: datetime) -> Account:
    return f"agent_{agent_id}", now.astimezone(agents_zone()).date()


def agents_zone() -> tzinfo:
    return find_zone(settings.WAKEFUL_TIMEZONE)


def next_day(now: datetime, zone: tzinfo) -> datetime:
    return instant_of(datetime.combine(now.astimezone(zone).date() + timedelta(1), time()), zone)


def spent_by(wakeups: Iterable[Wakeup], seats: Iterable[Seat], now: datetime) -> Spent:
    """For those that have a budget."""
    accounts = {account_of(wakeup, now) for wakeup in wakeups if wakeup.daily_budget_usd}
    accounts |= {account_of_agent(seat.id, now) for seat in seats if seat.budget}
    if not accounts:
        return {}
    subjects, days = map(set, zip(*accounts, strict=True))
    rows = Spending.objects.filter(subject__in=subjects, day__in=days)
    return {(row.subject, row.day): row.usd for row in rows}


def spend(account: Account, usd: float) -> tuple[float, float]:
    """The total before, and after."""
    subject, day = account
    row, _ = Spending.objects.select_for_update().get_or_create(subject=subject, day=day)
    before, row.usd = row.usd, round(row.usd + usd, 9)
    row.save(update_fields=["usd"])
    return before, row.usd
