"""Alerts about missed runs. They wait until the poller catches up, so downtime is one summary."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q, QuerySet

from wakeful.conversations.posting import OWNER, About, Post, Severity, notice, publish
from wakeful.notifications.outbox import Push, push_summaries
from wakeful.wakeups.due_times import ON_TIME_SECONDS, STOOD_FOR
from wakeful.wakeups.models import Downtime, Firing, Status, Wakeup
from wakeful.wakeups.notices import about_wakeup, remark
from wakeful.words import counted, in_words, sentences

LONGEST_WAIT = timedelta(minutes=5)
"""The longest that an alert waits, in case the poller never catches up."""
MOST_LISTED = 20
AT_ONCE = 2000


@dataclass
class Miss:
    wakeup: Wakeup
    first: datetime
    count: int = 0
    reason: str = ""
    """Why the runs were missed. Empty if a later time or an edit has replaced them."""

    @property
    def news(self) -> str:
        first = in_words(self.first, self.wakeup.zone)
        times = f"its run of {first}" if self.count == 1 else f"{self.count} runs, from {first} on"
        has_failed = self.wakeup.status == Status.FAILED
        return f"{'has failed: it ' if has_failed else ''}missed {times}."


def report_misses(now: datetime) -> None:
    untold = Firing.objects.filter(untold__gt=0).order_by("id")
    if untold.exists():
        _report(untold, now)


@transaction.atomic
def _report(untold: QuerySet[Firing], now: datetime) -> None:
    # This lock stops two pollers from each reporting half of the misses.
    first = untold.select_for_update(no_key=True).first()
    if not first or (now - first.fired_at < LONGEST_WAIT and _is_catching_up(now)):
        return
    misses, here = _take_misses(untold), defaultdict(list)
    for miss in (each for each in misses if each.reason):
        here[miss.wakeup.conversation_id].append(miss)
    publish([_notice(each, now) for each in here.values()])
    addressed = [(_person_of(each), each.wakeup.conversation_id, each) for each in misses]
    push_summaries(addressed, _summary, now)


def _is_catching_up(now: datetime) -> bool:
    late = now - timedelta(seconds=ON_TIME_SECONDS)
    is_behind = Q(look_at__lte=late) | Q(gate_until__isnull=False, due_at__lte=late)
    return Wakeup.objects.filter(is_behind, look_at__isnull=False).exists()


def _take_misses(untold: QuerySet[Firing]) -> list[Miss]:
    misses: dict[str, Miss] = {}
    while firings := list(untold.select_related("wakeup__conversation")[:AT_ONCE]):
        Firing.objects.filter(pk__in=[each.pk for each in firings]).update(
            untold=0, needs_a_look=True
        )
        for each in (each for each in firings if not each.wakeup.conversation.key):
            miss = misses.setdefault(each.wakeup_id, Miss(each.wakeup, each.due_at))
            miss.count += each.untold
            miss.reason = miss.reason if _was_overtaken(each) else each.reason
    return list(misses.values())


def _was_overtaken(firing: Firing) -> bool:
    """Return whether a later time or an action, such as an edit, replaced the firing's times."""
    return firing.outcome != Firing.Outcome.MISSED or STOOD_FOR in firing.reason


def _notice(misses: Sequence[Miss], now: datetime) -> Post:
    first = misses[0]
    if misses[1:]:
        return notice(first.wakeup.conversation_id, None, _summary(misses).text, now)
    post = remark(first.wakeup, f"{first.news} {first.reason}", now)
    return replace(post, notify=_person_of(first))


def _summary(misses: Sequence[Miss]) -> Push:
    if len(misses) == 1:
        (miss,), wakeup = misses, misses[0].wakeup
        why = miss.reason or sentences(_cause_of(misses), "Overdue times are not made up for.")
        text = remark(wakeup, f"{miss.news} {why}", miss.first).message.text
        return Push(text, about_wakeup(wakeup, Severity.WARNING))
    runs, more = sum(each.count for each in misses), len(misses) - MOST_LISTED
    lines = [
        f"{counted(len(misses), 'wake-up')} missed {counted(runs, 'run')}.",
        *filter(None, [_cause_of(misses)]),
        *(
            f"- The {about_wakeup(each.wakeup).subject} {each.news}"
            for each in misses[:MOST_LISTED]
        ),
        *([f"- And {more} more, which `wakeful report --by wakeup` lists."] if more > 0 else []),
    ]
    return Push("\n".join(lines), About(Severity.WARNING, page="overview"))


def _cause_of(misses: Sequence[Miss]) -> str:
    downtime = Downtime.objects.filter(ended_at__gt=min(each.first for each in misses)).first()
    return downtime.in_words(misses[0].wakeup.zone) if downtime else ""


def _person_of(miss: Miss) -> int:
    return miss.wakeup.requester_id or OWNER
